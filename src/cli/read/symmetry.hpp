#pragma once

// Completes a matrix of which one triangle is stored.

#include <complex>

#include "cli/read/stored_matrix.hpp"

namespace rangeholder::cli {

enum class Symmetry { general, symmetric, skew, hermitian };

/// The entry across the diagonal.
template <class Scalar>
Scalar mirror_image(Scalar x, Symmetry symmetry) {
  if constexpr (!std::is_floating_point_v<Scalar>) {
    if (symmetry == Symmetry::hermitian) return std::conj(x);
  }
  return symmetry == Symmetry::skew ? -x : x;
}

/// What the diagonal must be, for a message.
inline const char* rule_for_diagonal(Symmetry symmetry) {
  return symmetry == Symmetry::skew ? "the diagonal of a skew-symmetric matrix must be zero"
                                    : "the diagonal of a Hermitian matrix must be real";
}

/// Spreads the columns of a lower triangle, which lie end to end in A, over all n x n entries. A
/// skew-symmetric matrix comes without its diagonal.
template <class Scalar>
void unpack_triangle(Scalar* A, Index n, Symmetry symmetry) {
  const Index gap = symmetry == Symmetry::skew ? 1 : 0;
  Index packed = (n - gap) * (n - gap + 1) / 2;
  for (Index j = n - 1; j >= 0; --j) {
    for (Index i = n - 1; i >= j + gap; --i) A[i + j * n] = A[--packed];
  }
  constexpr Index tile = 64;  // Its rows and columns both stay in the cache.
  for (Index first = 0; first < n; first += tile) {
    for (Index i = first; i < n; ++i) {
      for (Index j = first; j < std::min(first + tile, i); ++j) {
        A[j + i * n] = mirror_image(A[i + j * n], symmetry);
      }
    }
  }
  for (Index i = 0; i < n; ++i) {
    Scalar& entry = A[i + i * n];
    if (gap == 1) entry = 0;
    if (entry != mirror_image(entry, symmetry)) {
      refuse("entry [", i, ", ", i, "]: ", rule_for_diagonal(symmetry));
    }
  }
}

/// Completes a dense matrix that holds its packed lower triangle.
inline void complete_dense(StoredMatrix& matrix, Symmetry symmetry) {
  const Index n = matrix.header.rows;
  matrix.values.extend(n * n * bytes_of(matrix.precision.type) - matrix.values.size());
  with_scalar(matrix.precision.type,
              [&](auto scalar) { unpack_triangle(matrix.data<decltype(scalar)>(), n, symmetry); });
  if (matrix.remainders.size() > 0) {
    matrix.remainders.pad_to(n * n);
    unpack_triangle(matrix.remainders.data(), n, symmetry);
  }
  matrix.loss *= std::sqrt(2.0);
}

/// Adds the mirror image of each entry of a list that is off the diagonal.
inline void complete_list(StoredMatrix& matrix, Array<std::int32_t>& rows, Symmetry symmetry) {
  const Index listed = rows.size();
  Index images = 0;
  for (Index p = 0; p < listed; ++p) images += rows[p] != matrix.columns[p] ? 1 : 0;
  rows.extend(images);
  matrix.columns.extend(images);
  matrix.values.extend(images * bytes_of(matrix.precision.type));
  with_scalar(matrix.precision.type, [&](auto scalar) {
    auto* const values = matrix.data<decltype(scalar)>();
    for (Index p = 0, to = listed; p < listed; ++p) {
      if (rows[p] == matrix.columns[p]) continue;
      rows[to] = matrix.columns[p];
      matrix.columns[to] = rows[p];
      values[to++] = mirror_image(values[p], symmetry);
    }
  });
  matrix.loss *= std::sqrt(2.0);
}

}  // namespace rangeholder::cli
