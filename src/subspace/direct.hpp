#pragma once

#include "dense/triangle_by_tiles.hpp"
#include "residual/qb_error.hpp"
#include "subspace/finder.hpp"

namespace rangeholder::detail {

/// The range finder for a dense A with a short side, which must not be sharded. One pass gives the
/// triangular factor along the long side, and its SVD the best basis of every rank. A is only read.
template <class Scalar>
class Direct final : public Finder<Scalar> {
 public:
  Direct(const Problem<Scalar>& problem, Reflectors<Scalar>& basis)
      : problem_(problem), basis_(basis) {
    const Scratch::Frame frame(problem.scratch());
    const auto R = take_triangle(problem.backend, tall_.X);
    curve_ = ErrorCurve(squared(relative_svd(problem, R, take_like(problem.backend, R), vectors_)));
    tall_.restore(problem, vectors_);
    const double noise = problem.rounding.noise_level();
    const Index best = curve_.rank_for(std::max(goal_.tolerance - noise, noise / 2));
    rank_ = goal_.fixed_rank() ? goal_.most_rank : std::max<Index>(best, 1);
    basis.truncate(0);
  }

  /// Grows the basis to span the leading left singular vectors.
  Subspace<Scalar> find() override {
    const bool restarted = basis_.size() == 0;
    const Index block_size = problem_.options.block_size;
    const Index step = block_size > 0 ? block_size : problem_.tuning().widest_block;
    rank_ = std::clamp(rank_, goal_.least_rank, goal_.most_rank);
    while (stop_ == Stop::none && basis_.size() < rank_) {
      const auto Y =
          stage_block(problem_, basis_, std::min(step, rank_ - basis_.size()), block_size);
      const auto W = vectors_.col_range(basis_.size(), basis_.size() + Y.cols());
      tall_.is_a ? problem_.apply(problem_.A, W, Y) : problem_.kernels().copy(W, Y);
      basis_.apply_adjoint(problem_.backend, Y);
      basis_.factor_staged(problem_.backend, Y.cols());
      stop_ = problem_.report(basis_.size(), curve_.error(basis_.size()));
    }
    if (basis_.size() == goal_.most_rank) stop_ = Stop::none;  // It would have stopped anyway.
    return {stop_, basis_.size(), restarted};
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    return qb_error(problem_, factors, stop_);
  }

  /// Rounding in the triangle may have hidden some of the error, and more columns then mend that.
  bool retry(const Evidence& /*missed*/) override {
    rank_ += 1 + rank_ / problem_.tuning().growth_divisor;
    return basis_.size() < goal_.most_rank && goal_.tolerance > problem_.rounding.noise_level();
  }

 private:
  const Problem<Scalar>& problem_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  TallForm<Scalar> tall_{problem_};
  Ref<Scalar> vectors_ = problem_.take(problem_.full_rank(), problem_.full_rank());
  ErrorCurve curve_{0};
  Index rank_ = 0;
  Stop stop_ = Stop::none;
};

}  // namespace rangeholder::detail
