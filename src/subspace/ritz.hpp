#pragma once

#include <numeric>

#include "dense/panel_qr.hpp"
#include "residual/projection.hpp"
#include "subspace/growth.hpp"
#include "subspace/triplets.hpp"

namespace rangeholder::detail {

/// The SVD of B = Q^H A, in the caller's frame. It approximates A's leading singular triplets.
/// With B^H = P R and R = X S W^H, A ~ (Q W) S (P X)^H.
template <class Scalar>
class Ritz final : public Triplets<Scalar> {
 public:
  /// B is from `take_b`, and is overwritten.
  Ritz(const Problem<Scalar>& problem, const LeftFactor<Scalar>& Q, Ref<Scalar> B)
      : problem_(problem),
        Q_(Q),
        defect_(problem.squares(B)),
        right_(problem.backend, adjoint_in_place(problem.backend, B)),
        X_(problem.take(B.rows(), B.rows())),
        W_(problem.take(B.rows(), B.rows())) {
    const Scratch::Frame frame(problem.scratch());
    values_ = relative_svd(problem, take_copy(problem.backend, right_.r()), X_, W_);
    const long double found =
        std::inner_product(values_.begin(), values_.end(), values_.begin(), 0.0L);
    defect_ = found > 0 ? static_cast<double>(std::abs(defect_ - found) / found) : 0;
  }

  Index size() const { return X_.rows(); }

  /// They are in descending order, and relative to the norm. None exceeds A's own.
  const std::vector<double>& values() const { return values_; }

  /// By what share the squares of the values miss |B|^2. It shows if a vendor's QR has summed B's
  /// long rows badly.
  double defect() const { return defect_; }

  std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) override {
    fill_in_slices(problem_, U, [&](Index first, Ref<Scalar> Y) { left_vectors(first, Y); });
    fill_in_slices(problem_, V, [&](Index first, Ref<Scalar> Y) { right_vectors(first, Y); });
    return values_;
  }

  /// Fills U or V with the singular vectors from `first`.
  void left_vectors(Index first, Ref<Scalar> U) const override {
    Q_.times(problem_.backend, W_.col_range(first, first + U.cols()), U);
  }
  void right_vectors(Index first, Ref<Scalar> V) const {
    right_.times(X_.col_range(first, first + V.cols()), V);
  }

  /// The same times their singular values: V = B^H W = P R W.
  void scaled_right_vectors(Index first, Ref<Scalar> V) const {
    const Scratch::Frame frame(problem_.scratch());
    right_.times(take_product(problem_.backend, right_.r(), W_.col_range(first, first + V.cols())),
                 V);
  }

  /// One step of subspace iteration, to a basis of another size: its leading right vectors, and
  /// random ones if those are too few, go through A. This object is of no use afterwards.
  void iterate(Index new_size, Reflectors<Scalar>& basis) const {
    if (new_size == problem_.cols()) return basis_of_all_columns(problem_, basis);
    const RandomStream stream = problem_.streams.fresh();
    const auto fill = [&](Index first, Ref<Scalar> V) {
      const Index known = std::clamp<Index>(size() - first, 0, V.cols());
      if (known > 0) right_vectors(first, V.col_range(0, known));
      problem_.kernels().gaussian(stream, first + known, V.col_range(known, V.cols()));
    };
    rebuild_basis<Scalar>(problem_, new_size, fill, basis);
  }

 private:
  static Ref<Scalar> adjoint_in_place(Backend& backend, Ref<Scalar> B) {
    const auto C = B.transposed();
    if (is_complex<Scalar>) backend.kernels<Scalar>().conjugate(C, C);
    return C;
  }

  const Problem<Scalar>& problem_;
  LeftFactor<Scalar> Q_;
  double defect_;
  PanelQr<Scalar> right_;
  Ref<Scalar> X_;
  Ref<Scalar> W_;
  std::vector<double> values_;
};

/// The largest subspace that the goal can need.
template <class Scalar>
Index subspace_limit(const Problem<Scalar>& problem) {
  return std::min(problem.tuning().oversampled(problem.goal.most_rank), problem.full_rank());
}

/// A subspace of most of the columns costs about as much as all of them, which are exact.
template <class Scalar>
Index subspace_size(const Problem<Scalar>& problem, Index wanted) {
  const bool most = 100 * wanted >= problem.tuning().all_columns_percent * problem.full_rank();
  return most ? subspace_limit(problem) : std::min(wanted, subspace_limit(problem));
}

/// Grows a basis to `size` by plain samples.
template <class Scalar>
void start_subspace(const Problem<Scalar>& problem, Index size, Reflectors<Scalar>& basis) {
  if (size == problem.cols()) return basis_of_all_columns(problem, basis);
  RunningEstimate<Scalar> none(problem);
  Growth<Scalar>(problem, {}, size, 0, none, basis).fill();
}

}  // namespace rangeholder::detail
