#pragma once

#include <cstdint>
#include <rangeholder/detail/request.hpp>
#include <rangeholder/options.hpp>
#include <vector>

#include "accuracy/certify.hpp"
#include "dense/norms.hpp"

namespace rangeholder::detail {

/// The random streams of one call. The sketch at rank k uses sketch_stream + k.
enum StreamId : std::uint32_t { estimate_stream, rounding_stream, sample_stream, sketch_stream };

struct RandomStreams {
  std::uint64_t seed;
  mutable std::uint32_t fresh_ones = 0;

  RandomStream numbered(Index id) const { return {seed, static_cast<std::uint32_t>(id)}; }
  /// Returns a stream that nothing so far depends on.
  RandomStream fresh() const { return {seed, ~fresh_ones++}; }
};

/// One call as the methods see it. A is the whole matrix, checked and at a safe scale. Every error
/// is relative to `norm`, which is |A|_F, or an estimate if an operator does not state that.
template <class Scalar>
struct Problem {
  Backend& backend;
  const Options& options;
  const char* call;
  Operand<Scalar> A;
  Magnitude norm;
  Goal goal;
  Rounding rounding;
  RandomStreams streams;
  Structure structure = Structure::general;

  const Tuning& tuning() const { return backend.tuning(); }
  Scratch& scratch() const { return backend.scratch(); }
  Kernels<Scalar>& kernels() const { return backend.kernels<Scalar>(); }
  /// An uninitialised matrix in the caller's frame.
  Ref<Scalar> take(Axis height, Axis width) const {
    return backend.scratch().take<Scalar>(height, width);
  }
  Index rows() const { return A.rows.size; }
  Index cols() const { return A.cols.size; }
  Index full_rank() const { return std::min(rows(), cols()); }
  bool is_hermitian() const { return structure == Structure::hermitian; }
  bool is_tall() const { return rows() >= cols(); }
  Axis short_side() const { return is_tall() ? A.cols : A.rows; }
  Axis long_side() const { return is_tall() ? A.rows : A.cols; }
  /// From this rank on, deflating costs less than forming Q and then B.
  Index handover_rank() const { return full_rank() / tuning().deflating_divisor; }
  /// Whether A's products are our own work, and not that of a user's operator.
  bool has_own_products() const { return A.dense || A.nonzeros; }
  /// With so few columns or rows, blocks of random samples would be as large as A itself.
  bool is_thin() const { return handover_rank() < tuning().fewest_samples; }

  /// The slack of a squared error that is found by subtraction, where no probe checks the sums.
  /// Those of a Hermitian matrix run along both sides.
  double unchecked_slack() const {
    return (is_hermitian() ? 2 : 1) *
           rounding.short_side_slack(A.dense.has_value(), has_own_products());
  }

  /// |X|_F^2 / norm^2.
  double squares(ConstRef<Scalar> X) const { return ask_squares(X).total(); }
  std::vector<double> squares_by_row(ConstRef<Scalar> X) const {
    return ask_squares(X, true).by_row();
  }

  /// The same without waiting.
  Squares ask_squares(ConstRef<Scalar> X, bool by_row = false) const {
    return {backend, DenseRef(X), by_row, scale(), norm.fraction * norm.fraction};
  }

  /// The power of two that brings the norm near 1.
  double scale() const { return std::ldexp(1.0, -norm.exponent); }

  /// Evidence::unit, given |B|^2 and the error of Q B.
  double unit(double b_squares, const Interval& error) const {
    if (rounding.norm_is_known || goal.absolute()) return 1;
    return std::max(std::sqrt(b_squares + error.low * error.low) - rounding.product_noise, no_unit);
  }

  /// Y = M X, and Y = M^H X.
  void apply(const Operand<Scalar>& M, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    Operands<Scalar>::apply(backend, M, false, X, Y);
  }
  void apply_adjoint(const Operand<Scalar>& M, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    Operands<Scalar>::apply(backend, M, true, X, Y);
  }

  /// An operator gains little from wide blocks, and each column takes a long vector of scratch.
  Index slice_width() const {
    const Tuning& t = tuning();
    if (A.dense) return t.widest_block;
    const Index steps = t.slice_entries / std::max<Index>(rows() + cols(), 1) / t.slice_step;
    return std::min(std::max<Index>(steps, 1) * t.slice_step, t.widest_slice);
  }

  /// Runs body(first, width) on slices of `count` columns, each in its own frame.
  template <class Body>
  void in_slices(Index count, const Body& body) const {
    for (Index first = 0; first < count; first += slice_width()) {
      const Scratch::Frame frame(scratch());
      body(first, std::min(slice_width(), count - first));
    }
  }

  /// Y = M W, where fill(first, slice) gives W's columns from `first`, so that W is never whole.
  template <class Fill>
  void apply_to(const Operand<Scalar>& M, const Fill& fill, Ref<Scalar> Y) const {
    in_slices(Y.cols(), [&](Index first, Index width) {
      const auto W = take(M.cols, width);
      fill(first, W);
      apply(M, W, Y.col_range(first, first + width));
    });
  }

  /// Y = M G, for the columns from `first` of a Gaussian G.
  void sample(const Operand<Scalar>& M, StreamId id, Index first, Ref<Scalar> Y) const {
    const RandomStream from = streams.numbered(id);
    apply_to(M, [&](Index j, Ref<Scalar> G) { kernels().gaussian(from, first + j, G); }, Y);
  }

  /// Tells the caller of the progress, and returns Stop::caller if it asks to stop.
  Stop report(Index rank, double error) const {
    const bool go_on = !options.on_block || options.on_block({rank, goal.in_target_units(error)});
    return go_on ? Stop::none : Stop::caller;
  }
};

}  // namespace rangeholder::detail
