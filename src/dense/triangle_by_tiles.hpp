#pragma once

// The R of a tall matrix's QR factorisation, with no copy of the matrix. Tiles of rows are factored
// separately, and their triangles are stacked and factored again, up a tree.

#include "dense/panel_qr.hpp"
#include "dense/tiles.hpp"

namespace rangeholder::detail {

/// R = the triangle of a stack of square matrices, which it overwrites.
template <class Scalar>
void triangle_of_stack(Backend& backend, Ref<Scalar> stack, Ref<Scalar> R) {
  const Scratch::Frame frame(backend.scratch());
  backend.kernels<Scalar>().copy(PanelQr<Scalar>(backend, stack).r(), R);
}

/// Computes R on one worker. A may have any number of rows.
template <class Scalar>
void own_triangle(Backend& backend, const DenseRef<Scalar>& A, Ref<Scalar> R) {
  constexpr Index fan_in = compiled::stacked_triangles;
  const Index n = A.cols();
  const Index height = std::max(backend.tuning().panel_entries / n, fan_in * n);
  const Index tiles = (A.rows() + height - 1) / height;
  const Index pieces = std::min(tiles, fan_in);
  const Scratch::Frame frame(backend.scratch());
  const auto stack =
      backend.scratch().take<Scalar>(pieces > 1 ? pieces * n : std::max(A.rows(), n), n);
  if (pieces > 1) {
    const auto edge = [&](Index p) { return std::min(tiles * p / pieces * height, A.rows()); };
    for (Index p = 0; p < pieces; ++p) {
      own_triangle(backend, A.row_range(edge(p), edge(p + 1)), stack.row_range(p * n, (p + 1) * n));
    }
  } else {
    copy_entries(backend, A, stack.row_range(0, A.rows()));
    backend.kernels<Scalar>().zero(stack.row_range(A.rows(), stack.rows()));
  }
  triangle_of_stack(backend, stack, R);
}

/// R for all of A, in the caller's frame. A's rows may be sharded, but not its columns.
template <class Scalar>
Ref<Scalar> take_triangle(Backend& backend, const DenseRef<Scalar>& A) {
  const Index n = A.cols();
  const DenseRef<Scalar> own = A.local();
  const Index workers = workers_for(backend, own);
  const auto R = backend.scratch().take<Scalar>(n, n);
  const Scratch::Frame frame(backend.scratch());
  const Axis rows = A.stored.sharded() ? backend.processes()->shard(workers * n) : workers * n;
  const auto stack = backend.scratch().take<Scalar>(rows, n);
  share_range(backend, "rangeholder::triangle", workers, own.rows(),
              [&](Backend& alone, Index worker, Index first, Index last) {
                own_triangle(alone, own.row_range(first, last),
                             stack.local().row_range(worker * n, (worker + 1) * n));
              });
  triangle_of_stack(backend, stack, R);
  return R;
}

}  // namespace rangeholder::detail
