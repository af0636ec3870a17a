#pragma once

#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/kernels/for_each.hpp"
#include "backend/scalar.hpp"

namespace rangeholder::detail::kernel {

/// X = M^-1 X, for the upper or lower triangle of M, or its conjugate.
template <class Exec, class Scalar>
void substitute(const Exec& exec, ConstRef<Scalar> M, bool lower, bool conjugated, Ref<Scalar> X) {
  const Index n = M.rows();
  for_each(
      exec, "rangeholder::substitute", X.cols(), n * n * X.cols(), RANGEHOLDER_LAMBDA(Index j) {
        for (Index step = 0; step < n; ++step) {
          const Index i = lower ? step : n - 1 - step;
          Scalar sum = X(i, j);
          for (Index l = lower ? 0 : i + 1; l < (lower ? i : n); ++l) {
            sum -= (conjugated ? conjugate(M(i, l)) : M(i, l)) * X(l, j);
          }
          X(i, j) = sum / (conjugated ? conjugate(M(i, i)) : M(i, i));
        }
      });
}

/// Joins neighbouring runs of reflectors in pairs, by T12 = -T1 (G12 T2), where G = V^H V. Each
/// call writes one entry, in the given row of its pair. G's lower triangle holds G12 T2,
/// transposed.
template <class Scalar>
struct JoinRuns {
  KOKKOS_INLINE_FUNCTION void right(Index run, Index row, Index j) const {
    const Index middle = j / run * run;
    if (middle / run % 2 == 0) return;
    const Index i = middle - run + row;
    Scalar sum(0);
    for (Index l = middle; l <= j; ++l) sum += G(i, l) * T(l, j);
    G(j, i) = sum;
  }

  KOKKOS_INLINE_FUNCTION void left(Index run, Index row, Index j) const {
    const Index middle = j / run * run;
    if (middle / run % 2 == 0) return;
    const Index i = middle - run + row;
    Scalar sum(0);
    for (Index l = i; l < middle; ++l) sum -= T(i, l) * G(j, l);
    T(i, j) = sum;
  }

  Ref<Scalar> G;
  Ref<Scalar> T;
};

/// The triangle T, from each tau(j) and the upper triangle of G = V^H V, with no division.
/// It overwrites G's lower triangle. One team builds each block on the diagonal.
template <class Exec, class Scalar, class Tau>
void triangular_factor(const Exec& exec, Tau tau, Ref<Scalar> G, Ref<Scalar> T) {
  constexpr Index side = compiled::team_side;
  const Index n = T.cols();
  const JoinRuns<Scalar> join{G, T};
  for_each_team(
      exec, "rangeholder::panel::factor", ceil_div(n, side), lesser(n, side) * lesser(n, side),
      RANGEHOLDER_LAMBDA(const Team<Exec>& team) {
        const Index first = team.index() * side;
        const Index count = lesser(side, n - first);
        team.step(n - first, count, [&](Index i, Index j) {
          if (i >= j) T(first + i, first + j) = i == j ? tau(first + j) : Scalar(0);
        });
        for (Index run = 1; run < count; run *= 2) {
          team.step(run, count, [&](Index row, Index j) { join.right(run, row, first + j); });
          team.step(run, count, [&](Index row, Index j) { join.left(run, row, first + j); });
        }
      });
  for (Index run = side; run < n; run *= 2) {
    for_each_entry(
        exec, "rangeholder::panel::join_right", run, n,
        RANGEHOLDER_LAMBDA(Index row, Index j) { join.right(run, row, j); });
    for_each_entry(
        exec, "rangeholder::panel::join_left", run, n,
        RANGEHOLDER_LAMBDA(Index row, Index j) { join.left(run, row, j); });
  }
}

/// kernels.hpp says what it computes.
template <class Exec, class Scalar>
void skew(const Exec& exec, ConstRef<Scalar> X, bool adjoint, Ref<Scalar> W) {
  for_each_entry(
      exec, "rangeholder::skew", W.rows(), W.cols(), RANGEHOLDER_LAMBDA(Index i, Index j) {
        if (i == j) {
          W(i, j) = X(i, j) - real_part(X(i, j));
        } else if (adjoint) {
          W(i, j) = i > j ? X(i, j) - conjugate(X(j, i)) : Scalar(0);
        } else {
          W(i, j) = i > j ? X(i, j) : -conjugate(X(j, i));
        }
      });
}

}  // namespace rangeholder::detail::kernel
