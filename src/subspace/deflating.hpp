#pragma once

#include "residual/deflation_rounding.hpp"
#include "residual/trailing_norm.hpp"
#include "subspace/finder.hpp"
#include "subspace/host_panel.hpp"

namespace rangeholder::detail {

/// The range finder of Penke and Herten (arXiv:2608.28941). It overwrites a dense A, or a copy of
/// it, with X = Q^H A: B on top and the residual below. It goes on from the basis as it finds it.
template <class Scalar>
class Deflating final : public Finder<Scalar> {
 public:
  Deflating(const Problem<Scalar>& problem, const Plan<Scalar>& plan, Reflectors<Scalar>& basis)
      : problem_(problem),
        basis_(basis),
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a dense A is deflated.
        X_(plan.writable.empty() ? take_copy(problem.backend, *problem.A.dense) : plan.writable),
        own_columns_(goal_.fixed_rank() && goal_.most_rank == X_.cols() && X_.cols() < X_.rows()) {
    if (own_columns_) basis.truncate(0);
    basis.apply_adjoint(problem.backend, X_);
    residual_.advance(basis.size());
  }

  Subspace<Scalar> find() override {
    Stop stop = Stop::none;
    while (stop == Stop::none && needs_more()) {
      deflate_by_a_block();
      stop = problem_.report(curve_.size(), curve_.error(curve_.size()));
    }
    basis_.truncate(curve_.size());  // A block made ahead may not be needed.
    const Index k = basis_.size();
    residual_.measure();
    if (!goal_.fixed_rank() || rounding_.bound() > negligible_share * curve_.error(k)) {
      rounding_.measure(basis_, X_);
    }
    if (k == goal_.most_rank) stop = Stop::none;  // It would have stopped anyway.
    const bool only_noise =
        !goal_.fixed_rank() && curve_.error(k) <= problem_.rounding.noise_level();
    if (stop == Stop::none && only_noise) stop = Stop::only_rounding;
    const Index rank = trimmed_rank();
    return {stop, rank, false, nullptr, X_.row_range(0, rank)};
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    const double trailing = curve_.error(factors.right.rows());
    return {factors.right.rows(), {trailing, trailing, rounding_.error_at_most(trailing)}};
  }

  bool retry(const Evidence& /*missed*/) override {
    if (basis_.size() < goal_.most_rank) return needs_more();
    if (goal_.fixed_rank() || basis_.size() < problem_.full_rank() || own_columns_) return false;
    // For a tall matrix that needs all n columns, the random matrix is square, and amplifies
    // rounding by its condition number. The QR factorisation of A itself does not.
    basis_.apply(problem_.backend, X_);
    basis_.truncate(0);
    residual_.reset();
    return own_columns_ = true;
  }

 private:
  /// With the tolerance out of reach, the best result is the one that leaves only noise.
  double aim() const {
    return std::max(rounding_.allowed_trailing(), problem_.rounding.noise_level());
  }

  bool needs_more() {
    return curve_.size() < goal_.most_rank && (goal_.fixed_rank() || !residual_.meets(aim()));
  }

  void deflate_by_a_block() {
    const Index k = curve_.size();
    const double goal = goal_.fixed_rank() ? 0 : aim();
    Phases phases("block");
    if (basis_.size() == k) add_block(phases, {});  // X[k:, :] Omega = H R
    const auto update = [&] { basis_.apply_adjoint(problem_.backend, X_, k); };  // X = H^H X
    if (overlaps_next_block()) {
      panels_.settle();  // The next block starts where this one ends.
      const Index next = basis_.size();
      add_block(phases, update);
      residual_.ask(next, goal);
      panels_.settle();
      return residual_.advance(next);
    }
    phases.enter("update");
    update();
    residual_.ask(basis_.size(), goal);
    panels_.settle();
    residual_.advance(basis_.size());
  }

  bool panels_are_on_host() const {
    return problem_.options.panel == Panel::host ||
           problem_.options.panel == Panel::host_overlapped;
  }

  /// Whether to make the next panel while this one is applied. A device does so for its own panels
  /// if the update is long enough to hide one.
  bool overlaps_next_block() const {
    const Index entries = (X_.rows() - curve_.size()) * X_.cols();
    const bool on_device =
        !panels_are_on_host() && !own_columns_ && problem_.backend.processes() == nullptr &&
        entries >= problem_.tuning().overlap_entries && !problem_.backend.queue().on_host();
    return (on_device || problem_.options.panel == Panel::host_overlapped) &&
           basis_.size() < goal_.most_rank &&
           (goal_.fixed_rank() || curve_.rank_for(aim()) > basis_.size());
  }

