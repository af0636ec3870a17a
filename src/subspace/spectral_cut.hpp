#pragma once

#include "residual/spectral_bound.hpp"

namespace rangeholder::detail {

/// Chooses where to cut singular values for a tolerance in the spectral norm, and checks the
/// result.
///
/// The values found are no larger than A's, so keeping those over tolerance / 1.1 never takes more
/// than the rank allowed. Lanczos's bound on the residual is at most 5% over the truth.
template <class Scalar>
class SpectralCut {
 public:
  /// `largest` is the first singular value, which rounding may have raised by the share `doubt`.
  SpectralCut(const Problem<Scalar>& problem, double largest, double doubt)
      : problem_(problem),
        noise_(problem.rounding.spectral_noise() * largest),
        unit_(problem.goal.absolute() ? 1 : largest * (1 - doubt)) {}

  double unit() const { return unit_; }
  double aim() const { return problem_.goal.tolerance * unit_ - noise_; }
  bool is_noise(double value) const { return value <= 2 * noise_; }

  /// With `all`, it keeps every value that is not noise.
  Index rank_for(const std::vector<double>& values, bool all) const {
    const Goal& goal = problem_.goal;
    const double cut =
        std::min(goal.tolerance * unit_ / spectral_margin, aim() / spectral_margin_after_rounding);
    const auto over = std::count_if(values.begin(), values.end(), [&](double value) {
      return !is_noise(value) && (all || value > cut);
    });
    return std::clamp<Index>(over, goal.least_rank, goal.most_rank);
  }

  /// With `may_give_up`, the bound of factors that miss the aim may be loose.
  Evidence measure(const Factors<Scalar>& factors, bool may_give_up) const {
    const double bound =
        SpectralBound<Scalar>(problem_, factors).run(aim(), may_give_up ? aim() : HUGE_VAL);
    return {factors.right.rows(), Interval::at_most(bound + noise_), unit_};
  }

  /// Evidence from a bound that is known already, if that meets the tolerance.
  std::optional<Evidence> if_met(Index rank, double bound) const {
    const Evidence evidence{rank, Interval::at_most(bound + noise_), unit_};
    return problem_.goal.is_met_by(evidence) ? std::optional(evidence) : std::nullopt;
  }

 private:
  const Problem<Scalar>& problem_;
  double noise_;
  double unit_;
};

}  // namespace rangeholder::detail
