#pragma once

// The steps by which the methods add columns to a basis.

#include "backend/phases.hpp"
#include "dense/panel_qr.hpp"
#include "qr/gram_panels.hpp"
#include "residual/probe.hpp"
#include "subspace/first_pass.hpp"
#include "subspace/sampler.hpp"

namespace rangeholder::detail {

/// The next columns of a basis, at most `width`. A user's narrow steps share blocks, which apply
/// faster. Our own fill the room that a panel has left, unless that is very little.
template <class Scalar>
Ref<Scalar> stage_block(const Problem<Scalar>& problem, Reflectors<Scalar>& basis, Index width,
                        Index block_size) {
  const Tuning& t = problem.tuning();
  if (block_size == 0) {
    return basis.stage(problem.backend,
                       basis.room() >= t.narrowest_block ? std::min(width, basis.room()) : width);
  }
  return basis.stage(
      problem.backend, width,
      std::min(t.widest_block / width * width, problem.goal.most_rank - basis.size()));
}

/// The error that the call aims for, as a share of the error so far. At a fixed rank the aim is not
/// known, and may be as low as rounding, unless the basis is to span the whole space.
template <class Scalar>
double share_to_reach(const Problem<Scalar>& problem, double aim, double error) {
  if (problem.goal.fixed_rank() && problem.goal.most_rank == problem.rows()) return 1;
  return std::min(std::max(aim, problem.rounding.noise_level()) / error, 1.0);
}

/// Prepares samples for a Householder panel, which makes reflectors of their rounding once their
/// rank runs out. If rows are equal, so is that rounding. The reflectors would then be nearly
/// parallel, and their errors would add up and cost Q its orthogonality.
template <class Scalar>
void make_rounding_random(const Problem<Scalar>& problem, Index rank, Ref<Scalar> Y) {
  problem.kernels().jitter(rank, Y.row_range(rank, Y.rows()));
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
  /// `aim` is the error that the basis is meant to reach.
  Growth(const Problem<Scalar>& problem, ConstRef<Scalar> first_sketch, Index cap, double aim,
         RunningEstimate<Scalar>& estimate, Reflectors<Scalar>& basis)
      : problem_(problem),
        first_sketch_(first_sketch),
        cap_(cap),
        aim_(aim),
        estimate_(estimate),
        basis_(basis) {
    estimate.catch_up(basis, [] {});
  }

  /// `wanted` is the rank that the estimate now forecasts.
  void add_block(Index wanted, int iterations) {
    const Index k = basis_.size();
    Phases phases("block");
    phases.enter("sample");
    if (k >= sketch_end_) take_sketch(k);
    const auto Y = stage(std::min(width(k, wanted), sketch_end_ - k));
    sampler_->draw(k, Y);                                            // Y = A Omega
    deflate_sample(problem_, problem_.A, 0, basis_, iterations, Y);  // Y = Q^H Y
    phases.enter("panel");
    factor(Y);  // Y[k:, :] = H R, and Q = Q H
    phases.enter("estimate");
    estimate_.catch_up(basis_, [&] { panels_.settle(); });
  }

  /// The same for columns of A. Their span must be kept to rounding, so the panel is Householder's.
  void add_columns(Index wanted, const typename Reflectors<Scalar>::Fill& pick) {
    const Index k = basis_.size();
    const auto Y = stage(std::min(width(k, wanted), cap_ - k));
    pick(k, Y);
    basis_.apply_adjoint(problem_.backend, Y);
    factor_by_householder(Y);
    estimate_.catch_up(basis_, [] {});
  }

  /// Grows the basis to the cap in the widest blocks, where nobody watches the steps.
  void fill() {
    block_size_ = 0;
    while (basis_.size() < cap_) add_block(cap_, 0);
  }

  /// Tells the user of the progress.
  Stop report() const { return problem_.report(basis_.size(), error()); }

 private:
  bool fills_cap() const { return problem_.goal.fixed_rank() || !estimate_.has_started(); }

  double error() const { return std::sqrt(estimate_.curve().rest()); }

  /// How many columns are worth holding before they are needed.
  Index spare_room() const { return problem_.tuning().spare_entries / problem_.long_side().size; }

  /// Sketches double, so that neither passes over A nor mixing dominate. Their sizes do not depend
  /// on the probe.
  void take_sketch(Index k) {
    const Tuning& t = problem_.tuning();
    const Index wanted = fills_cap() ? cap_ : t.first_sketch + k;
    const auto ready = k == 0 ? first_sketch_ : ConstRef<Scalar>();
    const Index most =
        ready.empty() ? t.largest_sketch : first_sketch_count(problem_, problem_.goal.most_rank);
    const Index count = std::min({wanted, most, cap_ - k});
    sketch_end_ = k + count;
    frame_.clear();
    sampler_ = std::make_unique<Sampler<Scalar>>(problem_, problem_.A, k, count,
                                                 share_to_reach(problem_, aim_, 1), ready);
    if (problem_.A.dense && count <= spare_room()) sampler_->draw_ahead(k, count);
  }

  /// Each block of reflectors takes three products to apply. So while there is room to spare, they
  /// are all kept in one block, which doubles as it fills.
  Ref<Scalar> stage(Index width) {
    const Index k = basis_.size();
    const Index drawn = problem_.A.dense ? sketch_end_ : 0;
    const Index wanted = fills_cap() ? cap_ : std::max(2 * k + width, drawn);
    const Index end = std::min({wanted, cap_, spare_room()});
    if (k + width > end) return stage_block(problem_, basis_, width, block_size_);
    if (k > 0 && basis_.room() < width) basis_.widen_last_block(problem_.backend, end);
    return basis_.stage(problem_.backend, width, end - k);
  }

  void factor(Ref<Scalar> Y) {
    if (panels_.takes_next(Y.cols()))
      return panels_.factor(Y.cols(), panels_.least_for(share_to_reach(problem_, aim_, error())));
    factor_by_householder(Y);
  }

  void factor_by_householder(Ref<Scalar> Y) {
    make_rounding_random(problem_, basis_.size(), Y);
    basis_.factor_staged(problem_.backend, Y.cols());
  }

  Index width(Index k, Index wanted) const {
    const Tuning& t = problem_.tuning();
    if (block_size_ > 0) return block_size_;
    if (fills_cap()) return t.widest_block;
    const Index guess = k == 0 ? t.first_block : wanted - k + t.spare_samples;
    return std::min(std::max(guess, t.narrowest_block), widest_block_at(t, k));
  }

  const Problem<Scalar>& problem_;
  ConstRef<Scalar> first_sketch_;
  Index cap_;
  double aim_;
  RunningEstimate<Scalar>& estimate_;
  Reflectors<Scalar>& basis_;
  GramPanels<Scalar> panels_{problem_.backend, basis_, problem_.norm};
  Scratch::Frame frame_{problem_.scratch()};
  std::unique_ptr<Sampler<Scalar>> sampler_;
  Index sketch_end_ = 0;
  Index block_size_ = problem_.options.block_size;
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
