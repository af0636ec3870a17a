#pragma once

#include <cmath>
#include <rangeholder/errors.hpp>

#include "backend/message.hpp"
#include "dense/norms.hpp"

namespace rangeholder::detail {

/// X = op(R)^-1 X or X op(R)^-1, for column-major matrices. Only R's upper triangle is read.
template <class Scalar>
void solve_upper(Backend& backend, Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) {
  if (!X.empty()) backend.provider<Scalar>().solve_upper(side, op, R, X);
}

/// Throws SingularMatrix if the columns of the triangle R, whatever their sizes, are dependent to
/// within the rounding of a QR factorisation of `rows` rows. A small diagonal entry is neither
/// necessary nor sufficient for that, so this estimates the norm of the inverse from random
/// vectors.
template <class Scalar>
void check_full_rank(Backend& backend, const char* call, ConstRef<Scalar> R, Index rows) {
  constexpr Index vectors = 4;
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto scaled = backend.scratch().take<Scalar>(R.rows(), R.rows());
  const auto X = backend.scratch().take<Scalar>(R.rows(), vectors);
  kernels.copy_upper(R, 0, scaled);
  kernels.equilibrate(scaled);
  kernels.gaussian({0, 0}, 0, X);
  solve_upper(backend, Side::left, Op::none, scaled, X);
  const double condition = std::sqrt(sum_squares(backend, X, 1) / vectors);
  const double rounding = qr_rounding(rows, epsilon<Scalar>);
  if (!(condition * rounding < 1)) {
    throw SingularMatrix(message(call, "the first ", R.rows(), " columns are linearly dependent: ",
                                 "their condition number is over ", 1 / rounding));
  }
}

}  // namespace rangeholder::detail
