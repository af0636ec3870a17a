#pragma once

// Kernels that treat each entry independently. kernels.hpp says what they compute.

#include <cmath>
#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/kernels/for_each.hpp"
#include "backend/kernels/host_loops.hpp"
#include "backend/scalar.hpp"

namespace rangeholder::detail::kernel {

/// Whether entries next to each other in memory lie along a row.
template <class Scalar>
bool runs_along_rows(ConstRef<Scalar> X) {
  return X.cols() > 1 && (X.rows() == 1 || X.col_stride() < X.row_stride());
}

/// Runs body(i, j) over X, in the order of its storage.
template <class Exec, class Scalar, class Body>
void sweep(const Exec& exec, const char* label, ConstRef<Scalar> X, const Body& body) {
  for_each_entry(exec, label, X.rows(), X.cols(), body, runs_along_rows(X));
}

template <class T>
KOKKOS_INLINE_FUNCTION T times(T x, double a, double b) {
  return static_cast<T>(x * a * b);
}
template <class T>
KOKKOS_INLINE_FUNCTION Kokkos::complex<T> times(Kokkos::complex<T> x, double a, double b) {
  return {times(x.real(), a, b), times(x.imag(), a, b)};
}

template <class T>
KOKKOS_INLINE_FUNCTION T phase(T d, bool /*conjugate*/) {
  return d < 0 ? T(-1) : T(1);
}
template <class T>
KOKKOS_INLINE_FUNCTION Kokkos::complex<T> phase(Kokkos::complex<T> d, bool conjugate) {
  const double size = ::hypot(static_cast<double>(d.real()), static_cast<double>(d.imag()));
  if (size == 0) return {T(1), T(0)};
  return {static_cast<T>(d.real() / size),
          static_cast<T>((conjugate ? -d.imag() : d.imag()) / size)};
}

template <class Exec, class Scalar>
void identity(const Exec& exec, Index first, Ref<Scalar> X) {
  sweep(
      exec, "rangeholder::identity", X,
      RANGEHOLDER_LAMBDA(Index i, Index j) { X(i, j) = i == first + j ? Scalar(1) : Scalar(0); });
}

template <class Exec, class Scalar>
void copy(const Exec& exec, ConstRef<Scalar> from, Ref<Scalar> to) {
  sweep(
      exec, "rangeholder::copy", to,
      RANGEHOLDER_LAMBDA(Index i, Index j) { to(i, j) = from(i, j); });
}

template <class Exec, class Scalar>
void gather_rows(const Exec& exec, ConstRef<Index> rows, ConstRef<Scalar> from, Ref<Scalar> to) {
  sweep(
      exec, "rangeholder::gather_rows", to,
      RANGEHOLDER_LAMBDA(Index i, Index j) { to(i, j) = from(rows(i, 0), j); });
}

template <class Exec, class From, class To>
void convert(const Exec& exec, ConstRef<From> from, Ref<To> to) {
  sweep(
      exec, "rangeholder::convert", to, RANGEHOLDER_LAMBDA(Index i, Index j) {
        to(i, j) = from_parts<To>(real_part(from(i, j)), imag_part(from(i, j)));
      });
}

template <class Exec, class Scalar>
void subtract(const Exec& exec, ConstRef<Scalar> X, ConstRef<Scalar> Y, Ref<Scalar> to) {
  if (runs_along_rows(to)) return subtract(exec, X.transposed(), Y.transposed(), to.transposed());
  if constexpr (runs_on_host<Exec>) {
    if (X.row_stride() == 1 && Y.row_stride() <= 1 && to.row_stride() == 1 && !to.empty()) {
      const Threads& threads = exec;
      return threads.share_rows(
          "rangeholder::subtract", threads.workers_for(to.rows(), to.cols()), to.rows(),
          [&](Index /*worker*/, Index first, Index last) {
            using T = Real<Scalar>;
            constexpr int reals = parts<Scalar>;
            subtract_columns((last - first) * reals, to.cols(),
                             reinterpret_cast<const T*>(&X(first, 0)), X.col_stride() * reals,
                             reinterpret_cast<const T*>(&Y(first, 0)), Y.col_stride() * reals,
                             Y.row_stride() == 0 ? reals : 0, reinterpret_cast<T*>(&to(first, 0)),
                             to.col_stride() * reals);
          });
    }
  }
  for_each_entry(
      exec, "rangeholder::subtract", to.rows(), to.cols(),
      RANGEHOLDER_LAMBDA(Index i, Index j) { to(i, j) = X(i, j) - Y(i, j); });
}

template <class Exec, class Scalar>
void copy_upper(const Exec& exec, ConstRef<Scalar> from, Index offset, Ref<Scalar> to) {
  for_each_entry(
      exec, "rangeholder::copy_upper", to.rows(), to.cols(), RANGEHOLDER_LAMBDA(Index i, Index j) {
        to(i, j) = i <= j + offset ? from(i, j) : Scalar(0);
      });
}

template <class Exec, class Scalar>
void make_unit_lower(const Exec& exec, Index offset, Ref<Scalar> X) {
  for_each_entry(
      exec, "rangeholder::make_unit_lower", lesser(X.rows(), offset + X.cols()), X.cols(),
      RANGEHOLDER_LAMBDA(Index i, Index j) {
        if (i <= j + offset) X(i, j) = i == j + offset ? Scalar(1) : Scalar(0);
      });
}

template <class Exec, class Scalar>
void rescale(const Exec& exec, ConstRef<Scalar> from, int exponent, Ref<Scalar> to) {
  // Two factors, since 2^exponent itself may not be a double.
  const double a = std::ldexp(1.0, exponent / 2);
  const double b = std::ldexp(1.0, exponent - exponent / 2);
  sweep(
      exec, "rangeholder::rescale", to,
      RANGEHOLDER_LAMBDA(Index i, Index j) { to(i, j) = times(from(i, j), a, b); });
}

template <class Exec, class Scalar>
void add(const Exec& exec, int sign, ConstRef<Scalar> X, Ref<Scalar> Y) {
  const auto factor = static_cast<Real<Scalar>>(sign);
  sweep(
      exec, "rangeholder::add", Y,
      RANGEHOLDER_LAMBDA(Index i, Index j) { Y(i, j) += factor * X(i, j); });
}

template <class Exec, class Scalar>
void conjugate_entries(const Exec& exec, ConstRef<Scalar> from, Ref<Scalar> to) {
  sweep(
      exec, "rangeholder::conjugate", to,
      RANGEHOLDER_LAMBDA(Index i, Index j) { to(i, j) = conjugate(from(i, j)); });
}

template <class Exec, class Scalar>
void scale_rows(const Exec& exec, ConstRef<Real<Scalar>> s, Ref<Scalar> X) {
  sweep(
      exec, "rangeholder::scale_rows", X,
      RANGEHOLDER_LAMBDA(Index i, Index j) { X(i, j) *= s(i, 0); });
}

template <class Exec, class Scalar>
void apply_phases(const Exec& exec, ConstRef<Scalar> d, bool conjugate, Ref<Scalar> X) {
  sweep(
      exec, "rangeholder::apply_phases", X,
      RANGEHOLDER_LAMBDA(Index i, Index j) { X(i, j) *= phase(d(i, 0), conjugate); });
}

}  // namespace rangeholder::detail::kernel
