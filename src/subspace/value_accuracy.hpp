#pragma once

// How accurate `svd`'s singular values are to be. That is a target, and not part of the promise.

#include "residual/problem.hpp"

namespace rangeholder::detail {

/// The share by which a singular value may be off.
template <class Scalar>
double allowed_change(const Problem<Scalar>& problem) {
  const Tuning& t = problem.tuning();
  return problem.goal.fixed_rank() ? t.fixed_rank_change : t.tolerance_change;
}

/// Whether a singular value that may be off by `error` is accurate enough, or is only rounding.
template <class Scalar>
bool is_accurate(const Problem<Scalar>& problem, double value, double error, double largest) {
  const Rounding& rounding = problem.rounding;
  return error <= allowed_change(problem) / 2 * value + rounding.spectral_noise() / 4 * largest ||
         value + error <= rounding.noise_level();
}

/// The least s_k^2 / s_1^2 that eigenvalues with this rounding are likely to give accurately.
template <class Scalar>
double least_resolved(const Problem<Scalar>& problem, double eps) {
  return problem.tuning().gram_rounding * eps / allowed_change(problem);
}

/// For X V = U R, where V was taken for eigenvectors of X^H X by a solver that rounds at `eps`.
/// `values` is R's diagonal, `off` has the squares above it in each column, and `foretold` the
/// roots of all the eigenvalues. Returns whether a value is likely to be too far from the truth.
template <class Scalar>
bool mixing_shows(const Problem<Scalar>& problem, const std::vector<double>& values,
                  const std::vector<double>& off, const std::vector<double>& foretold, double eps) {
  const auto rank = static_cast<Index>(values.size());
  const auto count = static_cast<Index>(foretold.size());
  // This is how far one entry of the rounding has moved a value.
  const auto moved = [&](Index i) {
    return std::abs(values[i] - foretold[i]) + std::sqrt(off[i] / static_cast<double>(i + 1)) / 2;
  };
  // Mixing two vectors moves their values only in the second order, unless those are close.
  const auto pull = [&](Index i, Index j, double by) {
    const bool exists = j >= 0 && j < count && by > 0;
    return exists ? by * by / (by + std::abs(foretold[i] - foretold[j])) : 0;
  };
  for (Index i = 0; i < rank; ++i) {
    // One value may miss the rounding by chance, but the two before it have met as much of it.
    double seen = moved(i);
    for (Index j = std::max<Index>(i - 2, 0); j < i; ++j) {
      if (values[j] < 2 * values[i]) seen = std::max(seen, moved(j));
    }
    // An eigensolver may drop a small entry that joins the vector to one that R does not show.
    const double unseen =
        eps / 2 * foretold[0] * foretold[0] / std::max(values[i], eps * foretold[0]);
    if (is_accurate(problem, values[i], seen * std::sqrt(count) + unseen, values[0])) continue;
    double error = pull(i, i - 1, seen) + pull(i, i + 1, seen) + pull(i, rank, unseen);
    for (Index j = rank; j < count; ++j) error += pull(i, j, seen);
    if (!is_accurate(problem, values[i], error, values[0])) return true;
  }
  return false;
}

/// Follows the values of subspace iteration from round to round.
template <class Scalar>
class ValueWatch {
 public:
  explicit ValueWatch(const Problem<Scalar>& problem) : problem_(problem) {}

  /// Whether the first `rank` are accurate, or have had their last round. `error` is that of Q B.
  bool have_settled(const std::vector<double>& values, Index rank, double error) {
    const std::vector<double> before = std::exchange(previous_, values);
    if (rank == 0 || ++rounds_ > problem_.tuning().most_rounds) return true;
    // Plain samples leave each squared value short by about an equal share of their error.
    const double shortfall =
        std::pow(error / values[rank - 1], 2) / static_cast<double>(values.size());
    if (shortfall <= allowed_change(problem_)) return true;
    if (static_cast<Index>(before.size()) < rank) return false;
    // Later rounds will add about twice as much as the last one did.
    return std::equal(values.begin(), values.begin() + rank, before.begin(),
                      [&](double now, double then) {
                        return is_accurate(problem_, now, 2 * (now - then), values[0]);
                      });
  }

 private:
  const Problem<Scalar>& problem_;
  std::vector<double> previous_;
  Index rounds_ = 0;
};

}  // namespace rangeholder::detail
