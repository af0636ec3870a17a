#include "factorizations/prepare.hpp"

#include <numeric>

#include "distributed/arguments.hpp"
#include "operators/hermitian.hpp"
#include "operators/survey.hpp"

namespace rangeholder::detail {
namespace {

template <class Scalar>
void check_request(const char* call, const Request<Scalar>& request) {
  const Target& target = request.target;
  const Options& options = request.options;
  check_target(call, target);
  check_not_negative(call, "options.max_rank", options.max_rank);
  check_not_negative(call, "options.block_size", options.block_size);
  check_not_negative(call, "options.power_iterations", options.power_iterations.value_or(0));
  check_not_negative(call, "options.residual_tolerance", options.residual_tolerance.value_or(0));
  const bool takes_columns =
      request.structure == Structure::general ||
      (request.structure == Structure::hermitian && request.distribution.shards_rows());
  if (request.distribution.shards_columns() && !takes_columns)
    throw Unsupported(message(call, "A must be sharded by rows"));
  const bool sharded = request.distribution.shards_rows() || request.distribution.shards_columns();
  if (sharded && options.panel != Panel::automatic && options.panel != Panel::device) {
    throw Unsupported(message(call, "options.panel asks for the host, but the panels of a ",
                              "sharded matrix are factored where they lie"));
  }
}

/// The problem for the whole matrix, before A is read. `shared` receives the processes' options.
template <class Scalar>
Problem<Scalar> whole_problem(Backend& backend, const char* call, const Request<Scalar>& request,
                              Index known_rank, std::uint64_t generation,
                              std::optional<Options>& shared) {
  check_request(call, request);
  const Operand<Scalar> A = whole_operand(backend, call, request.distribution, request.shard);
  check_extents(call, "A", request.shard.rows.size, request.shard.cols.size);
  if (request.structure == Structure::hermitian) check_square(backend, call, "A", A);
  if (backend.processes() != nullptr)
    shared = shared_options(backend, call, request.target, request.options);
  const Options& options = shared ? *shared : request.options;
  Goal goal{request.target};
  goal.most_rank = std::min({A.rows.size, A.cols.size, options.max_rank});
  if (goal.fixed_rank()) goal.most_rank = std::min(goal.most_rank, goal.target.rank);
  goal.least_rank = std::min(known_rank, goal.most_rank);
  const Rounding rounding{A.rows.size, A.cols.size, epsilon<Scalar>};
  return {backend,
          options,
          call,
          A,
          {},
          goal,
          rounding,
          {options.seed + generation * seed_stride},
          request.structure};
}

/// Whether BLAS cannot take a dense A as it is. A copy is no longer centred, which steers the
/// methods, so then every process copies its shard if any must.
template <class Scalar>
bool needs_a_copy(const Problem<Scalar>& problem) {
  if (!problem.A.dense) return false;
  const bool usable = has_blas_layout(problem.A.dense->stored);
  return !(problem.A.dense->centered() ? everywhere(problem.backend, usable) : usable);
}

}  // namespace

template <class Scalar>
Prepared<Scalar>::Prepared(Backend& backend, const char* call, const Request<Scalar>& request,
                           Task task, Index known_rank, std::uint64_t generation)
    : problem_(whole_problem(backend, call, request, known_rank, generation, shared_options_)),
      needs_a_copy_(needs_a_copy(problem_)),
      plan_(Methods<Scalar>::choose(problem_, task)),
      memory_(problem_, plan_, needs_a_copy_) {
  memory_.fit(problem_.goal, plan_);
  if (problem_.A.dense) {
    take_norm(*problem_.A.dense);
  } else if (problem_.full_rank() > 0) {
    shift_ = survey_operator(backend, call, problem_.A, problem_.goal.norm, problem_.rounding);
  }
  problem_.norm = {problem_.goal.norm.fraction, problem_.goal.norm.exponent - shift_};
  set_tolerance();
  if (!problem_.goal.fixed_rank() && problem_.rounding.needs_short_runs(problem_.goal.tolerance))
    short_runs_.emplace(backend, Products::strict);
  trivial_ = trivial_result();
  if (trivial_) return;
  bring_to_safe_scale(request.overwritable);
  if (problem_.is_hermitian()) check_hermitian();
}

// The methods may read either triangle, so a skew part that is small enough to pass counts as
// noise.
template <class Scalar>
void Prepared<Scalar>::check_hermitian() {
  const Scratch::Frame frame(problem_.scratch());
  std::optional<Probe<Scalar>> probe = plan_.first_pass.probe;
  if (!probe) {
    probe.emplace(problem_, rounding_stream, survey_columns * parts<Scalar>, Sketch::gaussian);
    problem_.apply(problem_.A, probe->G, probe->Z);
  }
  const double skew =
      skew_of<Scalar>(problem_.backend, probe->G, probe->Z, probe->weight, problem_.norm);
  Rounding& rounding = problem_.rounding;
  const double noise = rounding.noise_from_skew(skew);
  const bool spoils = !problem_.goal.fixed_rank() && skew > problem_.goal.tolerance / 2;
  if (noise > 0 && (spoils || skew > largest_skew(rounding.eps)))
    throw not_hermitian(problem_.call, "A", skew);
  rounding.product_noise += noise;
}

template <class Scalar>
void Prepared<Scalar>::take_norm(const DenseRef<Scalar>& A) {
  Goal& goal = problem_.goal;
  const double tightest = problem_.tuning().tightest_sampling * problem_.rounding.eps;
  const bool searches = !goal.fixed_rank() && !goal.spectral() &&
                        (goal.absolute() || goal.target.tolerance >= tightest);
  const bool samples = plan_.method == Method::sampling && problem_.structure != Structure::columns;
  if (samples && searches && goal.least_rank == 0 && goal.most_rank > 0) {
    plan_.first_pass = FirstPass<Scalar>(problem_, A);
  }
  goal.norm = checked_norm(problem_.backend, problem_.call, "A", A, projection_headroom,
                           plan_.first_pass.squares);
  // Centring rounds each difference once.
  if (A.centered()) problem_.rounding.product_noise = problem_.rounding.eps / 2;
  shift_ = safe_shift<Real<Scalar>>(goal.norm);
  if (shift_ == 0) return;
  plan_.first_pass = {};
  if (plan_.task != Task::qb_in_place) memory_.count_a_copy();
  memory_.fit(goal, plan_);
}

template <class Scalar>
void Prepared<Scalar>::set_tolerance() {
  using Limits = std::numeric_limits<Real<Scalar>>;
  Goal& goal = problem_.goal;
  const Rounding& rounding = problem_.rounding;
  goal.tolerance = goal.target.tolerance;
  if (goal.absolute() && goal.norm.fraction != 0) {
    goal.tolerance =
        std::ldexp(goal.tolerance, -goal.norm.exponent) / goal.norm.fraction * (1 - norm_rounding);
  } else if (rounding.norm_doubt > 1) {
    goal.tolerance *= 1 - rounding.subtraction_slack();
  }
  if (shift_ >= 0) return;
  // This is the most that rounding the factors to subnormal numbers can add to the error.
  const double entries = static_cast<double>(rounding.rows) * static_cast<double>(rounding.cols);
  const double worst =
      std::ldexp(2 * std::sqrt(entries), Limits::min_exponent - Limits::digits - shift_);
  goal.underflow_reserve = std::min(worst, most_underflow_share * goal.tolerance);
  goal.tolerance -= goal.underflow_reserve;
}

template <class Scalar>
std::optional<Trivial> Prepared<Scalar>::trivial_result() const {
  const Goal& goal = problem_.goal;
  const Rounding& rounding = problem_.rounding;
  const auto result = [&](Stop stop, Index rank, const Interval& error) {
    const Accuracy accuracy = certify(goal, rounding, {rank, error}, stop);
    Summary summary = summarize(accuracy, {rank, error}, [] { return std::vector<double>(); });
    summary.method = Method::direct;
    return Trivial{rank, summary};
  };
  if (goal.norm.fraction == 0)
    return result(Stop::none, goal.fixed_rank() ? goal.most_rank : 0, {});
  // The error of no factors at all is A's norm, which in absolute terms may only be bounded.
  const bool exact =
      !goal.absolute() || (rounding.norm_is_known && rounding.norm_doubt == 1 && !goal.spectral());
  const double loose = rounding.norm_is_known ? 1 + rounding.subtraction_slack() : survey_factor;
  const Interval error = exact ? Interval{1, 1, 1} : Interval::at_most(loose);
  const bool suffices = goal.is_met_by({0, error});
  if (rounding.product_noise > most_product_noise && !goal.fixed_rank() && !suffices) {
    return result(Stop::only_rounding, 0, Interval::at_most(error.high));
  }
  if (goal.most_rank > 0 && (!suffices || goal.least_rank > 0)) return std::nullopt;
  return result(Stop::none, 0, error);
}

template <class Scalar>
void Prepared<Scalar>::bring_to_safe_scale(Ref<Scalar> overwritable) {
  Operand<Scalar>& A = problem_.A;
  if (!A.dense) {
    A = guarded(problem_.backend, problem_.call, A, shift_);
    return;
  }
  const bool in_place = plan_.task == Task::qb_in_place;
  const bool usable = !needs_a_copy_;
  if (usable && shift_ == 0 && !in_place) return;
  plan_.writable = usable && in_place ? overwritable.over(A.rows, A.cols)
                                      : take_copy(problem_.backend, *A.dense);
  if (shift_ != 0) problem_.kernels().rescale(plan_.writable, -shift_, plan_.writable);
  A = dense_operand(plan_.writable);
}

template <class Scalar>
bool Prepared<Scalar>::sharpen(std::unique_ptr<Finder<Scalar>>& finder, Reflectors<Scalar>& basis,
                               ConstRef<Scalar> U) {
  if (!plan_.automatic || plan_.method == Method::direct) return finder->sharpen();
  const Method next = successor(problem_, plan_, {U.cols(), usual_steepness});
  if (next == plan_.method) return finder->sharpen();
  finder.reset();
  plan_.switch_to(next);
  if (next != Method::sampling) return true;
  basis.truncate(0);
  basis.extend(problem_.backend, U.cols(), problem_.tuning().widest_block,
               [&](Index first, Ref<Scalar> Y) {
                 problem_.kernels().copy(U.col_range(first, first + Y.cols()), Y);
               });
  return true;
}

template <class Scalar>
double Prepared<Scalar>::scaling_loss(double squares) const {
  double loss = std::sqrt(squares);
  if (!std::isfinite(loss)) {
    throw InvalidArgument(
        message(problem_.call, "the factors of A overflow; scale the matrix down"));
  }
  if (problem_.goal.absolute()) return loss;
  // A relative target may be relative to less than the problem's norm.
  if (problem_.goal.spectral()) loss *= std::sqrt(static_cast<double>(problem_.full_rank()));
  return problem_.rounding.norm_is_known ? loss : loss * survey_factor;
}

template <class Scalar>
Summary Prepared<Scalar>::summarize(const Accuracy& accuracy, const Evidence& evidence,
                                    const std::function<std::vector<double>()>& gains) const {
  if (accuracy.status != Status::memory_limit) return {accuracy, plan_.method};
  const Goal& goal = problem_.goal;
  std::vector<double> squared_errors = gains();
  double aim = goal.tolerance * goal.tolerance;
  if (goal.spectral()) {
    // Each gain is then the squared error of the rank before it.
    if (!goal.absolute() && !squared_errors.empty()) aim *= squared_errors.front();
  } else {
    squared_errors.push_back(std::pow(evidence.relative(evidence.error.value), 2));
    std::partial_sum(squared_errors.rbegin(), squared_errors.rend(), squared_errors.rbegin());
  }
  const Index guess =
      std::max(forecast_rank(squared_errors, aim, problem_.full_rank()), evidence.rank + 1);
  const Index rank = std::min(goal.fixed_rank() ? goal.target.rank : guess, problem_.full_rank());
  constexpr double most_bytes = 0x1p63;
  return {accuracy, plan_.method, rank,
          static_cast<std::size_t>(std::min(std::ceil(memory_.bytes(rank)), most_bytes))};
}

RANGEHOLDER_INSTANTIATE(class Prepared)

}  // namespace rangeholder::detail
