#pragma once

#include <algorithm>
#include <functional>

#include "dense/multiply.hpp"
#include "dense/norms.hpp"
#include "dense/small_svd.hpp"

namespace rangeholder::detail {

/// Whether U diag(S) Vh is as good an SVD of the square M as LAPACK's would be. It waits once. A
/// matrix whose squares overflow or underflow fails.
template <class Scalar>
bool is_accurate_svd(Backend& backend, ConstRef<Scalar> M, ConstRef<Scalar> U,
                     ConstRef<Real<Scalar>> S, ConstRef<Scalar> Vh) {
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto E = take_copy(backend, M);
  const auto scaled = take_copy(backend, Vh);
  const auto ask = [&](ConstRef<Scalar> X) { return Squares(backend, DenseRef(X), false, 1); };

  Squares whole = ask(M);
  kernels.scale_rows(S, scaled);
  subtract_product(backend, U, scaled, E);
  Squares residual = ask(E);
  kernels.identity(0, E);
  subtract_product(backend, adjoint(U), U, E);
  Squares left = ask(E);
  kernels.identity(0, E);
  subtract_product(backend, Vh, adjoint(Vh), E);
  Squares right = ask(E);

  const std::vector<double> values = download_reals(backend, S);
  const double allowed = std::pow(small_svd_rounding(M.rows(), epsilon<Scalar>), 2);
  const double limit = allowed * whole.total();
  const double per_column = allowed * static_cast<double>(M.rows());
  return std::isnormal(limit) && residual.total() <= limit && left.total() <= per_column &&
         right.total() <= per_column && values.back() >= 0 &&
         std::is_sorted(values.begin(), values.end(), std::greater<>());
}

}  // namespace rangeholder::detail
