#include "subspace/deflating.hpp"

#include <algorithm>
#include <optional>

#include "residual/rounding.hpp"
#include "residual/trailing_norm.hpp"
#include "subspace/host_panel.hpp"
#include "subspace/power.hpp"
#include "subspace/sampler.hpp"

namespace rangeholder::detail {
namespace {

/// Where each panel comes from.
enum class Source { random_samples, own_columns };

/// Every spare column costs a share of the update of A, so the last block is cut to the guess.
Index next_width(const Job& job, const ErrorCurve& curve, double goal, Index rank) {
  constexpr Index step = 32;
  Index width = job.options.block_size;
  if (width == 0 && job.fixed_rank) width = job.widest_step();
  if (width == 0) {
    const Index guess = (curve.rank_for(goal) - rank + step - 1) / step * step;
    width = std::min({std::max(guess, step), std::max(step, 3 * rank), job.widest_step()});
  }
  return std::min(width, job.limit - rank);
}

/// The rows of a sample's R that stand above its own rounding, and at least one. Reflectors made of
/// that noise remove nothing, and on nearly constant data they round badly themselves.
template <class Scalar>
Index numerical_rank(const Job& job, ConstRef<Scalar> R) {
  ErrorCurve sample(0);
  sample.add_rows(job.squares_by_row(R));
  return std::max<Index>(sample.rank_for(5 * job.subtraction_slack() * sample.error(0)), 1);
}

/// Adds up to `width` reflectors from a sample of A, which has seen only the first k. `update`, if
/// there is one, is work for the device while the host factors the sample.
template <class Scalar>
void add_block(const Job& job, Source source, ConstRef<Scalar> A, Index k, Index width,
               Reflectors<Scalar>& basis, const std::function<void()>& update) {
  Backend& backend = job.backend;
  const Index rank = basis.size();
  const auto trailing = A.row_range(k, A.rows());
  const auto Y = job.stage(basis, width);
  if (source == Source::own_columns) {
    backend.kernels<Scalar>().copy(trailing.col_range(rank, rank + width),
                                   Y.row_range(k, A.rows()));
  } else {
    const Scratch::Frame frame(backend.scratch());
    Sampler<Scalar>(job, dense_operand(trailing), rank, width).draw(rank, Y.row_range(k, A.rows()));
  }
  const int iterations =
      source == Source::own_columns ? 0 : job.options.power_iterations.value_or(0);
  deflate_sample(job, dense_operand(trailing), k, basis, iterations, Y);
  typename Reflectors<Scalar>::FactorPanel on_host;
  if (job.options.panel == Panel::host || job.options.panel == Panel::host_overlapped) {
    on_host = [&](Ref<Scalar> panel, Ref<Scalar> T) { factor_on_host(backend, panel, T, update); };
  }
  if (job.fixed_rank || source == Source::own_columns) {
    return basis.factor_staged(backend, width, {}, on_host);
  }
  const Scratch::Frame frame(backend.scratch());
  const auto R = backend.scratch().take<Scalar>(rank + width, width);
  basis.factor_staged(backend, width, R, on_host);
  basis.truncate(rank + numerical_rank(job, R.row_range(rank, rank + width)));
}

/// Adds blocks until the trailing rows meet the goal. Returns false if the caller stopped it.
template <class Scalar>
bool deflate_to(const Job& job, double goal, Source source, Ref<Scalar> A,
                Reflectors<Scalar>& basis, TrailingNorm<Scalar>& residual) {
  const ErrorCurve& curve = residual.curve();
  const auto add = [&](const std::function<void()>& meanwhile) {
    const Index width = next_width(job, curve, goal, basis.size());
    add_block(job, source, A, curve.size(), width, basis, meanwhile);
  };
  bool go_on = true;
  while (go_on && curve.size() < job.limit && (job.fixed_rank || !residual.meets(goal))) {
    const Index k = curve.size();
    if (basis.size() == k) add({});  // A[k:, :] Omega = H R
    const Index next = basis.size();
    const auto update = [&] { basis.apply_adjoint(job.backend, A, k); };  // A[k:, :] = H^H A[k:, :]
    const bool needs_more = next < job.limit && (job.fixed_rank || curve.rank_for(goal) > next);
    if (needs_more && job.options.panel == Panel::host_overlapped) {
      add(update);
    } else {
      update();
    }
    residual.advance(next);
    go_on = job.report(next, curve.error(next));
  }
  basis.truncate(curve.size());  // A block made ahead may not be needed.
  return go_on || curve.size() == job.limit;
}

template <class Scalar>
Verdict judge(const Job& job, Status status, Index rank, const ErrorCurve& curve,
              const Rounding<Scalar>& rounding) {
  const double trailing = curve.error(rank);
  const double at_most = rounding.error_at_most(trailing);
  if (at_most - trailing <= 0.045 * trailing + 18 * job.eps) {
    return {status, rank, trailing, ErrorKind::measured, at_most, trailing, Method::deflating};
  }
  return {status, rank, at_most, ErrorKind::bound, at_most, trailing, Method::deflating};
}

/// Deflates X = Q^H A until there is a verdict, or random samples have run out of columns.
template <class Scalar>
std::optional<Verdict> run(const Job& job, Source source, Ref<Scalar> X, Reflectors<Scalar>& basis,
                           Rounding<Scalar>& rounding) {
  TrailingNorm<Scalar> residual(job, X);
  residual.advance(basis.size());
  const ErrorCurve& curve = residual.curve();
  for (;;) {
    // With the tolerance out of reach, the best result is the one that leaves only noise.
    const double goal = std::max(rounding.allowed_trailing(), job.noise_level());
    const bool stopped = !deflate_to(job, goal, source, X, basis, residual);
    const Index k = basis.size();
    residual.measure();
    if (!job.fixed_rank || rounding.bound() > 0.02 * curve.error(k)) rounding.measure(basis, X);
    const double allowed = rounding.allowed_trailing();
    if (!job.fixed_rank && curve.error(k) <= allowed) {
      return judge(job, Status::converged,
                   std::min(std::max(curve.rank_for(allowed), job.least), k), curve, rounding);
    }
    if (stopped) return judge(job, Status::stopped, k, curve, rounding);
    const bool only_noise = !job.fixed_rank && curve.error(k) <= job.noise_level();
    if (only_noise) return judge(job, Status::rounding_limit, k, curve, rounding);
    if (k < job.limit) continue;
    if (job.fixed_rank || k < job.full_rank()) {
      return judge(job, Status::max_rank, k, curve, rounding);
    }
    if (source == Source::random_samples) return std::nullopt;
    return judge(job, Status::rounding_limit, k, curve, rounding);
  }
}

}  // namespace

template <class Scalar>
Verdict deflate(const Job& job, Ref<Scalar> A, Reflectors<Scalar>& basis) {
  Backend& backend = job.backend;
  const Scratch::Frame frame(backend.scratch());
  Rounding<Scalar> rounding(job, A);
  const bool needs_every_column = job.fixed_rank && job.limit == job.cols && job.cols < job.rows;
  if (!needs_every_column) {
    basis.apply_adjoint(backend, A);
    if (const auto verdict = run(job, Source::random_samples, A, basis, rounding)) return *verdict;
    basis.apply(backend, A);
  }
  // For a tall matrix that needs all n columns, the random matrix is square, and amplifies rounding
  // by its condition number. The QR factorisation of A itself does not.
  basis.truncate(0);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only random samples can run out.
  return run(job, Source::own_columns, A, basis, rounding).value();
}

#define RANGEHOLDER_INSTANTIATE(Scalar) \
  template Verdict deflate(const Job&, Ref<Scalar>, Reflectors<Scalar>&);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
