#pragma once

#include "residual/dropped_part.hpp"
#include "subspace/costs.hpp"
#include "subspace/truncation.hpp"
#include "subspace/value_accuracy.hpp"

namespace rangeholder::detail {

/// Subspace iteration to the smallest rank that meets a Frobenius tolerance, or to the best factors
/// of a fixed rank.
///
/// The singular values of B = Q^H A are no larger than A's, so no approximation of rank k leaves
/// less than their tail. Where the spectrum falls fast, that proves the first basis good enough.
/// Elsewhere it hands over to a cheaper method, or iterates until the rank stops falling.
template <class Scalar>
class Iteration final : public Finder<Scalar> {
 public:
  Iteration(const Problem<Scalar>& problem, const Plan<Scalar>& plan, Reflectors<Scalar>& basis)
      : problem_(problem), plan_(plan), basis_(basis) {
    sample_first_basis(plan.first_pass);
  }

  Subspace<Scalar> find() override {
    while (next_ == Method::sampling) {
      project_and_decompose();
      if (choose_rank()) return {stop_, rank_, false, ritz_.get()};
      const Index rank =
          std::max(rank_, next_size_ - next_size_ / (tuning_.oversampling_divisor + 1));
      // Since one round has not been enough, it counts on another.
      const double steepness = std::min(steepness_of(ritz_->values(), rank_), tuning_.steep - 1);
      next_ = cheapest_method(problem_, plan_, {std::min(rank, goal_.most_rank), steepness},
                              goal_.tolerance);
      if (next_ == Method::sampling) ritz_->iterate(next_size_, basis_);
    }
    return Subspace<Scalar>::left_to(next_);
  }

  std::optional<Evidence> known_error() const override {
    return cut_.evidence(rank_, ritz_->defect());
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    if (problem_.A.dense && !problem_.is_thin() && !goal_.fixed_rank()) {
      const Evidence evidence{rank_, probe_beside_dropped(factors)};
      if (goal_.is_met_by(evidence)) return evidence;
    }
    return cut_.measure(factors);
  }

  bool retry(const Evidence& missed) override {
    if (!cut_.aim_lower(missed)) return false;
    ritz_->iterate(next_size_, basis_);
    return true;
  }

  bool sharpen() override {
    ritz_->iterate(std::max(next_size_, ritz_->size()), basis_);
    return true;
  }

 private:
  /// Samples until the error is well under the tolerance, or well past the rank that meets it.
  void sample_first_basis(const FirstPass<Scalar>& first) {
    const Index limit = subspace_limit(problem_);
    const Index cap = std::min(limit, problem_.handover_rank());
    if (goal_.fixed_rank()) return start_subspace(problem_, limit, basis_);
    if (cap < std::min(tuning_.fewest_samples, limit))
      return start_subspace(problem_, subspace_size(problem_, tuning_.thin_subspace), basis_);
    const Scratch::Frame frame(problem_.scratch());
    RunningEstimate<Scalar> estimate(problem_);
    estimate.start(first.probe);
    const double noise = problem_.rounding.noise_level();
    // A Hermitian matrix is projected on both sides, and loses as much again on the second.
    const double divisor = tuning_.first_error_divisor * (problem_.is_hermitian() ? M_SQRT2 : 1);
    const double aim = std::max(goal_.tolerance / divisor, noise);
    const auto wanted = [&, &curve = estimate.curve()] {
      const Index needed = curve.rank_for(std::max(goal_.tolerance, noise));
      // Plain samples gain little on a plateau, where iterating gains much.
      if (curve.size() >= tuning_.plateau_rank && needed > tuning_.plateau_forecast * curve.size())
        return curve.size();
      return std::min({tuning_.oversampled(needed), 1 + curve.rank_for(aim), cap});
    };
    Growth<Scalar> growth(problem_, first.sketch, cap, aim, estimate, basis_);
    while (stop_ == Stop::none && next_ == Method::sampling && basis_.size() < wanted()) {
      growth.add_block(wanted(), 0);
      stop_ = growth.report();
      const Forecast forecast = forecast_from(problem_, estimate.curve(), goal_.tolerance);
      if (stop_ == Stop::none && basis_.size() < wanted())
        next_ = cheapest_method(problem_, plan_, forecast, goal_.tolerance);
    }
    basis_.truncate(std::min(basis_.size(), wanted()));
  }

  /// Takes the basis's triplets and their error, in the place of the last round's.
  void project_and_decompose() {
    frame_.clear();
    double captured = 0;
    Interval e{};
    ritz_ = make_ritz(problem_, basis_, plan_.first_pass.sketch,
                      [&](const Factors<Scalar>& qb, double squares) {
                        e = error_of_projection(qb, captured = squares);
                      });
    cut_.take(ritz_->values(), e, problem_.unit(captured, e));
  }

