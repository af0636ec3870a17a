#pragma once

// The steps by which the methods add columns to a basis.

#include "dense/panel_qr.hpp"
#include "residual/probe.hpp"
#include "subspace/sampler.hpp"

namespace rangeholder::detail {

/// The next `width` columns of a basis. A user's narrow steps share blocks, which apply faster.
template <class Scalar>
Ref<Scalar> stage_block(const Problem<Scalar>& problem, Reflectors<Scalar>& basis, Index width) {
  const Index widest = problem.tuning().widest_block;
  const Index shared = problem.options.block_size > 0 ? widest / width * width : 0;
  return basis.stage(problem.backend, width,
                     std::min(shared, problem.goal.most_rank - basis.size()));
}

/// The widest block at this rank. Blocks start narrow, in case the rank turns out to be low.
inline Index widest_block_at(const Tuning& t, Index rank) {
  return std::min(std::max(t.block_growth * rank, t.first_block), t.widest_block);
}

/// Takes a block Y of samples of A into the coordinates of the basis, after some power iterations.
/// A is the rows from k on of a matrix that has seen the first k reflectors.
///
/// Each iteration works on what the basis leaves of A, and orthonormalises between products, so no
/// count of them overflows or loses the small singular values.
template <class Scalar>
void deflate_sample(const Problem<Scalar>& problem, const Operand<Scalar>& A, Index k,
                    const Reflectors<Scalar>& basis, int iterations, Ref<Scalar> Y) {
  Backend& backend = problem.backend;
  const auto sample = Y.row_range(k, Y.rows());
  basis.apply_adjoint(backend, Y, k);
  for (int i = 0; i < iterations; ++i) {
    const Scratch::Frame frame(backend.scratch());
    const auto Z = problem.take(A.cols, Y.cols());
    problem.kernels().zero(Y.row_range(k, basis.size()));
    orthonormalise(backend, Y.row_range(basis.size(), Y.rows()));
    basis.apply(backend, Y, k);
    problem.apply_adjoint(A, sample, Z);
    orthonormalise(backend, Z);
    problem.apply(A, Z, sample);
    basis.apply_adjoint(backend, Y, k);
  }
}

/// Adds blocks of samples to a basis, up to the rank `cap`, and keeps the estimate up to date. It
/// holds a frame of scratch, for its sketch.
template <class Scalar>
class Growth {
 public:
  Growth(const Problem<Scalar>& problem, ConstRef<Scalar> first_sketch, Index cap,
         RunningEstimate<Scalar>& estimate, Reflectors<Scalar>& basis)
      : problem_(problem),
        first_sketch_(first_sketch),
        cap_(cap),
        estimate_(estimate),
        basis_(basis) {
    estimate.catch_up(basis);
  }

  /// `wanted` is the rank that the estimate now forecasts.
  Stop add_block(Index wanted, int iterations) {
    const Index k = basis_.size();
    if (k >= sketch_end_) take_sketch(k);
    const auto Y = stage_block(problem_, basis_, std::min(width(k, wanted), sketch_end_ - k));
    sampler_->draw(k, Y);                                            // Y = A Omega
    deflate_sample(problem_, problem_.A, 0, basis_, iterations, Y);  // Y = Q^H Y
    basis_.factor_staged(problem_.backend, Y.cols());                // Y[k:, :] = H R, and Q = Q H
    estimate_.catch_up(basis_);
    return problem_.report(basis_.size(), std::sqrt(estimate_.curve().rest()));
  }

 private:
  /// Sketches double, so that neither passes over A nor mixing dominate. Their sizes do not depend
  /// on the probe.
  void take_sketch(Index k) {
    const Tuning& t = problem_.tuning();
    const Index wanted = problem_.goal.fixed_rank() ? cap_ : t.first_sketch + k;
    sketch_end_ = k + std::min({wanted, t.largest_sketch, cap_ - k});
    frame_.clear();
    sampler_ = std::make_unique<Sampler<Scalar>>(problem_, problem_.A, k, sketch_end_ - k,
                                                 k == 0 ? first_sketch_ : ConstRef<Scalar>());
  }

  Index width(Index k, Index wanted) const {
    const Tuning& t = problem_.tuning();
    if (problem_.options.block_size > 0) return problem_.options.block_size;
    if (problem_.goal.fixed_rank()) return t.widest_block;
    const Index guess = k == 0 ? t.first_block : wanted - k + t.spare_samples;
    return std::min(std::max(guess, t.narrowest_block), widest_block_at(t, k));
  }

  const Problem<Scalar>& problem_;
  ConstRef<Scalar> first_sketch_;
  Index cap_;
  RunningEstimate<Scalar>& estimate_;
  Reflectors<Scalar>& basis_;
  Scratch::Frame frame_{problem_.scratch()};
  std::unique_ptr<Sampler<Scalar>> sampler_;
  Index sketch_end_ = 0;
};

/// Makes the basis anew, from the products of A with the `size` columns that fill(first, W) gives.
template <class Scalar>
void rebuild_basis(const Problem<Scalar>& problem, Index size,
                   const typename Reflectors<Scalar>::Fill& fill, Reflectors<Scalar>& basis) {
  basis.truncate(0);
  basis.extend(
      problem.backend, size, problem.tuning().widest_block, [&](Index first, Ref<Scalar> Y) {
        problem.apply_to(problem.A, [&](Index j, Ref<Scalar> W) { fill(first + j, W); }, Y);
      });
}

/// For a tall matrix that needs all n columns, a random matrix would be square, and amplify
/// rounding by its condition number. A's own columns do not.
template <class Scalar>
void basis_of_all_columns(const Problem<Scalar>& problem, Reflectors<Scalar>& basis) {
  const auto identity = [&](Index first, Ref<Scalar> W) { problem.kernels().identity(first, W); };
  rebuild_basis<Scalar>(problem, problem.cols(), identity, basis);
}

}  // namespace rangeholder::detail
