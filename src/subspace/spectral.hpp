#pragma once

#include "residual/error_meter.hpp"
#include "subspace/costs.hpp"
#include "subspace/spectral_cut.hpp"

namespace rangeholder::detail {

/// Subspace iteration to a tolerance in the spectral norm, from a basis that may be empty.
///
/// The subspace grows until it is well past the values that are kept, and is then iterated until
/// the check passes. If the first basis will not do, it hands over to any cheaper method.
template <class Scalar>
class SpectralIteration final : public Finder<Scalar> {
 public:
  SpectralIteration(const Problem<Scalar>& problem, const Plan<Scalar>& plan,
                    Reflectors<Scalar>& basis)
      : problem_(problem), plan_(plan), basis_(basis) {
    const Index wanted = std::max(tuning_.first_block, tuning_.oversampled(basis.size()));
    start_subspace(problem, subspace_size(problem, wanted), basis);
  }

  Subspace<Scalar> find() override {
    for (;;) {
      const int least_iterations = decompose_and_cut();
      const std::vector<double>& values = ritz_->values();
      const Index size = ritz_->size();
      const Stop stop = problem_.report(size, values[std::min(rank_, size - 1)] / cut_->unit());
      const bool grows = can_grow_ && tuning_.oversampled(rank_) > size;
      if (stop != Stop::none || (!grows && iterations_++ >= least_iterations)) {
        last_try_ = last_try_ || stop == Stop::caller;
        return {stop, rank_, false, ritz_.get()};
      }
      const Forecast forecast = spectral_forecast(problem_, values, cut_->aim());
      const Method next = cheapest_method(problem_, plan_, forecast, goal_.tolerance);
      if (next != Method::sampling) return Subspace<Scalar>::left_to(next);
      const Index wider = tuning_.oversampled(rank_) + rank_ / tuning_.widening_divisor;
      const Index larger = subspace_size(problem_, rank_ == size ? 2 * size : wider);
      ritz_->iterate(grows ? larger : size, basis_);
    }
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    return cut_->measure(factors, !last_try_);
  }

  bool retry(const Evidence& /*missed*/) override {
    if (last_try_) return false;
    if (!can_grow_) ++failures_at_limit_;
    const Index size = ritz_->size();
    ritz_->iterate(can_grow_ ? subspace_size(problem_, tuning_.oversampled(size)) : size, basis_);
    return true;
  }

  bool sharpen() override {
    ritz_->iterate(ritz_->size(), basis_);
    return true;
  }

 private:
  /// Takes the SVD of Q^H A in the place of the last round's, and chooses the rank. Returns how
  /// many iterations must come before a check is worth its cost.
  int decompose_and_cut() {
    frame_.clear();
    const bool needs_values = plan_.automatic && plan_.task == Task::svd;
    double error = 0;
    ritz_ = make_ritz(problem_, basis_, {}, [&](const Factors<Scalar>& qb, double /*squares*/) {
      if (!needs_values && problem_.A.dense) return;
      const ErrorMeter<Scalar> meter(problem_, qb);
      meter.slack();  // This checks the adjoint.
      error = meter.probed().value;
    });

    const std::vector<double>& values = ritz_->values();
    cut_ = std::make_unique<SpectralCut<Scalar>>(
        problem_, values.front(), problem_.rounding.of_projection() + ritz_->defect());
    const bool exhausted =
        ritz_->size() == problem_.full_rank() || cut_->is_noise(ritz_->last_value());
    can_grow_ = !exhausted && ritz_->size() < subspace_limit(problem_);
    last_try_ = failures_at_limit_ >= (exhausted ? 1 : tries_against_rounding - 1);
    rank_ = cut_->rank_for(values, last_try_);
    if (needs_values && !exhausted && !watch_.have_settled(values, rank_, error))
      return iterations_ + 1;
    const bool falls_fast = exhausted || ritz_->last_value() < cut_->aim() / tuning_.fast_decay;
    return problem_.options.power_iterations.value_or(falls_fast ? 0 : 1);
  }

  const Problem<Scalar>& problem_;
  const Plan<Scalar>& plan_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  ValueWatch<Scalar> watch_{problem_};
  int iterations_ = 0;
  int failures_at_limit_ = 0;

  // What the present round has found.
  Scratch::Frame frame_{problem_.scratch()};
  std::unique_ptr<Ritz<Scalar>> ritz_;
  std::unique_ptr<SpectralCut<Scalar>> cut_;
  Index rank_ = 0;
  bool can_grow_ = false;
  bool last_try_ = false;
};

}  // namespace rangeholder::detail