  Interval error_of_projection(const Factors<Scalar>& qb, double captured) const {
    const auto enough = [&](const Interval& e) {
      const double goal = goal_.tolerance * problem_.unit(captured, e);
      const bool precise = e.high * e.high - e.value * e.value <=
                           cut_.precision() * std::max(goal * goal, e.value * e.value);
      const bool hopeless = e.value > tuning_.clear_miss * goal && e.value > allowance_ &&
                            basis_.size() < subspace_limit(problem_);
      const bool only_rounding =
          !problem_.A.dense && goal <= problem_.rounding.noise_level() && e.value <= allowance_;
      return precise || only_rounding || goal_.fixed_rank() || hopeless ||
             (ritz_ == nullptr && e.high <= tuning_.clear_hit * goal);
    };
    // The first pass's probe bounds nothing, but it shows the rounding that subtraction must allow.
    const double slack = problem_.rounding.subtraction_slack();
    const bool can_subtract = std::pow(goal_.tolerance, 2) >= tuning_.slacks_to_subtract * slack;
    if (plan_.first_pass.probe && can_subtract && enough(Interval::around(1 - captured, slack))) {
      const Interval e =
          ErrorMeter<Scalar>(problem_, qb, plan_.first_pass.probe).subtracted(1 - captured);
      if (enough(e)) return e;
    }
    ErrorMeter<Scalar> meter(problem_, qb);
    meter.slack();  // This checks the adjoint.
    if (problem_.rounding.norm_is_known) {
      const Interval e = meter.subtracted(1 - captured);
      if (e.high < meter.probed().high && enough(e)) return e;
    }
    return meter.sharpen(most_probe_degrees, enough);
  }

  Interval probe_beside_dropped(const Factors<Scalar>& factors) const {
    const Scratch::Frame frame(problem_.scratch());
    const auto U = problem_.take(problem_.A.rows, ritz_->size() - rank_);
    const auto V = problem_.take(problem_.A.cols, U.cols());
    ritz_->left_vectors(rank_, U);
    ritz_->scaled_right_vectors(rank_, V);
    return probed_error<Scalar>(problem_, factors, U, V, cut_.basis_error());
  }

  /// Sets the rank and the size of the next subspace. Returns whether these triplets will do.
  bool choose_rank() {
    const std::vector<double>& values = ritz_->values();
    const Index size = next_size_ = ritz_->size();
    const double error = cut_.basis_error().value;
    const bool exhausted = problem_.rounding.is_all_that_is_left(error, values, ritz_->last_value(),
                                                                 problem_.is_hermitian());
    const double aim = cut_.aim();
    const auto found = cut_.rank_for(aim);
    rank_ = cut_.best_rank(exhausted);
    if (stop_ == Stop::none) stop_ = problem_.report(size, cut_.progress(rank_));
    if (stop_ == Stop::caller) return true;
    // Samples with few columns to spare amplify rounding, and one iteration takes that back.
    if (exhausted) return found || aim <= problem_.rounding.noise_level() || iterations_++ > 0;
    if (!found && size < subspace_limit(problem_)) {
      // Each further column takes at most about the last value's square from the error.
      const auto most = static_cast<double>(tuning_.most_growth * size);
      const double more = (error * error - aim * aim) / std::pow(ritz_->last_value(), 2);
      const auto guess = static_cast<Index>(std::clamp<double>(more, 0, most));
      const Index least = size + size / tuning_.growth_divisor;
      next_size_ = subspace_size(problem_, std::max(tuning_.oversampled(size + guess), least));
      previous_.reset();
      return false;
    }
    if (out_of_reach(aim)) return true;
    const Index wide = tuning_.oversampled(rank_);
    next_size_ = std::max(subspace_size(problem_, wide), cut_.has_failed() ? size : 0);
    return settled(aim, found == rank_, size >= std::min(next_size_, wide));
  }

  /// Whether to give up at the largest size that fits in memory. Iterations there are the slowest
  /// of all. A falling spectrum gets one, which lowers the error much, and shows how fast it falls.
  bool out_of_reach(double aim) const {
    const bool flat = 2 * ritz_->last_value() > ritz_->values()[ritz_->size() / 4];
    return goal_.short_of_memory && !goal_.fixed_rank() && rank_ == goal_.most_rank &&
           cut_.error_at(rank_).low / aim > tuning_.within_reach && (flat || iterations_ > 0);
  }

  /// Whether another iteration would gain too little: in rank if the aim is met, else in error.
  bool settled(double aim, bool met, bool wide_enough) {
    const double kept = cut_.tail().squared(0) - cut_.tail().squared(rank_);
    const auto before = std::exchange(previous_, std::pair(rank_, kept));
    const int done = iterations_++;
    if (const auto asked = problem_.options.power_iterations) return done >= *asked;
    const double error = std::pow(cut_.error_at(rank_).value, 2);
    const bool near_best = met ? is_near_best(tuning_, rank_, cut_.tail().rank_for(aim))
                               : error <= tuning_.error_excess * cut_.tail().squared(rank_);
    if (plan_.automatic && !watch_.have_settled(ritz_->values(), rank_, cut_.basis_error().value))
      return false;
    if (near_best || done >= tuning_.most_iterations) return true;
    if (!before || !wide_enough) return false;
    if (met) return tuning_.gain_divisor * (before->first - rank_) <= rank_;
    return kept - before->second <= tuning_.least_error_gain * std::min(error, kept);
  }

  const Problem<Scalar>& problem_;
  const Plan<Scalar>& plan_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  double allowance_ = problem_.rounding.of_svd();
  Truncation<Scalar> cut_{problem_};
  std::optional<std::pair<Index, double>> previous_;  // The last round's rank, and what it kept.
  ValueWatch<Scalar> watch_{problem_};
  int iterations_ = 0;
  Method next_ = Method::sampling;
  Stop stop_ = Stop::none;

  // What the present round has found.
  Scratch::Frame frame_{problem_.scratch()};
  std::unique_ptr<Ritz<Scalar>> ritz_;
  Index rank_ = 0;
  Index next_size_ = 0;
};

}  // namespace rangeholder::detail
