#pragma once

#include "residual/qb_error.hpp"
#include "subspace/costs.hpp"
#include "subspace/truncation.hpp"

namespace rangeholder::detail {

/// Block Lanczos bidiagonalisation on two compact QR factorisations, as in Hallman's randUBV.
///
/// It keeps A^H Q = P R, and the next block of Q is A times the last block of P. With R = X S W^H,
/// the triplets are Q W, S and P X. It ends when a few more blocks no longer raise the values.
/// A basis that has grown too deep starts again from its leading vectors.
template <class Scalar>
class Krylov final : public Finder<Scalar>, Triplets<Scalar> {
 public:
  Krylov(const Problem<Scalar>& problem, const Plan<Scalar>& plan,
         const Reflectors<Scalar>& samples)
      : problem_(problem), plan_(plan) {
    if (!goal_.fixed_rank() && !problem.rounding.norm_is_known) {
      throw Unsupported(message(problem.call, "options.method is krylov, which needs an ",
                                "accurate frobenius_norm() to meet a tolerance"));
    }
    // Earlier samples make a good start.
    append(Q_, std::min(samples.size(), tuning_.krylov_block),
           [&](Index first, Ref<Scalar> Y) { samples.form(problem.backend, first, Y); });
    add_samples(tuning_.krylov_block - Q_.size());
  }

  Subspace<Scalar> find() override {
    Stop stop = Stop::none;
    for (;; extend_left()) {
      if (Q_.size() == problem_.cols() && P_.size() < Q_.size()) span_all_columns();
      extend_right();  // A^H Q = P R
      const Index size = P_.size();
      const bool whole = size == problem_.full_rank();
      if (stop == Stop::none) stop = problem_.report(size, std::sqrt(std::max(1 - captured_, 0.0)));
      if (size < goal_.least_rank) continue;
      const bool full = !has_room();
      if (stop == Stop::none && !whole && !full && !is_worth_a_look()) continue;
      const bool settled = look();
      if (settled || whole || stop == Stop::caller) break;
      const Forecast forecast = forecast_now();
      if (plan_.automatic && should_leave(forecast)) return hand_over(problem_, plan_, forecast);
      if (has_room()) continue;
      if (++restarts_ > tuning_.most_restarts || !restart()) break;
    }
    decompose();
    return {stop_ = stop, rank_, true, this};
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    if (plan_.task != Task::svd) return qb_error(problem_, factors, stop_);
    const ErrorMeter<Scalar> meter(problem_, factors);
    meter.slack();  // This checks the adjoint.
    const ErrorCurve tail(squared(values_));
    if (problem_.rounding.norm_is_known) {
      const double allowance = std::max(problem_.rounding.of_svd(),
                                        Rounding::allowance_for(captured_ - tail.squared(0)));
      const Evidence evidence{
          rank_, meter.subtracted(1 - captured_ + tail.squared(rank_)).widened(allowance)};
      if (is_decisive(goal_, problem_.rounding, evidence)) return evidence;
    }
    const Interval e = svd_error(problem_, meter, goal_.tolerance);
    return {rank_, e, problem_.unit(tail.squared(0) - tail.squared(rank_), e)};
  }

  /// Subtraction was off by more than its slack, so the next rank keeps back more.
  bool retry(const Evidence& missed) override {
    if (missed.rank == goal_.most_rank || spare() < 0 || ++failures_ == tries_against_rounding)
      return false;
    const double excess = std::pow(missed.error.high, 2) - std::pow(goal_.tolerance, 2);
    reserve_ += std::max(reserve_, reserve_for_rounding_seen * excess);
    frame_.clear();
    return true;
  }

 private:
  /// Whether the basis may take another block before it starts again.
  bool has_room() const {
    const Index wanted = tuning_.krylov_room_factor * std::max(rank_, tuning_.widest_block);
    const Index room = std::max(
        {wanted, krylov_depth(tuning_, rank_) + width_, tuning_.oversampled(rank_) + 3 * width_});
    return std::min(P_.size() + width_, problem_.full_rank()) <= std::min(room, plan_.krylov_room);
  }

  /// Narrow steps share blocks of reflectors, which apply faster.
  template <class Fill>
  void append(Reflectors<Scalar>& basis, Index count, const Fill& fill, Ref<Scalar> R = {}) {
    const Index block = compiled::reflector_block;
    basis.reserve(problem_.backend, (basis.size() + count + block - 1) / block * block);
    basis.extend(problem_.backend, count, block, fill, R);
  }

