#include "accuracy/certify.hpp"

namespace rangeholder::detail {
namespace {

Status status_of(const Goal& goal, Index full_rank, const Evidence& evidence, Stop stop) {
  const bool has_fixed_rank =
      goal.fixed_rank() && evidence.rank == std::min(goal.target.rank, full_rank);
  if (has_fixed_rank || goal.is_met_by(evidence)) {
    if (!evidence.rough) return Status::converged;
    return stop == Stop::caller ? Status::stopped : Status::rounding_limit;
  }
  if (goal.is_met_by({evidence.rank, evidence.error, evidence.unit})) {
    return Status::rounding_limit;  // Only the loss to underflow spoiled it.
  }
  if (stop == Stop::caller) return Status::stopped;
  const bool capped = evidence.rank == goal.most_rank && evidence.rank < full_rank;
  if (!capped || stop == Stop::only_rounding) return Status::rounding_limit;
  return goal.short_of_memory ? Status::memory_limit : Status::max_rank;
}

/// An error is `measured` only if all of its interval is close to the best guess.
bool is_measured(const Goal& goal, const Rounding& rounding, const Evidence& evidence) {
  const auto [low, value, high] = evidence.error;
  const double noise = measured_eps * rounding.eps;
  return std::isfinite(evidence.relative(high)) && evidence.loss <= rounding.eps &&
         std::max(high - value, value - low) <= measured_share * low + noise &&
         (rounding.norm_is_known || goal.absolute() ||
          high <= measured_ratio_without_norm * low + noise);
}

}  // namespace

bool is_decisive(const Goal& goal, const Rounding& rounding, const Evidence& evidence) {
  return is_measured(goal, rounding, evidence) &&
         (goal.is_met_by(evidence) || evidence.relative(evidence.error.value) > goal.tolerance);
}

Accuracy certify(const Goal& goal, const Rounding& rounding, const Evidence& evidence, Stop stop) {
  const Status status = status_of(goal, std::min(rounding.rows, rounding.cols), evidence, stop);
  if (is_measured(goal, rounding, evidence)) {
    const double error = evidence.relative(evidence.error.value);
    return {status, goal.in_target_units(error), ErrorKind::measured};
  }
  double bound = evidence.relative(evidence.error.high) + evidence.loss;
  // A relative bound must hold for the smallest norm that a doubtful one could stand for.
  if (!goal.absolute() && rounding.norm_doubt > 1 && evidence.rank > 0) {
    bound /= 1 - rounding.subtraction_slack();
  }
  return {status, goal.in_target_units(bound), ErrorKind::bound};
}

}  // namespace rangeholder::detail
