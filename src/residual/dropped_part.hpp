#pragma once

#include "residual/projection.hpp"

namespace rangeholder::detail {

/// Bounds the error E of factors of a dense A, given most of it as D = U V^H for an orthonormal U.
///
/// A probe's bound is a few times too high, which matters little if it is only needed for the small
/// F = E - D: |E|^2 is within 2 |D| |U^H F| of |D|^2 + |F|^2. One probe gives both |F| and |U^H F|.
///
/// For a Hermitian problem, |F| must be `known`. Only |U^H F U| is then small, and that is probed.
template <class Scalar>
Interval probed_error(const Problem<Scalar>& problem, const Factors<Scalar>& factors,
                      ConstRef<Scalar> U, ConstRef<Scalar> V, const Interval& known) {
  Backend& backend = problem.backend;
  const Scratch::Frame frame(backend.scratch());
  const auto G = problem.take(problem.A.cols, probe_degrees / parts<Scalar>);
  const auto Z = problem.take(problem.A.rows, G.cols());
  const auto random = problem.is_hermitian() ? problem.take(U.cols(), G.cols()) : G;
  problem.kernels().gaussian(problem.streams.fresh(), 0, random);
  if (problem.is_hermitian()) problem.kernels().copy(take_product(backend, U, random), G);
  problem.apply(problem.A, G, Z);
  factors.left.subtract_times(backend, take_product(backend, factors.right, G), Z);
  subtract_product(backend, U, take_product(backend, adjoint(V), G), Z);
  const auto probed = [&](ConstRef<Scalar> X) {
    return probe_interval(std::sqrt(problem.squares(X) / static_cast<double>(G.cols())),
                          probe_degrees)
        .widened(problem.rounding.of_residual(true));
  };
  const Interval f = problem.is_hermitian() ? known : probed(Z);
  const double d = std::sqrt(problem.squares(V));
  const double doubt = d * (2 * probed(take_product(backend, adjoint(U), Z)).high +
                            2 * d * problem.rounding.of_svd());
  return {std::sqrt(std::max(d * d + f.low * f.low - doubt, 0.0)), std::hypot(d, f.value),
          std::sqrt(d * d + f.high * f.high + doubt)};
}

}  // namespace rangeholder::detail
