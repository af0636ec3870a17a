#pragma once

// The steps of a one-sided Jacobi SVD: rotate pairs of columns of M until all are orthogonal, and
// apply the same rotations to V.

#include <cmath>
#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/kernels/for_each.hpp"
#include "backend/scalar.hpp"

namespace rangeholder::detail::kernel {

/// One round of a round-robin ordering, which pairs each column with one other. `both` is M above
/// V. A pair that was not yet orthogonal sets its entry of `rotated`.
template <class Exec, class Scalar>
void jacobi_round(const Exec& exec, Index round, double tolerance, Ref<Scalar> both,
                  Ref<double> rotated) {
  constexpr double negligible = 1e-60;  // M has a norm near 1, so such a column counts as zero.
  const Index n = both.cols();
  const Index players = n + n % 2;
  for_each(
      exec, "rangeholder::jacobi::rotate", players / 2, 4 * n * n, RANGEHOLDER_LAMBDA(Index pair) {
        const Index p = (round + pair) % (players - 1);
        const Index q = pair == 0 ? players - 1 : (round + players - 1 - pair) % (players - 1);
        if (q >= n) return;
        double pp = 0;
        double qq = 0;
        Scalar pq(0);
        for (Index i = 0; i < n; ++i) {
          pp += squared_modulus(both(i, p));
          qq += squared_modulus(both(i, q));
          pq += conjugate(both(i, p)) * both(i, q);
        }
        const double size = ::sqrt(squared_modulus(pq));
        if (size <= tolerance * ::sqrt(pp * qq) || ::fmin(pp, qq) < negligible) return;
        rotated(pair, 0) = 1;
        const double zeta = (qq - pp) / (2 * size);
        const double t = ::copysign(1.0, zeta) / (::fabs(zeta) + ::sqrt(1 + zeta * zeta));
        const double c = 1 / ::sqrt(1 + t * t);
        const Scalar s = pq * (t * c / size);
        const double less = t * t * c * c / (1 + c);  // 1 - c, which keeps small rotations exact.
        for (Index i = 0; i < both.rows(); ++i) {
          const Scalar x = both(i, p);
          const Scalar y = both(i, q);
          both(i, p) = x - (less * x + conjugate(s) * y);
          both(i, q) = y + (s * x - less * y);
        }
      });
}

/// Copies the columns to `to` in descending order of `squares`, and writes their square roots.
template <class Exec, class Scalar, class Value>
void sort_columns(const Exec& exec, ConstRef<double> squares, ConstRef<Scalar> from, Ref<Scalar> to,
                  Ref<Value> roots) {
  const Index n = from.cols();
  for_each(
      exec, "rangeholder::jacobi::sort", n, n * n, RANGEHOLDER_LAMBDA(Index j) {
        Index place = 0;
        for (Index l = 0; l < n; ++l)
          place +=
              squares(l, 0) > squares(j, 0) || (squares(l, 0) == squares(j, 0) && l < j) ? 1 : 0;
        roots(place, 0) = static_cast<Value>(::sqrt(squares(j, 0)));
        for (Index i = 0; i < from.rows(); ++i) to(i, place) = from(i, j);
      });
}

}  // namespace rangeholder::detail::kernel
