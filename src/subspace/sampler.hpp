#pragma once

#include <algorithm>

#include "dense/multiply.hpp"
#include "residual/job.hpp"

namespace rangeholder::detail {

/// Supplies random samples of the range of A, numbered from `first` to `first + count`.
///
/// Gaussian samples are A G. Sparse ones are (A Omega) G: a wide sparse sketch, taken in one pass
/// and kept in the caller's frame, mixed by a small Gaussian G so that every sample touches every
/// column of A. Sample j does not depend on how the caller groups the samples into blocks.
template <class Scalar>
class Sampler {
 public:
  /// `ready`, unless it is empty, is a sketch that nothing has used yet.
  Sampler(const Job& job, const Operand<Scalar>& A, Index first, Index count,
          ConstRef<Scalar> ready = {})
      : job_(job), source_(A) {
    if (!ready.empty()) {
      source_ = dense_operand(ready);
      return;
    }
    if (!A.dense || !is_sparse(job, A.dense->stored, count)) return;
    const auto sketch = job.backend.scratch().take<Scalar>(A.rows, sketch_width(count));
    job.backend.kernels<Scalar>().sparse_sketch(job.stream(sketch_stream + first), *A.dense,
                                                sketch);
    source_ = dense_operand(sketch);
  }

  /// Y = the samples from `first`.
  void draw(Index first, Ref<Scalar> Y) const {
    job_.sample(source_, job_.stream(sample_stream), first, Y);
  }

  /// The last 15% of a sparse sketch's columns add little that the others do not span.
  static Index sketch_width(Index count) {
    return (count * 100 / 85 + 8) / sketch_nonzeros * sketch_nonzeros;
  }

  /// What a sparse pass costs, in Gaussian samples. A GPU has more arithmetic to each byte, and
  /// gathers well only down columns.
  static Index pass_cost(const Job& job, ConstRef<Scalar> A) {
    if (job.backend.queue().on_host()) return 32;
    return everywhere(job.backend, A.row_stride() == 1) ? 128 : 512;
  }

  /// Mixing costs as much as a Gaussian sample of the sketch.
  static bool is_sparse(const Job& job, ConstRef<Scalar> A, Index count) {
    if (job.options.sketch != Sketch::automatic) return job.options.sketch == Sketch::sparse_sign;
    return pass_cost(job, A) * job.cols + count * sketch_width(count) < count * job.cols * 3 / 4;
  }

 private:
  const Job& job_;
  Operand<Scalar> source_;
};

}  // namespace rangeholder::detail
