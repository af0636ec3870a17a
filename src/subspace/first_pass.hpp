#pragma once

#include "residual/probe.hpp"
#include "subspace/sampler.hpp"

namespace rangeholder::detail {

/// How many samples the first sketch yields, if the rank may reach `most_rank`.
template <class Scalar>
Index first_sketch_count(const Problem<Scalar>& problem, Index most_rank) {
  const Tuning& t = problem.tuning();
  return std::min({t.first_sketch, problem.handover_rank(), t.oversampled(most_rank)});
}

/// What one pass over a dense A gives, in the caller's frame. At a low rank a pass costs as much as
/// the arithmetic, so the norm, which is also the check for NaN, shares one with the first sketch
/// and a sparse probe. It is empty where that does not pay.
template <class Scalar>
struct FirstPass {
  FirstPass() = default;

  /// It runs before the problem has a norm.
  FirstPass(const Problem<Scalar>& problem, const DenseRef<Scalar>& A) {
    const Tuning& t = problem.tuning();
    const Index count = first_sketch_count(problem, problem.goal.most_rank);
    if (!t.sparse_probes || !everywhere(problem.backend, has_blas_layout(A.stored)) ||
        count < t.fewest_samples || !Sampler<Scalar>::is_sparse(problem, A.stored, count))
      return;
    const auto Y = problem.take(problem.A.rows, Sampler<Scalar>::sketch_width(t, count));
    const auto Z = probe.emplace(problem, estimate_stream, probe_degrees, Sketch::sparse_sign).Z;
    const auto total = problem.scratch().template take<double>(1, 1);
    problem.kernels().sketch_twice(A, problem.streams.numbered(sketch_stream), Y,
                                   problem.streams.numbered(estimate_stream), Z, total);
    problem.backend.queue().download(total.data(), &squares.emplace(), sizeof(double));
    sketch = Y;
  }

  std::optional<double> squares;  ///< |A|_F^2, unless that overflows or underflows.
  Ref<Scalar> sketch;             ///< Once a basis has been drawn from it, its room is free.
  std::optional<Probe<Scalar>> probe;
};

}  // namespace rangeholder::detail
