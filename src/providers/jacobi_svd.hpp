#pragma once

#include "backend/kernels/entrywise.hpp"
#include "backend/kernels/jacobi.hpp"
#include "backend/message.hpp"
#include "dense/norms.hpp"
#include "dense/panel_qr.hpp"

namespace rangeholder::detail {

/// DenseProvider::svd by one-sided Jacobi rotations, in double. They leave M V = U S with
/// orthogonal columns, and a QR factorisation of that gives an orthonormal U even where S is zero.
template <class Exec, class Scalar>
void jacobi_svd(const Exec& exec, Backend& backend, ConstRef<Scalar> M, Ref<Scalar> U,
                Ref<Real<Scalar>> S, Ref<Scalar> Vh) {
  using W = Wide<Scalar>;
  constexpr int most_sweeps = 80;
  Scratch& scratch = backend.scratch();
  const Scratch::Frame frame(scratch);
  auto& kernels = backend.kernels<W>();
  const Index n = M.rows();
  const auto both = scratch.take<W>(U.empty() ? n : 2 * n, n);
  const auto rotated = scratch.take<double>(n, 1);
  kernel::convert(exec, M, both.row_range(0, n));
  const int exponent = frobenius_norm(backend, both.row_range(0, n)).exponent;
  kernels.rescale(both.row_range(0, n), -exponent, both.row_range(0, n));
  kernels.identity(0, both.row_range(n, both.rows()));
  // Columns count as orthogonal once their cosine is down to the rounding of the result's type.
  const double tolerance = jacobi_tolerance(is_single<Scalar>);
  for (int sweep = 0;; ++sweep) {
    backend.kernels<double>().zero(rotated);
    for (Index round = 0; round < n + n % 2 - 1; ++round)
      kernel::jacobi_round(exec, round, tolerance, both, rotated);
    if (sum_squares(backend, rotated, 1) == 0) break;
    if (sweep == most_sweeps)
      throw ProviderError(message("portable", "the Jacobi SVD did not converge"));
  }
  const auto sorted = scratch.take<W>(both.rows(), n);
  kernels.row_squares(both.row_range(0, n).transposed(), 1, rotated);
  kernel::sort_columns(exec, rotated, both, sorted, S);
  backend.kernels<Real<Scalar>>().rescale(S, exponent, S);
  if (U.empty()) return;

  const auto spare = both.row_range(n, 2 * n);
  PanelQr<W>(backend, sorted.row_range(0, n)).form_for_positive_r(spare, both.row_range(0, n));
  kernel::convert(exec, both.row_range(0, n), U);
  kernels.conjugate(sorted.row_range(n, 2 * n).transposed(), spare);
  kernel::convert(exec, spare, Vh);
}

}  // namespace rangeholder::detail
