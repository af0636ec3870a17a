#pragma once

// The small steps of the Gram panel. kernels.hpp says what they compute, and dense/gram_panel.hpp
// how they fit together.

#include "backend/kernels/entrywise.hpp"
#include "backend/kernels/kernels.hpp"
#include "backend/kernels/triangular.hpp"
#include "backend/scratch.hpp"

namespace rangeholder::detail::kernel {

/// Cholesky's factorisation G = R^H R and the LU factorisation of top + S R, side by side. Step j
/// changes only the rows and columns after j, so each step needs one barrier, and R, L and U can be
/// read from what the steps leave.
template <class T>
struct CholeskyAndLu {
  /// What step j needs to know of its pivots.
  struct Pivot {
    double inverse_square;  ///< 1 / R(j, j)^2
    T sign;                 ///< S(j) / R(j, j), where S(j) has the phase that enlarges U(j, j).
    T inverse;              ///< 1 / U(j, j)
  };

  KOKKOS_INLINE_FUNCTION T& g(Index i, Index j) const { return gram[i + j * side]; }
  KOKKOS_INLINE_FUNCTION T& a(Index i, Index j) const { return top[i + j * side]; }

  KOKKOS_INLINE_FUNCTION Pivot pivot(Index j) const {
    const double root = ::sqrt(real_part(g(j, j)));
    const T sign = phase(a(j, j), false);
    return {1 / real_part(g(j, j)), sign / root,
            conjugate(sign) / (::sqrt(squared_modulus(a(j, j))) + root)};
  }

  /// The entries of S R and of U in row j, and of L in column j.
  KOKKOS_INLINE_FUNCTION T signed_r(const Pivot& p, Index j, Index c) const {
    return p.sign * g(j, c);
  }
  KOKKOS_INLINE_FUNCTION T u(const Pivot& p, Index j, Index c) const {
    return a(j, c) + signed_r(p, j, c);
  }
  KOKKOS_INLINE_FUNCTION T l(const Pivot& p, Index i, Index j) const { return a(i, j) * p.inverse; }

  KOKKOS_INLINE_FUNCTION void eliminate(const Pivot& p, Index j, Index i, Index c) const {
    const T next_g = g(i, c) - g(i, j) * (g(j, c) * p.inverse_square);
    const T next_a = a(i, c) - l(p, i, j) * u(p, j, c);  // All the loads are under way at once.
    g(i, c) = next_g;
    a(i, c) = next_a;
  }

  T* gram;
  T* top;
  Index side;
};

/// Writes one entry of each result, once the first `kept` columns have been eliminated. A later
/// column is only scaled to unit norm, so that nothing made from it overflows.
template <class Scalar>
KOKKOS_INLINE_FUNCTION void write_gram_factors(const CholeskyAndLu<Wide<Scalar>>& work,
                                               const GramSquare<Scalar>& square, Index kept,
                                               double column_squares, Index i, Index j) {
  Wide<Scalar> in_l = i == j ? 1 : 0;
  Wide<Scalar> in_u = i == j ? ::sqrt(column_squares) : 0;
  Wide<Scalar> in_r = 0;
  if (j < kept && i > j) {
    in_l = work.l(work.pivot(j), i, j);
  } else if (j < kept) {
    in_u = work.u(work.pivot(i), i, j);
    in_r = -work.signed_r(work.pivot(i), i, j);
  }
  square.top(i, j) = narrowed<Scalar>(in_l);
  square.U(i, j) = narrowed<Scalar>(in_u);
  square.R(i, j) = narrowed<Scalar>(in_r);
}

template <class Exec, class Scalar>
void factor_gram_square(const Exec& exec, Scratch& scratch, ConstRef<Wide<Scalar>> G, double least,
                        GramSquare<Scalar> square, Ref<Scalar> above) {
  using T = Wide<Scalar>;
  // A smaller pivot counts as zero. The squares of larger ones are normal numbers.
  constexpr double tiny = is_single<Scalar> ? 0x1p-120 : 0x1p-900;
  const Index n = G.cols();
  const Scratch::Frame frame(scratch);
  const CholeskyAndLu<T> work{scratch.take<T>(n, n).data(), scratch.take<T>(n, n).data(), n};
  // The first team factors, and the others clear a column of `above` each, which saves a launch.
  for_each_team(
      exec, "rangeholder::gram_panel::square", above.empty() ? 1 : 1 + n, n * n,
      RANGEHOLDER_LAMBDA(const Team<Exec>& team) {
        if (team.index() > 0) {
          team.step(above.rows(), 1,
                    [&](Index i, Index) { above(i, team.index() - 1) = Scalar(0); });
          return;
        }
        team.step(n, n, [&](Index i, Index j) {
          work.g(i, j) = i <= j ? G(i, j) : conjugate(G(j, i));
          work.a(i, j) = T(square.top(i, j));
        });
        Index j = 0;
        for (; j < n && real_part(work.g(j, j)) > least * least * real_part(G(j, j)) + tiny; ++j) {
          const auto pivot = work.pivot(j);
          team.step(n - j - 1, n - j - 1,
                    [&](Index i, Index c) { work.eliminate(pivot, j, j + 1 + i, j + 1 + c); });
        }
        team.step(n, n, [&](Index i, Index c) {
          write_gram_factors(work, square, j, real_part(G(c, c)) + tiny, i, c);
          if (i + c == 0) square.kept(0, 0) = static_cast<double>(j);
        });
      });
}

/// The tau that makes I - tau v v^H unitary. From column `kept` on, it is the identity.
template <class Scalar>
struct UnitaryTau {
  KOKKOS_INLINE_FUNCTION Scalar operator()(Index j) const {
    return from_parts<Scalar>(static_cast<double>(j) < kept(0, 0) ? 2 / squares(j, 0) : 0, 0);
  }

  ConstRef<double> squares;
  ConstRef<double> kept;
};

}  // namespace rangeholder::detail::kernel
