#pragma once

#include <functional>
#include <numeric>
#include <optional>
#include <vector>

#include "dense/panel_qr.hpp"
#include "dense/small_svd.hpp"
#include "residual/projection.hpp"
#include "subspace/growth.hpp"

namespace rangeholder::detail {

/// The SVD of B = Q^H A, which is the best that a basis can say of A's, in the caller's frame.
/// With B^H = P R and R = X S W^H, A ~ (Q W) S (P X)^H.
template <class Scalar>
class Ritz {
 public:
  /// B is from `take_b`, and is overwritten.
  Ritz(const Job& job, const LeftFactor<Scalar>& Q, Ref<Scalar> B)
      : job_(job),
        Q_(Q),
        defect_(job.squares(B)),
        right_(job.backend, take_adjoint(job.backend, B)),
        X_(job.backend.scratch().take<Scalar>(B.rows(), B.rows())),
        W_(job.backend.scratch().take<Scalar>(B.rows(), B.rows())) {
    auto& kernels = job.backend.kernels<Scalar>();
    const Scratch::Frame frame(job.backend.scratch());
    const auto Wh = take_like(job.backend, W_);
    kernels.rescale(right_.r(), -job.norm.exponent, right_.r());
    values_ = small_svd(job.backend, right_.r(), X_, Wh);
    for (double& value : values_) value /= job.norm.fraction;
    const long double found =
        std::inner_product(values_.begin(), values_.end(), values_.begin(), 0.0L);
    defect_ = found > 0 ? static_cast<double>(std::abs(defect_ - found) / found) : 0;
    kernels.conjugate(Wh.transposed(), W_);
  }

  Index size() const { return X_.rows(); }

  /// Falling, and in the job's terms. None exceeds the singular value of A that it stands for.
  const std::vector<double>& values() const { return values_; }

  /// By what share the squares of the values miss |B|^2. It shows if a vendor's QR has summed B's
  /// long rows badly.
  double defect() const { return defect_; }

  /// Fills U or V with the singular vectors from `first`.
  void left_vectors(Index first, Ref<Scalar> U) const {
    Q_.times(job_.backend, W_.col_range(first, first + U.cols()), U);
  }
  void right_vectors(Index first, Ref<Scalar> V) const {
    right_.times(X_.col_range(first, first + V.cols()), V);
  }

  /// One step of subspace iteration, to a basis of another size: its leading right vectors, and
  /// random ones if those are too few, go through A. This object is of no use afterwards.
  void iterate(const Operand<Scalar>& A, Index new_size, Reflectors<Scalar>& basis) const {
    if (new_size == job_.cols) return basis_of_all_columns(job_, A, basis);
    const RandomStream stream = job_.fresh_stream();
    rebuild_basis<Scalar>(
        job_, A, new_size,
        [&](Index first, Ref<Scalar> V) {
          const Index known = std::clamp<Index>(size() - first, 0, V.cols());
          if (known > 0) right_vectors(first, V.col_range(0, known));
          job_.backend.kernels<Scalar>().gaussian(stream, first + known,
                                                  V.col_range(known, V.cols()));
        },
        basis);
  }

 private:
  static Ref<Scalar> take_adjoint(Backend& backend, Ref<Scalar> B) {
    const auto C = B.transposed();
    if (is_complex<Scalar>) backend.kernels<Scalar>().conjugate(C, C);
    return C;
  }

  const Job& job_;
  LeftFactor<Scalar> Q_;
  double defect_;
  PanelQr<Scalar> right_;
  Ref<Scalar> X_;
  Ref<Scalar> W_;
  std::vector<double> values_;
};

/// Writes the result of rank k where the user will find it, and returns those very factors, for
/// the search to check. It may be called again, with another rank.
template <class Scalar>
using Emit = std::function<Factors<Scalar>(const Ritz<Scalar>&, Index k)>;

/// The largest subspace that a job needs.
inline Index subspace_limit(const Job& job) {
  return std::min(oversampled(job.limit), job.full_rank());
}

/// A subspace of most of the columns costs about as much as all of them, which are exact.
inline Index subspace_size(const Job& job, Index wanted) {
  return 10 * wanted >= 7 * job.full_rank() ? subspace_limit(job)
                                            : std::min(wanted, subspace_limit(job));
}

/// Grows a basis to `size` by plain samples.
template <class Scalar>
void start_subspace(const Job& job, const Operand<Scalar>& A, Index size,
                    Reflectors<Scalar>& basis) {
  if (size == job.cols) return basis_of_all_columns(job, A, basis);
  while (basis.size() < size) {
    const Scratch::Frame frame(job.backend.scratch());
    const Index k = basis.size();
    const Index count = std::min(most_samples_per_sketch, size - k);
    const Sampler<Scalar> sampler(job, A, k, count);
    basis.extend(job.backend, count, job.widest_step(),
                 [&](Index first, Ref<Scalar> Y) { sampler.draw(k + first, Y); });
  }
}

}  // namespace rangeholder::detail