  /// The smallest rank that meets the tolerance, or else that of the whole basis.
  Index trimmed_rank() const {
    const double allowed = rounding_.allowed_trailing();
    if (goal_.fixed_rank() || allowed < 0) return basis_.size();
    return std::min(std::max(curve_.rank_for(allowed), goal_.least_rank), basis_.size());
  }

  /// Every spare column costs a share of the update of X, so the last block is cut to the forecast.
  Index next_width() const {
    const Tuning& t = problem_.tuning();
    if (problem_.options.block_size > 0) return problem_.options.block_size;
    if (goal_.fixed_rank()) return t.widest_block;
    const Index steps =
        (curve_.rank_for(aim()) - basis_.size() + t.first_block - 1) / t.first_block;
    return std::min(std::max<Index>(steps, 1) * t.first_block, widest_block_at(t, basis_.size()));
  }

  /// Adds reflectors from a sample of the trailing rows. `update`, if there is one, is work to be
  /// done while the sample is factored.
  void add_block(Phases& phases, const std::function<void()>& update) {
    const Index k = curve_.size();
    const double share = share_to_reach(problem_, goal_.fixed_rank() ? 0 : aim(), curve_.error(k));
    phases.enter("sample");
    const auto Y = stage_sample(share);
    const Index width = Y.cols();
    phases.enter(update ? "panel_and_update" : "panel");
    // A block ends where the sample falls to its own rounding. Reflectors made of that noise remove
    // nothing, and on nearly constant data they round badly themselves.
    const double noise = goal_.fixed_rank() || own_columns_ ? 0 : problem_.rounding.sample_noise();
    if (own_columns_ || panels_are_on_host() || !panels_.takes_next(width)) {
      if (noise == 0 && !own_columns_) make_rounding_random(problem_, basis_.size(), Y);
      return factor_by_householder(width, noise, update);
    }
    const double least = std::max(panels_.least_for(share), noise);
    update ? panels_.factor_beside(update, width, least) : panels_.factor(width, least);
  }

  Ref<Scalar> stage_sample(double share) {
    const Index k = curve_.size();
    const Index rank = basis_.size();
    const auto trailing = X_.row_range(k, X_.rows());
    const auto Y = stage_block(problem_, basis_, std::min(next_width(), goal_.most_rank - rank),
                               problem_.options.block_size);
    const auto sample = Y.row_range(k, Y.rows());
    if (own_columns_) {
      problem_.kernels().copy(trailing.col_range(rank, rank + Y.cols()), sample);
    } else {
      const Scratch::Frame frame(problem_.scratch());
      Sampler<Scalar>(problem_, dense_operand(trailing), rank, Y.cols(), share).draw(rank, sample);
    }
    const int iterations = own_columns_ ? 0 : problem_.options.power_iterations.value_or(0);
    deflate_sample(problem_, dense_operand(trailing), k, basis_, iterations, Y);
    return Y;
  }

  void factor_by_householder(Index width, double noise, const std::function<void()>& update) {
    Backend& backend = problem_.backend;
    typename Reflectors<Scalar>::FactorPanel on_host;
    if (panels_are_on_host()) {
      on_host = [&](Ref<Scalar> V, Ref<Scalar> T) { factor_on_host(backend, V, T, update); };
    } else if (update) {
      update();
    }
    if (noise == 0) return basis_.factor_staged(backend, width, {}, on_host);
    const Index rank = basis_.size();
    const Scratch::Frame frame(backend.scratch());
    const auto R = problem_.take(rank + width, width);
    basis_.factor_staged(backend, width, R, on_host);
    const ErrorCurve sample(problem_.squares_by_row(R.row_range(rank, rank + width)));
    basis_.truncate(rank + std::max<Index>(sample.rank_for(noise * sample.error(0)), 1));
  }

  const Problem<Scalar>& problem_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  Ref<Scalar> X_;
  DeflationRounding<Scalar> rounding_{problem_, X_};
  TrailingNorm<Scalar> residual_{problem_, X_};
  GramPanels<Scalar> panels_{problem_.backend, basis_, problem_.norm};
  const ErrorCurve& curve_ = residual_.curve();
  bool own_columns_;  // Whether the panels are A's own columns, and not random samples.
};

}  // namespace rangeholder::detail
