#pragma once

#include "qr/lanczos.hpp"
#include "subspace/short_side.hpp"

namespace rangeholder::detail {

/// Block Lanczos on X^H X, or on a Hermitian A, which keeps a basis of the shorter side only. It
/// ends when the residual of each vector that is wanted is small beside its eigenvalue. A basis
/// that has grown too deep starts again from its leading vectors.
template <class Scalar>
class Krylov final : public ShortSide<Scalar> {
 public:
  Krylov(const Problem<Scalar>& problem, const Plan<Scalar>& plan)
      : ShortSide<Scalar>(problem, plan) {
    if (plan.automatic && !krylov_can_reach(problem, goal_.tolerance)) return;
    if (!goal_.fixed_rank() && !goal_.spectral() && !problem.rounding.norm_is_known) {
      throw Unsupported(message(problem.call, "options.method is krylov, which needs an ",
                                "accurate frobenius_norm() to meet a tolerance"));
    }
    add_starts(starts_);
  }

  Subspace<Scalar> find() override {
    if (lanczos_.basis().size() == 0) return hand_over(problem_, plan_, {});
    for (;;) {
      const Stop stop = advance();
      const Index needed = look();
      const Index rank = std::min(needed, lanczos_.size());
      const Index unsettled = count_unsettled(rank) + needed - rank;
      if (stop == Stop::caller || lanczos_.width() == 0) return this->deliver(rank, stop);
      if (unsettled == 0 && steps_ >= least_steps_ && !look_for_copies(rank))
        return this->deliver(rank, stop);
      if (plan_.automatic) {
        const Forecast likely = forecast(needed);
        if (should_leave(needed, unsettled, likely)) return hand_over(problem_, plan_, likely);
      }
      room_ = room_for(needed);
      if (!has_room() && !restart(rank)) {
        gave_up_ = true;
        return this->deliver(rank, stop);
      }
      // An eigenproblem is dear, and each vector that has not settled takes another column at
      // least.
      const Index size = lanczos_.size();
      next_look_ = size + std::clamp(unsettled, size / tuning_.look_divisor, size);
    }
  }

  /// In the spectral norm, a miss may come from copies of a value that it has not found.
  bool retry(const Evidence& /*missed*/) override {
    next_look_ = 0;
    const bool may_widen =
        goal_.spectral() && starts_ <= this->rank() && this->rank() < goal_.most_rank;
    return !gave_up_ && ((may_widen && widen()) || this->raise_rank());
  }

  bool is_rough() const override {
    const std::vector<double>& squares = this->squares();
    const bool resolved =
        squares[this->rank() - 1] >= least_resolved(problem_, epsilon<double>) * squares[0];
    return gave_up_ || !resolved || ShortSide<Scalar>::is_rough();
  }

 private:
  /// Random vectors go through X^H X first. The large values then keep to the first columns, so
  /// that their rounding does not swamp the small ones.
  void add_starts(Index count) {
    const Scratch::Frame frame(problem_.scratch());
    const auto W = problem_.take(problem_.short_side(), std::min(count, problem_.full_rank()));
    problem_.kernels().gaussian(problem_.streams.fresh(), 0, W);
    // With norms under 1, the product cannot overflow.
    problem_.kernels().rescale(W, -std::ilogb(problem_.full_rank()) / 2 - 2, W);
    this->square(W);
    lanczos_.add_starts(W);
  }

  /// Takes steps until the next look is due.
  Stop advance() {
    Stop stop = Stop::none;
    while (lanczos_.width() > 0) {
      lanczos_.step([&](Ref<Scalar> W) { this->square(W); });
      ++steps_;
      const double error = this->squares().empty() ? 1 : this->expected_error(this->needed_rank());
      if (stop == Stop::none) stop = problem_.report(lanczos_.size(), error);
      if (lanczos_.size() < goal_.least_rank) continue;
      if (stop == Stop::caller || lanczos_.size() >= next_look_ || !has_room()) break;
    }
    return stop;
  }

