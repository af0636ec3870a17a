#pragma once

// Guesses at the rank that a call will need, and at the spectrum there. They only steer the choice
// of a method.

#include "accuracy/error_curve.hpp"
#include "dense/panel_qr.hpp"
#include "subspace/triplets.hpp"

namespace rangeholder::detail {

/// By default it is the cheapest spectrum that there could be.
struct Forecast {
  Index rank = 0;
  double steepness = HUGE_VAL;  ///< Near that rank, s_i^2 falls as i^-steepness.
  double last = 1;              ///< s_rank^2 / s_1^2, or 1 if that is not known.
};

/// The steepness of a slow spectrum of which nothing more is known.
constexpr double usual_steepness = 1;

/// The steepness over the last quarter of the first `count` singular values.
inline double steepness_of(const std::vector<double>& values, Index count) {
  const Index first = count * 3 / 4;
  if (first == 0 || !(values[first - 1] > 0)) return usual_steepness;
  return 2 * std::log(values[first - 1] / values[count - 1]) /
         std::log(static_cast<double>(count) / static_cast<double>(first));
}

/// `curve` is the error at the first ranks, relative to that at rank 0.
template <class Scalar>
Forecast forecast_from(const Problem<Scalar>& problem, const ErrorCurve& curve, double tolerance) {
  const Goal& goal = problem.goal;
  const Tuning& t = problem.tuning();
  const double noise = problem.rounding.noise_level();
  const double error = std::max(
      goal.fixed_rank() ? curve.error(std::min(goal.most_rank, curve.size())) : tolerance, noise);
  const Index reached = curve.rank_for(error);
  const Index rank = goal.fixed_rank() ? goal.most_rank : std::min(reached, goal.most_rank);
  if (reached > problem.full_rank()) return {rank, usual_steepness};
  // A low rank has more spare columns for its size, which serves as well as a steeper spectrum.
  const Index more = curve.rank_for(std::max(error / t.first_error_divisor, noise)) - reached;
  const auto span = static_cast<double>(t.oversampling_divisor * (t.oversampled(rank) - rank));
  return {rank, 2 * std::log(std::max(t.first_error_divisor, 1.0)) * span /
                    static_cast<double>(std::max<Index>(more, 1))};
}

/// For a tolerance in the spectral norm, from the leading values found, and the value to reach.
template <class Scalar>
Forecast spectral_forecast(const Problem<Scalar>& problem, const std::vector<double>& values,
                           double aim) {
  const auto size = static_cast<Index>(values.size());
  const auto over = std::count_if(values.begin(), values.end(), [&](double s) { return s > aim; });
  if (over < size) return {over, steepness_of(values, over + 1)};
  // The first half of the values is roughly right, and is taken to go on as a power law.
  const Index half = (size + 1) / 2;
  const double steepness = steepness_of(values, half);
  const double rank = static_cast<double>(half) * std::pow(values[half - 1] / aim, 2 / steepness);
  const Index most = problem.goal.most_rank;
  return {rank < static_cast<double>(most) ? std::max(static_cast<Index>(rank), size) : most,
          steepness};
}

/// From Lanczos's eigenvalues, of which the first half is roughly right, where `rest` is what they
/// leave of the squared norm. The ranks in which the squared error falls by a factor of e are taken
/// to grow at a steady rate, as in `forecast_rank`.
template <class Scalar>
Forecast extrapolated(const Problem<Scalar>& problem, const std::vector<double>& squares,
                      double rest) {
  constexpr double bias =
      0.8;  // Later eigenvalues are further from the truth, and seem to fall faster.
  constexpr double fastest_rate = 2;  // It is that of s_i^2 = i^-1.5.
  const Goal& goal = problem.goal;
  const std::size_t half = squares.size() / 2;
  const double left = ErrorCurve(squares).squared(static_cast<Index>(half)) + rest;
  const double folding = left / squares[half];
  const auto known = static_cast<double>(half);
  const double decay = bias * std::log(squares[half / 2] / squares[half]) / (known / 2);
  if (!std::isfinite(folding * decay))
    return {goal.fixed_rank() ? goal.most_rank : 2 * static_cast<Index>(half), HUGE_VAL, 0};
  const double rate = std::clamp(folding * decay - 1, -1.0, fastest_rate);
  const auto most = static_cast<double>(goal.most_rank);
  const double wanted = std::log(left / (goal.tolerance * goal.tolerance));
  const double reach =
      goal.fixed_rank() ? most : known + folding * std::expm1(rate * wanted) / rate;
  const double rank = reach < most ? std::max(reach, 1.0) : most;
  const double later = std::max(folding + rate * (rank - known), 1.0);  // The folding at that rank.
  const double steepness = rate < fastest_rate ? rank * (1 + rate) / later : known * decay;
  return {static_cast<Index>(rank), steepness};
}

/// How many rows of the tall form give a forecast. Four for each column show all of the spectrum.
template <class Scalar>
Index rows_for_a_forecast(const Problem<Scalar>& problem) {
  const Index rows = problem.tuning().rows_for_a_forecast;
  return problem.full_rank() <= rows ? std::max(4 * problem.full_rank(), rows) : rows;
}

/// A forecast from the spectrum of evenly spaced rows of X, which may not be finite.
template <class Scalar>
Forecast forecast_from_own_rows(const Problem<Scalar>& problem, const DenseRef<Scalar>& X,
                                double tolerance) {
  Backend& backend = problem.backend;
  const Index count = rows_for_a_forecast(problem);
  // Past this, the values fall faster than A's own do.
  const Index useful = X.cols() > count ? (count + 1) / 2 : X.cols();
  if (X.rows() < count || X.cols() == 0) return {};
  const Backend::Joined alone(backend, nullptr);
  const Scratch::Frame frame(backend.scratch());
  const auto spread = [&](const ConstRef<Scalar>& M) {
    return ConstRef<Scalar>(M.data(), count, M.cols(), M.row_stride() * (X.rows() / count),
                            M.col_stride());
  };
  const auto tall = problem.take(std::max(X.cols(), count), std::min(X.cols(), count));
  copy_entries(backend, DenseRef(spread(X.stored), spread(X.offsets)),
               count > X.cols() ? tall : tall.transposed());
  const Magnitude norm = frobenius_norm(backend, tall);
  if (!std::isnormal(norm.fraction)) return {};
  problem.kernels().rescale(tall, -norm.exponent, tall);
  const auto R = PanelQr<Scalar>(backend, tall).r();
  const ErrorCurve in_order(row_squares(backend, R, 1));
  const std::vector<double> squares = squared(small_svd(backend, R, {}, {}));
  const ErrorCurve best(squares);
  // A few rows fit their own singular vectors better than A fits any. The later rows fit the span
  // of the first k worse than that, so the geometric mean of the two is the better guess.
  const auto squared_error = [&](Index k) {
    const double later = in_order.squared(k) * static_cast<double>(count) /
                         static_cast<double>(std::max<Index>(count - k, 1));
    return (X.cols() > count ? std::sqrt(best.squared(k) * later) : best.squared(k)) /
           best.squared(0);
  };
  std::vector<double> gains(useful);
  for (Index k = 0; k < useful; ++k) gains[k] = squared_error(k) - squared_error(k + 1);
  ErrorCurve curve(gains);
  curve.set_rest(squared_error(useful));
  Forecast forecast = forecast_from(problem, curve, tolerance);
  forecast.last = squares[std::clamp<Index>(forecast.rank, 1, useful) - 1] / squares[0];
  return forecast;
}

/// The dearest of the processes' forecasts, for a dense A. It runs before A is checked.
template <class Scalar>
Forecast forecast_from_rows(const Problem<Scalar>& problem, double tolerance) {
  const Forecast own =
      forecast_from_own_rows(problem, TallForm<Scalar>(problem).X.local(), tolerance);
  std::array<double, 3> worst{static_cast<double>(own.rank), -own.steepness, -own.last};
  problem.backend.maximum(worst.data(), worst.size());
  return {problem.goal.fixed_rank() ? problem.goal.most_rank : static_cast<Index>(worst[0]),
          -worst[1], -worst[2]};
}

}  // namespace rangeholder::detail
