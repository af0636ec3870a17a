#pragma once

// The product of a few rows with a large real matrix on a CPU. The rows fill the vector registers,
// and each entry of the large matrix is broadcast from where it lies, so it is read once and never
// packed. That makes a product of eight rows as efficient as BLAS's widest.

#include "accuracy/rounding_model.hpp"

namespace rangeholder::detail::kernel {

constexpr Index short_rows = 8;

/// A matrix with any strides, one of which is 1.
template <class T>
struct Strided {
  const T* data;
  Index rows;
  Index cols;
  Index row_stride;
  Index col_stride;
};

/// C += alpha A B, where A and C are column-major with `short_rows` rows, and A is compact.
template <class T>
void add_short_product(T alpha, const T* A, Strided<T> B, T* C, Index ldc);

}  // namespace rangeholder::detail::kernel
