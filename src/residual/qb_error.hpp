#pragma once

#include "accuracy/error_curve.hpp"
#include "residual/error_meter.hpp"

namespace rangeholder::detail {

/// Drops the last rows of B while the error `e`, measured with all of them, leaves room. What they
/// add is orthogonal to the residual, but for rounding.
inline Evidence trimmed(const Goal& goal, double rounding, ErrorCurve rows, const Interval& e) {
  rows.set_rest(0);
  const auto at = [&](Index rank) -> Evidence {
    const double dropped = rows.error(rank);
    const double doubt = dropped * (2 * std::min(rounding, e.high) + dropped * rounding);
    return {rank,
            {std::sqrt(std::max(e.low * e.low + dropped * dropped - doubt, 0.0)),
             std::hypot(e.value, dropped), std::sqrt(e.high * e.high + dropped * dropped + doubt)}};
  };
  Index rank = rows.size();
  while (rank > goal.least_rank && goal.is_met_by(at(rank - 1))) --rank;
  return rank == rows.size() ? Evidence{rank, e} : at(rank);
}

/// Finds the error of Q B, for B = Q^H A, in the cheapest way that keeps the promise: by
/// subtraction, by a probe, or from the residual itself. If fewer rows of B will do, the evidence
/// is for those. `probe_may_bound` vouches that Q was drawn without regard to the probe.
template <class Scalar>
Evidence qb_error(const Problem<Scalar>& problem, const Factors<Scalar>& factors, Stop stop,
                  const std::optional<Probe<Scalar>>& probe = {}, bool probe_may_bound = false) {
  const Goal& goal = problem.goal;
  const Index rank = factors.right.rows();
  Squares rows = problem.ask_squares(factors.right, true);
  ErrorMeter<Scalar> meter(problem, factors, probe);
  ErrorCurve curve(1);
  curve.add_rows(rows.by_row());
  const double slack = meter.slack();
  const auto evidence = [&](const Interval& e) {
    return Evidence{rank, e, problem.unit(1 - curve.signed_rest(), e)};
  };

  if (problem.rounding.norm_is_known) {
    const Interval e = meter.subtracted(curve.signed_rest());
    if (goal.is_met_by(evidence(e))) {
      const double room = std::sqrt(goal.tolerance * goal.tolerance - slack);
      const Index r = std::max(curve.rank_for(room), goal.least_rank);
      return r >= rank ? evidence(e) : Evidence{r, Interval::around(curve.squared(r), slack)};
    }
    const bool precise = curve.rest() >= slacks_for_a_measurement * slack;
    if (precise && e.value > goal.tolerance) return evidence(e);
  }
  // The loop stopped as soon as the probe allowed, so it proves the tolerance and nothing less.
  if (probe && probe_may_bound && probe->factor * meter.probed().value <= goal.tolerance) {
    return {rank, Interval::at_most(goal.tolerance)};
  }
  const bool is_last = rank == goal.most_rank || stop == Stop::caller;
  const double rounding = problem.rounding.of_projection();
  const auto enough = [&](const Interval& e) {
    if (probe) return false;  // Its interval may not hold, so A itself must be read.
    if (goal.fixed_rank()) return problem.A.dense || e.high < problem.tuning().loose_bound * e.low;
    const bool clear_miss = e.value > goal.tolerance * evidence(e).unit && e.value > rounding;
    return goal.is_met_by(evidence(e)) || (clear_miss && !is_last);
  };
  const Interval e = meter.sharpen(most_degrees_for_a_check(rank), enough);
  const bool may_trim = problem.A.dense && goal.is_met_by(evidence(e));
  return may_trim ? trimmed(goal, rounding, curve, e) : evidence(e);
}

}  // namespace rangeholder::detail
