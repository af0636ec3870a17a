#pragma once

#include "residual/error_meter.hpp"
#include "subspace/finder.hpp"

namespace rangeholder::detail {

/// Subspace iteration to the smallest rank that meets a Frobenius tolerance, or to the best factors
/// of a fixed rank.
///
/// Truncating the SVD of B = Q^H A at rank k leaves a squared error of e^2 + tail(k), where e is
/// the error of Q B. B's singular values are no larger than A's, so no approximation at all does
/// better than tail(k). Where the spectrum falls fast, that proves the first basis good enough.
/// Elsewhere the subspace is iterated until the rank stops falling.
template <class Scalar>
class Iteration final : public Finder<Scalar> {
 public:
  Iteration(const Problem<Scalar>& problem, const Plan<Scalar>& plan, Reflectors<Scalar>& basis)
      : problem_(problem), basis_(basis) {
    if (allowance_ <= precision_ / 2 * goal_.tolerance) reserve_ = allowance_;
    sample_first_basis(plan.first_pass);
  }

  Subspace<Scalar> find() override {
    for (project_and_decompose(); !choose_rank(); project_and_decompose()) {
      ritz_->iterate(next_size_, basis_);
    }
    // The truncation's error stands, unless rounding in the SVD could change what it says.
    const double allowance = std::max(allowance_, Rounding::allowance_for(ritz_->defect()));
    const Evidence evidence{rank_, error_at(rank_).widened(allowance), unit_};
    const bool negligible = allowance <= negligible_share * evidence.error.value;
    const bool clear = goal_.is_met_by(evidence) ? negligible || allowance <= reserve_
                                                 : negligible && evidence.error.value > tolerance();
    return {stop_, rank_, false, ritz_.get(), clear ? std::optional(evidence) : std::nullopt};
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    const double noise = problem_.rounding.noise_level();
    const auto enough = [&](const Interval& e) {
      // For a missed target, a dense A is measured, and an operator gets a bound of modest cost.
      const bool missed = e.low > tolerance() || tolerance() <= noise;
      const bool close = e.high < tuning_.loose_bound * e.low || e.value <= near_noise * noise;
      return e.high <= tolerance() || (!problem_.A.dense && missed && close);
    };
    return {rank_, ErrorMeter<Scalar>(problem_, factors).sharpen(most_probe_degrees, enough),
            unit_};
  }

  /// If rounding spoiled factors that should have met the tolerance, a lower aim may yet do.
  bool retry(const Evidence& missed) override {
    const double expected = error_at(rank_).high;
    if (expected > tolerance() || ++failures_ == tries_against_rounding) return false;
    reserve_ = std::max(2 * reserve_, reserve_for_rounding_seen * (missed.error.high - expected));
    ritz_->iterate(next_size_, basis_);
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
    const auto wanted = [&curve = estimate.curve(), cap, this] {
      const double noise = problem_.rounding.noise_level();
      const Index needed = curve.rank_for(std::max(goal_.tolerance, noise));
      // Plain samples gain little on a plateau, where iterating gains much.
      if (curve.size() >= tuning_.plateau_rank && needed > tuning_.plateau_forecast * curve.size())
        return curve.size();
      const double aim = std::max(goal_.tolerance / tuning_.first_error_divisor, noise);
      return std::min({tuning_.oversampled(needed), 1 + curve.rank_for(aim), cap});
    };
    Growth<Scalar> growth(problem_, first.sketch, cap, estimate, basis_);
    while (stop_ == Stop::none && basis_.size() < wanted()) stop_ = growth.add_block(wanted(), 0);
    basis_.truncate(std::min(basis_.size(), wanted()));
  }

  /// Takes B = Q^H A, its error and its SVD, in the place of the last round's.
  void project_and_decompose() {
    frame_.clear();
    const auto B = take_b(problem_, basis_.size());
    const Factors<Scalar> qb = project(problem_, basis_, 0, B);
    const double captured = problem_.squares(B);
    error_ = error_of_projection(qb, captured);
    unit_ = problem_.unit(captured, error_);
    ritz_ = std::make_unique<Ritz<Scalar>>(problem_, qb.left, B);
    std::vector<double> squares = ritz_->values();
    for (double& value : squares) value *= value;
    tail_ = ErrorCurve(squares);
  }

  Interval error_of_projection(const Factors<Scalar>& qb, double captured) const {
    ErrorMeter<Scalar> meter(problem_, qb);
    const auto enough = [&](const Interval& e) {
      const double goal = goal_.tolerance * problem_.unit(captured, e);
      const bool precise = e.high * e.high - e.value * e.value <=
                           precision_ * std::max(goal * goal, e.value * e.value);
      const bool hopeless = e.value > tuning_.clear_miss * goal && e.value > allowance_ &&
                            basis_.size() < subspace_limit(problem_);
      const bool only_rounding =
          !problem_.A.dense && goal <= problem_.rounding.noise_level() && e.value <= allowance_;
      return precise || only_rounding || goal_.fixed_rank() || hopeless ||
             (ritz_ == nullptr && e.high <= tuning_.clear_hit * goal);
    };
    meter.slack();  // This checks the adjoint.
    if (problem_.rounding.norm_is_known) {
      const Interval e = meter.subtracted(1 - captured);
      if (e.high < meter.probed().high && enough(e)) return e;
    }
    return meter.sharpen(most_probe_degrees, enough);
  }

