#pragma once

// The first look at a user's operator: is it finite, how large is it, and how badly does it round?

#include <cmath>
#include <rangeholder/detail/operand.hpp>

#include "dense/checks.hpp"
#include "dense/multiply.hpp"

namespace rangeholder::detail {

/// A / 2^shift, whose every product is checked. Half of the shift comes before a product and half
/// after, so that neither side leaves the range of normal numbers.
template <class Scalar>
Operand<Scalar> guarded(Backend& backend, const char* call, const Operand<Scalar>& A, int shift) {
  const auto product = [&backend, call, A, shift](bool adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) {
    const Scratch::Frame frame(backend.scratch());
    if (shift != 0) {
      const auto scaled = take_like(backend, X);
      backend.kernels<Scalar>().rescale(X, -shift / 2, scaled);
      X = scaled;
    }
    A.product(adjoint, X, Y);
    if (!std::isfinite(sum_squares(backend, Y, 0x1p-600))) {
      throw NonFiniteInput(message(call, "the operator's ", adjoint ? "apply_adjoint" : "apply",
                                   " returned a NaN or an infinity"));
    }
    if (shift != 0) backend.kernels<Scalar>().rescale(Y, shift / 2 - shift, Y);
  };
  return {A.rows, A.cols, std::nullopt, product, {}};
}

struct Survey {
  Magnitude norm;            ///< An estimate from 8 random columns.
  double noise;              ///< The rounding error of a product, relative to that.
  double adjoint_noise = 0;  ///< The same for a product of the adjoint with A's own range.
};

/// Given Y = A X, how far X^H (A^H Y) is from Y^H Y, relative to that. Such a Y is what the adjoint
/// will meet, and unlike a random one it can make all the terms of a sum alike. Y is overwritten.
template <class Scalar>
double adjoint_gap(Backend& backend, const Operand<Scalar>& A, ConstRef<Scalar> X, Ref<Scalar> Y) {
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const Magnitude size = frobenius_norm(backend, Y);
  if (size.fraction == 0) return 0;
  const auto W = backend.scratch().take<Scalar>(A.cols, X.cols());
  kernels.rescale(Y, -size.exponent, Y);
  Operands<Scalar>::apply(backend, A, true, Y, W);
  kernels.rescale(W, -size.exponent, W);
  const auto gap = take_product(backend, adjoint(Y), Y);
  subtract_product(backend, adjoint(X), W, gap);
  return std::sqrt(sum_squares(backend, gap, 1)) / (size.fraction * size.fraction);
}

/// Rounding is what a product has that is not linear: A (X C) differs from (A X) C by that alone.
template <class Scalar>
Survey survey(Backend& backend, const Operand<Scalar>& A) {
  constexpr Index columns = 8;
  constexpr Index checks = 4;
  Scratch& scratch = backend.scratch();
  const Scratch::Frame frame(scratch);
  const auto X = scratch.take<Scalar>(A.cols, columns);
  const auto Y = scratch.take<Scalar>(A.rows, columns);
  const auto C = scratch.take<Scalar>(columns, checks);
  const auto D = scratch.take<Scalar>(A.rows, checks);
  auto& kernels = backend.kernels<Scalar>();
  kernels.gaussian({0, 1U << 31}, 0, X);
  kernels.gaussian({1, 1U << 31}, 0, C);
  kernels.rescale(C, -2, C);
  Operands<Scalar>::apply(backend, A, false, X, Y);
  Operands<Scalar>::apply(backend, A, false, take_product(backend, X, C), D);
  subtract_product(backend, Y, C, D);
  const Magnitude size = frobenius_norm(backend, Y);
  if (size.fraction == 0) return {{}, 0};
  const Magnitude defect = frobenius_norm(backend, D);
  int exponent = 0;
  const double fraction = std::frexp(size.fraction / std::sqrt(columns), &exponent);
  return {{fraction, size.exponent + exponent},
          std::ldexp(defect.fraction / size.fraction, defect.exponent - size.exponent) *
              std::sqrt(columns / checks),
          adjoint_gap(backend, A, X.col_range(0, checks), Y.col_range(0, checks))};
}

}  // namespace rangeholder::detail
