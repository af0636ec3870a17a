#pragma once

#include "residual/error_meter.hpp"
#include "residual/spectral_bound.hpp"
#include "subspace/finder.hpp"

namespace rangeholder::detail {

/// Subspace iteration to a tolerance in the spectral norm, from a basis that may be empty.
///
/// B's singular values are no larger than A's, so keeping those over tolerance / 1.1 never takes
/// more than the rank allowed. The subspace grows until it is well past them. It is then iterated
/// until Lanczos's bound on the residual, which is at most 5% over the truth, meets the tolerance.
template <class Scalar>
class SpectralIteration final : public Finder<Scalar> {
 public:
  SpectralIteration(const Problem<Scalar>& problem, Reflectors<Scalar>& basis)
      : problem_(problem), basis_(basis) {
    const Index wanted = std::max(tuning_.first_block, tuning_.oversampled(basis.size()));
    start_subspace(problem, subspace_size(problem, wanted), basis);
  }

  Subspace<Scalar> find() override {
    for (;;) {
      const int least_iterations = decompose_and_cut();
      const Index size = ritz_->size();
      const Stop stop = problem_.report(size, ritz_->values()[std::min(rank_, size - 1)] / unit_);
      if (stop == Stop::none && can_grow_ && tuning_.oversampled(rank_) > size) {
        const Index wider = tuning_.oversampled(rank_) + rank_ / tuning_.widening_divisor;
        ritz_->iterate(subspace_size(problem_, rank_ == size ? 2 * size : wider), basis_);
      } else if (stop == Stop::none && iterations_++ < least_iterations) {
        ritz_->iterate(size, basis_);
      } else {
        last_try_ = last_try_ || stop == Stop::caller;
        return {stop, rank_, false, ritz_.get()};
      }
    }
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    const double bound =
        SpectralBound<Scalar>(problem_, factors).run(aim(), last_try_ ? HUGE_VAL : aim());
    return {rank_, Interval::at_most(bound + noise_), unit_};
  }

  bool retry(const Evidence& /*missed*/) override {
    if (last_try_) return false;
    if (!can_grow_) ++failures_at_limit_;
    const Index size = ritz_->size();
    ritz_->iterate(can_grow_ ? subspace_size(problem_, tuning_.oversampled(size)) : size, basis_);
    return true;
  }

 private:
  double aim() const { return goal_.tolerance * unit_ - noise_; }

  /// Takes the SVD of Q^H A in the place of the last round's, and chooses the rank. Returns how
  /// many iterations must come before a check is worth its cost.
  int decompose_and_cut() {
    frame_.clear();
    const auto B = take_b(problem_, basis_.size());
    const Factors<Scalar> qb = project(problem_, basis_, 0, B);
    if (!problem_.A.dense) ErrorMeter<Scalar>(problem_, qb).slack();  // This checks the adjoint.
    ritz_ = std::make_unique<Ritz<Scalar>>(problem_, qb.left, B);

    const std::vector<double>& values = ritz_->values();
    noise_ = problem_.rounding.spectral_noise() * values.front();
    const double certain = 1 - problem_.rounding.of_projection() - ritz_->defect();
    unit_ = goal_.absolute() ? 1 : values.front() * certain;
    const bool exhausted = ritz_->size() == problem_.full_rank() || values.back() <= 2 * noise_;
    can_grow_ = !exhausted && ritz_->size() < subspace_limit(problem_);
    last_try_ = failures_at_limit_ >= (exhausted ? 1 : tries_against_rounding - 1);
    const double cut =
        std::min(goal_.tolerance * unit_ / spectral_margin, aim() / spectral_margin_after_rounding);
    const double threshold = std::max(last_try_ ? 0 : cut, 2 * noise_);
    const auto over = std::count_if(values.begin(), values.end(),
                                    [&](double value) { return value > threshold; });
    rank_ = std::clamp<Index>(over, goal_.least_rank, goal_.most_rank);
    const bool falls_fast = exhausted || values.back() < aim() / tuning_.fast_decay;
    return problem_.options.power_iterations.value_or(falls_fast ? 0 : 1);
  }

  const Problem<Scalar>& problem_;
  Reflectors<Scalar>& basis_;
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  int iterations_ = 0;
  int failures_at_limit_ = 0;

  // What the present round has found.
  Scratch::Frame frame_{problem_.scratch()};
  std::unique_ptr<Ritz<Scalar>> ritz_;
  double noise_ = 0;
  double unit_ = 1;
  Index rank_ = 0;
  bool can_grow_ = false;
  bool last_try_ = false;
};

}  // namespace rangeholder::detail
