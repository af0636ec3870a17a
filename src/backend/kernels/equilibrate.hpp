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

/// scales(j) = the power of two that brings the largest entry of Y's column j near 1.
template <class Exec, class Scalar>
void column_scales(const Exec& exec, Scratch& scratch, ConstRef<Scalar> Y, Ref<double> scales) {
  constexpr Index parts_of_a_column = 256;  // They are searched in parallel.
  constexpr double limit = 0x1p1000;  // Within it, a scale and its inverse are both normal numbers.
  const Scratch::Frame frame(scratch);
  const auto partial = scratch.take<double>(lesser(Y.rows(), parts_of_a_column), Y.cols());
  for_each_entry(
      exec, "rangeholder::panel::largest", partial.rows(), partial.cols(),
      RANGEHOLDER_LAMBDA(Index first, Index j) {
        double largest = 0;
        for (Index i = first; i < Y.rows(); i += partial.rows()) {
          largest = ::fmax(largest, largest_part(Y(i, j)));
        }
        partial(first, j) = largest;
      });
  for_each(
      exec, "rangeholder::panel::scales", Y.cols(), partial.rows() * Y.cols(),
      RANGEHOLDER_LAMBDA(Index j) {
        double largest = 1 / limit;
        for (Index i = 0; i < partial.rows(); ++i) largest = ::fmax(largest, partial(i, j));
        scales(j, 0) = ::ldexp(1.0, -::ilogb(::fmin(largest, limit)));
      });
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

/// Multiplies Y's columns by their scales or, with `undo`, divides its upper triangle by them.
template <class Exec, class Scalar>
void scale_columns(const Exec& exec, ConstRef<double> scales, bool undo, Ref<Scalar> Y) {
  for_each_entry(
      exec, "rangeholder::panel::scale", undo ? Y.cols() : Y.rows(), Y.cols(),
      RANGEHOLDER_LAMBDA(Index i, Index j) {
        if (!undo || i <= j) Y(i, j) = times(Y(i, j), undo ? 1 / scales(j, 0) : scales(j, 0), 1);
      });
}

template <class Exec, class Scalar>
void equilibrate(const Exec& exec, Scratch& scratch, Ref<Scalar> X) {
  const Scratch::Frame frame(scratch);
  const auto scales = scratch.take<double>(X.cols(), 1);
  column_scales(exec, scratch, X, scales);
  scale_columns(exec, scales, false, X);
}

}  // namespace rangeholder::detail::kernel
