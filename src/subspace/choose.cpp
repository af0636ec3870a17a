#include "subspace/deflating.hpp"
#include "subspace/direct.hpp"
#include "subspace/direct_svd.hpp"
#include "subspace/gram.hpp"
#include "subspace/iteration.hpp"
#include "subspace/krylov.hpp"
#include "subspace/sampling.hpp"
#include "subspace/spectral.hpp"

namespace rangeholder::detail {
namespace {

template <class Scalar>
Plan<Scalar> plan_for_svd(const Problem<Scalar>& problem, bool has_short_side) {
  const Goal& goal = problem.goal;
  const Tuning& t = problem.tuning();
  constexpr Index largest_side = 20000;  // 32-bit LAPACK cannot index its work for much more.
  const bool whole = has_short_side && problem.full_rank() <= largest_side;
  Plan<Scalar> plan{Task::svd, Method::sampling, false, true, whole, whole, problem.full_rank()};
  // An absolute tolerance is not yet known in relative terms, and is taken to be loose.
  const double tolerance = goal.absolute() ? 1 : goal.target.tolerance;
  // Sampling finds out the decay as it goes, but only on its way to a tolerance.
  Forecast forecast{goal.fixed_rank() ? goal.most_rank : 0, goal.fixed_rank()};
  const auto choice = [&](const Forecast& f) {
    return cheapest_method(problem, plan, f, tolerance);
  };
  const auto rows = static_cast<double>(t.rows_for_a_forecast);
  const double sample_cost =
      rows * rows * (t.qr_cost * static_cast<double>(problem.full_rank()) + t.eigh_cost * rows);
  if (has_short_side && !goal.absolute() && choice({forecast.rank, false}) == Method::sampling &&
      cost_of(problem, Method::sampling, forecast) > t.forecast_payoff * sample_cost) {
    forecast = forecast_from_rows(problem, tolerance);
  }
  plan.method = choice(forecast);
  return plan;
}

}  // namespace

template <class Scalar>
Plan<Scalar> Methods<Scalar>::choose(const Problem<Scalar>& problem, Task task) {
  const Operand<Scalar>& A = problem.A;
  const Goal& goal = problem.goal;
  const Method asked = problem.options.method;
  const bool in_place = task == Task::qb_in_place;
  if (in_place && goal.spectral()) {
    throw Unsupported(message(problem.call, "the spectral norm needs A to the end; call qb"));
  }
  const bool keeps_a = !in_place && !goal.spectral();
  const bool can_deflate = A.dense && task != Task::svd && !goal.spectral();
  const bool has_short_side =
      A.dense && keeps_a && !(problem.rows() >= problem.cols() ? A.cols : A.rows).sharded;
  const bool possible = asked == Method::automatic ||
                        ((asked == Method::direct || asked == Method::gram) && has_short_side) ||
                        (asked == Method::sampling && !in_place) ||
                        (asked == Method::krylov && keeps_a) ||
                        (asked == Method::deflating && can_deflate);
  if (!possible) {
    throw Unsupported(message(problem.call, "options.method is ", to_string(asked),
                              ", which this call cannot use for this matrix and norm"));
  }
  if (in_place) return {task, Method::deflating};
  if (asked != Method::automatic) return {task, asked, asked == Method::deflating};

  const Tuning& t = problem.tuning();
  // A user who sets the number of power iterations is asking for subspace iteration.
  if (task == Task::svd && keeps_a && !problem.options.power_iterations)
    return plan_for_svd(problem, has_short_side);
  if (task == Task::qb && has_short_side && problem.is_thin() &&
      problem.rows() * problem.cols() > t.cheap_to_copy) {
    // Sampling keeps an earlier basis. It is also the faster to a low rank, where its probe is
    // small beside A.
    const bool low_rank = goal.fixed_rank() && goal.most_rank <= problem.handover_rank() &&
                          problem.full_rank() >= t.thin_side_to_sample;
    return {task, goal.least_rank > 0 || low_rank ? Method::sampling : Method::direct};
  }
  return {task, Method::sampling, can_deflate};
}

template <class Scalar>
std::unique_ptr<Finder<Scalar>> Methods<Scalar>::make_finder(const Problem<Scalar>& problem,
                                                             const Plan<Scalar>& plan,
                                                             Reflectors<Scalar>& basis) {
  if (plan.method == Method::gram) return std::make_unique<Gram<Scalar>>(problem, plan);
  if (plan.method == Method::krylov) return std::make_unique<Krylov<Scalar>>(problem, plan, basis);
  if (plan.method == Method::direct && plan.task == Task::svd)
    return std::make_unique<DirectSvd<Scalar>>(problem);
  if (plan.method == Method::direct) return std::make_unique<Direct<Scalar>>(problem, basis);
  if (plan.method == Method::deflating)
    return std::make_unique<Deflating<Scalar>>(problem, plan, basis);
  // To users, the other three are all Method::sampling.
  if (problem.goal.spectral()) return std::make_unique<SpectralIteration<Scalar>>(problem, basis);
  if (plan.task == Task::svd) return std::make_unique<Iteration<Scalar>>(problem, plan, basis);
  return std::make_unique<Sampling<Scalar>>(problem, plan, basis);
}

RANGEHOLDER_INSTANTIATE(struct Methods)

}  // namespace rangeholder::detail
