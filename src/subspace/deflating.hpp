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
      const Index k = curve_.size();
      if (basis_.size() == k) add_block({});  // X[k:, :] Omega = H R
      const Index next = basis_.size();
      const auto update = [&] { basis_.apply_adjoint(problem_.backend, X_, k); };  // X = H^H X
      overlaps_next_block() ? add_block(update) : update();
      residual_.advance(next);
      stop = problem_.report(next, curve_.error(next));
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
    residual_ = {problem_, X_};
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

  bool overlaps_next_block() const {
    return problem_.options.panel == Panel::host_overlapped && basis_.size() < goal_.most_rank &&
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

  /// Adds reflectors from a sample of the trailing rows. `update`, if there is one, is work for the
  /// device while the host factors the sample.
  void add_block(const std::function<void()>& update) {
    Backend& backend = problem_.backend;
    const Index k = curve_.size();
    const Index rank = basis_.size();
    const Index width = std::min(next_width(), goal_.most_rank - rank);
    const auto trailing = X_.row_range(k, X_.rows());
    const auto Y = stage_block(problem_, basis_, width);
    if (own_columns_) {
      problem_.kernels().copy(trailing.col_range(rank, rank + width), Y.row_range(k, Y.rows()));
    } else {
      const Scratch::Frame frame(backend.scratch());
      Sampler<Scalar>(problem_, dense_operand(trailing), rank, width)
          .draw(rank, Y.row_range(k, Y.rows()));
    }
    const int iterations = own_columns_ ? 0 : problem_.options.power_iterations.value_or(0);
    deflate_sample(problem_, dense_operand(trailing), k, basis_, iterations, Y);
    typename Reflectors<Scalar>::FactorPanel on_host;
    if (problem_.options.panel == Panel::host || problem_.options.panel == Panel::host_overlapped) {
      on_host = [&](Ref<Scalar> V, Ref<Scalar> T) { factor_on_host(backend, V, T, update); };
    }
    if (goal_.fixed_rank() || own_columns_)
      return basis_.factor_staged(backend, width, {}, on_host);

    // The block ends where the sample falls to its own rounding. Reflectors made of that noise
    // remove nothing, and on nearly constant data they round badly themselves.
    const Scratch::Frame frame(backend.scratch());
    const auto R = problem_.take(rank + width, width);
    basis_.factor_staged(backend, width, R, on_host);
    const ErrorCurve sample(problem_.squares_by_row(R.row_range(rank, rank + width)));
    const Index useful = sample.rank_for(problem_.rounding.sample_noise() * sample.error(0));
    basis_.truncate(rank + std::max<Index>(useful, 1));
  }

  const Problem<Scalar>& problem_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  Ref<Scalar> X_;
  DeflationRounding<Scalar> rounding_{problem_, X_};
  TrailingNorm<Scalar> residual_{problem_, X_};
  const ErrorCurve& curve_ = residual_.curve();
  bool own_columns_;  // Whether the panels are A's own columns, and not random samples.
};

}  // namespace rangeholder::detail
