#pragma once

// Products of long, thin, column-major matrices on a CPU, in the widest vectors of the machine that
// runs them. BLAS first copies its operands into packed buffers, which for a few columns costs more
// than the product. These read each operand once, where it lies.

#include "accuracy/rounding_model.hpp"

namespace rangeholder::detail::kernel {

/// Columns of real numbers. A complex matrix has twice the rows, and twice the leading dimension.
template <class T>
struct Columns {
  T* data;
  Index ld;
  Index count;
};

/// The fewest real rows that the products take: one vector.
template <class T>
constexpr Index least_vector_rows = 64 / sizeof(T);

/// sums += A^H B, where `sums` is compact, and complex if the matrices are.
template <class T>
void add_dots(bool complex, Index rows, const Columns<const T>& A, const Columns<const T>& B,
              double* sums);

/// C = alpha A W + C, or with `overwrite` C = alpha A W.
template <class T>
void add_product(bool complex, Index rows, T alpha, const Columns<const T>& A,
                 const Columns<const T>& W, bool overwrite, const Columns<T>& C);

/// x = (real + i imag) x.
template <class T>
void scale_vector(bool complex, Index rows, T real, T imag, T* x);

}  // namespace rangeholder::detail::kernel