  /// Solves the projection's eigenproblem, in double precision, and returns the rank needed.
  Index look() {
    Backend& backend = problem_.backend;
    auto& kernels = problem_.kernels();
    const Index size = lanczos_.size();
    frame_.clear();
    W_ = problem_.take(size, size);
    eigenvalues_ = problem_.scratch().template take<double>(size, 1);
    const Scratch::Frame frame(problem_.scratch());
    const auto H = problem_.take(size, size);
    kernels.copy_upper(lanczos_.projection(), 0, H);
    kernels.copy_upper(lanczos_.projection(), -1, W_);
    kernels.conjugate(W_, W_);
    kernels.add(1, W_.transposed(), H);
    const auto G = in_precision<Wide<Scalar>>(backend, H);
    const auto vectors = take_like(backend, G);
    if (problem_.is_hermitian()) {
      upload(backend, eigh_by_modulus(backend, G, vectors), eigenvalues_);
    } else {
      backend.provider<Wide<Scalar>>().eigh(G, vectors, eigenvalues_, take_like(backend, G));
    }
    kernels.narrow(vectors, W_);
    this->take_eigenvalues(download_reals(backend, eigenvalues_), false);
    return this->needed_rank();
  }

  /// How many of the leading vectors are not yet accurate enough.
  Index count_unsettled(Index rank) const {
    const std::vector<double>& squares = this->squares();
    // In the spectral norm, the first value that is dropped decides the error.
    const Index count = std::min(goal_.spectral() ? rank + 1 : rank, lanczos_.size());
    const Scratch::Frame frame(problem_.scratch());
    const auto W = W_.col_range(0, count);
    const double unit = problem_.is_hermitian() ? std::sqrt(this->relative(1)) : this->relative(1);
    Squares in_newest(problem_.backend, DenseRef(lanczos_.newest_rows(W).transposed()), true, 1);
    const std::vector<double> residuals =
        row_squares(problem_.backend, lanczos_.take_residuals(W).transposed(), unit);
    const double share =
        goal_.fixed_rank() ? tuning_.fixed_rank_residual : tuning_.tolerance_residual;
    // Half of the user's tolerance is left for rounding.
    const double asked =
        problem_.options.residual_tolerance.value_or(HUGE_VAL) / 2 * std::sqrt(squares[0]);
    const double eps = problem_.rounding.eps;
    // A weak value over a flat spectrum leaves only a small residual until it is found. So a vector
    // must also have stopped drawing on the newest block, unless its residual is smaller still.
    const std::vector<double> newest = in_newest.by_row();
    Index unsettled = 0;
    for (Index i = 0; i < count; ++i) {
      const double value = std::sqrt(squares[i]);
      const double rounding =
          eps * std::sqrt(squares[0]) * (value + eps) + epsilon<double> * squares[0];
      const bool at_rest = std::sqrt(newest[i]) <= tuning_.newest_share * share;
      const double allowed = std::min((at_rest ? share : share * share) * value, asked) * value;
      double residual = std::sqrt(residuals[i]);
      if (problem_.is_hermitian())
        residual *= 2 * value + residual;  // It is now about that for A^2.
      if (residual > allowed + rounding) ++unsettled;
    }
    return unsettled;
  }

  /// A block finds no more copies of a repeated value than it has columns. So a cluster of that
  /// size, with smaller values after it, calls for more random starts. Returns whether it did.
  bool look_for_copies(Index rank) {
    const std::vector<double>& squares = this->squares();
    const auto near = [&](Index first, Index last, double share) {
      return squares[last] >= (1 - 2 * share) * squares[first];
    };
    const double noise = near_noise * problem_.rounding.noise_level();
    for (Index end = starts_; end < rank && squares[end - 1] > noise * noise; ++end) {
      const double width = tuning_.cluster_width;
      const bool before_gap = near(end - starts_, end - 1, width) && !near(end - 1, end, width);
      const bool equal = near(end - starts_, end - 1, tuning_.equal_values) &&
                         !near(end - 1, rank - 1, allowed_change(problem_));
      if (before_gap || equal) return widen();
    }
    return false;
  }

  /// Doubles the block, if the space has room. New starts get half the steps that the first took.
  bool widen() {
    if (lanczos_.basis().size() == problem_.full_rank()) return lanczos_.width() > 0;
    gave_up_ =
        std::min(lanczos_.basis().size() + 2 * starts_, problem_.full_rank()) > plan_.krylov_room;
    if (gave_up_) return false;
    if (first_steps_ == 0) first_steps_ = steps_;
    least_steps_ = steps_ + 1 + first_steps_ / 2;
    add_starts(starts_);
    starts_ *= 2;
    return true;
  }

