#pragma once

// What each way to an SVD is expected to cost, in operations at the speed of a large product.

#include "subspace/finder.hpp"
#include "subspace/forecast.hpp"
#include "subspace/value_accuracy.hpp"

namespace rangeholder::detail {

/// Whether the Gram matrix is worth a try at this relative tolerance.
template <class Scalar>
bool gram_can_reach(const Problem<Scalar>& problem, double tolerance) {
  return problem.goal.fixed_rank() ||
         tolerance * tolerance >= problem.tuning().tightest_gram * problem.rounding.eps;
}

/// For the Frobenius norm, Lanczos chooses its rank by subtraction, which needs the norm. Unless
/// the residual is cheap to measure, subtraction must also be able to prove the tolerance.
template <class Scalar>
bool krylov_can_reach(const Problem<Scalar>& problem, double tolerance) {
  if (!gram_can_reach(problem, tolerance)) return false;
  if (problem.goal.fixed_rank() || problem.goal.spectral() || problem.A.dense) return true;
  const double least = problem.tuning().slacks_for_krylov * problem.unchecked_slack();
  return problem.rounding.norm_is_known && tolerance * tolerance >= least;
}

/// About how many columns Lanczos needs for accurate triplets.
inline Index krylov_depth(const Tuning& t, Index rank, double steepness = usual_steepness) {
  const double factor = 1 + t.krylov_depth / std::sqrt(std::max(steepness, t.flattest));
  return static_cast<Index>(static_cast<double>(rank + t.krylov_block) * factor) + t.krylov_block;
}

template <class Scalar>
class Costs {
 public:
  explicit Costs(const Problem<Scalar>& problem) : problem_(problem) {}

  double of(Method method, const Forecast& forecast) const {
    const double k = std::min(static_cast<double>(forecast.rank), n_);
    if (method == Method::direct) {
      const double copy = problem_.A.dense ? 0 : n_ * products() / 2;
      if (problem_.is_hermitian()) return copy + passes(n_ * (n_ + k)) + eigh(n_);
      const double qr = m_ > n_ ? m_ * n_ * (t_.qr_cost * n_ + 3 * k) + 2 * steps(n_) : 0;
      return copy + qr + passes(m_ * (n_ + k)) / 2 + 2 * eigh(n_);
    }
    const double check = problem_.goal.spectral() ? spectral_check(k) : 0;
    // The residual is measured where subtraction cannot prove the tolerance.
    const double slack = problem_.rounding.short_side_slack(true, true);
    const double asked = problem_.goal.absolute() ? 1 : problem_.goal.target.tolerance;
    const bool measures =
        !problem_.goal.fixed_rank() && asked * asked < slacks_for_a_measurement * slack;
    const double left_vectors = problem_.is_hermitian() ? 0 : k * products() / 2 + 2 * m_ * k * k;
    const double finish =
        (measures ? k * products() / 2 + probe() : 0) + left_vectors + passes(m_ * k);
    if (method == Method::gram) {
      const double matrix =
          problem_.A.dense ? m_ * n_ * n_ + passes(m_ * n_) / 4 : n_ * products() + check;
      return matrix + eigh(n_) + finish + t_.gram_calls * call_;
    }
    if (method == Method::krylov)
      return of_lanczos(krylov_depth(t_, forecast.rank, forecast.steepness)) + finish + check +
             call_ / 2;
    return of_sampling(forecast) + check;
  }

  /// For a basis of so many columns. One more block goes through A for the start.
  double of_lanczos(Index columns) const {
    const double l = std::min(static_cast<double>(columns), n_);
    // A centred matrix is first copied, a panel at a time, which takes as long as the products.
    const double narrow =
        t_.narrow_cost * (problem_.A.dense && problem_.A.dense->centered() ? 2 : 1);
    const double column = problem_.A.dense ? narrow * products() + passes(m_) / 2 : products();
    return (l + static_cast<double>(t_.krylov_block)) * column * by_symmetry() +
           n_ * l * (t_.basis_cost * l + t_.column_cost) + steps(l) + t_.looks * eigh(l) +
           call_ / 2;
  }

  double of_forecast_from_rows() const {
    const auto rows = static_cast<double>(rows_for_a_forecast(problem_));
    const double side = std::min(rows, n_);
    return rows * n_ * t_.qr_cost * side + 2 * passes(rows * n_) + 2 * steps(side) + eigh(side) +
           call_ / 2;
  }

