#pragma once

#include "residual/qb_error.hpp"
#include "subspace/finder.hpp"

namespace rangeholder::detail {

/// The range finder that only reads A. It adds sampled columns to the basis until the error
/// estimate meets the tolerance. If the plan allows, it hands over to deflating where that is
/// cheaper, or where rounding makes its own checks fail.
template <class Scalar>
class Sampling final : public Finder<Scalar> {
 public:
  Sampling(const Problem<Scalar>& problem, const Plan<Scalar>& plan, Reflectors<Scalar>& basis)
      : problem_(problem),
        plan_(plan),
        basis_(basis),
        hands_over_(plan.may_deflate && !worth_trying()) {
    if (hands_over_) return;
    // Beside a dense matrix, keeping the estimate's probe for the check saves a pass.
    const Sketch kind = probe_kind();
    if (kind == Sketch::sparse_sign) probe_ = plan.first_pass.probe;
    if (problem.A.dense && !problem.is_thin() && !goal_.fixed_rank() && !probe_) {
      probe_.emplace(problem, estimate_stream, probe_degrees, kind, *problem.A.dense);
    }
    estimate_.start(probe_);
  }

  Subspace<Scalar> find() override {
    if (hands_over_) return Subspace<Scalar>::left_to(Method::deflating);
    if (has_all_columns_) return {Stop::only_rounding, basis_.size(), true};
    const Index cap =
        std::min(goal_.most_rank, plan_.may_deflate ? problem_.handover_rank() : goal_.most_rank);
    Growth<Scalar> growth(problem_, plan_.first_pass.sketch, cap, aim_, estimate_, basis_);
    while (stop_ == Stop::none && basis_.size() < std::min(wanted_rank(), cap)) {
      const Index wanted = std::min(wanted_rank(), cap);
      plan_.columns ? growth.add_columns(wanted, plan_.columns)
                    : growth.add_block(wanted, iterations_);
      stop_ = growth.report();
    }
    if (basis_.size() == goal_.most_rank) stop_ = Stop::none;  // It would have stopped anyway.
    if (stop_ == Stop::none && wanted_rank() > basis_.size())
      return Subspace<Scalar>::left_to(Method::deflating);
    return {stop_, std::min(wanted_rank(), basis_.size())};
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    return qb_error(problem_, factors, stop_, probe_, probe_may_bound());
  }

  bool retry(const Evidence& missed) override {
    if (missed.rank == goal_.most_rank && missed.rank < problem_.full_rank()) return false;
    if (missed.rank < goal_.most_rank && aim_lower(missed)) return true;
    if (plan_.may_deflate) {
      basis_.truncate(0);  // Its reflectors may be what rounds badly.
      return hands_over_ = true;
    }
    if (plan_.columns || basis_.size() < problem_.cols() || problem_.cols() >= problem_.rows())
      return false;
    basis_of_all_columns(problem_, basis_);
    probe_.reset();
    return has_all_columns_ = true;
  }

 private:
  /// Whether the rank may be low, and the tolerance is clear of rounding.
  bool worth_trying() const {
    if (goal_.fixed_rank()) return goal_.most_rank <= problem_.handover_rank();
    return !problem_.is_thin() && problem_.handover_rank() >= goal_.least_rank &&
           goal_.tolerance >= tuning_.tightest_sampling * problem_.rounding.eps;
  }

  /// Where subtraction can check the result, the probe only steers, and a sparse one will do.
  Sketch probe_kind() const {
    const bool can_subtract =
        goal_.tolerance * goal_.tolerance >= tuning_.slacks_to_subtract * slack_;
    const bool cheaper = tuning_.sparse_probes && problem_.options.sketch != Sketch::gaussian;
    return can_subtract && cheaper ? Sketch::sparse_sign : Sketch::gaussian;
  }

  /// After a retry, Q depends on the probe, which then gives no bound. A bound also costs rank,
  /// which a user who asks for power iterations wants to save.
  bool probe_may_bound() const { return failures_ == 0 && !(problem_.A.dense && iterations_ > 0); }

  /// How many times under the tolerance the estimate must be for a cheap check to pass.
  double cheap_check_factor() const {
    if (!probe_) return probe_interval(1, probe_degrees).high;
    if (std::isfinite(probe_->factor)) return probe_->factor;
    return tuning_.subtraction_margin / std::sqrt(1 - slack_ / (goal_.tolerance * goal_.tolerance));
  }

  /// The rank at which to check the factors.
  Index wanted_rank() const {
    if (goal_.fixed_rank()) return goal_.most_rank;
    return std::clamp(rank_to_check(estimate_.curve()), goal_.least_rank, goal_.most_rank);
  }

  Index rank_to_check(const ErrorCurve& estimate) const {
    const Index size = estimate.size();
    const double noise = problem_.rounding.noise_level();
    const bool level =
        size >= tuning_.plateau_columns &&
        estimate.squared(size - tuning_.plateau_columns) <= tuning_.plateau_fall * estimate.rest();
    if (level && estimate.error(size) > aim_ && estimate.error(size) <= near_noise * noise)
      return size;
    const Index needed = estimate.rank_for(std::max(aim_, noise));
    // Where subtraction cancels, a bound can stand in for a second pass over A, at the price of
    // more rank. That pays only if the spectrum falls fast.
    const bool cancels = aim_ * aim_ < slacks_for_a_measurement * slack_;
    if (probe_may_bound() && (cancels || !problem_.rounding.norm_is_known)) {
      const double factor = tuning_.bound_margin * cheap_check_factor();
      const Index bounded = estimate.rank_for(std::max(aim_ / factor, noise));
      if (bounded <= needed + tuning_.spare_columns + needed / tuning_.bound_divisor)
        return std::max(bounded, needed + tuning_.spare_samples);
    }
    // The check trims the spare columns if they are not needed.
    return std::max(needed, tried_) + tuning_.spare_columns + needed / tuning_.spare_divisor;
  }

  /// Returns false if rounding made the check fail, so that more samples are of no use.
  bool aim_lower(const Evidence& missed) {
    const double estimate = estimate_.curve().error(missed.rank);
    const double found = missed.relative(missed.error.value);
    const bool undecided = found <= goal_.tolerance;  // It failed for want of a sharper bound.
    const bool stubborn = ++failures_ > tuning_.small_retries;
    tried_ = missed.rank + (undecided || stubborn ? missed.rank / tuning_.retry_divisor : 0);
    if (!undecided) aim_ = std::min(aim_, goal_.tolerance * estimate / found);
    return found < largest_underestimate * estimate &&
           estimate > near_noise * problem_.rounding.noise_level();
  }

  const Problem<Scalar>& problem_;
  const Plan<Scalar>& plan_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  double slack_ = problem_.rounding.subtraction_slack();
  int iterations_ = problem_.options.power_iterations.value_or(0);
  std::optional<Probe<Scalar>> probe_;
  RunningEstimate<Scalar> estimate_{problem_};
  double aim_ = goal_.tolerance;  // The estimate must fall to this.
  Index tried_ = 0;               // The next check needs a higher rank than this.
  int failures_ = 0;
  Stop stop_ = Stop::none;
  bool hands_over_;
  bool has_all_columns_ = false;
};

}  // namespace rangeholder::detail
