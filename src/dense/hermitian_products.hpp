#pragma once

// Products that read only one triangle of a Hermitian matrix, which BLAS must be able to take.

#include "dense/tiles.hpp"

namespace rangeholder::detail {

/// Y = L X for an L with L + L^H = A, in half the operations of A X.
template <class Scalar>
void multiply_by_lower_half(Backend& backend, ConstRef<Scalar> A, ConstRef<Scalar> X,
                            Ref<Scalar> Y) {
  const Index n = A.rows();
  if (n <= backend.tuning().narrow_product) return multiply_add(backend, 0.5, A, X, 0, Y);
  const Index h = n / 2;
  multiply_by_lower_half(backend, A.block(0, 0, h, h), X.row_range(0, h), Y.row_range(0, h));
  multiply_by_lower_half(backend, A.block(h, h, n - h, n - h), X.row_range(h, n),
                         Y.row_range(h, n));
  multiply_add(backend, 1, A.block(h, 0, n - h, h), X.row_range(0, h), 1, Y.row_range(h, n));
}

/// Z = L A^T, of the terms that come from the lower triangle in A's rows from `first` to `last`, on
/// one worker. A is row-major, and each panel of it serves for both triangles while it is in the
/// cache.
template <class Scalar>
void own_hermitian_product(Backend& backend, ConstRef<Scalar> A, Index first, Index last,
                           ConstRef<Scalar> L, Ref<Scalar> Z) {
  const Tuning& t = backend.tuning();
  const Index height = std::max<Index>(t.panel_entries / A.cols() / t.panel_rows, 1) * t.panel_rows;
  const auto sum_panels = [&](Index top, Index bottom, Ref<Scalar> sum) {
    backend.kernels<Scalar>().zero(sum);
    for (Index i = top; i < bottom; i += height) {
      const Index end = std::min(i + height, bottom);
      const auto panel = A.block(i, 0, end - i, end);
      multiply(backend, L.col_range(0, end), panel.transposed(), sum.col_range(i, end));
      multiply_add(backend, 1, L.col_range(i, end), {panel.col_range(0, i), true}, 1,
                   sum.col_range(0, i));
    }
  };
  sum_in_runs(backend, first, last, height * short_plain_sum, Z, sum_panels);
}

/// P = A P for a narrow P, in half a pass over A.
template <class Scalar>
void apply_hermitian(Backend& backend, ConstRef<Scalar> A, Ref<Scalar> P) {
  // The transpose of a column-major A is its conjugate, by rows.
  const bool by_columns = !is_column_major(A.transposed());
  // The workers get equal areas of the triangle.
  const auto row_at = [&](Index share) { return std::lround(std::sqrt(share * A.rows())); };
  apply_transposed(
      backend, "rangeholder::hermitian_product", DenseRef(A), by_columns, P,
      [&](Backend& alone, Index first, Index last, ConstRef<Scalar> L, Ref<Scalar> sum) {
        own_hermitian_product(alone, by_columns ? A.transposed() : A, row_at(first), row_at(last),
                              L, sum);
      });
}

}  // namespace rangeholder::detail
