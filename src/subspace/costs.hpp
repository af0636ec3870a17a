#pragma once

// What each way to an SVD is expected to cost, in operations at the speed of a large product.

#include "dense/triangle_by_tiles.hpp"
#include "subspace/finder.hpp"

namespace rangeholder::detail {

/// What is expected of the spectrum. By default it is the cheapest that there could be.
struct Forecast {
  Index rank = 0;
  bool slow = false;  ///< Whether it falls so slowly that one round of samples will not do.
};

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
  const Index more = curve.rank_for(std::max(error / t.first_error_divisor, noise)) - reached;
  return {rank, reached > problem.full_rank() || rank + more > t.oversampled(rank)};
}

/// Whether the Gram matrix is worth a try at this relative tolerance.
template <class Scalar>
bool gram_can_reach(const Problem<Scalar>& problem, double tolerance) {
  return problem.goal.fixed_rank() ||
         tolerance * tolerance >= problem.tuning().tightest_gram * problem.rounding.eps;
}

/// Lanczos chooses its rank by subtraction, which needs the norm and a tolerance clear of rounding.
template <class Scalar>
bool krylov_can_reach(const Problem<Scalar>& problem, double tolerance) {
  const double least = problem.tuning().slacks_for_krylov * problem.rounding.subtraction_slack();
  return problem.goal.fixed_rank() ||
         (problem.rounding.norm_is_known && tolerance * tolerance >= least);
}

/// About how many columns Lanczos needs for accurate triplets of this rank.
inline Index krylov_depth(const Tuning& t, Index rank) {
  return rank * t.krylov_depth_percent / 100 + t.krylov_extra_blocks * t.krylov_block;
}

template <class Scalar>
double cost_of(const Problem<Scalar>& problem, Method method, const Forecast& forecast) {
  const Tuning& t = problem.tuning();
  const auto m = static_cast<double>(std::max(problem.rows(), problem.cols()));
  const auto n = static_cast<double>(problem.full_rank());
  const double k = std::min(static_cast<double>(forecast.rank), n);
  if (method == Method::gram)
    return m * n * (n + 2 * k) + 3 * m * k * k + t.eigh_cost * n * n * n + t.gram_overhead;
  if (method == Method::direct) return m * n * (t.qr_cost * n + 2 * k) + t.svd_cost * n * n * n;
  // A pair of products with A, for one column. An operator's is unknown, and taken to be cheap.
  const double products = problem.A.dense ? 4 * m * n : t.operator_cost * (m + n);
  const auto of_basis = [&](Index size, double narrow) {
    const double l = std::min(static_cast<double>(size), n);
    return l * (narrow * products + t.basis_cost * (m + n) * l + t.svd_cost * l * l);
  };
  if (method == Method::krylov) return of_basis(krylov_depth(t, forecast.rank), t.narrow_cost);
  const double rounds = forecast.slow ? t.slow_rounds : 1;
  return rounds * of_basis(t.oversampled(std::max(forecast.rank, t.first_block)), 1);
}

/// The cheapest method for an SVD, of those that the plan still allows. Sampling is always one.
template <class Scalar>
Method cheapest_method(const Problem<Scalar>& problem, const Plan<Scalar>& plan,
                       const Forecast& forecast, double tolerance) {
  Method best = Method::sampling;
  const auto consider = [&](Method method, bool allowed) {
    if (allowed && cost_of(problem, method, forecast) < cost_of(problem, best, forecast))
      best = method;
  };
  // On a slow spectrum, subspace iteration would stop before its values are accurate.
  const bool krylov = plan.automatic && forecast.slow && krylov_can_reach(problem, tolerance) &&
                      krylov_depth(problem.tuning(), forecast.rank) <= plan.krylov_room;
  if (krylov) best = Method::krylov;
  consider(Method::gram, plan.may_gram && gram_can_reach(problem, tolerance));
  consider(Method::direct, plan.may_direct);
  return best;
}

/// What a finder returns to leave the rest to the cheapest other method.
template <class Scalar>
Subspace<Scalar> hand_over(const Problem<Scalar>& problem, Plan<Scalar> plan,
                           const Forecast& forecast) {
  plan.switch_to(Method::sampling);
  return Subspace<Scalar>::left_to(
      cheapest_method(problem, plan, forecast, problem.goal.tolerance));
}

/// A forecast from the spectrum of a few rows of a dense A's tall form. It runs before A is
/// checked.
template <class Scalar>
Forecast forecast_from_rows(const Problem<Scalar>& problem, double tolerance) {
  Backend& backend = problem.backend;
  const DenseRef<Scalar> X = TallForm<Scalar>(problem).X.local();
  const Index count = problem.tuning().rows_for_a_forecast;
  Forecast own;
  if (X.rows() >= count && X.cols() >= count) {
    const Backend::Joined alone(backend, nullptr);
    const Scratch::Frame frame(backend.scratch());
    const auto spread = [&](const ConstRef<Scalar>& M) {
      return ConstRef<Scalar>(M.data(), count, M.cols(), M.row_stride() * (X.rows() / count),
                              M.col_stride());
    };
    const auto rows = problem.take(X.cols(), count);
    copy_entries(backend, DenseRef(spread(X.stored), spread(X.offsets)).transposed(), rows);
    if (const Magnitude norm = frobenius_norm(backend, rows); std::isnormal(norm.fraction)) {
      problem.kernels().rescale(rows, -norm.exponent, rows);
      auto squares = squared(small_svd(backend, PanelQr<Scalar>(backend, rows).r(), {}, {}));
      for (double& square : squares) square /= norm.fraction * norm.fraction;
      // The second half of the values falls faster than A's own do, so it is taken as one.
      const double rest = ErrorCurve(squares).squared(count / 2);
      squares.resize(count / 2);
      ErrorCurve curve(squares);
      curve.set_rest(rest);
      own = forecast_from(problem, curve, tolerance);
    }
  }
  std::array<double, 2> worst{static_cast<double>(own.rank), own.slow ? 1.0 : 0.0};
  if (backend.processes() != nullptr) backend.processes()->maximum(worst.data(), worst.size());
  return {problem.goal.fixed_rank() ? problem.goal.most_rank : static_cast<Index>(worst[0]),
          worst[1] > 0};
}

}  // namespace rangeholder::detail
