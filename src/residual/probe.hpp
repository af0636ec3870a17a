#pragma once

#include <cmath>

#include "dense/multiply.hpp"
#include "residual/job.hpp"

namespace rangeholder::detail {

/// The f for which |E|_F <= f |E G|_F / sqrt(p) fails with probability below 1e-10 whatever E is,
/// when G is Gaussian with p columns. The worst E has rank 1, where the square of the ratio is
/// chi-squared with `degrees` degrees of freedom: p for a real G, and 2 p for a complex one.
constexpr double probe_factor(Index degrees) {
  if (degrees >= 128) return 1.59;
  return degrees >= 64 ? 2.02 : 3.01;
}

/// The interval around such an estimate for any degrees, where each end fails with probability
/// below 1e-12, so that one call may use many. By Chernoff's bound, the ratio of the squares passes
/// x with probability at most (x e^(1 - x))^(degrees / 2).
inline Interval probe_interval(double estimate, Index degrees) {
  const double exponent = 2 * std::log(1e12) / static_cast<double>(degrees);
  // Both move towards the roots of x - 1 - log x = exponent, from the safe side.
  double below = 0;
  double above = 4 + 2 * exponent;
  for (int i = 0; i < 200; ++i) {
    below = std::exp(below - 1 - exponent);
    above = 1 + exponent + std::log(above);
  }
  return {estimate / std::sqrt(above), estimate, estimate / std::sqrt(below)};
}

/// Z = A G for a random G, kept in the caller's frame: enough to judge any later factorisation of
/// A, even when A is gone.
template <class Scalar>
struct Probe {
  /// `degrees` is 32, 64 or 128. A sparse G costs one cheap pass over A, and estimates as well as a
  /// Gaussian one, but bounds nothing.
  Probe(const Job& job, const DenseRef<Scalar>& A, Index degrees, StreamId id,
        Sketch kind = Sketch::gaussian)
      : G(job.backend.scratch().take<Scalar>(A.stored.col_axis(), degrees / parts<Scalar>)),
        Z(job.backend.scratch().take<Scalar>(A.stored.row_axis(), G.cols())),
        weight(kind == Sketch::gaussian ? static_cast<double>(G.cols()) : sketch_nonzeros),
        factor(kind == Sketch::gaussian ? probe_factor(degrees) : HUGE_VAL) {
    auto& kernels = job.backend.kernels<Scalar>();
    if (kind == Sketch::gaussian) {
      kernels.gaussian(job.stream(id), 0, G);
      job.apply(dense_operand(A), G, Z);
    } else {
      kernels.sparse_signs(job.stream(id), G);
      kernels.sparse_sketch(job.stream(id), A, Z);
    }
  }

  /// From a sparse G and its product.
  Probe(Ref<Scalar> signs, Ref<Scalar> product)
      : G(signs), Z(product), weight(sketch_nonzeros), factor(HUGE_VAL) {}

  /// The unbiased estimate of |E|_F^2 / |A|_F^2, given E G.
  double estimate(const Job& job, ConstRef<Scalar> EG) const { return job.squares(EG) / weight; }

  Ref<Scalar> G;
  Ref<Scalar> Z;
  double weight;  ///< The expected square of a row of G.
  double factor;
};

}  // namespace rangeholder::detail