  double tolerance() const { return goal_.tolerance * unit_; }

  Interval error_at(Index k) const {
    const double tail = tail_.error(k);
    return {std::hypot(error_.low, tail), std::hypot(error_.value, tail),
            std::hypot(error_.high, tail)};
  }

  /// The smallest rank whose error is at most `aim`, if there is one.
  std::optional<Index> rank_for(double aim) const {
    if (error_.high > aim) return std::nullopt;
    return tail_.rank_for(std::sqrt(aim * aim - error_.high * error_.high));
  }

  /// Sets the rank and the size of the next subspace. Returns whether these triplets will do.
  bool choose_rank() {
    const std::vector<double>& values = ritz_->values();
    const Index size = next_size_ = ritz_->size();
    const bool exhausted = problem_.rounding.is_all_that_is_left(error_.value, values);
    const double aim = tolerance() - reserve_;
    const auto found = rank_for(aim);
    const Index fallback =
        exhausted ? rank_for(error_.high + problem_.rounding.eps).value_or(size) : size;
    rank_ = std::min(goal_.most_rank, goal_.fixed_rank() ? size : found.value_or(fallback));
    if (stop_ == Stop::none) stop_ = problem_.report(size, error_at(rank_).value / unit_);
    if (stop_ == Stop::caller) return true;
    // Samples with few columns to spare amplify rounding, and one iteration takes that back.
    if (exhausted) return found || aim <= problem_.rounding.noise_level() || iterations_++ > 0;
    if (!found && size < subspace_limit(problem_)) {
      // Each further column takes at most about the last value's square from the error.
      const auto most = static_cast<double>(tuning_.most_growth * size);
      const double more = (error_.value * error_.value - aim * aim) / std::pow(values.back(), 2);
      const auto guess = static_cast<Index>(std::clamp<double>(more, 0, most));
      const Index least = size + size / tuning_.growth_divisor;
      next_size_ = subspace_size(problem_, std::max(tuning_.oversampled(size + guess), least));
      previous_.reset();
      return false;
    }
    if (out_of_reach(aim)) return true;
    const Index wide = tuning_.oversampled(rank_);
    next_size_ = std::max(subspace_size(problem_, wide), failures_ > 0 ? size : 0);
    return settled(aim, found == rank_, size >= std::min(next_size_, wide));
  }

  /// Whether to give up at the largest size that fits in memory. Iterations there are the slowest
  /// of all. A falling spectrum gets one, which lowers the error much, and shows how fast it falls.
  bool out_of_reach(double aim) const {
    const bool flat = 2 * ritz_->values().back() > ritz_->values()[ritz_->size() / 4];
    return goal_.short_of_memory && !goal_.fixed_rank() && rank_ == goal_.most_rank &&
           error_at(rank_).low / aim > tuning_.within_reach && (flat || iterations_ > 0);
  }

  /// Whether another iteration would gain too little: in rank if the aim is met, else in error.
  bool settled(double aim, bool met, bool wide_enough) {
    const double kept = tail_.squared(0) - tail_.squared(rank_);
    const auto before = std::exchange(previous_, std::pair(rank_, kept));
    const int done = iterations_++;
    if (const auto asked = problem_.options.power_iterations) return done >= *asked;
    const double error = std::pow(error_at(rank_).value, 2);
    const bool near_best =
        met ? 100 * (rank_ - 2) <= (100 + tuning_.rank_excess_percent) * tail_.rank_for(aim)
            : error <= tuning_.error_excess * tail_.squared(rank_);
    if (near_best || done >= tuning_.most_iterations) return true;
    if (!before || !wide_enough) return false;
    if (met) return tuning_.gain_divisor * (before->first - rank_) <= rank_;
    return kept - before->second <= tuning_.least_error_gain * std::min(error, kept);
  }

  const Problem<Scalar>& problem_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  double precision_ = ErrorMeter<Scalar>::can_be_exact(problem_.A) ? tuning_.exact_precision
                                                                   : tuning_.probed_precision;
  double allowance_ = problem_.rounding.of_svd();
  double reserve_ = problem_.rounding.least_reserve();  // The aim leaves this for rounding.
  std::optional<std::pair<Index, double>> previous_;    // The last round's rank, and what it kept.
  int iterations_ = 0;
  int failures_ = 0;
  Stop stop_ = Stop::none;

  // What the present round has found.
  Scratch::Frame frame_{problem_.scratch()};
  std::unique_ptr<Ritz<Scalar>> ritz_;
  Interval error_{};  // That of Q B.
  double unit_ = 1;
  ErrorCurve tail_{0};
  Index rank_ = 0;
  Index next_size_ = 0;
};

}  // namespace rangeholder::detail
