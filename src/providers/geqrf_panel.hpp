#pragma once

// DenseProvider::factor_panel for a provider that has only LAPACK's geqrf, or the like.

#include "backend/backend.hpp"
#include "backend/kernels/equilibrate.hpp"
#include "backend/kernels/triangular.hpp"
#include "dense/long_sums.hpp"

namespace rangeholder::detail {

namespace kernel {

/// A vendor's norm of a column is wrong if its squares underflow, or if it adds many equal ones
/// sequentially, and then so is tau. This restores 2 Re tau = |tau|^2 v^H v, given each v^H v, and
/// so an orthonormal Q. What it adds to the residual is no more than that error was.
template <class Exec, class Scalar>
void mend_tau(const Exec& exec, ConstRef<double> squares, Ref<Scalar> tau) {
  for_each(
      exec, "rangeholder::panel::mend", tau.rows(), tau.rows(), RANGEHOLDER_LAMBDA(Index j) {
        const double size = squared_modulus(tau(j, 0)) * squares(j, 0);
        if (size > 0) tau(j, 0) = times(tau(j, 0), 2 * real_part(tau(j, 0)), 1 / size);
      });
}

}  // namespace kernel

/// geqrf(tau) factors Y in place. It sees columns of about unit size, since no vendor promises
/// that its norms survive overflow and underflow; reflectors do not depend on a column's scale.
template <class Exec, class Scalar, class Geqrf>
void factor_with_geqrf(const Exec& exec, Backend& backend, Ref<Scalar> Y, Ref<Scalar> T,
                       const Geqrf& geqrf) {
  Scratch& scratch = backend.scratch();
  const Scratch::Frame frame(scratch);
  const Index n = Y.cols();
  const auto scales = scratch.take<double>(n, 1);
  const auto tau = scratch.take<Scalar>(n, 1);
  kernel::column_scales(exec, scratch, Y, scales);
  kernel::scale_columns(exec, scales, false, Y);
  geqrf(tau);

  // R is saved while Y holds the explicit V.
  const auto top = Y.row_range(0, n);
  const auto saved = scratch.take<Scalar>(n, n);
  const auto G = scratch.take<Scalar>(n, n);
  const auto squares = scratch.take<double>(n, 1);
  auto& kernels = backend.kernels<Scalar>();
  kernels.copy(top, saved);
  kernels.make_unit_lower(0, Y);
  gemm_in_runs(backend, {Op::adjoint, Op::none, 1, Y, Y}, 0, G);
  kernels.row_squares(Y.transposed(), 1, squares);
  kernel::mend_tau(exec, squares, tau);
  kernels.copy(saved, top);
  kernel::scale_columns(exec, scales, true, Y);
  kernel::triangular_factor(exec, tau, G, saved, T);
}

}  // namespace rangeholder::detail
