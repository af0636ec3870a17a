#pragma once

#include <cmath>

#include "backend/scalar.hpp"

namespace rangeholder::detail {

/// H = I - tau v v^H with v = (1, scale x), for which H^H (alpha, x) = (beta, 0).
template <class Scalar>
struct Reflector {
  Scalar beta;
  Scalar tau;
  Scalar scale;
};

/// LAPACK's choice, where beta is real and alpha - beta does not cancel. `below` is |x|^2, and the
/// caller must ensure that the squares are far from overflow and underflow.
template <class Scalar>
KOKKOS_INLINE_FUNCTION Reflector<Scalar> elementary_reflector(Scalar alpha, double below) {
  const double real = real_part(alpha);
  const double imag = imag_part(alpha);
  const double beta = -::copysign(::sqrt(squared_modulus(alpha) + below), real);
  const double gap = real - beta;
  const double size = gap * gap + imag * imag;
  return {from_parts<Scalar>(beta, 0), from_parts<Scalar>(-gap / beta, -imag / beta),
          from_parts<Scalar>(gap / size, -imag / size)};
}

}  // namespace rangeholder::detail
