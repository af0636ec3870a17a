#pragma once

#include "residual/error_meter.hpp"
#include "subspace/triplets.hpp"

namespace rangeholder::detail {

/// Measures U S V^H from the factors, as closely as deciding on `tolerance` takes.
template <class Scalar>
Interval svd_error(const Problem<Scalar>& problem, ErrorMeter<Scalar> meter, double tolerance) {
  const double noise = problem.rounding.noise_level();
  return meter.sharpen(most_probe_degrees, [&](const Interval& e) {
    // For a missed target, a dense A is measured, and an operator gets a bound of modest cost.
    const bool missed = e.low > tolerance || tolerance <= noise;
    const bool close =
        e.high < problem.tuning().loose_bound * e.low || e.value <= near_noise * noise;
    return e.high <= tolerance || (!problem.A.dense && missed && close);
  });
}

inline bool is_near_best(const Tuning& t, Index rank, Index best) {
  return 100 * (rank - 2) <= (100 + t.rank_excess_percent) * best;
}

/// Chooses where to cut the SVD of B = Q^H A. Rank k leaves a squared error of e^2 + tail(k), where
/// e is the error of Q B. The SVD's own rounding comes on top, so the aim is a little lower.
template <class Scalar>
class Truncation {
 public:
  explicit Truncation(const Problem<Scalar>& problem) : problem_(problem) {
    if (allowance_ <= precision() / 2 * problem.goal.tolerance) reserve_ = allowance_;
  }

  void take(const std::vector<double>& values, const Interval& e, double unit) {
    tail_ = ErrorCurve(squared(values));
    error_ = e;
    unit_ = unit;
    if (has_failed() || in_double_ || !allowances_cost_rank()) return;
    in_double_ = true;
    reserve_ = 0;
  }

  const ErrorCurve& tail() const { return tail_; }
  const Interval& basis_error() const { return error_; }
  double progress(Index k) const { return error_at(k).value / unit_; }
  double aim() const { return tolerance() - reserve_; }
  bool has_failed() const { return failures_ > 0; }

  /// To what share of the goal's square it is worth knowing a squared error.
  double precision() const {
    const Tuning& t = problem_.tuning();
    return ErrorMeter<Scalar>::can_be_exact(problem_.A) ? t.exact_precision : t.probed_precision;
  }

  Interval error_at(Index k) const {
    const double tail = tail_.error(k);
    return {std::hypot(error_.low, tail), std::hypot(error_.value, tail), std::hypot(high(), tail)};
  }

  /// The smallest rank whose error is at most `goal`, if there is one.
  std::optional<Index> rank_for(double goal) const {
    if (high() > goal) return std::nullopt;
    return tail_.rank_for(std::sqrt(goal * goal - high() * high()));
  }

  /// If the aim is out of reach and no larger basis would help, the rank that leaves only rounding.
  Index best_rank(bool exhausted) const {
    const Index size = tail_.size();
    const Index fallback =
        exhausted ? rank_for(high() + problem_.rounding.eps).value_or(size) : size;
    const Index rank = problem_.goal.fixed_rank() ? size : rank_for(aim()).value_or(fallback);
    return std::min(rank, problem_.goal.most_rank);
  }

  /// The error at rank k, unless rounding in the SVD could change what it says. `defect` is the
  /// share by which the squares of the values miss |B|^2.
  std::optional<Evidence> evidence(Index k, double defect) const {
    if (in_double_) return std::nullopt;
    const double allowance = std::max(allowance_, Rounding::allowance_for(defect));
    const Evidence evidence{k, error_at(k).widened(allowance), unit_};
    const bool negligible = allowance <= negligible_share * evidence.error.value;
    const bool clear = problem_.goal.is_met_by(evidence)
                           ? negligible || allowance <= reserve_
                           : negligible && evidence.error.value > tolerance();
    return clear ? std::optional(evidence) : std::nullopt;
  }

  Evidence measure(const Factors<Scalar>& factors) const {
    const Index rank = factors.right.rows();
    if (in_double_ && problem_.A.dense && has_room_for_double(rank))
      return {rank, error_in_double(problem_, *problem_.A.dense, factors), unit_};
    return {rank, svd_error(problem_, {problem_, factors}, tolerance()), unit_};
  }

  /// If rounding spoiled factors that should have met the tolerance, a lower aim may yet do.
  bool aim_lower(const Evidence& missed) {
    const double expected = error_at(missed.rank).high;
    if (expected > tolerance() || ++failures_ >= tries_against_rounding) return false;
    reserve_ = std::max(2 * reserve_, reserve_for_rounding_seen * (missed.error.high - expected));
    if (failures_ > 1) reserve_ = std::max(reserve_, problem_.rounding.least_reserve());
    return true;
  }

 private:
  double tolerance() const { return problem_.goal.tolerance * unit_; }
  double high() const { return in_double_ ? error_.value : error_.high; }

  /// Factors in double take the room that twice as many more columns would have.
  bool has_room_for_double(Index rank) const { return 3 * rank <= problem_.goal.most_rank; }

  /// On a plateau just under the tolerance, a few eps are worth many columns. In float, they can
  /// be saved by measuring the factors in double.
  bool allowances_cost_rank() const {
    if (std::is_same_v<Scalar, Wide<Scalar>> || !problem_.A.dense || error_.value >= tolerance())
      return false;
    const Index best =
        tail_.rank_for(std::sqrt(std::pow(tolerance(), 2) - std::pow(error_.value, 2)));
    return has_room_for_double(best) &&
           !is_near_best(problem_.tuning(), rank_for(aim()).value_or(problem_.full_rank()), best);
  }

  const Problem<Scalar>& problem_;
  double allowance_ = problem_.rounding.of_svd();
  double reserve_ = problem_.rounding.least_reserve();  // The aim leaves this for rounding.
  int failures_ = 0;
  bool in_double_ = false;
  ErrorCurve tail_{0};
  Interval error_{};
  double unit_ = 1;
};

}  // namespace rangeholder::detail
