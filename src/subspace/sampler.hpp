#pragma once

#include "residual/problem.hpp"

namespace rangeholder::detail {

/// Supplies random samples of the range of A, numbered from `first` to `first + count`.
///
/// Gaussian samples are A G. Sparse ones are (A Omega) G: a wide sparse sketch, taken in one pass
/// and kept in the caller's frame, mixed by a small Gaussian G so that every sample touches every
/// column of A. Sample j does not depend on how the caller groups the samples into blocks.
template <class Scalar>
class Sampler {
 public:
  /// The basis may miss the samples' span by much less than `share` of their norm. `ready`, unless
  /// it is empty, is a sketch that nothing has used yet.
  Sampler(const Problem<Scalar>& problem, const Operand<Scalar>& A, Index first, Index count,
          double share = 0, ConstRef<Scalar> ready = {})
      : problem_(problem),
        source_(ready.empty() ? A : dense_operand(ready)),
        sketch_(ready),
        is_rough_(is_single<Scalar> && A.dense && share >= problem.tuning().rough_samples) {
    // A rough product takes no longer than a sparse pass.
    if (is_rough_ && problem.options.sketch == Sketch::automatic) return;
    if (!ready.empty() || !A.dense || !is_sparse(problem, A.dense->stored, count)) return;
    const auto sketch = problem.take(A.rows, sketch_width(problem.tuning(), count));
    problem.kernels().sparse_sketch(problem.streams.numbered(sketch_stream + first), *A.dense,
                                    sketch);
    source_ = dense_operand(sketch_ = sketch);
  }

  /// Draws these samples now, in the caller's frame, so that one wide product serves many blocks.
  void draw_ahead(Index first, Index count) {
    const auto Y = problem_.take(source_.rows, count);
    const Scratch::Frame frame(problem_.scratch());
    const auto G = problem_.take(source_.cols, count);
    const Backend::Allowing rounding(problem_.backend, products());
    problem_.kernels().gaussian(problem_.streams.numbered(sample_stream), first, G);
    problem_.apply(source_, G, Y);
    ahead_ = Y;
    first_ahead_ = first;
  }

  /// Y = the samples from `first`.
  void draw(Index first, Ref<Scalar> Y) const {
    if (!ahead_.empty()) {
      const Index j = first - first_ahead_;
      return problem_.kernels().copy(ahead_.col_range(j, j + Y.cols()), Y);
    }
    const Backend::Allowing rounding(problem_.backend, products());
    if (sketch_.empty() || !problem_.tuning().mix_by_groups)
      return problem_.sample(source_, sample_stream, first, Y);
    // Each group of a sketch's columns touches every column of A, so the groups can take turns.
    constexpr Index groups = kernel::sketch_nonzeros;
    const Index width = source_.cols.size / groups;
    for (Index j = 0; j < std::min(groups, Y.cols()); ++j) {
      const Index group = (first + j) % groups;
      const Ref<Scalar> every_fourth(Y.col_range(j, j + 1).data(), Y.row_axis(),
                                     (Y.cols() - j + groups - 1) / groups, 1,
                                     groups * Y.col_stride());
      problem_.sample(dense_operand(sketch_.col_range(group * width, (group + 1) * width)),
                      sample_stream, group * problem_.full_rank() + (first + j) / groups,
                      every_fourth);
    }
  }

  /// The width of a sketch that yields `count` samples, with a row's worth to spare at least.
  static Index sketch_width(const Tuning& tuning, Index count) {
    return (count * 100 / tuning.sketch_percent / kernel::sketch_nonzeros + 2) *
           kernel::sketch_nonzeros;
  }

  /// Mixing costs as much as a Gaussian sample of the sketch.
  static bool is_sparse(const Problem<Scalar>& problem, ConstRef<Scalar> A, Index count) {
    if (problem.options.sketch != Sketch::automatic)
      return problem.options.sketch == Sketch::sparse_sign;
    const Tuning& t = problem.tuning();
    if (A.rows() * A.cols() < t.least_to_sketch) return false;
    const bool by_columns = t.sketch_cost == t.row_major_sketch_cost ||
                            everywhere(problem.backend, A.row_stride() == 1);
    const Index pass = by_columns ? t.sketch_cost : t.row_major_sketch_cost;
    return pass * A.cols() + count * sketch_width(t, count) <
           count * A.cols() * t.sketch_saving_percent / 100;
  }

 private:
  Products products() const { return is_rough_ ? Products::rough : problem_.backend.products(); }

  const Problem<Scalar>& problem_;
  Operand<Scalar> source_;
  ConstRef<Scalar> sketch_;
  bool is_rough_;
  ConstRef<Scalar> ahead_;
  Index first_ahead_ = 0;
};

}  // namespace rangeholder::detail
