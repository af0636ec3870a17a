#pragma once

#include <cmath>
#include <rangeholder/errors.hpp>
#include <rangeholder/types.hpp>

namespace rangeholder {

enum class Norm {
  frobenius,
  spectral,  ///< The largest singular value. The error is then always a bound.
};

/// What a low-rank form must achieve. Make one with `relative`, `absolute` or `rank`.
struct Target {
  enum class Kind { relative, absolute, rank };
  Kind kind;
  double tolerance;
  Index rank;
  Norm norm = Norm::frobenius;
};

/// |A - QB| <= tolerance |A|.
constexpr Target relative(double tolerance, Norm norm = Norm::frobenius) {
  return {Target::Kind::relative, tolerance, 0, norm};
}

/// |A - QB| <= tolerance.
constexpr Target absolute(double tolerance, Norm norm = Norm::frobenius) {
  return {Target::Kind::absolute, tolerance, 0, norm};
}

/// The factors hold at least this share of |A|_F^2, which for a centred matrix is its variance.
inline Target explained_variance(double share) {
  if (!(share >= 0 && share <= 1)) {
    throw InvalidArgument("rangeholder::explained_variance: the share must be from 0 to 1");
  }
  return relative(std::sqrt(1 - share));
}

/// Exactly min(k, rows, cols) columns in Q. The error is reported relative to |A|_F.
constexpr Target rank(Index k) { return {Target::Kind::rank, 0.0, k}; }

}  // namespace rangeholder
