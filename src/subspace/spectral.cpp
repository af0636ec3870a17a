// B's singular values are no larger than A's, so keeping those over tolerance / 1.1 never takes
// more than the rank allowed. The subspace grows until it is well past them, and is then iterated
// until Lanczos's bound on the residual, which is at most 5% over the truth, meets the tolerance.

#include "subspace/spectral.hpp"

#include "residual/error_meter.hpp"
#include "subspace/lanczos.hpp"

namespace rangeholder::detail {
namespace {

/// What one round's singular values say.
struct Cut {
  Cut(const Job& job, const std::vector<double>& values, double defect, int failures_at_limit)
      : size(static_cast<Index>(values.size())),
        noise((4 * job.eps + job.product_noise) * values.front()),
        unit(job.absolute ? 1 : values.front() * (1 - job.rounding_allowance() - defect)),
        goal(job.tolerance * unit - noise) {
    const bool exhausted = size == job.full_rank() || values.back() <= 2 * noise;
    can_grow = !exhausted && size < subspace_limit(job);
    last_try = failures_at_limit >= (exhausted ? 1 : 4);
    // A subspace that ends well under the tolerance needs no iteration, and any other at least one.
    iterations =
        job.options.power_iterations.value_or(exhausted || values.back() < goal / 8 ? 0 : 1);
    const double threshold =
        std::max(last_try ? 0 : std::min(job.tolerance * unit / 1.1, goal / 1.09), 2 * noise);
    const auto over = std::count_if(values.begin(), values.end(),
                                    [&](double value) { return value > threshold; });
    rank = std::min(std::max<Index>(over, job.least), job.limit);
  }

  Verdict verdict(const Job& job, double at_most, bool stopped) const {
    Status status =
        rank == job.limit && rank < job.full_rank() ? Status::max_rank : Status::rounding_limit;
    if (stopped) status = Status::stopped;
    if (at_most <= goal) status = Status::converged;
    const double bound = (at_most + noise) / unit;
    return {status, rank, bound, ErrorKind::bound, bound};
  }

  /// The size to try next, for a subspace that is too narrow for the rank.
  Index wider() const { return rank == size ? 2 * size : oversampled(rank) + rank / 8; }

  Index size;
  double noise;
  double unit;  ///< What the tolerance is relative to.
  double goal;  ///< For Lanczos's bound.
  bool can_grow;
  bool last_try;
  int iterations;  ///< The fewest before a check is worth its cost.
  Index rank;
};

template <class Scalar>
Ritz<Scalar> next_ritz(const Job& job, const Operand<Scalar>& A, const Reflectors<Scalar>& basis) {
  const auto B = take_b(job, A, basis.size());
  const Factors<Scalar> qb = project(job, A, basis, 0, B);
  if (!A.dense) ErrorMeter<Scalar>(job, A, qb).slack();  // Checks the adjoint.
  return {job, qb.left, B};
}

}  // namespace

template <class Scalar>
Verdict find_spectral(const Job& job, const Operand<Scalar>& A, Reflectors<Scalar>& basis,
                      const Emit<Scalar>& emit) {
  start_subspace(job, A, subspace_size(job, std::max<Index>(32, oversampled(basis.size()))), basis);
  for (int iterations = 0, failures_at_limit = 0;;) {
    const Scratch::Frame frame(job.backend.scratch());
    const Ritz<Scalar> ritz = next_ritz(job, A, basis);
    const Cut cut(job, ritz.values(), ritz.defect(), failures_at_limit);
    const bool stopped =
        !job.report(cut.size, ritz.values()[std::min(cut.rank, cut.size - 1)] / cut.unit);
    if (!stopped && cut.can_grow && oversampled(cut.rank) > cut.size) {
      ritz.iterate(A, subspace_size(job, cut.wider()), basis);
      continue;
    }
    if (iterations++ < cut.iterations && !stopped) {
      ritz.iterate(A, cut.size, basis);
      continue;
    }
    const bool is_last = stopped || cut.last_try;
    const Interval e =
        Lanczos<Scalar>(job, A, emit(ritz, cut.rank)).run(cut.goal, is_last ? HUGE_VAL : cut.goal);
    if (e.high <= cut.goal || is_last) return cut.verdict(job, e.high, stopped);
    if (!cut.can_grow) ++failures_at_limit;
    ritz.iterate(A, cut.can_grow ? subspace_size(job, oversampled(cut.size)) : cut.size, basis);
  }
}

#define RANGEHOLDER_INSTANTIATE(Scalar)                                                   \
  template Verdict find_spectral(const Job&, const Operand<Scalar>&, Reflectors<Scalar>&, \
                                 const Emit<Scalar>&);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
