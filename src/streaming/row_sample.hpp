#pragma once

#include <numeric>

#include "dense/layout.hpp"

namespace rangeholder::detail {

/// The step between about `count` evenly spaced rows. It has no small factor, so that they do not
/// line up with a grid or with interleaved fields.
inline Index sample_stride(Index rows, Index count) {
  Index stride = rows / count;
  while (stride > 1 && std::gcd<Index>(stride, 2 * 3 * 5) > 1) --stride;
  return stride;
}

/// Every stride-th row of a column-major X, sharded as X is, in the caller's frame.
template <class Scalar>
Ref<Scalar> take_row_sample(Backend& backend, ConstRef<Scalar> X, Index stride) {
  const Axis rows = X.row_axis();
  const auto before = [&](Index row) { return (row + stride - 1) / stride; };
  const Index first = before(rows.first);
  const Index count = before(rows.first + rows.count) - first;
  const Scalar* const start = count > 0 ? &X(first * stride - rows.first, 0) : X.data();
  const auto sample = backend.scratch().take<Scalar>(
      rows.sharded ? Axis(before(rows.size), first, count) : Axis(count), X.cols());
  backend.kernels<Scalar>().copy({start, count, X.cols(), stride, X.col_stride()}, sample.local());
  return sample;
}

}  // namespace rangeholder::detail
