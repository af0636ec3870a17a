#pragma once

// Square operators whose input and output are sharded alike.

#include <rangeholder/detail/operand.hpp>

#include "dense/checks.hpp"
#include "dense/multiply.hpp"

namespace rangeholder::detail {

template <class Scalar>
void check_square(Backend& backend, const char* call, const char* name, const Operand<Scalar>& A) {
  if (A.rows.size != A.cols.size) {
    throw InvalidArgument(
        message(call, name, " is ", A.rows.size, " x ", A.cols.size, ", but must be square"));
  }
  if (A.cols.sharded && A.rows.count != A.cols.count) {
    throw InvalidArgument(message(call, "this process has ", A.rows.count, " rows of ", name,
                                  ", but ", A.cols.count, " columns"));
  }
  backend.synchronize();
}

/// A's entries, if this process has them all as BLAS can take them.
template <class Scalar>
std::optional<ConstRef<Scalar>> whole_stored(const Operand<Scalar>& A) {
  if (!A.dense || A.dense->centered() || A.dense->stored.sharded()) return std::nullopt;
  return A.dense->stored;
}

/// Y = A X, where Y is sharded as A's rows are, and X as its rows or its columns.
template <class Scalar>
void apply_square(Backend& backend, const Operand<Scalar>& A, ConstRef<Scalar> X, Ref<Scalar> Y) {
  const Scratch::Frame frame(backend.scratch());
  Operands<Scalar>::apply(backend, A, false, A.cols.sharded ? X : unsharded(backend, X), Y);
}

/// An estimate of |A - A^H|_F / 2 over `norm`, from Z = A G for a random G whose rows have the
/// squared norm `weight`.
template <class Scalar>
double skew_of(Backend& backend, ConstRef<Scalar> G, ConstRef<Scalar> Z, double weight,
               Magnitude norm) {
  const Scratch::Frame frame(backend.scratch());
  const auto H = take_product(backend, adjoint(G), Z);
  backend.kernels<Scalar>().add(-1, take_adjoint(backend, H), H);
  const Magnitude gap = frobenius_norm(backend, H);
  if (gap.fraction == 0) return 0;
  return std::ldexp(gap.fraction / norm.fraction, gap.exponent - norm.exponent) / (2 * weight);
}

inline InvalidArgument not_hermitian(const char* call, const char* name, double skew) {
  InvalidArgument error(message(call, name, " is not Hermitian: |", name, " - ", name,
                                "^H|_F / 2 is about ", skew, " times |", name, "|_F"));
  return error;
}

}  // namespace rangeholder::detail
