#pragma once

// The sparse sketch on a CPU. Each thread keeps a tile of Y in its own cache and streams A through
// once. While a few columns of A are in the first-level cache, it can also add them to a second
// sketch and to a sum of squares.

#include <algorithm>
#include <array>
#include <cstdint>

#include "backend/kernels/host_loops.hpp"
#include "backend/kernels/squares.hpp"

namespace rangeholder::detail::kernel {

template <class Scalar>
struct SketchTarget {
  ConstRef<std::uint32_t> pattern;
  Ref<Scalar> Y;
};

/// to = A, column-major, on the calling thread.
template <class Scalar>
void pack_columns(DenseRef<Scalar> A, Ref<Scalar> to) {
  ConstRef<Scalar> stored = A.stored;
  if (stored.row_stride() != 1) {
    for (Index i = 0; i < A.rows(); ++i) {
      for (Index j = 0; j < A.cols(); ++j) to(i, j) = stored(i, j);
    }
    stored = to;
  }
  if (A.centered()) subtract(Threads(), stored, A.offsets, to);
}

/// Sketches the rows of A that one tile covers, and returns their sum of squares if there is a
/// second sketch. `buffer` has as many rows, and room for both sketches and a batch of columns.
template <class Scalar>
double scatter_tile(DenseRef<Scalar> A, Index first_row, const SketchTarget<Scalar>& one,
                    const SketchTarget<Scalar>& two, Ref<Scalar> buffer) {
  using T = Real<Scalar>;
  const Index width = one.Y.cols() + two.Y.cols();
  const Index batch = buffer.cols() - width;
  const Index reals = A.rows() * parts<Scalar>;
  const auto column = [&](Index c) { return reinterpret_cast<T*>(&buffer(0, c)); };
  std::fill_n(buffer.data(), A.rows() * width, Scalar(0));
  std::array<CompensatedSum<double>, reals_in_a_tile> sums;
  std::array<double, reals_in_a_tile> plain;
  for (Index first = 0; first < A.cols(); first += batch) {
    const Index cols = lesser(batch, A.cols() - first);
    const T* x = reinterpret_cast<const T*>(&A.stored(0, first));
    Index ld = A.stored.col_stride() * parts<Scalar>;
    Index ahead = A.cols() - first;
    if (A.stored.row_stride() != 1 || A.centered()) {
      pack_columns(A.col_range(first, first + cols), buffer.col_range(width, width + cols));
      x = column(width);
      ld = reals;
      ahead = 0;
    }
    scatter_columns(x, ld, reals, cols, ahead, &one.pattern(0, first), column(0));
    if (two.Y.empty()) continue;
    scatter_columns(x, ld, reals, cols, 0, &two.pattern(0, first), column(one.Y.cols()));
    std::fill_n(plain.begin(), reals, 0.0);
    add_squares(x, ld, reals, cols, 1.0, plain.data());
    for (Index i = 0; i < reals; ++i) sums[i].add(plain[i]);
  }
  for (Index c = 0; c < width; ++c) {
    std::copy_n(&buffer(0, c), A.rows(),
                c < one.Y.cols() ? &one.Y(first_row, c) : &two.Y(first_row, c - one.Y.cols()));
  }
  CompensatedSum<double> total;
  for (Index i = 0; i < reals; ++i) total.add(sums[i].value());
  return total.value();
}

template <class Exec, class Scalar>
void scatter_sketch(const Exec& exec, Scratch& scratch, DenseRef<Scalar> A,
                    SketchTarget<Scalar> one, SketchTarget<Scalar> two, Ref<double> total) {
  constexpr Index vector = 64 / sizeof(Scalar);
  const Index threads = exec.concurrency();
  const Index width = one.Y.cols() + two.Y.cols();
  // Long runs down a column suit the prefetcher; a row-major A is packed a few rows at a time.
  const Index longest = A.stored.row_stride() == 1 ? 64 * vector : 4 * vector;
  const Index batch = A.stored.row_stride() == 1 ? 8 : 64;
  const Index fits = compiled::sketch_bytes / (width * Index{sizeof(Scalar)});
  const Index tile_rows =
      ceil_div(std::min({longest, std::max<Index>(fits, 1), ceil_div(A.rows(), threads)}), vector) *
      vector;
  const Index tiles = ceil_div(A.rows(), tile_rows);
  const Index workers = lesser(threads, tiles);
  const auto buffers = scratch.take<Scalar>(tile_rows * (width + batch), workers);
  const auto squares = scratch.take<double>(1, tiles);

  for_each(exec, "rangeholder::sketch::scatter", workers, A.rows() * A.cols(), [=](Index worker) {
    for (Index t = tiles * worker / workers; t < tiles * (worker + 1) / workers; ++t) {
      const auto rows = A.row_range(t * tile_rows, lesser((t + 1) * tile_rows, A.rows()));
      squares(0, t) = scatter_tile(rows, t * tile_rows, one, two,
                                   Ref<Scalar>(&buffers(0, worker), rows.rows(), width + batch));
    }
  });
  if (!total.empty()) row_sums(exec, scratch, squares, total);
}

}  // namespace rangeholder::detail::kernel
