#pragma once

// Growing a basis by samples, under the eye of a running estimate of the error.

#include <algorithm>
#include <functional>

#include "accuracy/error_curve.hpp"
#include "residual/probe.hpp"
#include "subspace/first_pass.hpp"
#include "subspace/power.hpp"
#include "subspace/sampler.hpp"

namespace rangeholder::detail {

/// A probe Z = A G with every reflector applied: its rows from k on estimate the error at rank k,
/// with no cancellation. It lives in the caller's frame.
template <class Scalar>
class Estimate {
 public:
  /// It takes its own probe unless given one, and none if nothing would look at it.
  Estimate(const Job& job, const Operand<Scalar>& A, const Probe<Scalar>* probe) : job_(job) {
    if (job.fixed_rank && !job.options.on_block) return;
    Z_ = job.backend.scratch().take<Scalar>(A.rows, 32 / parts<Scalar>);
    if (probe != nullptr) {
      job.backend.kernels<Scalar>().copy(probe->Z, Z_);
    } else {
      job.sample(A, job.stream(estimate_stream), 0, Z_);
    }
    per_square_ = 1 / (probe != nullptr ? probe->weight : static_cast<double>(Z_.cols()));
    if (!job.norm_is_known && !job.absolute) per_square_ = 1 / job.squares(Z_);
    curve_.set_rest(per_square_ * job.squares(Z_));
  }

  const ErrorCurve& curve() const { return curve_; }

  void catch_up(const Reflectors<Scalar>& basis) {
    if (Z_.empty() || curve_.size() == basis.size()) return;
    basis.apply_adjoint(job_.backend, Z_, curve_.size());
    auto squares = job_.squares_by_row(Z_.row_range(curve_.size(), basis.size()));
    for (double& square : squares) square *= per_square_;
    curve_.add_rows(squares);
    curve_.set_rest(per_square_ * job_.squares(Z_.row_range(basis.size(), Z_.rows())));
  }

 private:
  const Job& job_;
  Ref<Scalar> Z_;
  double per_square_ = 0;
  ErrorCurve curve_{1};
};

/// Past this, mixing a sketch's columns costs more than another pass over A.
constexpr Index most_samples_per_sketch = 864;

/// Samples drawn from one sketch. It doubles, so that neither passes over A nor mixing dominate,
/// and does not look at the probe.
inline Index samples_per_sketch(const Job& job, Index rank, Index cap) {
  const Index wanted = job.fixed_rank ? cap : first_sketch_samples + rank;
  return std::min({wanted, most_samples_per_sketch, cap - rank});
}

inline Index sampling_width(const Job& job, Index rank, Index wanted) {
  if (job.options.block_size > 0) return job.options.block_size;
  if (job.fixed_rank) return job.widest_step();
  return std::clamp<Index>(rank == 0 ? 32 : wanted - rank + 2, 16,
                           std::clamp<Index>(3 * rank, 32, job.widest_step()));
}

/// Grows the basis to the rank that `aim` asks for after each block, or to `cap`. Returns false if
/// the caller stopped it.
template <class Scalar>
bool grow(const Job& job, const Operand<Scalar>& A, const std::function<Index()>& aim, Index cap,
          int iterations, Estimate<Scalar>& estimate, Reflectors<Scalar>& basis,
          ConstRef<Scalar> first_sketch = {}) {
  Backend& backend = job.backend;
  estimate.catch_up(basis);
  const auto wanted = [&] { return std::min(aim(), cap); };
  while (basis.size() < wanted()) {
    const Scratch::Frame frame(backend.scratch());
    const Index count = samples_per_sketch(job, basis.size(), cap);
    const Index end = basis.size() + count;
    const Sampler<Scalar> sampler(job, A, basis.size(), count,
                                  basis.size() == 0 ? first_sketch : ConstRef<Scalar>());
    while (basis.size() < std::min(wanted(), end)) {
      const Index k = basis.size();
      const auto Y = job.stage(basis, std::min(sampling_width(job, k, wanted()), end - k));
      sampler.draw(k, Y);                               // Y = A Omega
      deflate_sample(job, A, 0, basis, iterations, Y);  // Y = Q^H Y
      basis.factor_staged(backend, Y.cols());           // Y[k:, :] = H R, and Q = Q H
      estimate.catch_up(basis);
      if (!job.report(basis.size(), std::sqrt(estimate.curve().rest()))) return false;
    }
  }
  return true;
}

/// Makes the basis anew, from the products of A with the `size` columns that fill(first, W) gives.
template <class Scalar>
void rebuild_basis(const Job& job, const Operand<Scalar>& A, Index size,
                   const typename Reflectors<Scalar>::Fill& fill, Reflectors<Scalar>& basis) {
  basis.truncate(0);
  basis.extend(job.backend, size, job.widest_step(), [&](Index first, Ref<Scalar> Y) {
    job.apply_to(A, [&](Index j, Ref<Scalar> W) { fill(first + j, W); }, Y);
  });
}

/// For a tall matrix that needs all n columns, a random matrix would be square, and amplify
/// rounding by its condition number. A's own columns do not.
template <class Scalar>
void basis_of_all_columns(const Job& job, const Operand<Scalar>& A, Reflectors<Scalar>& basis) {
  rebuild_basis<Scalar>(
      job, A, job.cols,
      [&](Index first, Ref<Scalar> W) { job.backend.kernels<Scalar>().identity(first, W); }, basis);
}

}  // namespace rangeholder::detail
