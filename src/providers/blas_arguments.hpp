#pragma once

#include <algorithm>
#include <rangeholder/errors.hpp>
#include <rangeholder/types.hpp>

#include "backend/message.hpp"
#include "backend/provider.hpp"

namespace rangeholder::detail {

inline int narrow(Index value) {
  if (value > max_extent) {
    throw Unsupported(message("provider", "an extent of ", value, " is over the limit of ",
                              max_extent, " that 32-bit BLAS can index"));
  }
  return static_cast<int>(value);
}

inline char blas_letter(Op op) {
  if (op == Op::none) return 'N';
  return op == Op::transpose ? 'T' : 'C';
}

/// Calls a routine that takes the arguments of BLAS's gemm.
template <class Routine, class Scalar>
void call_gemm(const Routine& routine, const Gemm<Scalar>& product, double beta, Ref<Scalar> C) {
  const auto& [op_a, op_b, alpha, A, B] = product;
  routine(blas_letter(op_a), blas_letter(op_b), narrow(C.rows()), narrow(C.cols()),
          narrow(product.terms()), Scalar(static_cast<Real<Scalar>>(alpha)), A.data(),
          narrow(A.col_stride()), B.data(), narrow(B.col_stride()),
          Scalar(static_cast<Real<Scalar>>(beta)), C.data(), narrow(C.col_stride()));
}

/// The same for trsm, without the arguments that never change.
template <class Routine, class Scalar>
void call_trsm(const Routine& routine, Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) {
  routine(side == Side::left ? 'L' : 'R', blas_letter(op), narrow(X.rows()), narrow(X.cols()),
          R.data(), narrow(std::max(R.col_stride(), R.rows())), X.data(),
          narrow(std::max(X.col_stride(), X.rows())));
}

}  // namespace rangeholder::detail
