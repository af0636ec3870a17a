#pragma once

// The right vectors of a stream. Each step replaces V by diag(V, I) W for a small W. Doing that at
// once would take time in the square of the snapshots, so the W are stored and multiplied from the
// last.

#include <rangeholder/detail/stream.hpp>

#include "dense/multiply.hpp"

namespace rangeholder::detail {

template <class Scalar>
void record_step(Backend& backend, Stream<Scalar>& stream, ConstRef<Wide<Scalar>> W) {
  if (!stream.settings.keep_v) return;
  auto& kernels = backend.kernels<Wide<Scalar>>();
  Owned<Wide<Scalar>>& history = stream.factors.history;
  Index& used = stream.factors.tally.history;
  const Index end = used + W.rows() * W.cols();
  if (end > history.ref.rows()) {
    auto larger = backend.allocate<Wide<Scalar>>("rangeholder::stream::history", end + used / 2, 1);
    kernels.copy(history.ref, larger.ref.row_range(0, used));
    history = std::move(larger);
  }
  kernels.copy(W, {history.ref.data() + used, W.rows(), W.cols()});
  stream.steps.insert(stream.steps.end(), {W.rows(), W.cols()});
  used = end;
}

/// result = V X.
template <class Scalar>
void apply_history(Backend& backend, const Stream<Scalar>& stream, ConstRef<Wide<Scalar>> X,
                   Ref<Scalar> result) {
  const std::vector<Index>& steps = stream.steps;
  const Index tallest = steps.empty() ? 0 : *std::max_element(steps.begin(), steps.end());
  const Scratch::Frame frame(backend.scratch());
  auto room = backend.scratch().take<Wide<Scalar>>(tallest, X.cols());
  auto other_room = take_like(backend, room);
  Index offset = stream.factors.tally.history;
  Index end = result.rows();
  for (std::size_t s = steps.size(); s > 0; s -= 2) {
    const Index rows = steps[s - 2];
    const Index earlier = s > 2 ? steps[s - 3] : 0;
    offset -= rows * X.rows();
    const Ref<Wide<Scalar>> W(stream.factors.history.ref.data() + offset, rows, X.rows());
    multiply(backend, W, X, room.row_range(0, rows));
    backend.kernels<Scalar>().narrow(room.row_range(earlier, rows),
                                     result.row_range(end - (rows - earlier), end));
    end -= rows - earlier;
    X = room.row_range(0, earlier);
    std::swap(room, other_room);
  }
}

/// Whether these steps lead to a V of the size that the tally gives.
inline bool is_whole_history(const std::vector<Index>& steps, const StreamingTally& tally) {
  Index entries = 0;
  Index snapshots = 0;
  Index width = 0;
  for (std::size_t s = 0; s + 1 < steps.size(); s += 2) {
    const Index rows = steps[s];
    if (rows < width || rows > max_extent || steps[s + 1] < 0 || steps[s + 1] > rows) return false;
    snapshots += rows - width;
    width = steps[s + 1];
    entries += rows * width;
    if (entries > tally.history) return false;
  }
  return steps.size() % 2 == 0 && entries == tally.history && width == tally.basis &&
         snapshots == tally.cols - tally.pending;
}

}  // namespace rangeholder::detail
