#pragma once

// Householder reflectors for a block of samples Y, from its Gram matrix, by products alone.
//
//     Y^H Y = R^H R              Cholesky, in double, up to the first nearly dependent column
//     Y_top + S R = L U          with the signs S that enlarge the pivots
//     V = [L; Y_rest U^-1]       as Ballard et al. (2014) reconstruct V from a QR factorisation
//     T^-1 = the strict upper triangle of V^H V, plus half of its diagonal
//
// With that T, I - V T V^H is unitary whatever V is. So what the Gram matrix loses only turns the
// new columns of Q away from Y's span, which costs rank and never orthogonality.

#include "dense/gram.hpp"

namespace rangeholder::detail {

/// Y^H Y in double precision, in the caller's frame.
template <class Scalar>
Ref<Wide<Scalar>> take_wide_gram(Backend& backend, Ref<Scalar> Y) {
  // However a sum is rounded in double, that is nothing to a float.
  const Backend::Allowing sums(backend, is_single<Scalar> ? Products::plain : backend.products());
  return take_gram(backend, DenseRef(in_precision<Wide<Scalar>>(backend, Y)), 0);
}

/// Overwrites Y with V, including its ones and zeros, and `above` with zeros. kept(0) receives the
/// number of columns that are of use. Returns R, in the caller's frame. With several processes, Y
/// must be sharded.
template <class Scalar>
Ref<Scalar> take_gram_panel(Backend& backend, Ref<Scalar> Y, Ref<Scalar> above, double least,
                            Ref<double> kept) {
  auto& kernels = backend.kernels<Scalar>();
  const Index n = Y.cols();
  const auto all = backend.scratch().take<Scalar>(n, 3 * n);
  const Scratch::Frame frame(backend.scratch());
  const auto top = Y.row_range(0, n);
  const GramSquare<Scalar> square{Y.sharded() ? all.col_range(0, n) : top, all.col_range(n, 2 * n),
                                  all.col_range(2 * n, 3 * n), kept};
  if (Y.sharded()) kernels.copy(top, square.top);
  kernels.factor_gram_square(take_wide_gram(backend, Y), least, square, above.local());
  if (Y.sharded()) {  // Processes need not round alike, and a sign can turn on the last bit.
    broadcast(backend, all);
    broadcast(backend, kept);
    kernels.copy(square.top, top);
  }
  divide_by_triangle(backend, square.U, Y.row_range(n, Y.rows()));
  return square.R;
}

/// Writes T for the reflectors V, given W = V^H V. A product may sum W's diagonal badly, since its
/// terms have one sign, so that is summed again.
template <class Scalar>
void write_unitary_factor(Backend& backend, ConstRef<Scalar> V, Ref<Scalar> W,
                          ConstRef<double> kept, Ref<Scalar> T) {
  const Scratch::Frame frame(backend.scratch());
  const auto squares = backend.scratch().take<double>(V.cols(), 1);
  backend.kernels<Scalar>().row_squares(V.local().transposed(), 1, squares);
  sum_over_processes(backend, squares);
  backend.kernels<Scalar>().unitary_factor(W, squares, kept, T);
}

}  // namespace rangeholder::detail
