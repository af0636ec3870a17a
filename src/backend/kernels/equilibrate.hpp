#pragma once

#include <cmath>

#include "backend/kernels/entrywise.hpp"
#include "backend/kernels/for_each.hpp"
#include "backend/scratch.hpp"

namespace rangeholder::detail::kernel {

template <class Scalar>
KOKKOS_INLINE_FUNCTION double largest_part(Scalar x) {
  return ::fmax(::fabs(static_cast<double>(real_part(x))),
                ::fabs(static_cast<double>(imag_part(x))));
}

/// The power of two that brings a number near 1.
KOKKOS_INLINE_FUNCTION double unit_scale(double size) {
  constexpr double limit = 0x1p1000;  // Within it, a scale and its inverse are both normal numbers.
  return ::ldexp(1.0, -::ilogb(::fmin(::fmax(size, 1 / limit), limit)));
}

/// Multiplies column j of X by scales(j), the power of two that brings its largest entry near 1.
template <class Exec, class Scalar>
void equilibrate(const Exec& exec, Scratch& scratch, Ref<Scalar> X, Ref<double> scales) {
  constexpr Index length = compiled::team_terms;
  const Index pieces = ceil_div(X.rows(), length);
  const Scratch::Frame frame(scratch);
  const auto largest = scratch.take<double>(pieces, X.cols());
  for_each_team(
      exec, "rangeholder::equilibrate::largest", pieces * X.cols(), lesser(X.rows(), length),
      RANGEHOLDER_LAMBDA(const Team<Exec>& team) {
        const Index j = team.index() / pieces;
        const Index first = team.index() % pieces * length;
        const double size = team.largest(lesser(length, X.rows() - first),
                                         [&](Index i) { return largest_part(X(first + i, j)); });
        const double scale = unit_scale(size);
        team.step(pieces == 1 ? X.rows() : 1, 1, [&](Index i, Index) {
          if (i == 0) largest(first / length, j) = size;
          if (pieces > 1) return;  // The other pieces' teams may not have run yet.
          if (i == 0) scales(j, 0) = scale;
          X(i, j) = times(X(i, j), scale, 1);
        });
      });
  if (pieces <= 1) return;
  for_each(
      exec, "rangeholder::equilibrate::scales", X.cols(), pieces * X.cols(),
      RANGEHOLDER_LAMBDA(Index j) {
        double size = 0;
        for (Index p = 0; p < pieces; ++p) size = ::fmax(size, largest(p, j));
        scales(j, 0) = unit_scale(size);
      });
  for_each_entry(
      exec, "rangeholder::equilibrate::scale", X.rows(), X.cols(),
      RANGEHOLDER_LAMBDA(Index i, Index j) { X(i, j) = times(X(i, j), scales(j, 0), 1); });
}

template <class Exec, class Scalar>
void largest_entries(const Exec& exec, Scratch& scratch, ConstRef<Scalar> X, Ref<Scalar> d) {
  constexpr Index run = 1024;
  const Scratch::Frame frame(scratch);
  const auto partial =
      X.rows() <= run ? d.transposed() : scratch.take<Scalar>(ceil_div(X.rows(), run), X.cols());
  for_each(
      exec, "rangeholder::largest_entries", partial.rows() * X.cols(), X.rows() * X.cols(),
      RANGEHOLDER_LAMBDA(Index item) {
        const Index first = item % partial.rows() * run;
        const Index j = item / partial.rows();
        Scalar largest(0);
        double size = 0;
        for (Index i = first; i < lesser(first + run, X.rows()); ++i) {
          if (!(squared_modulus(X(i, j)) > size)) continue;
          largest = X(i, j);
          size = squared_modulus(largest);
        }
        partial(first / run, j) = largest;
      });
  if (X.rows() > run) largest_entries(exec, scratch, partial, d);
}

}  // namespace rangeholder::detail::kernel
