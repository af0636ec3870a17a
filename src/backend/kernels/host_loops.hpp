#pragma once

// The inner loops that stream a whole matrix on a CPU. They see complex numbers as pairs of reals,
// and use the widest vectors of the machine that runs them.

#include <cstdint>

#include "accuracy/rounding_model.hpp"

namespace rangeholder::detail::kernel {

/// Each row of a sparse sign matrix has this many entries, and its width is a multiple of this.
constexpr int sketch_nonzeros = 4;

/// sums[i] += (scale x[i + j ld])^2, for i < rows and j < cols.
template <class T>
void add_squares(const T* x, Index ld, Index rows, Index cols, double scale, double* sums);

/// to = x - y, for columns that lie ldx, ldy and ldt apart. With a `period` of 1 or 2, each column
/// of y is that many numbers, repeated.
template <class T>
void subtract_columns(Index rows, Index cols, const T* x, Index ldx, const T* y, Index ldy,
                      int period, T* to, Index ldt);

/// Adds each column j of x to `sketch_nonzeros` columns of the compact matrix y, which has the same
/// rows. An entry e of pattern[sketch_nonzeros j ...] names column e / 2, and a minus sign if odd.
/// It prefetches among the first `ahead` columns of x, which may be more than `cols`.
template <class T>
void scatter_columns(const T* x, Index ld, Index rows, Index cols, Index ahead,
                     const std::uint32_t* pattern, T* y);

/// A sparse matrix multiplies this many columns at a time, so that an entry fetches a cache line.
constexpr Index sparse_lanes = 8;

/// The rows from `first` to `last` of a sparse matrix.
template <class T>
struct SparseRows {
  const Index* offsets;
  const std::int32_t* columns;
  const T* values;
  Index first;
  Index last;
};

/// Those rows of y = A x, where x has `sparse_lanes` columns and is packed by rows, and y has the
/// first `count` of them, `ld` numbers apart.
template <class T>
void multiply_sparse_rows(bool complex, SparseRows<T> A, const T* x, T* y, Index ld, Index count);

}  // namespace rangeholder::detail::kernel
