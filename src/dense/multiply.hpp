#pragma once

#include <rangeholder/detail/matrix_ref.hpp>
#include <type_traits>
#include <utility>

#include "backend/backend.hpp"
#include "backend/message.hpp"
#include "dense/layout.hpp"
#include "dense/shards.hpp"
#include "dense/workers.hpp"

namespace rangeholder::detail {

/// A factor in a product: a matrix, or its conjugate.
template <class Scalar>
struct Multiplicand {
  Multiplicand(ConstRef<Scalar> X, bool conjugate = false)  // NOLINT(google-explicit-constructor)
      : matrix(X), conjugated(conjugate && is_complex<Scalar>) {}
  Multiplicand transposed() const { return {matrix.transposed(), conjugated}; }

  ConstRef<Scalar> matrix;
  bool conjugated;
};

/// X^H, for a column-major X, as a factor in a product whose result is column-major too.
template <class Scalar>
Multiplicand<Scalar> adjoint(ConstRef<Scalar> X) {
  return {X.transposed(), true};
}

namespace gemm_form {

template <class Scalar>
Index leading_dimension(const ConstRef<Scalar>& X) {
  return X.cols() > 1 ? X.col_stride() : X.rows();
}

/// The column-major matrix and the operation on it that give a factor.
template <class Scalar>
std::pair<ConstRef<Scalar>, Op> operand(const Multiplicand<Scalar>& factor) {
  const bool plain = !factor.conjugated && is_column_major(factor.matrix);
  const auto X = plain ? factor.matrix : factor.matrix.transposed();
  if (!is_column_major(X)) throw Unsupported(message("multiply", "a factor has no BLAS form"));
  const ConstRef<Scalar> stored(X.data(), X.rows(), X.cols(), 1, leading_dimension(X));
  if (plain) return {stored, Op::none};
  return {stored, factor.conjugated ? Op::adjoint : Op::transpose};
}

template <class Scalar>
void product(Backend& backend, double alpha, const Multiplicand<Scalar>& A,
             const Multiplicand<Scalar>& B, double beta, const Ref<Scalar>& C) {
  const auto [a, op_a] = operand(A);
  const auto [b, op_b] = operand(B);
  gemm_on_workers<Scalar>(backend, {op_a, op_b, alpha, a, b}, beta,
                          {C.data(), C.rows(), C.cols(), 1, leading_dimension(C)});
}

/// For matrices of one process, in either BLAS layout.
template <class Scalar>
void local_product(Backend& backend, double alpha, const Multiplicand<Scalar>& A,
                   const Multiplicand<Scalar>& B, double beta, const Ref<Scalar>& C) {
  if (C.empty()) return;
  if (A.matrix.empty()) {
    if (beta == 0) backend.kernels<Scalar>().zero(C);
  } else if (is_column_major(C)) {
    product(backend, alpha, A, B, beta, C);
  } else {
    product(backend, alpha, B.transposed(), A.transposed(), beta, C.transposed());
  }
}

/// Each process computes its own part of C or, where the sum runs over shards, its own terms of a C
/// that is not sharded.
template <class Scalar>
void sharded_product(Backend& backend, double alpha, Multiplicand<Scalar> A, Multiplicand<Scalar> B,
                     double beta, Ref<Scalar> C) {
  if (C.empty()) return;
  const Scratch::Frame frame(backend.scratch());
  Axis inner = A.matrix.col_axis().sharded ? A.matrix.col_axis() : B.matrix.row_axis();
  if (C.sharded()) inner = inner.size;
  A.matrix = aligned(backend, A.matrix, C.row_axis(), inner);
  B.matrix = aligned(backend, B.matrix, inner, C.col_axis());
  if (!inner.sharded) return local_product(backend, alpha, A, B, beta, C.local());
  const auto terms = beta == 0 ? C : take_like(backend, C);
  local_product(backend, alpha, A, B, 0, terms);
  sum_over_processes(backend, terms);
  if (beta != 0) backend.kernels<Scalar>().add(1, terms, C);
}

}  // namespace gemm_form

/// A Multiplicand that takes no part in template argument deduction, so a matrix converts to it.
template <class Scalar>
using MultiplicandOf = std::common_type_t<Multiplicand<Scalar>>;

/// C = alpha A B + beta C, with beta 0 or 1, for matrices in either BLAS layout, empty ones too.
template <class Scalar>
void multiply_add(Backend& backend, double alpha, const MultiplicandOf<Scalar>& A,
                  const MultiplicandOf<Scalar>& B, double beta, Ref<Scalar> C) {
  if (A.matrix.sharded() || B.matrix.sharded() || C.sharded()) {
    gemm_form::sharded_product(backend, alpha, A, B, beta, C);
  } else {
    gemm_form::local_product(backend, alpha, A, B, beta, C);
  }
}

/// C = A B.
template <class Scalar>
void multiply(Backend& backend, const MultiplicandOf<Scalar>& A, const MultiplicandOf<Scalar>& B,
              Ref<Scalar> C) {
  multiply_add(backend, 1, A, B, 0, C);
}

/// C = C - A B.
template <class Scalar>
void subtract_product(Backend& backend, const MultiplicandOf<Scalar>& A,
                      const MultiplicandOf<Scalar>& B, Ref<Scalar> C) {
  multiply_add(backend, -1, A, B, 1, C);
}

/// A B, column-major, in the caller's frame.
template <class Scalar>
Ref<Scalar> take_product(Backend& backend, const MultiplicandOf<Scalar>& A, ConstRef<Scalar> B) {
  const auto C = backend.scratch().take<Scalar>(A.matrix.row_axis(), B.col_axis());
  multiply(backend, A, B, C);
  return C;
}

}  // namespace rangeholder::detail