  void add_samples(Index wanted) {
    const Index count = std::min(wanted, problem_.full_rank() - Q_.size());
    append(Q_, count, [&](Index first, Ref<Scalar> Y) {
      problem_.sample(problem_.A, sample_stream, sampled_ + first, Y);
    });
    sampled_ += tuning_.krylov_block;
  }

  /// Rounding leads a tall matrix's Q out of its range, so n columns of Q need not span it.
  void span_all_columns() {
    basis_of_all_columns(problem_, Q_);
    P_.truncate(0);
    captured_ = 0;
  }

  /// Takes A^H times the new columns of Q into P and R.
  void extend_right() {
    const Index old = P_.size();
    if (old == Q_.size()) return;
    if (Q_.size() > R_.cols()) {
      const Index side = std::min(2 * Q_.size(), problem_.full_rank());
      const auto larger = problem_.backend.held().template take<Scalar>(side, side);
      problem_.kernels().copy(R_.block(0, 0, old, old), larger.block(0, 0, old, old));
      R_ = larger;
    }
    append(
        P_, Q_.size() - old,
        [&](Index first, Ref<Scalar> Z) {
          apply_to_columns(Q_, old + first, true, Z);
          captured_ += problem_.squares(Z);
        },
        R_.block(0, old, Q_.size(), Q_.size() - old));
  }

  /// Takes A times the last block of P into Q. More random starts follow if they are wanted.
  void extend_left() {
    if (Q_.size() > P_.size()) return;  // It has just started again.
    const Index last = std::min(width_ - fresh_, P_.size());
    append(Q_, std::min(last, problem_.full_rank() - Q_.size()), [&](Index first, Ref<Scalar> Y) {
      apply_to_columns(P_, P_.size() - last + first, false, Y);
    });
    for (; fresh_ > 0; fresh_ -= tuning_.krylov_block) add_samples(tuning_.krylov_block);
  }

  /// Y = A X or A^H X, for the columns X of a basis from `first`.
  void apply_to_columns(const Reflectors<Scalar>& basis, Index first, bool adjoint, Ref<Scalar> Y) {
    problem_.in_slices(Y.cols(), [&](Index j, Index width) {
      const auto X = problem_.take(basis.row_axis(), width);
      basis.form(problem_.backend, first + j, X);
      Operands<Scalar>::apply(problem_.backend, problem_.A, adjoint, X, Y.col_range(j, j + width));
    });
  }

  /// The squared error that the truncation may add to that of the basis.
  double spare() const { return goal_.tolerance * goal_.tolerance - reserve_ - (1 - captured_); }

  /// An SVD of R is dear, so the basis grows by a share between two of them.
  bool is_worth_a_look() const {
    const Index size = P_.size();
    const bool may_do = size > goal_.most_rank || (!goal_.fixed_rank() && spare() >= 0);
    return size >= looked_at_ + (may_do ? looked_at_ / tuning_.look_divisor : looked_at_);
  }

  Ref<Scalar> take_r() const {
    const auto R = problem_.take(P_.size(), P_.size());
    problem_.kernels().copy_upper(R_.block(0, 0, R.rows(), R.cols()), 0, R);
    return R;
  }

  /// Takes the values and chooses the rank. Returns whether they have settled.
  bool look() {
    const Scratch::Frame frame(problem_.scratch());
    const std::vector<double> before =
        std::exchange(values_, relative_svd<Scalar>(problem_, take_r(), {}, {}));
    const Index size = looked_at_ = P_.size();
    const bool met = !goal_.fixed_rank() && spare() >= 0;
    const Index best = met ? ErrorCurve(squared(values_)).rank_for(std::sqrt(spare())) : size;
    rank_ = std::min({std::max({best, goal_.least_rank, Index{1}}), goal_.most_rank, size});
    if (!met && rank_ < goal_.most_rank)
      return !goal_.fixed_rank() && values_.back() <= problem_.rounding.noise_level() &&
             1 - captured_ <= problem_.rounding.subtraction_slack();
    if (rank_ > static_cast<Index>(before.size())) return false;
    const double share = goal_.fixed_rank() ? tuning_.fixed_rank_change : tuning_.tolerance_change;
    for (Index i = 0; i < rank_; ++i) {
      if (values_[i] - before[i] > share * values_[i] + problem_.rounding.noise_level())
        return false;
    }
    if (!may_hide_copies()) return true;
    fresh_ = tuning_.krylov_block * (1 + width_ / tuning_.krylov_block / tuning_.growth_divisor);
    width_ += fresh_;
    values_.clear();  // The new starts get two looks to show what they find.
    return false;
  }

