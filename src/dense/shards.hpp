#pragma once

// Moving matrices between processes. On one process, nothing here does anything.

#include <algorithm>
#include <cmath>
#include <rangeholder/errors.hpp>

#include "backend/backend.hpp"
#include "backend/message.hpp"
#include "dense/layout.hpp"

namespace rangeholder::detail {

/// Calls transfer(data, bytes) on the entries of an unsharded X, in one piece, by columns, and in
/// memory that the processes can send and receive. The buffer is then copied back to X.
template <class Scalar, class Transfer>
void with_message_buffer(Backend& backend, Ref<Scalar> X, const Transfer& transfer) {
  Queue& queue = backend.queue();
  const auto bytes = static_cast<std::size_t>(X.rows() * X.cols()) * sizeof(Scalar);
  const Scratch::Frame frame(backend.scratch());
  const auto packed = is_compact(X) ? X : backend.scratch().take<Scalar>(X.rows(), X.cols());
  if (!is_compact(X)) backend.kernels<Scalar>().copy(X, packed);
  if (queue.on_host() || backend.processes()->takes_device_memory()) {
    queue.fence("a message");
    transfer(packed.data(), bytes);
  } else {
    const Scratch::Frame pinned_frame(backend.pinned());
    Scalar* const staged = backend.pinned().take<Scalar>(X.rows(), X.cols()).data();
    queue.download(packed.data(), staged, bytes);
    transfer(staged, bytes);
    queue.copy(Direction::from_host, staged, packed.data(), bytes);
  }
  if (!is_compact(X)) backend.kernels<Scalar>().copy(packed, X);
}

/// X = the sum of every process's X.
template <class Scalar>
void sum_over_processes(Backend& backend, Ref<Scalar> X) {
  if (backend.processes() == nullptr || X.empty()) return;
  with_message_buffer(backend, X, [&](Scalar* data, std::size_t bytes) {
    backend.processes()->sum(reinterpret_cast<Real<Scalar>*>(data), bytes / sizeof(Real<Scalar>));
  });
}

/// X = process 0's X.
template <class Scalar>
void broadcast(Backend& backend, Ref<Scalar> X) {
  if (backend.processes() == nullptr || X.empty()) return;
  with_message_buffer(backend, X, [&](Scalar* data, std::size_t bytes) {
    backend.processes()->broadcast(data, bytes);
  });
}

/// The entries of X that lie where this process's part of the two axes does.
template <class AnyRef>
AnyRef window(AnyRef X, Axis rows, Axis cols) {
  const AnyRef part = X.block(rows.first, cols.first, rows.count, cols.count).local();
  if (part.rows() != rows.count || part.cols() != cols.count) {
    throw Unsupported(message("Distribution", "two matrices are sharded differently"));
  }
  return part;
}

/// All of a sharded X on every process, in the caller's frame.
template <class Scalar>
Ref<Scalar> take_gathered(Backend& backend, ConstRef<Scalar> X) {
  const auto whole = take_like(backend, X.over(X.rows(), X.cols()));
  backend.kernels<Scalar>().zero(whole);
  backend.kernels<Scalar>().copy(X.local(), window(whole, X.row_axis(), X.col_axis()));
  sum_over_processes(backend, whole);
  return whole;
}

/// X itself if it is not sharded, and otherwise a gathered copy in the caller's frame.
template <class AnyRef>
AnyRef unsharded(Backend& backend, AnyRef X) {
  return X.sharded() ? take_gathered(backend, X) : X;
}

/// What this process needs of X to work on its part of the two axes. If others hold some of that, X
/// is gathered into the caller's frame.
template <class Scalar>
ConstRef<Scalar> aligned(Backend& backend, ConstRef<Scalar> X, Axis rows, Axis cols) {
  const bool lacks =
      (X.row_axis().sharded && !rows.sharded) || (X.col_axis().sharded && !cols.sharded);
  return window(lacks ? take_gathered(backend, X) : X, rows, cols);
}

/// Turns each process's sums of squares of its own part of a matrix into those of the whole. Copies
/// of an unsharded one may differ by rounding, or by a user's mistake, so the largest counts.
inline void combine_squares(Backend& backend, bool sharded, double* squares, std::size_t size) {
  Processes* const processes = backend.processes();
  if (processes == nullptr) return;
  if (sharded) return processes->sum(squares, size);
  std::replace_if(squares, squares + size, [](double s) { return std::isnan(s); }, HUGE_VAL);
  processes->maximum(squares, size);
}

/// Whether something holds on every process.
inline bool everywhere(Backend& backend, bool here) {
  double fails = here ? 0 : 1;
  backend.maximum(&fails, 1);
  return fails == 0;
}

}  // namespace rangeholder::detail
