#pragma once

// Kernels that centre a sparse matrix. They are given its adjoint, whose rows are its columns.
// kernels.hpp says what they compute.

#include "backend/kernels/sparse_matrix.hpp"

namespace rangeholder::detail::kernel {

template <class Exec, class Scalar>
void shifted_row_sums(const Exec& exec, CompressedRows<Scalar> A, ConstRef<Scalar> shifts,
                      double weight, Ref<Scalar> sums) {
  for_each(
      exec, "rangeholder::sparse::row_sums", A.rows, A.rows + A.entries,
      RANGEHOLDER_LAMBDA(Index i) {
        const Wide<Scalar> shift = conjugate(shifts(i, 0));
        const Index zeros = A.cols - (A.offsets[i + 1] - A.offsets[i]);
        CompensatedSum<Wide<Scalar>> sum;
        for (Index p = A.offsets[i]; p < A.offsets[i + 1]; ++p) {
          sum.add(weight * (Wide<Scalar>(A.values[p]) - shift));
        }
        sums(i, 0) = narrowed<Scalar>(sum.value() - weight * static_cast<double>(zeros) * shift);
      });
}

template <class Exec, class Scalar>
void plan_full_rows(const Exec& exec, Scratch& scratch, CompressedRows<Scalar> A,
                    Ref<Scalar> shifts, Index* offsets) {
  for_each(
      exec, "rangeholder::sparse::plan", A.rows + 1, A.rows, RANGEHOLDER_LAMBDA(Index i) {
        offsets[i] = 0;
        if (i == A.rows) return;
        const Index count = A.offsets[i + 1] - A.offsets[i];
        if (2 * count <= A.cols) shifts(i, 0) = Scalar(0);
        offsets[i] = shifts(i, 0) == Scalar(0) ? count : A.cols;
      });
  running_totals(exec, scratch, offsets, A.rows + 1, offsets);
}

template <class Exec, class Scalar>
void shift_full_rows(const Exec& exec, CompressedRows<Scalar> A, ConstRef<Scalar> shifts,
                     const Index* offsets, std::int32_t* columns, Scalar* values) {
  for_each(
      exec, "rangeholder::sparse::shift", A.rows, A.rows + A.entries, RANGEHOLDER_LAMBDA(Index i) {
        const bool full = shifts(i, 0) != Scalar(0);
        for (Index j = 0; full && j < A.cols; ++j) {
          columns[offsets[i] + j] = static_cast<std::int32_t>(j);
          values[offsets[i] + j] = -conjugate(shifts(i, 0));
        }
        for (Index p = A.offsets[i]; p < A.offsets[i + 1]; ++p) {
          const Index to = offsets[i] + (full ? A.columns[p] : p - A.offsets[i]);
          columns[to] = static_cast<std::int32_t>(A.columns[p]);
          values[to] = full ? values[to] + A.values[p] : A.values[p];
        }
      });
}

}  // namespace rangeholder::detail::kernel
