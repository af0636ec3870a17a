#pragma once

// Probes a user's operator to check that it is finite, and to estimate its norm and rounding error.

#include <cmath>
#include <rangeholder/detail/operand.hpp>

#include "dense/checks.hpp"
#include "dense/multiply.hpp"

namespace rangeholder::detail {

/// A / 2^shift, whose every product is checked. Half of the shift comes before a product and half
/// after, so that neither side leaves the range of normal numbers.
template <class Scalar>
Operand<Scalar> guarded(Backend& backend, const char* call, const Operand<Scalar>& A, int shift) {
  const auto product = [&backend, call, A, shift](bool adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) {
    const Scratch::Frame frame(backend.scratch());
    if (shift != 0) {
      const auto scaled = take_like(backend, X);
      backend.kernels<Scalar>().rescale(X, -shift / 2, scaled);
      X = scaled;
    }
    A.product(adjoint, X, Y);
    if (!std::isfinite(sum_squares(backend, Y, overflow_safe_scale))) {
      throw NonFiniteInput(message(call, "the operator's ", adjoint ? "apply_adjoint" : "apply",
                                   " returned a NaN or an infinity"));
    }
    if (shift != 0) backend.kernels<Scalar>().rescale(Y, shift / 2 - shift, Y);
  };
  return {A.rows, A.cols, std::nullopt, product, {}, {}, nullptr, nullptr, A.nonzeros};
}

struct Survey {
  Magnitude norm;            ///< An estimate from a few random columns.
  double noise;              ///< The rounding error of a product, relative to that.
  double adjoint_noise = 0;  ///< The same for a product of the adjoint with A's own range.
};

/// Given Y = A X, how far X^H (A^H Y) is from Y^H Y, relative to that. The adjoint will be applied
/// to such a Y, which unlike a random one can make all the terms of a sum alike. Y is overwritten.
template <class Scalar>
double adjoint_gap(Backend& backend, const Operand<Scalar>& A, ConstRef<Scalar> X, Ref<Scalar> Y) {
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const Magnitude size = frobenius_norm(backend, Y);
  if (size.fraction == 0) return 0;
  const auto W = backend.scratch().take<Scalar>(A.cols, X.cols());
  kernels.rescale(Y, -size.exponent, Y);
  Operands<Scalar>::apply(backend, A, true, Y, W);
  kernels.rescale(W, -size.exponent, W);
  const auto gap = take_product(backend, adjoint(Y), Y);
  subtract_product(backend, adjoint(X), W, gap);
  return std::sqrt(sum_squares(backend, gap, 1)) / (size.fraction * size.fraction);
}

/// Measures rounding by comparing A (X C) with (A X) C, which are equal in exact arithmetic.
template <class Scalar>
Survey survey(Backend& backend, const Operand<Scalar>& A) {
  constexpr Index columns = survey_columns;
  constexpr Index checks = columns / 2;
  constexpr std::uint32_t stream = 1U << 31;  // It is far from the streams that sampling uses.
  Scratch& scratch = backend.scratch();
  const Scratch::Frame frame(scratch);
  const auto X = scratch.take<Scalar>(A.cols, columns);
  const auto Y = scratch.take<Scalar>(A.rows, columns);
  const auto C = scratch.take<Scalar>(columns, checks);
  const auto D = scratch.take<Scalar>(A.rows, checks);
  auto& kernels = backend.kernels<Scalar>();
  kernels.gaussian({0, stream}, 0, X);
  kernels.gaussian({1, stream}, 0, C);
  kernels.rescale(C, -2, C);  // This keeps X C about as large as X.
  Operands<Scalar>::apply(backend, A, false, X, Y);
  Operands<Scalar>::apply(backend, A, false, take_product(backend, X, C), D);
  subtract_product(backend, Y, C, D);
  const Magnitude size = frobenius_norm(backend, Y);
  if (size.fraction == 0) return {{}, 0};
  const Magnitude defect = frobenius_norm(backend, D);
  int exponent = 0;
  const double fraction = std::frexp(size.fraction / std::sqrt(columns), &exponent);
  return {{fraction, size.exponent + exponent},
          std::ldexp(defect.fraction / size.fraction, defect.exponent - size.exponent) *
              std::sqrt(columns / checks),
          adjoint_gap(backend, A, X.col_range(0, checks), Y.col_range(0, checks))};
}

/// Sets the rounding error of an operator whose products subtract a matrix of norm `cancelled`.
/// That costs at least one rounding, even if the difference is exactly zero and the survey saw
/// none. A norm below this error is raised to it.
inline void allow_for_products(double cancelled, Survey& seen, Rounding& rounding) {
  double one_rounding = 0;
  if (cancelled > 0) {
    Magnitude least = magnitude_of(std::min(cancelled, std::numeric_limits<double>::max()));
    least.exponent += std::ilogb(rounding.eps);
    one_rounding =
        std::ldexp(least.fraction / seen.norm.fraction, least.exponent - seen.norm.exponent);
    if (one_rounding > 1) seen.norm = least;
  }
  // A gap larger than a sequential sum can cause means a wrong adjoint, which is refused later.
  const double end_to_end =
      static_cast<double>(rounding.rows) * std::max(one_rounding, rounding.eps);
  rounding.adjoint_gap = seen.adjoint_noise;
  rounding.allow_for(std::max(seen.noise, std::min(one_rounding, 1.0)),
                     std::min(seen.adjoint_noise, end_to_end));
}

/// Finds an operator's norm, and fills in how far that norm and its products can be trusted.
/// Returns the shift that brings it to a safe scale.
template <class Scalar>
int survey_operator(Backend& backend, const char* call, const Operand<Scalar>& A, Magnitude& norm,
                    Rounding& rounding) {
  const auto stated = Operands<Scalar>::norm(backend, A);
  const bool finite = stated && std::isfinite(stated->value) && stated->value >= 0;
  if (finite) norm = magnitude_of(stated->value);
  // A norm past the largest double, or under the smallest normal one, is a hint at best.
  if (stated && std::isinf(stated->value))
    norm = {0.5, std::numeric_limits<Real<Scalar>>::max_exponent};
  int shift = safe_shift<Real<Scalar>>(norm);
  const double cancelled = A.cancelled ? A.cancelled() : 0;
  // Our own sparse products round no more than dense ones, unless centring cancels much of them.
  if (A.nonzeros && finite && std::isnormal(stated->value) && cancelled <= stated->value &&
      stated->doubt <= 2) {
    rounding.norm_doubt = stated->doubt;
    return shift;
  }
  Survey seen = survey(backend, guarded(backend, call, A, shift));
  if (shift == 0 && safe_shift<Real<Scalar>>(seen.norm) != 0) {
    shift = seen.norm.exponent;
    seen = survey(backend, guarded(backend, call, A, shift));
  }
  seen.norm.exponent += shift;
  allow_for_products(cancelled, seen, rounding);
  if (stated && !(stated->value >= 0)) {
    throw InvalidArgument(message(call, "the operator's frobenius_norm() is ", stated->value));
  }
  rounding.norm_doubt = stated ? stated->doubt : 1;
  if (!finite || norm.exponent < std::numeric_limits<double>::min_exponent ||
      (rounding.norm_doubt > 1 && rounding.subtraction_slack() > most_norm_slack)) {
    rounding.norm_is_known = false;
    rounding.norm_doubt = 1;
    norm = seen.norm;
    return shift;
  }
  const double ratio =
      std::ldexp(seen.norm.fraction / norm.fraction, seen.norm.exponent - norm.exponent);
  if (seen.norm.fraction + norm.fraction > 0 &&
      !(ratio < survey_factor && ratio > 1 / survey_factor)) {
    throw InvalidArgument(message(call, "the operator's frobenius_norm() is ", stated->value,
                                  ", but its products show about ", seen.norm.value()));
  }
  return shift;
}

}  // namespace rangeholder::detail
