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

/// The upper triangle of T, from tau and G = V^H V, with no division. Runs of 1, 2, 4, ...
/// reflectors join in pairs, by T12 = -T1 (G12 T2). W is as large as T.
template <class Exec, class Scalar>
void triangular_factor(const Exec& exec, ConstRef<Scalar> tau, ConstRef<Scalar> G, Ref<Scalar> W,
                       Ref<Scalar> T) {
  const Index n = T.cols();
  for_each(
      exec, "rangeholder::panel::tau", n, n, RANGEHOLDER_LAMBDA(Index j) { T(j, j) = tau(j, 0); });
  for (Index run = 1; run < n; run *= 2) {
    for_each_entry(
        exec, "rangeholder::panel::join_right", run, n, RANGEHOLDER_LAMBDA(Index row, Index j) {
          if (j / run % 2 == 0) return;
          const Index middle = j / run * run;
          const Index i = middle - run + row;
          Scalar sum(0);
          for (Index l = middle; l <= j; ++l) sum += G(i, l) * T(l, j);
          W(i, j) = sum;
        });
    for_each_entry(
        exec, "rangeholder::panel::join_left", run, n, RANGEHOLDER_LAMBDA(Index row, Index j) {
          if (j / run % 2 == 0) return;
          const Index middle = j / run * run;
          const Index i = middle - run + row;
          Scalar sum(0);
          for (Index l = i; l < middle; ++l) sum -= T(i, l) * W(l, j);
          T(i, j) = sum;
        });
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
