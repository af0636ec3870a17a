#pragma once

// Checks that rounding a file's values to the scalar type leaves a centred result true.

#include <cmath>
#include <limits>
#include <rangeholder/status.hpp>
#include <rangeholder/target.hpp>

#include "cli/operands.hpp"

namespace rangeholder::cli {

/// A measured error is promised to be within this share of the true one.
constexpr double error_accuracy = 0.05;

/// Whether a result's error and status still hold if the matrix moves by `change`, which is in the
/// target's units.
template <class Result>
bool claims_survive(const Result& f, const Target& target, double change) {
  if (change > error_accuracy * f.error()) return false;
  // A Frobenius bound is several times the true error, but a spectral one may be tight.
  if (f.error_kind() == ErrorKind::bound) return target.norm == Norm::frobenius;
  return target.kind == Target::Kind::rank || !f.converged() ||
         f.error() + change <= target.tolerance;
}

/// Rounding a file's values to the scalar type is far below any tolerance, unless centring then
/// cancels their leading digits. `loss` is the Frobenius norm of that rounding.
template <class Scalar, class Result>
void check_narrowing(const Result& f, const Target& target, const MatrixHeader& header,
                     double loss) {
  using Real = detail::Real<Scalar>;
  const bool absolute = target.kind == Target::Kind::absolute;
  if (f.rank() == 0 && !absolute && f.error() > 0) return;  // The error is 1 for any matrix.
  const auto S = to_host(f.s());
  double frobenius = 0;
  for (Index i = 0; i < f.rank(); ++i) frobenius = std::hypot(frobenius, S(i));
  if (loss <= std::numeric_limits<Real>::epsilon() * frobenius) return;  // Nothing cancelled.

  const double norm = target.norm == Norm::spectral && f.rank() > 0 ? S(0) : frobenius;
  const double change = absolute ? loss : loss / norm;
  // The error must be true of integers as the file has them. But --type asks for floating-point
  // values to be rounded, so for those only the tolerance is at stake.
  if (header.integers) {
    if (claims_survive(f, target, change)) return;
    refuse("its integers have more digits than ", to_string(element_type<Scalar>),
           " holds, and centring would keep the digits that are lost; ",
           std::is_same_v<Real, float> ? "use a wider --type, or " : "",
           "save it as .npy or as a Matrix Market array, which is centred before it is rounded");
  }
  if (change > error_accuracy * std::max(f.error(), target.tolerance)) {
    refuse(
        "its means are so large that rounding to this --type loses what centring would keep; use a "
        "wider --type");
  }
}

}  // namespace rangeholder::cli
