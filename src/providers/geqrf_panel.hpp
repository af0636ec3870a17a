#pragma once

// DenseProvider::factor_panel for a provider that has only LAPACK's geqrf, or the like.

#include "backend/backend.hpp"
#include "backend/kernels/equilibrate.hpp"
#include "backend/kernels/triangular.hpp"
#include "dense/long_sums.hpp"

namespace rangeholder::detail {

namespace kernel {

/// A vendor's norm of a column is wrong if its squares underflow, or if it adds many equal ones
/// sequentially, and then so is tau. This restores 2 Re tau = |tau|^2 v^H v, and so an orthonormal
/// Q. What it adds to the residual is no more than that error was.
template <class Scalar>
struct MendedTau {
  KOKKOS_INLINE_FUNCTION Scalar operator()(Index j) const {
    CompensatedSum<double> sum;
    for (Index p = 0; p < squares.rows(); ++p) sum.add(squares(p, j));
    const double size = squared_modulus(tau(j, 0)) * sum.value();
    return size > 0 ? times(tau(j, 0), 2 * real_part(tau(j, 0)), 1 / size) : tau(j, 0);
  }

  ConstRef<Scalar> tau;
  ConstRef<double> squares;  ///< Column j adds up to v_j^H v_j.
};

/// Moves R out of Y and undoes its scales, which leaves V with its ones and zeros. squares(p, j)
/// receives the squares in piece p of V's column j.
template <class Exec, class Scalar>
void split_panel(const Exec& exec, Ref<Scalar> Y, ConstRef<double> scales, Ref<Scalar> R,
                 Ref<double> squares) {
  constexpr Index length = compiled::team_terms;
  for_each_team(
      exec, "rangeholder::panel::split", squares.rows() * Y.cols(), lesser(Y.rows(), length),
      RANGEHOLDER_LAMBDA(const Team<Exec>& team) {
        const Index j = team.index() / squares.rows();
        const Index first = team.index() % squares.rows() * length;
        const Index count = lesser(length, Y.rows() - first);
        team.step(first <= j ? lesser(count, j + 1 - first) : 0, 1, [&](Index row, Index) {
          const Index i = first + row;
          R(i, j) = times(Y(i, j), 1 / scales(j, 0), 1);
          Y(i, j) = Scalar(i == j ? 1 : 0);
        });
        const double sum =
            team.sum(count, [&](Index i) { return squared_modulus(Y(first + i, j)); });
        team.step(1, 1, [&](Index, Index) { squares(first / length, j) = sum; });
      });
}

/// Copies the upper triangle, and leaves the rest of `to` alone.
template <class Exec, class Scalar>
void write_upper(const Exec& exec, ConstRef<Scalar> from, Ref<Scalar> to) {
  for_each_entry(
      exec, "rangeholder::panel::restore", from.rows(), from.cols(),
      RANGEHOLDER_LAMBDA(Index i, Index j) {
        if (i <= j) to(i, j) = from(i, j);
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
  kernel::equilibrate(exec, scratch, Y, scales);
  geqrf(tau);

  const auto R = scratch.take<Scalar>(n, n);
  const auto G = scratch.take<Scalar>(n, n);
  const auto squares = scratch.take<double>(ceil_div(Y.rows(), compiled::team_terms), n);
  kernel::split_panel(exec, Y, scales, R, squares);
  gemm_in_runs(backend, {Op::adjoint, Op::none, 1, Y, Y}, 0, G);
  kernel::write_upper(exec, R, Y);
  kernel::triangular_factor(exec, kernel::MendedTau<Scalar>{tau, squares}, G, T);
}

}  // namespace rangeholder::detail
