#pragma once

#include "dense/small_svd.hpp"
#include "qr/lanczos.hpp"
#include "residual/projection.hpp"

namespace rangeholder::detail {

/// Bounds |E|_2 for E = A - left right, by block Lanczos on E^H E or E E^H, whichever is smaller.
template <class Scalar>
class SpectralBound {
 public:
  SpectralBound(const Problem<Scalar>& problem, const Factors<Scalar>& factors)
      : problem_(problem), factors_(factors), wide_(!problem.is_tall()) {}

  /// Steps until the bound is at most `goal`, or is within 5% of the estimate, or the estimate
  /// alone is over `hopeless`. Returns the bound.
  double run(double goal, double hopeless) const {
    const Index n = problem_.full_rank();
    const Scratch::Frame frame(problem_.scratch());
    const Axis side = problem_.short_side();
    Lanczos<Scalar> lanczos(problem_.backend, side, lanczos_starts * (most_lanczos_blocks + 1));
    const auto starts = problem_.take(side, std::min(n, lanczos_starts));
    problem_.kernels().gaussian(problem_.streams.fresh(), 0, starts);
    lanczos.add_starts(starts);
    double doubt = 0;
    for (Index step = 1;; ++step) {
      lanczos.step([&](Ref<Scalar> X) { doubt = std::max(doubt, square(X)); });
      // A complex space is a real one of twice the dimension.
      const double factor = lanczos.size() == n ? 1 : lanczos_shortfall(step, n * parts<Scalar>);
      if (step % 2 != 0 && factor > lanczos_factor) continue;
      const double estimate =
          std::sqrt(largest_value(lanczos.projection()) + doubt) / problem_.norm.fraction;
      if (factor <= lanczos_factor || factor * estimate <= goal || estimate > hopeless)
        return factor * estimate;
    }
  }

 private:
  /// Y = E X or E^H X, over 2^exponent so that squaring cannot overflow.
  void residual_times(bool as_adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    Backend& backend = problem_.backend;
    if (as_adjoint) {
      problem_.apply_adjoint(problem_.A, X, Y);
      subtract_product(backend, adjoint(factors_.right),
                       factors_.left.take_adjoint_times(backend, X, factors_.right.rows()), Y);
    } else {
      problem_.apply(problem_.A, X, Y);
      factors_.left.subtract_times(backend, take_product(backend, factors_.right, X), Y);
    }
    backend.kernels<Scalar>().rescale(Y, -problem_.norm.exponent, Y);
  }

  /// X = E^H E X, or E E^H X. The second product sums along the long side of A, where it cancels
  /// and may round badly. So this returns how far it is from what the first alone gives for X^H E^H
  /// E X.
  double square(Ref<Scalar> X) const {
    Backend& backend = problem_.backend;
    const Scratch::Frame frame(backend.scratch());
    const auto start = take_copy(backend, X);
    const auto Y = problem_.take(problem_.long_side(), X.cols());
    residual_times(wide_, X, Y);
    residual_times(!wide_, Y, X);
    const auto gap = take_product(backend, adjoint(Y), Y);
    subtract_product(backend, adjoint(start), X, gap);
    return std::sqrt(sum_squares(backend, gap, 1));
  }

  double largest_value(ConstRef<Scalar> H) const {
    const Scratch::Frame frame(problem_.scratch());
    return small_svd(problem_.backend, take_copy(problem_.backend, H), {}, {}).front();
  }

  const Problem<Scalar>& problem_;
  Factors<Scalar> factors_;
  bool wide_;
};

}  // namespace rangeholder::detail