  /// A block finds no more copies of a repeated value than it has columns. So a cluster that is
  /// about that large, with smaller values after it, calls for more random starts.
  bool may_hide_copies() const {
    const double near = 1 - tuning_.cluster_width;
    for (Index end = width_; end < rank_; ++end) {
      const double last = values_[end - 1];
      const bool is_cluster = last >= near * values_[end - width_] && values_[end] < near * last;
      if (is_cluster && last > near_noise * problem_.rounding.noise_level()) return true;
    }
    return false;
  }

  Forecast forecast_now() const {
    if (goal_.fixed_rank() || spare() >= 0 || values_.empty())
      return {std::max(rank_, goal_.fixed_rank() ? goal_.most_rank : 0), true};
    // The first half of the values is roughly right, and later columns take less than its last.
    const double more = -spare() / std::pow(values_[values_.size() / 2], 2);
    const double rank = static_cast<double>(P_.size()) + more;
    return {static_cast<Index>(std::min(rank, static_cast<double>(goal_.most_rank))), true};
  }

  /// Whether another method would cost less than what is left to do here.
  bool should_leave(const Forecast& forecast) const {
    const Method best = cheapest_method(problem_, plan_, forecast, goal_.tolerance);
    const double done =
        cost_of(problem_, Method::krylov, {P_.size() * 100 / tuning_.krylov_depth_percent, true});
    if (best == Method::krylov) return false;
    if (std::min(P_.size() + width_, problem_.full_rank()) > plan_.krylov_room) return true;
    return best != Method::sampling &&
           cost_of(problem_, best, forecast) < cost_of(problem_, Method::krylov, forecast) - done;
  }

  /// Makes Q anew from its leading vectors and its next block. Returns false if there is no room.
  bool restart() {
    const Index size = P_.size();
    const Index kept = tuning_.oversampled(rank_);
    if (kept + 2 * width_ > size) return false;
    decompose();
    extend_left();
    const auto Y = problem_.take(problem_.A.rows, kept + Q_.size() - size);
    fill_in_slices(problem_, Y.col_range(0, kept),
                   [&](Index first, Ref<Scalar> U) { left_vectors(first, U); });
    Q_.form(problem_.backend, size, Y.col_range(kept, Y.cols()));
    Q_.truncate(0);
    P_.truncate(0);
    append(Q_, Y.cols(), [&](Index first, Ref<Scalar> U) {
      problem_.kernels().copy(Y.col_range(first, first + U.cols()), U);
    });
    captured_ = 0;
    looked_at_ = Y.cols() + width_;
    frame_.clear();
    return true;
  }

  void decompose() {
    X_ = problem_.take(P_.size(), P_.size());
    W_ = problem_.take(P_.size(), P_.size());
    const Scratch::Frame frame(problem_.scratch());
    values_ = relative_svd(problem_, take_r(), X_, W_);
  }

  std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) override {
    fill_in_slices(problem_, U, [&](Index first, Ref<Scalar> Y) { left_vectors(first, Y); });
    fill_in_slices(problem_, V, [&](Index first, Ref<Scalar> Y) {
      LeftFactor<Scalar>{{}, &P_}.times(problem_.backend, X_.col_range(first, first + Y.cols()), Y);
    });
    return values_;
  }

  void left_vectors(Index first, Ref<Scalar> Y) const override {
    LeftFactor<Scalar>{{}, &Q_}.times(problem_.backend, W_.col_range(first, first + Y.cols()), Y);
  }

  const Problem<Scalar>& problem_;
  const Plan<Scalar>& plan_;
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  Scratch::Frame room_for_bases_{problem_.backend.held()};
  Reflectors<Scalar> Q_{problem_.A.rows, &problem_.backend.held()};
  Reflectors<Scalar> P_{problem_.A.cols, &problem_.backend.held()};
  Ref<Scalar> R_;
  double captured_ = 0;  // |A^H Q|^2
  Index width_ = tuning_.krylov_block;
  Index fresh_ = 0;  // This much of the next block is to be new random starts.
  Index sampled_ = tuning_.krylov_block;
  Index looked_at_ = 0;
  Index restarts_ = 0;
  Index rank_ = 0;
  std::vector<double> values_;
  // The squared tolerance leaves this for the rounding of the subtraction and of the SVD.
  double reserve_ =
      problem_.rounding.subtraction_slack() + 2 * goal_.tolerance * problem_.rounding.of_svd();
  int failures_ = 0;
  Stop stop_ = Stop::none;
  Scratch::Frame frame_{problem_.scratch()};
  Ref<Scalar> X_;
  Ref<Scalar> W_;
};

}  // namespace rangeholder::detail
