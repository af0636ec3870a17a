#include "subspace/sampling.hpp"

#include <algorithm>
#include <cmath>

#include "residual/verifier.hpp"
#include "subspace/growth.hpp"

namespace rangeholder::detail {
namespace {

/// By how much the estimate must be under the tolerance for a cheap check to pass.
template <class Scalar>
double cheap_check_factor(const Job& job, const std::optional<Probe<Scalar>>& probe) {
  if (!probe) return probe_interval(1, 32).high;
  if (std::isfinite(probe->factor)) return probe->factor;
  return 1.2 / std::sqrt(1 - job.subtraction_slack() / (job.tolerance * job.tolerance));
}

/// Chooses the rank at which to try to verify.
class Aim {
 public:
  /// A bound saves a product with A at the price of rank. `spares_rank` refuses that trade.
  Aim(const Job& job, double probe_factor, bool spares_rank)
      : job_(job), goal_(job.tolerance), probe_factor_(probe_factor), spares_rank_(spares_rank) {}

  /// The probe is a bound only until a failed check has steered the basis.
  bool may_bound() const { return failures_ == 0 && !spares_rank_; }

  Index rank(const ErrorCurve& estimate) const {
    if (job_.fixed_rank) return job_.limit;
    return std::clamp(wanted(estimate), job_.least, job_.limit);
  }

  /// Learns from a failed check. Returns false if rounding is the cause, and sampling is no use.
  bool retry(const Verdict& verdict, double estimate) {
    ++failures_;
    // A check that fell short only for want of a sharper bound gets a quarter more rank.
    const bool undecided = verdict.likely <= job_.tolerance;
    tried_ = verdict.rank + (undecided || failures_ > 2 ? verdict.rank / 4 : 0);
    if (!undecided) goal_ = std::min(goal_, job_.tolerance * estimate / verdict.likely);
    return verdict.likely < 4 * estimate && estimate > 4 * job_.noise_level();
  }

 private:
  Index wanted(const ErrorCurve& estimate) const {
    const Index size = estimate.size();
    const bool level = size >= 16 && estimate.squared(size - 16) <= 1.2 * estimate.rest();
    if (level && estimate.error(size) > goal_ && estimate.error(size) <= 4 * job_.noise_level())
      return size;
    const Index needed = estimate.rank_for(std::max(goal_, job_.noise_level()));
    // Where subtraction cancels, a bound can stand in for a second pass over A, at the price of
    // more rank. That pays only if the spectrum falls fast.
    const bool cancels = goal_ * goal_ < slacks_for_a_measurement * job_.subtraction_slack();
    if (may_bound() && (cancels || !job_.norm_is_known)) {
      const Index bounded =
          estimate.rank_for(std::max(goal_ / (1.01 * probe_factor_), job_.noise_level()));
      if (bounded <= needed + 4 + needed / 8) return std::max(bounded, needed + 2);
    }
    // A few spare columns cover the estimate's noise, and subtraction trims those not needed.
    return std::max(needed, tried_) + 4 + needed / 64;
  }

  const Job& job_;
  double goal_;
  double probe_factor_;
  bool spares_rank_;
  Index tried_ = 0;
  int failures_ = 0;
};

/// Ends a job that may not deflate, where sampling can do no more.
template <class Scalar>
Factored<Scalar> last_resort(const Job& job, const Operand<Scalar>& A, Factored<Scalar> found,
                             Reflectors<Scalar>& basis) {
  if (basis.size() == job.cols && job.cols < job.rows && job.limit == job.cols) {
    basis_of_all_columns(job, A, basis);
    Verifier<Scalar> verifier(job, A, nullptr, {});
    found.verdict = verifier.verify(basis, job.cols, false, Status::rounding_limit);
    found.B = verifier.b();
  }
  if (found.verdict.status != Status::converged) found.verdict.status = Status::rounding_limit;
  return found;
}

}  // namespace

bool worth_sampling(const Job& job) {
  if (job.fixed_rank) return job.limit <= job.handover_rank();
  return !job.is_thin() && job.handover_rank() >= job.least &&
         job.tolerance >= job.tightest_for_sampling();
}

template <class Scalar>
std::optional<Factored<Scalar>> sample(const Job& job, const Operand<Scalar>& A,
                                       const FirstPass<Scalar>& first, ConstRef<Scalar> known,
                                       Reflectors<Scalar>& basis) {
  const Index cap = job.may_deflate ? std::min(job.limit, job.handover_rank()) : job.limit;
  // Beside a dense matrix, keeping the estimate's probe for the check costs nothing and saves a
  // pass.
  std::optional<Probe<Scalar>> probe;
  if (probe_kind(job) == Sketch::sparse_sign) probe = first.probe;
  if (A.dense && !job.is_thin() && !job.fixed_rank && !probe) {
    probe.emplace(job, *A.dense, 32, estimate_stream, probe_kind(job));
  }
  Estimate<Scalar> estimate(job, A, probe ? &*probe : nullptr);
  Verifier<Scalar> verifier(job, A, probe ? &*probe : nullptr, known);
  const int iterations = job.options.power_iterations.value_or(0);
  Aim aim(job, cheap_check_factor(job, probe), A.dense && iterations > 0);
  const auto aimed = [&] { return aim.rank(estimate.curve()); };
  for (;;) {
    const bool stopped = !grow(job, A, aimed, cap, iterations, estimate, basis, first.sketch) &&
                         basis.size() < job.limit;
    if (!stopped && aimed() > basis.size()) return std::nullopt;
    const Index rank = std::min(aimed(), basis.size());
    const Verdict verdict =
        verifier.verify(basis, rank, aim.may_bound(), stopped ? Status::stopped : Status::max_rank);
    const Factored<Scalar> found{verdict, verifier.b()};
    if (verdict.status != Status::max_rank || (rank == job.limit && rank < job.full_rank()))
      return found;
    if (rank < job.limit && aim.retry(verdict, estimate.curve().error(rank))) continue;
    if (!job.may_deflate) return last_resort(job, A, found, basis);
    basis.truncate(0);  // Its reflectors may be what rounds badly.
    return std::nullopt;
  }
}

#define RANGEHOLDER_INSTANTIATE(Scalar)                                                       \
  template std::optional<Factored<Scalar>> sample(const Job&, const Operand<Scalar>&,         \
                                                  const FirstPass<Scalar>&, ConstRef<Scalar>, \
                                                  Reflectors<Scalar>&);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
