#pragma once

// Each scalar type has a submodule, such as _core.float64, which these functions fill.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <rangeholder/svd.hpp>

#include "python/source.hpp"

namespace rangeholder::python {

template <class Scalar>
struct Bindings {
  static void factorizations(nb::module_& module);
  static void stream(nb::module_& module);
  static void qr(nb::module_& module);
};

void bind_adam(nb::module_& float32, nb::module_& float64);

#define RANGEHOLDER_BIND_EACH_SCALAR(part)                            \
  template void Bindings<float>::part(nb::module_&);                  \
  template void Bindings<double>::part(nb::module_&);                 \
  template void Bindings<Kokkos::complex<float>>::part(nb::module_&); \
  template void Bindings<Kokkos::complex<double>>::part(nb::module_&);

inline nb::tuple to_python(const detail::Summary& summary) {
  return nb::make_tuple(to_string(summary.accuracy.status), summary.accuracy.error,
                        to_string(summary.accuracy.kind), to_string(summary.method),
                        summary.needed_rank, summary.needed_memory);
}

template <class Scalar>
nb::object mean_to_python(const Owned<Scalar>& mean, const Place& place) {
  return mean.memory ? to_python(mean, place, As::vector) : nb::none();
}

/// An SVD in memory that Python can keep.
template <class Scalar>
struct SvdResult {
  /// run(make_storage) writes the factors, and returns their summary.
  template <class Run>
  SvdResult(Backend& backend, const Run& run) {
    summary = run([&](Index u_rows, Index v_rows, Index rank) {
      U = V = {};  // Free any earlier attempt first, so that the two are never held together.
      U = allocate<Scalar>(backend, u_rows, rank);
      S = allocate<Real<Scalar>>(backend, rank);
      V = allocate<Scalar>(backend, v_rows, rank);
      return detail::SvdStorage<Scalar>{U.ref, S.ref, V.ref};
    });
    if (detail::is_complex<Scalar>) backend.kernels<Scalar>().conjugate(V.ref, V.ref);
  }

  /// (summary, mean, U, S, Vh, norm)
  nb::tuple in_python(const Place& place) const {
    return nb::make_tuple(to_python(summary), mean_to_python(mean, place), to_python(U, place),
                          to_python(S, place, As::vector), to_python(V, place, As::transposed),
                          summary.norm);
  }

  Owned<Scalar> U;
  Owned<Real<Scalar>> S;
  Owned<Scalar> V;  ///< It is conjugated.
  Owned<Scalar> mean;
  detail::SvdSummary summary{};
};

}  // namespace rangeholder::python