 private:
  double of_sampling(const Forecast& forecast) const {
    const bool searches = !problem_.goal.fixed_rank();
    const Index width = std::max(t_.oversampled(forecast.rank), searches ? t_.first_block : 0);
    const double l = std::min(static_cast<double>(width), n_);
    const double round = l * (products() + t_.basis_cost * (m_ + n_) * l * 2 / 3) +
                         2 * passes((m_ + n_) * l) + 2 * steps(l) + 2 * eigh(l);
    const double steepness = std::max(forecast.steepness, t_.flattest);
    // A round takes one power of a Hermitian matrix, and two of any other.
    const double slow = t_.slow_rounds * (problem_.is_hermitian() ? 2 : 1);
    const double rounds = steepness >= t_.steep ? 1 : 1 + std::ceil(slow / steepness);
    // A dense matrix's first samples come from a sparse sketch.
    const double saved =
        problem_.A.dense ? std::max(l - static_cast<double>(t_.sketch_cost), 0.0) * products() / 2
                         : 0;
    return (rounds * round - saved) * by_symmetry() + probe() + t_.gram_calls * call_;
  }

  double by_symmetry() const { return problem_.is_hermitian() ? t_.hermitian_cost : 1; }

  double probe() const {
    return probe_degrees * (products() / 2 + t_.column_cost * n_ + passes(m_));
  }

  double spectral_check(double rank) const {
    return std::min(t_.spectral_columns, n_) * (products() + 4 * rank * (m_ + n_));
  }

  /// A pair of products with A, for one column. An operator's is unknown, and taken to be cheap.
  double products() const {
    if (problem_.A.dense) return 4 * m_ * n_;
    const auto nonzeros = problem_.A.nonzeros;
    return nonzeros ? t_.sparse_cost * static_cast<double>(*nonzeros) + passes(m_ + n_) / 2
                    : t_.operator_cost * (m_ + n_);
  }

  double passes(double entries) const { return t_.pass_cost * entries; }

  double steps(double columns) const { return t_.step_cost * latency_ * columns; }

  /// An SVD takes about twice as long.
  double eigh(double n) const {
    return n * n * (t_.eigh_cost * n + t_.eigh_latency * latency_) + steps(n);
  }

  const Problem<Scalar>& problem_;
  const Tuning& t_ = problem_.tuning();
  double m_ = static_cast<double>(problem_.long_side().size);
  double n_ = static_cast<double>(problem_.full_rank());
  // Work that waits on latency weighs more where products are fast, as they are in float.
  double latency_ = std::sqrt(sizeof(double) / static_cast<double>(sizeof(Scalar) * parts<Scalar>));
  double call_ = t_.call_cost * latency_;
};

/// Whether the plan allows a method, and it is likely to give accurate triplets.
template <class Scalar>
bool can_serve(const Problem<Scalar>& problem, const Plan<Scalar>& plan, Method method,
               const Forecast& forecast, double tolerance) {
  const Rounding& rounding = problem.rounding;
  if (method == Method::direct) return plan.may_direct;
  if (method == Method::gram) {
    return plan.may_gram && gram_can_reach(problem, tolerance) &&
           forecast.last >= least_resolved(problem, rounding.eps);
  }
  const Index depth = krylov_depth(problem.tuning(), forecast.rank);
  return plan.automatic && krylov_can_reach(problem, tolerance) &&
         std::min(depth, problem.full_rank()) <= plan.krylov_room &&
         forecast.last >= least_resolved(problem, epsilon<double>);
}

/// The cheapest method for an SVD, of those that can serve. Sampling always can.
template <class Scalar>
Method cheapest_method(const Problem<Scalar>& problem, const Plan<Scalar>& plan,
                       const Forecast& forecast, double tolerance) {
  const Costs<Scalar> costs(problem);
  Method best = Method::sampling;
  for (const Method method : {Method::krylov, Method::gram, Method::direct}) {
    if (can_serve(problem, plan, method, forecast, tolerance) &&
        costs.of(method, forecast) < costs.of(best, forecast))
      best = method;
  }
  return best;
}

/// The cheapest method once the present one has been left.
template <class Scalar>
Method successor(const Problem<Scalar>& problem, Plan<Scalar> plan, const Forecast& forecast) {
  if (plan.last_resort != Method::sampling) return plan.last_resort;
  plan.switch_to(Method::sampling);
  return cheapest_method(problem, plan, forecast, problem.goal.tolerance);
}

/// What a finder returns to leave the rest to that method.
template <class Scalar>
Subspace<Scalar> hand_over(const Problem<Scalar>& problem, const Plan<Scalar>& plan,
                           const Forecast& forecast) {
  return Subspace<Scalar>::left_to(successor(problem, plan, forecast));
}

}  // namespace rangeholder::detail
