#pragma once

#include <optional>

#include "residual/probe.hpp"
#include "subspace/sampler.hpp"

namespace rangeholder::detail {

/// The samples drawn from the first sketch. Its width costs little, and saves a second pass.
constexpr Index first_sketch_samples = 208;

/// The same, for a job that may reach `limit`.
inline Index first_sketch_count(const Job& job, Index limit) {
  return std::min({first_sketch_samples, job.handover_rank(), oversampled(limit)});
}

/// Where subtraction can verify the result, a probe only steers, and a sparse one will do.
inline Sketch probe_kind(const Job& job) {
  const bool can_subtract = job.tolerance * job.tolerance >= 3 * job.subtraction_slack();
  const bool cheaper = job.backend.queue().on_host() && job.options.sketch != Sketch::gaussian;
  return can_subtract && cheaper ? Sketch::sparse_sign : Sketch::gaussian;
}

/// What one pass over a dense A gives, in the caller's frame. At a low rank a pass costs as much as
/// the arithmetic, so the norm, which is also the check for NaN, shares one with the first sketch
/// and a sparse probe. It is empty where that does not pay.
template <class Scalar>
struct FirstPass {
  FirstPass() = default;

  /// It comes before the job has a norm.
  FirstPass(const Job& job, const DenseRef<Scalar>& A) {
    const Index count = first_sketch_count(job, job.limit);
    if (!job.backend.queue().on_host() || !everywhere(job.backend, has_blas_layout(A.stored)) ||
        count < 32 || !Sampler<Scalar>::is_sparse(job, A.stored, count))
      return;
    Scratch& scratch = job.backend.scratch();
    auto& kernels = job.backend.kernels<Scalar>();
    const auto Y = scratch.take<Scalar>(A.stored.row_axis(), Sampler<Scalar>::sketch_width(count));
    const auto G = scratch.take<Scalar>(A.stored.col_axis(), 32 / parts<Scalar>);
    const auto Z = scratch.take<Scalar>(A.stored.row_axis(), G.cols());
    const auto total = scratch.take<double>(1, 1);
    kernels.sparse_signs(job.stream(estimate_stream), G);
    kernels.sketch_twice(A, job.stream(sketch_stream), Y, job.stream(estimate_stream), Z, total);
    job.backend.queue().download(total.data(), &squares.emplace(), sizeof(double));
    sketch = Y;
    probe.emplace(G, Z);
  }

  std::optional<double> squares;  ///< |A|_F^2, unless that overflows or underflows.
  ConstRef<Scalar> sketch;
  std::optional<Probe<Scalar>> probe;
};

}  // namespace rangeholder::detail
