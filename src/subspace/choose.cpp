#include "subspace/deflating.hpp"
#include "subspace/direct.hpp"
#include "subspace/iteration.hpp"
#include "subspace/sampling.hpp"
#include "subspace/spectral.hpp"

namespace rangeholder::detail {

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
  const bool can_be_direct =
      can_deflate && !in_place && !(problem.rows() >= problem.cols() ? A.cols : A.rows).sharded;
  const bool possible = asked == Method::automatic || (asked == Method::direct && can_be_direct) ||
                        (asked == Method::sampling && !in_place) ||
                        (asked == Method::deflating && can_deflate);
  if (!possible) {
    throw Unsupported(message(problem.call, "options.method is ", to_string(asked),
                              ", which this call cannot use for this matrix and norm"));
  }
  if (in_place) return {task, Method::deflating};
  if (asked != Method::automatic) return {task, asked, asked == Method::deflating};

  const Tuning& t = problem.tuning();
  if (can_be_direct && problem.is_thin() && problem.rows() * problem.cols() > t.cheap_to_copy) {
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
