#include "factorizations/request.hpp"

#include <limits>
#include <numeric>

#include "dense/checks.hpp"
#include "dense/layout.hpp"
#include "operators/survey.hpp"

namespace rangeholder::detail {
namespace {

/// An estimate from 8 random columns is within this factor of a norm, but for odds of 1e-12.
constexpr double survey_factor = 64;

/// Sums need room above |A|, and entries of the residual need it below.
template <class Scalar>
int shift_for(Magnitude norm) {
  using Limits = std::numeric_limits<Real<Scalar>>;
  const bool extreme = norm.exponent > Limits::max_exponent - Limits::digits ||
                       norm.exponent < Limits::min_exponent + Limits::digits + 20;
  return extreme ? norm.exponent : 0;
}

}  // namespace

void check_request(const char* call, const Target& target, const Options& options) {
  check_not_negative(call, "the tolerance", target.tolerance);
  check_not_negative(call, "the rank", target.rank);
  check_not_negative(call, "options.max_rank", options.max_rank);
  check_not_negative(call, "options.block_size", options.block_size);
  check_not_negative(call, "options.power_iterations", options.power_iterations.value_or(0));
  if (target.kind == Target::Kind::rank && target.norm == Norm::spectral) {
    throw InvalidArgument(
        message(call, "a fixed rank has no tolerance to take in the spectral norm"));
  }
}

template <class Scalar>
Request<Scalar>::Request(Backend& backend, const char* call, const Operand<Scalar>& A,
                         const Target& target, const Options& options, Plan plan, Index known_rank,
                         std::uint64_t generation)
    : A_(A),
      target_(target),
      job_{backend, options, call, A.rows.size, A.cols.size, epsilon<Scalar>} {
  job_.fixed_rank = target.kind == Target::Kind::rank;
  job_.absolute = target.kind == Target::Kind::absolute;
  job_.limit =
      std::min({job_.full_rank(), options.max_rank, job_.fixed_rank ? target.rank : job_.rows});
  job_.least = std::min(known_rank, job_.limit);
  job_.seed = options.seed + generation * 0x9E3779B97F4A7C15;
  choose_method(plan);
  fit_to_memory(job_, footprint_);
  if (A.dense) {
    const bool searches = !job_.fixed_rank && !is_spectral() &&
                          (job_.absolute || target.tolerance >= job_.tightest_for_sampling());
    const bool samples =
        plan != Plan::qb_in_place && method() != Method::direct && method() != Method::deflating;
    if (samples && searches && known_rank == 0 && job_.limit > 0)
      first_ = FirstPass<Scalar>(job_, *A.dense);
    norm_ = checked_norm(backend, call, "A", *A.dense, 1.001, first_.squares);
    shift_ = shift_for<Scalar>(norm_);
    if (A.dense->centered()) job_.product_noise = job_.eps / 2;  // Each difference is rounded.
    if (shift_ != 0) {
      first_ = {};
      footprint_.copied = footprint_.copied || plan != Plan::qb_in_place;
      fit_to_memory(job_, footprint_);
    }
  } else if (job_.full_rank() > 0) {
    size_up_operator();
  }
  job_.norm = {norm_.fraction, norm_.exponent - shift_};
  job_.tolerance = tolerance() - std::min(worst_underflow(), tolerance() / 4);
  job_.error_unit = job_.absolute ? std::ldexp(norm_.fraction, norm_.exponent) : 1;
}

template <class Scalar>
void Request<Scalar>::choose_method(Plan plan) {
  constexpr Index cheap_to_copy = Index{1} << 16;  // Such a copy is no larger than a tile.
  const Method asked = job_.options.method;
  const bool is_qb = plan == Plan::qb && !is_spectral();
  const bool may_be_direct =
      is_qb && A_.dense && !(job_.rows >= job_.cols ? A_.cols : A_.rows).sharded;
  const bool possible =
      asked == Method::automatic || (asked == Method::direct && may_be_direct) ||
      (asked == Method::sampling && plan != Plan::qb_in_place) ||
      (asked == Method::deflating && A_.dense && (is_qb || plan == Plan::qb_in_place));
  if (!possible) {
    throw Unsupported(message(job_.call, "options.method is ", to_string(asked),
                              ", which this call cannot use for this matrix and norm"));
  }
  Method method = asked;
  if (asked == Method::automatic && may_be_direct && job_.is_thin() &&
      job_.rows * job_.cols > cheap_to_copy) {
    // Sampling keeps an earlier basis. It is also the faster to a low rank, where its probe is
    // small beside A.
    const bool low_rank =
        job_.fixed_rank && job_.limit <= job_.handover_rank() && job_.full_rank() >= 64;
    method = job_.least > 0 || low_rank ? Method::sampling : Method::direct;
  }
  footprint_ = {plan,
                is_spectral(),
                A_.rows,
                A_.cols,
                sizeof(Scalar),
                A_.dense.has_value(),
                A_.dense && A_.dense->centered(),
                target_.kind == Target::Kind::relative ? target_.tolerance / 2 : 0,
                method,
                A_.dense && !has_blas_layout(A_.dense->stored),
                job_.full_rank() > 0 ? job_.stream_width(A_) : 0};
}

template <class Scalar>
void Request<Scalar>::size_up_operator() {
  Backend& backend = job_.backend;
  const auto stated = Operands<Scalar>::norm(backend, A_);
  job_.norm_is_known = stated && std::isfinite(stated->value) && stated->value >= 0;
  if (job_.norm_is_known) norm_.fraction = std::frexp(stated->value, &norm_.exponent);
  // A norm past the largest double, or under the smallest normal one, is a hint at best.
  if (stated && std::isinf(stated->value))
    norm_ = {0.5, std::numeric_limits<Real<Scalar>>::max_exponent};
  shift_ = shift_for<Scalar>(norm_);
  Survey seen = survey(backend, guarded(backend, job_.call, A_, shift_));
  if (shift_ == 0 && shift_for<Scalar>(seen.norm) != 0) {
    shift_ = seen.norm.exponent;
    seen = survey(backend, guarded(backend, job_.call, A_, shift_));
  }
  seen.norm.exponent += shift_;
  job_.product_noise = noise_of_products(seen);
  if (stated && !(stated->value >= 0)) {
    throw InvalidArgument(message(job_.call, "the operator's frobenius_norm() is ", stated->value));
  }
  job_.norm_doubt = stated ? stated->doubt : 1;
  const bool subnormal = norm_.exponent < std::numeric_limits<double>::min_exponent;
  if (!job_.norm_is_known || subnormal ||
      (job_.norm_doubt > 1 && job_.subtraction_slack() > 0.01)) {
    job_.norm_is_known = false;
    job_.norm_doubt = 1;
    norm_ = seen.norm;
    return;
  }
  const double ratio =
      std::ldexp(seen.norm.fraction / norm_.fraction, seen.norm.exponent - norm_.exponent);
  if (seen.norm.fraction + norm_.fraction > 0 &&
      !(ratio < survey_factor && ratio > 1 / survey_factor)) {
    throw InvalidArgument(message(job_.call, "the operator's frobenius_norm() is ", stated->value,
                                  ", but its products show about ",
                                  std::ldexp(seen.norm.fraction, seen.norm.exponent)));
  }
}

template <class Scalar>
double Request<Scalar>::noise_of_products(Survey& seen) const {
  // One rounding of what a product subtracts. The difference may cancel to exactly zero, and then
  // the survey has seen no noise, or nothing at all.
  double one_rounding = 0;
  if (const double cancelled = A_.cancelled ? A_.cancelled() : 0; cancelled > 0) {
    Magnitude least;
    least.fraction =
        std::frexp(std::min(cancelled, std::numeric_limits<double>::max()), &least.exponent);
    least.exponent += std::ilogb(job_.eps);
    one_rounding =
        std::ldexp(least.fraction / seen.norm.fraction, least.exponent - seen.norm.exponent);
    if (one_rounding > 1) seen.norm = least;
  }
  const double forward = std::max(seen.noise, std::min(one_rounding, 1.0));
  // A larger gap than a sum from end to end can leave is a wrong adjoint, which is refused later.
  const auto terms = static_cast<double>(job_.rows);
  const double backward = std::min(seen.adjoint_noise, terms * std::max(one_rounding, job_.eps));
  // Each is tripled for safety, and counts only beyond what the job allows any matrix.
  return std::max({3 * forward - 6 * job_.eps, 3 * backward - job_.rounding_allowance(), 0.0});
}

template <class Scalar>
double Request<Scalar>::tolerance() const {
  if (target_.kind != Target::Kind::absolute || norm_.fraction == 0) {
    return target_.tolerance * (job_.norm_doubt > 1 ? 1 - job_.subtraction_slack() : 1);
  }
  constexpr double norm_accuracy = 1 - 1e-14;
  return std::ldexp(target_.tolerance, -norm_.exponent) / norm_.fraction * norm_accuracy;
}

// The most that rounding B to subnormal numbers can add to the error.
template <class Scalar>
double Request<Scalar>::worst_underflow() const {
  using Limits = std::numeric_limits<Real<Scalar>>;
  if (shift_ >= 0) return 0;
  const double entries = static_cast<double>(job_.rows) * static_cast<double>(job_.cols);
  return std::ldexp(2 * std::sqrt(entries), Limits::min_exponent - Limits::digits - shift_);
}

template <class Scalar>
Operand<Scalar> Request<Scalar>::prepare(std::optional<Ref<Scalar>>& copy) const {
  if (!A_.dense) return guarded(job_.backend, job_.call, A_, shift_);
  if (shift_ == 0 && has_blas_layout(A_.dense->stored)) return A_;
  copy = take_copy(job_.backend, *A_.dense);
  if (shift_ != 0) job_.backend.kernels<Scalar>().rescale(*copy, -shift_, *copy);
  return dense_operand(*copy);
}

template <class Scalar>
std::optional<Verdict> Request<Scalar>::trivial_verdict() const {
  const auto verdict = [](Status status, Index rank, double error, ErrorKind kind) {
    return Verdict{status, rank, error, kind, error, error, Method::direct};
  };
  if (norm_.fraction == 0) {
    return verdict(job_.fixed_rank ? Status::max_rank : Status::converged,
                   job_.fixed_rank ? job_.limit : 0, 0, ErrorKind::measured);
  }
  // The error of no factors at all is A's norm, which in absolute terms may only be bounded.
  const bool exact =
      !job_.absolute || (job_.norm_is_known && job_.norm_doubt == 1 && !is_spectral());
  const double loose = job_.norm_is_known ? 1 + job_.subtraction_slack() : survey_factor;
  const double error = exact ? 1 : loose;
  const ErrorKind kind = exact ? ErrorKind::measured : ErrorKind::bound;
  const bool suffices = (job_.absolute ? tolerance() : target_.tolerance) >= error;
  if (job_.product_noise > 0.25 && !job_.fixed_rank && !suffices) {
    return verdict(Status::rounding_limit, 0, error, ErrorKind::bound);
  }
  if (job_.limit > 0 && (!suffices || job_.least > 0)) return std::nullopt;
  return verdict(suffices ? Status::converged : Status::max_rank, 0, error, kind);
}

template <class Scalar>
void Request<Scalar>::deliver(ConstRef<Scalar> B, Ref<Scalar> to, Verdict& verdict) const {
  forecast([&] { return job_.squares_by_row(B); }, verdict);
  auto& kernels = job_.backend.kernels<Scalar>();
  if (shift_ == 0) {
    if (B.data() != to.data()) kernels.copy(B, to);
    return;
  }
  const Scratch::Frame frame(job_.backend.scratch());
  const auto lost = take_like(job_.backend, B);
  kernels.rescale(B, shift_, lost);
  kernels.rescale(lost, -shift_, lost);
  kernels.add(-1, B, lost);
  kernels.rescale(B, shift_, to);
  add_loss(std::sqrt(job_.squares(lost)), verdict);
}

template <class Scalar>
void Request<Scalar>::add_loss(double loss, Verdict& verdict) const {
  if (loss == 0) return;
  if (!std::isfinite(loss)) {
    throw InvalidArgument(message(job_.call, "the factors of A overflow; scale the matrix down"));
  }
  // A relative target may be relative to less than the job's norm.
  if (!job_.absolute && is_spectral()) loss *= std::sqrt(static_cast<double>(job_.full_rank()));
  if (!job_.absolute && !job_.norm_is_known) loss *= survey_factor;
  verdict.at_most += loss;
  if (verdict.kind == ErrorKind::bound || loss > job_.eps) {
    verdict.error = verdict.at_most;
    verdict.kind = ErrorKind::bound;
  }
  if (verdict.status == Status::converged && verdict.at_most > tolerance()) {
    verdict.status = Status::rounding_limit;
  }
}

template <class Scalar>
void Request<Scalar>::forecast(const std::function<std::vector<double>()>& gains,
                               Verdict& verdict) const {
  if (!job_.short_of_memory || verdict.status != Status::max_rank) return;
  std::vector<double> squared_errors = gains();
  double goal = job_.tolerance * job_.tolerance;
  if (is_spectral()) {
    // Each gain is then the squared error of the rank before it.
    if (!job_.absolute && !squared_errors.empty()) goal *= squared_errors.front();
  } else {
    squared_errors.push_back(verdict.likely * verdict.likely);
    std::partial_sum(squared_errors.rbegin(), squared_errors.rend(), squared_errors.rbegin());
  }
  verdict.needed_rank = forecast_rank(squared_errors, goal, job_.full_rank());
}

template <class Scalar>
Ending Request<Scalar>::finished(Verdict verdict) const {
  if (job_.fixed_rank && verdict.rank == std::min(job_.full_rank(), target_.rank))
    verdict.status = Status::converged;
  if (job_.absolute) {
    verdict.error = std::ldexp(verdict.error * norm_.fraction, norm_.exponent);
  } else if (job_.norm_doubt > 1 && verdict.kind == ErrorKind::bound && verdict.rank > 0) {
    verdict.error /= 1 - job_.subtraction_slack();
  }
  Ending ending{verdict.status, verdict.error, verdict.kind, verdict.method};
  if (job_.short_of_memory && verdict.status == Status::max_rank) {
    const Index guess =
        verdict.rank == 0 ? oversampled(0) : std::max(verdict.needed_rank, verdict.rank + 1);
    ending.status = Status::memory_limit;
    ending.needed_rank = std::min(job_.fixed_rank ? target_.rank : guess, job_.full_rank());
    constexpr double most_bytes = 0x1p63;
    ending.needed_memory = static_cast<std::size_t>(
        std::min(std::ceil(footprint_.bytes(job_, ending.needed_rank)), most_bytes));
  }
  return ending;
}

#define RANGEHOLDER_INSTANTIATE(Scalar) template class Request<Scalar>;
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