  Index room_for(Index rank) const {
    const Index wanted = tuning_.krylov_room_factor * std::max(rank, tuning_.widest_block);
    const Index least =
        std::max(krylov_depth(tuning_, rank), tuning_.oversampled(rank) + 3 * starts_);
    return std::min(std::max(wanted, least), plan_.krylov_room);
  }
  bool has_room() const { return lanczos_.basis().size() <= room_; }

  Forecast forecast(Index needed) const {
    const std::vector<double>& squares = this->squares();
    const Index known = std::min(needed, lanczos_.size());
    // The last values of a basis are too low, so they show only that it has run out of spectrum.
    const double last = squares[known - 1] / squares[0];
    const bool ran_out = last < least_resolved(problem_, problem_.rounding.eps) &&
                         (known < lanczos_.size() || this->curve().rest() == 0);
    const std::vector<double> values = this->descending_roots(squares);
    if (ran_out) return {needed, HUGE_VAL, last};
    // What counts is how fast the values fall after the last that is kept.
    if (needed <= lanczos_.size() / 2)
      return {needed, steepness_of(values, std::min(needed + 1 + needed / 3, lanczos_.size())),
              last};
    if (goal_.spectral()) return {needed, steepness_of(values, lanczos_.size() / 2)};
    Forecast likely = extrapolated(problem_, squares, this->curve().rest());
    likely.rank = needed < lanczos_.size() ? needed : std::max(likely.rank, needed);
    return likely;
  }

  /// Whether another method would cost less than what is left to do here. While little has been
  /// spent, it stays unless that is so even if the spectrum falls off just after `needed`.
  bool should_leave(Index needed, Index unsettled, const Forecast& likely) const {
    const Method other = successor(problem_, plan_, likely);
    if (!can_serve(problem_, plan_, Method::krylov, likely, goal_.tolerance))
      return other != Method::sampling || likely.last < 1 ||
             lanczos_.basis().size() > plan_.krylov_room;
    const Costs<Scalar> costs(problem_);
    const double instead = costs.of(other, likely);
    const double done = costs.of_lanczos(lanczos_.size());
    const bool early = costs.of_lanczos(2 * lanczos_.size()) < tuning_.share_on_hope * instead;
    if (early &&
        costs.of(Method::krylov, {needed}) - done < costs.of(other, {needed, likely.steepness}))
      return false;
    // A forecast may be too hopeful, but each vector that has not settled takes a few more columns.
    const Index more = krylov_depth(tuning_, unsettled) - krylov_depth(tuning_, 0);
    return instead <
           std::max(costs.of(Method::krylov, likely), costs.of_lanczos(lanczos_.size() + more)) -
               done;
  }

  /// Returns false if that would leave no room to go on, or has been tried too often.
  bool restart(Index rank) {
    const Index spare = lanczos_.size() - rank;
    if (spare < 2 * lanczos_.width() || ++restarts_ > tuning_.most_restarts) return false;
    const Index kept = rank + spare / tuning_.oversampling_divisor / 2;
    const auto values = problem_.scratch().template take<Real<Scalar>>(kept, 1);
    problem_.backend.template kernels<Real<Scalar>>().narrow(eigenvalues_.row_range(0, kept),
                                                             values);
    lanczos_.restart(W_.col_range(0, kept), values);
    return true;
  }

  void short_vectors(Index first, Ref<Scalar> W) const override {
    LeftFactor<Scalar>{{}, &lanczos_.basis()}.times(problem_.backend,
                                                    W_.col_range(first, first + W.cols()), W);
  }

  const Problem<Scalar>& problem_ = this->problem();
  const Plan<Scalar>& plan_ = this->plan();
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  Index least_rank_ = goal_.fixed_rank() ? goal_.most_rank : goal_.least_rank;
  Index starts_ = tuning_.krylov_block;
  Index room_ = room_for(least_rank_);
  Index next_look_ = plan_.automatic ? 0 : 2 * starts_;
  Lanczos<Scalar> lanczos_{
      problem_.backend, problem_.short_side(), room_ + starts_,
      Magnitude{1, (problem_.is_hermitian() ? 1 : 2) * (problem_.norm.exponent - this->shift())}};
  Index steps_ = 0;
  Index first_steps_ = 0;
  Index least_steps_ = 0;
  Index restarts_ = 0;
  bool gave_up_ = false;

  // The eigenvectors and eigenvalues of the last look.
  Scratch::Frame frame_{problem_.scratch()};
  Ref<Scalar> W_;
  Ref<double> eigenvalues_;
};

}  // namespace rangeholder::detail
