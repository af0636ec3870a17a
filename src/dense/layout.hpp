#pragma once

#include <functional>
#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/backend.hpp"
#include "tpl/system.hpp"

namespace rangeholder::detail {

/// Whether BLAS can take this process's part of X as it is. The stride of an extent of one means
/// nothing.
template <class Scalar>
bool is_column_major(const ConstRef<Scalar>& X) {
  const Index rows = X.row_axis().count;
  return (rows <= 1 || X.row_stride() == 1) &&
         (X.col_axis().count <= 1 || (X.col_stride() >= rows && X.col_stride() <= max_extent));
}

/// Whether X is column-major with no gaps.
template <class Scalar>
bool is_compact(const ConstRef<Scalar>& X) {
  return is_column_major(X) && (X.col_axis().count <= 1 || X.col_stride() == X.row_axis().count);
}

/// Whether BLAS can take X or its transpose.
template <class Scalar>
bool has_blas_layout(ConstRef<Scalar> X) {
  return is_column_major(X) || is_column_major(X.transposed());
}

/// The diagonal of a square matrix that is not sharded, as a column.
template <class Scalar>
ConstRef<Scalar> diagonal(ConstRef<Scalar> X) {
  return {X.data(), X.rows(), 1, X.row_stride() + X.col_stride(), 1};
}

/// Whether writing one matrix might change the other.
template <class Scalar>
bool may_overlap(const ConstRef<Scalar>& X, const ConstRef<Scalar>& Y) {
  const auto ends_before = [](const ConstRef<Scalar>& a, const ConstRef<Scalar>& b) {
    return a.empty() || b.empty() || std::less<>()(&a(a.rows() - 1, a.cols() - 1), b.data());
  };
  return !ends_before(X.local(), Y.local()) && !ends_before(Y.local(), X.local());
}

/// An uninitialised compact matrix with X's shape and storage order, in the caller's frame.
template <class Scalar, class Entry = Scalar>
Ref<Entry> take_like(Backend& backend, ConstRef<Scalar> X) {
  Scratch& scratch = backend.scratch();
  return X.row_stride() <= X.col_stride()
             ? scratch.take<Entry>(X.row_axis(), X.col_axis())
             : scratch.take<Entry>(X.col_axis(), X.row_axis()).transposed();
}

/// A copy of X in double precision, in the caller's frame.
template <class Scalar>
Ref<Wide<Scalar>> take_wide(Backend& backend, ConstRef<Scalar> X) {
  const auto copy = take_like<Scalar, Wide<Scalar>>(backend, X);
  backend.kernels<Scalar>().widen(X, copy);
  return copy;
}

/// X itself if its entries are of type Work, and otherwise such a copy.
template <class Work, class Scalar>
Ref<Work> in_precision([[maybe_unused]] Backend& backend, Ref<Scalar> X) {
  if constexpr (std::is_same_v<Work, Scalar>) {
    return X;
  } else {
    return take_wide(backend, X);
  }
}

/// A copy of X, which is in double precision, in the scalar type and in the caller's frame.
template <class Scalar>
Ref<Scalar> take_narrow(Backend& backend, ConstRef<Wide<Scalar>> X) {
  const auto copy = take_like<Wide<Scalar>, Scalar>(backend, X);
  backend.kernels<Scalar>().narrow(X, copy);
  return copy;
}

/// X^H as a column-major matrix in the caller's frame.
template <class Scalar>
Ref<Scalar> take_adjoint(Backend& backend, ConstRef<Scalar> X) {
  const auto copy = backend.scratch().take<Scalar>(X.col_axis(), X.row_axis());
  backend.kernels<Scalar>().conjugate(X.transposed(), copy);
  return copy;
}

/// Returns X, a compact matrix that has just been allocated for the user, ready to be written fast.
template <class Scalar>
Ref<Scalar> as_fresh_result(Backend& backend, Ref<Scalar> X) {
  if (backend.queue().on_host() && is_compact(X))
    tpl::prefer_huge_pages(X.data(), X.rows() * X.cols() * sizeof(Scalar));
  return X;
}

/// to = A.
template <class Scalar>
void copy_entries(Backend& backend, const DenseRef<Scalar>& A, Ref<Scalar> to) {
  auto& kernels = backend.kernels<Scalar>();
  A.centered() ? kernels.subtract(A.stored, A.offsets, to) : kernels.copy(A.stored, to);
}

/// A compact copy of A in the caller's frame.
template <class Scalar>
Ref<Scalar> take_copy(Backend& backend, const DenseRef<Scalar>& A) {
  const auto copy = take_like(backend, A.stored);
  copy_entries(backend, A, copy);
  return copy;
}

template <class Scalar>
Ref<Scalar> take_copy(Backend& backend, ConstRef<Scalar> X) {
  return take_copy(backend, DenseRef(X));
}

/// Runs update(X) on X itself if BLAS can take it, and otherwise on a copy that is written back.
template <class Scalar, class Update>
void update_in_blas_layout(Backend& backend, Ref<Scalar> X, const Update& update) {
  if (has_blas_layout(X)) return update(X);
  const Scratch::Frame frame(backend.scratch());
  const auto copy = take_copy(backend, X);
  update(copy);
  backend.kernels<Scalar>().copy(copy, X);
}

}  // namespace rangeholder::detail
