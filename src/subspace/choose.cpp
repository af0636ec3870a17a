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
Plan<Scalar> plan_by_cost(const Problem<Scalar>& problem, Task task, bool has_short_side) {
  const Goal& goal = problem.goal;
  constexpr Index largest_side = 20000;  // 32-bit LAPACK cannot index its work for much more.
  const bool whole = has_short_side && problem.full_rank() <= largest_side;
  Plan<Scalar> plan{task,
                    Method::sampling,
                    false,
                    true,
                    whole && !problem.is_hermitian(),
                    whole && problem.has_own_products(),
                    problem.full_rank()};
  // An absolute tolerance is not yet known in relative terms, and is taken to be loose.
  const double tolerance = goal.absolute() ? 1 : goal.target.tolerance;
  const Tuning& t = problem.tuning();
  const Costs<Scalar> costs(problem);
  const auto choice = [&](const Forecast& f) {
    return cheapest_method(problem, plan, f, tolerance);
  };
  const Index least = goal.fixed_rank() ? goal.most_rank : 0;
  const Forecast best{least};
  plan.method = choice(best);
  const double first_steps = costs.of_lanczos(t.krylov_block);
  const double affordable = std::max(costs.of(plan.method, best) / t.forecast_payoff,
                                     plan.method == Method::krylov ? first_steps / 2 : 0);
  if (problem.A.dense && has_short_side && !goal.spectral() &&
      costs.of_forecast_from_rows() < affordable) {
    if (!goal.absolute()) plan.method = choice(forecast_from_rows(problem, tolerance));
    // Sampling has a forecast of its own, and shares a pass over A with the norm.
    if (goal.absolute() && plan.method == Method::krylov) plan.method = Method::sampling;
    return plan;
  }

  // Lanczos and sampling find out the spectrum as they go. Either is worth a try if little is lost
  // when it has to hand over, and much can be gained.
  const Forecast usual{goal.fixed_rank() ? least : goal.most_rank / 3, usual_steepness};
  const Method otherwise = choice(usual);
  const auto is_worth_a_try = [&](Method method, double at_risk) {
    if (otherwise != Method::gram && otherwise != Method::direct) return true;
    const double safe = costs.of(otherwise, usual);
    const double share = otherwise == Method::gram ? t.share_at_risk : t.share_at_risk / 2;
    return at_risk <= share * safe &&
           costs.of(method, {least, t.steep}) <= (1 - t.share_at_risk) * safe;
  };
  const bool lanczos = can_serve(problem, plan, Method::krylov, best, tolerance) &&
                       is_worth_a_try(Method::krylov, first_steps);
  const bool sampling = is_worth_a_try(Method::sampling, costs.of(Method::sampling, {}));
  const bool must_be_steep = !goal.fixed_rank() && tolerance < t.tolerance_for_sampling;
  plan.method = sampling ? Method::sampling : otherwise;
  if (lanczos && !(sampling && must_be_steep)) plan.method = Method::krylov;
  return plan;
}

/// For a dense matrix that is too thin for blocks of samples.
template <class Scalar>
Plan<Scalar> plan_for_thin_qb(const Problem<Scalar>& problem) {
  const Goal& goal = problem.goal;
  // Sampling keeps an earlier basis. It is also the faster to a low rank, where its probe is small
  // beside A.
  const bool low_rank = goal.fixed_rank() && goal.most_rank <= problem.handover_rank() &&
                        problem.full_rank() >= problem.tuning().thin_side_to_sample;
  if (goal.least_rank > 0 || low_rank) return {Task::qb, Method::sampling};
  if (goal.fixed_rank() || goal.absolute() || !gram_can_reach(problem, goal.target.tolerance))
    return {Task::qb, Method::direct};
  return {Task::qb, Method::gram, false, true, true, false, 0, Method::direct};
}

template <class Scalar>
Plan<Scalar> plan_for_columns(const Problem<Scalar>& problem) {
  if (problem.goal.spectral() || problem.options.power_iterations > 0) {
    throw Unsupported(
        message(problem.call, "it takes neither the spectral norm nor power iterations"));
  }
  return {Task::qb, Method::sampling};
}

bool suits_structure(Structure structure, Method method) {
  if (structure == Structure::columns)
    return method == Method::automatic || method == Method::sampling;
  return structure != Structure::hermitian || method != Method::gram;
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
  const bool can_deflate = A.dense && task != Task::svd && !goal.spectral();
  const bool has_short_side = !in_place && !problem.short_side().sharded;
  const bool can_be_direct = A.dense || (A.nonzeros && (task == Task::svd || goal.spectral()));
  const bool possible = asked == Method::automatic || (asked == Method::gram && has_short_side) ||
                        (asked == Method::direct && has_short_side && can_be_direct) ||
                        ((asked == Method::sampling || asked == Method::krylov) && !in_place) ||
                        (asked == Method::deflating && can_deflate);
  if (!possible || !suits_structure(problem.structure, asked)) {
    throw Unsupported(message(problem.call, "options.method is ", to_string(asked),
                              ", which this call cannot use for this matrix and norm"));
  }
  if (problem.structure == Structure::columns) return plan_for_columns(problem);
  if (in_place) return {task, Method::deflating};
  if (asked != Method::automatic) return {task, asked, asked == Method::deflating};

  // A user who sets the number of power iterations is asking for subspace iteration.
  const bool needs_values = task == Task::svd || goal.spectral();
  if (needs_values && !problem.options.power_iterations && goal.least_rank == 0)
    return plan_by_cost(problem, task, has_short_side);
  if (!needs_values && A.dense && has_short_side && problem.is_thin() &&
      problem.rows() * problem.cols() > problem.tuning().cheap_to_copy)
    return plan_for_thin_qb(problem);
  return {task, Method::sampling, can_deflate};
}

template <class Scalar>
std::unique_ptr<Finder<Scalar>> Methods<Scalar>::make_finder(const Problem<Scalar>& problem,
                                                             const Plan<Scalar>& plan,
                                                             Reflectors<Scalar>& basis) {
  if (plan.method == Method::gram) return std::make_unique<Gram<Scalar>>(problem, plan);
  if (plan.method == Method::krylov) return std::make_unique<Krylov<Scalar>>(problem, plan);
  if (plan.method == Method::direct && (plan.task == Task::svd || problem.goal.spectral()))
    return std::make_unique<DirectSvd<Scalar>>(problem);
  if (plan.method == Method::direct) return std::make_unique<Direct<Scalar>>(problem, basis);
  if (plan.method == Method::deflating)
    return std::make_unique<Deflating<Scalar>>(problem, plan, basis);
  // To users, the other three are all Method::sampling.
  if (problem.goal.spectral())
    return std::make_unique<SpectralIteration<Scalar>>(problem, plan, basis);
  if (plan.task == Task::svd) return std::make_unique<Iteration<Scalar>>(problem, plan, basis);
  return std::make_unique<Sampling<Scalar>>(problem, plan, basis);
}

RANGEHOLDER_INSTANTIATE(struct Methods)

}  // namespace rangeholder::detail
