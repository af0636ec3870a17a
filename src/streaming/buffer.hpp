#pragma once

// How snapshots enter a stream: they wait in a buffer behind the basis until they fill a block.

#include "backend/phases.hpp"
#include "streaming/absorb.hpp"
#include "streaming/basis_svd.hpp"

namespace rangeholder::detail {

/// How many snapshots make a block. It depends on the tally alone, as the bits of the result do.
inline Index block_width(const Tuning& t, const StreamingTally& tally) {
  return std::max({std::min(tally.rank, t.widest_block), least_stream_rank, tally.pending});
}

/// Moves the columns in use to storage that has room for `capacity` of them.
template <class Scalar>
void move_columns(Backend& backend, StreamFactors<Scalar>& factors, Index capacity) {
  constexpr const char* label = "rangeholder::stream::columns";
  const Index rows = factors.rows.value_or(0).count;
  const double bytes = static_cast<double>(rows) * static_cast<double>(capacity) * sizeof(Scalar);
  if (bytes > too_little_to_ask && bytes > backend.available_bytes())
    throw out_of_memory(label, bytes);
  auto moved = backend.allocate<Scalar>(label, rows, capacity);
  const Index used = factors.tally.basis + factors.tally.pending;
  backend.kernels<Scalar>().copy(factors.columns.ref,
                                 as_fresh_result(backend, moved.ref).col_range(0, used));
  factors.columns = std::move(moved);
}

/// Makes room for a whole block.
template <class Scalar>
void reserve_block(Backend& backend, StreamFactors<Scalar>& factors) {
  const StreamingTally& tally = factors.tally;
  const Index needed = tally.basis + block_width(backend.tuning(), tally);
  if (needed <= factors.columns.ref.cols()) return;
  constexpr Index most_for_each_mode =
      4;  // To keep within this, the old buffer may have to go first.
  const Index capacity = backend.tuning().oversampled(needed);
  const Index most = most_for_each_mode * std::max(tally.rank, least_stream_rank);
  if (tally.pending == 0 && factors.columns.ref.cols() + capacity > most)
    move_columns(backend, factors, tally.basis);
  move_columns(backend, factors, capacity);
}

/// |X(:, j)| for each column. Throws as `checked_norm` does.
template <class Scalar>
std::vector<double> column_norms(Backend& backend, const char* call, ConstRef<Scalar> X) {
  std::vector<double> norms = row_squares(backend, X.transposed(), 1);
  const double sum = std::accumulate(norms.begin(), norms.end(), 0.0);
  int exponent = 0;
  if (!(sum > 0x1p-600 && sum < 0x1p600)) {
    exponent = checked_norm(backend, call, "snapshots", X, reflector_headroom).exponent;
    exponent = std::max(exponent, std::numeric_limits<double>::min_exponent);
    norms = row_squares(backend, X.transposed(), std::ldexp(1.0, -exponent));
  }
  for (double& norm : norms) norm = std::ldexp(std::sqrt(norm), exponent);
  return norms;
}

/// Brings the buffer and the core to the scale that suits the largest snapshots so far.
template <class Scalar>
void bring_to_scale(const StreamCall<Scalar>& call) {
  StreamingTally& tally = call.tally;
  const int before = shift_of<Scalar>(tally);
  tally.largest_norm = std::max(tally.largest_norm, tally.pending_norm);
  const int shift = shift_of<Scalar>(tally);
  const auto pending = call.factors.pending();
  if (shift != 0) call.backend.template kernels<Scalar>().rescale(pending, -shift, pending);
  if (shift == before) return;
  call.small().rescale(call.factors.core.ref, before - shift, call.factors.core.ref);
  for (double* square : {&tally.total, &tally.from_blocks, &tally.from_basis, &tally.doubt,
                         &tally.rounding, &tally.threshold})
    *square = std::ldexp(*square, 2 * (before - shift));
}

/// Empties the buffer into the basis.
template <class Scalar>
void flush(const StreamCall<Scalar>& call) {
  if (call.tally.pending == 0) return;
  Scratch::Frame frame(call.backend.scratch());
  Phases phases("stream");
  phases.enter("absorb");
  call.factors.damaged = true;
  bring_to_scale(call);
  const bool has_grown = Absorption<Scalar>(call).run();
  call.tally.pending = 0;
  call.tally.pending_norm = 0;
  frame.clear();
  if (has_grown) {
    phases.enter("compress");
    BasisSvd<Scalar>(call).compress();
  }
  call.backend.synchronize();
  call.factors.damaged = false;
}

/// Adds finite snapshots, whose columns have these norms.
template <class Scalar>
void add_snapshots(const StreamCall<Scalar>& call, const char* name, ConstRef<Scalar> block,
                   std::vector<double> norms) {
  Backend& backend = call.backend;
  StreamingTally& tally = call.tally;
  for (Index first = 0, count = 0; first < block.cols(); first += count) {
    reserve_block(backend, call.factors);
    backend.synchronize();  // Either every process takes these columns, or none does.
    const Index width = block_width(backend.tuning(), tally);
    const Index used = tally.basis + tally.pending;
    count = std::min(width - tally.pending, block.cols() - first);
    const auto X = call.factors.col_range(used, used + count);
    backend.kernels<Scalar>().copy(block.col_range(first, first + count), X);
    for (Index j = 0; j < count; ++j) tally.raw_norm = std::hypot(tally.raw_norm, norms[first + j]);
    if (call.stream.settings.center) {
      const auto mean = call.factors.mean.ref.over(X.row_axis(), 2);
      for (Index j = 0; j < count; ++j)
        backend.kernels<Scalar>().helmert_difference(tally.cols + j, mean, X.col_range(j, j + 1));
      std::copy_n(column_norms<Scalar>(backend, name, X).begin(), count, norms.begin() + first);
    }
    for (Index j = 0; j < count; ++j)
      tally.pending_norm = std::hypot(tally.pending_norm, norms[first + j]);
    tally.pending += count;
    tally.cols += count;
    if (tally.pending == width) flush(call);
  }
}

}  // namespace rangeholder::detail
