#pragma once

#include "dense/small_svd.hpp"
#include "residual/projection.hpp"

namespace rangeholder::detail {

/// Bounds |E|_2 for E = A - left right, by block Lanczos on E^H E or E E^H, whichever is smaller.
template <class Scalar>
class SpectralBound {
 public:
  SpectralBound(const Problem<Scalar>& problem, const Factors<Scalar>& factors)
      : problem_(problem), factors_(factors), wide_(problem.rows() < problem.cols()) {}

  /// Steps until the bound is at most `goal`, or is within 5% of the estimate, or the estimate
  /// alone is over `hopeless`. Returns the bound.
  double run(double goal, double hopeless) const {
    Backend& backend = problem_.backend;
    auto& kernels = problem_.kernels();
    const Index n = problem_.full_rank();
    const Index width = std::min<Index>(n, lanczos_starts);
    const Scratch::Frame frame(backend.scratch());
    const Scratch::Frame held(backend.held());
    Reflectors<Scalar> krylov(wide_ ? problem_.A.rows : problem_.A.cols, &backend.held());
    const auto X = problem_.take(krylov.row_axis(), width);
    const Index most = std::min(n, width * most_lanczos_blocks);
    const auto H = problem_.take(most, most);
    kernels.zero(H);
    kernels.gaussian(problem_.streams.fresh(), 0, krylov.stage(backend, width));
    krylov.factor_staged(backend, width);
    double doubt = 0;
    for (Index step = 1, done = 0;; ++step) {
      // The columns of H for the newest block are its image in the coordinates of the basis.
      const Index size = krylov.size();
      const auto block = X.col_range(0, size - done);
      krylov.form(backend, done, block);
      doubt = std::max(doubt, square(block));
      krylov.apply_adjoint(backend, block);
      kernels.copy(block.row_range(0, size), H.block(0, done, size, block.cols()));
      // A complex space is a real one of twice the dimension.
      const double factor = size == n ? 1 : lanczos_shortfall(step, n * parts<Scalar>);
      if (step % 2 == 0 || factor <= lanczos_factor) {
        const double estimate =
            std::sqrt(largest_value(H.block(0, 0, size, size)) + doubt) / problem_.norm.fraction;
        if (factor <= lanczos_factor || factor * estimate <= goal || estimate > hopeless)
          return factor * estimate;
      }
      const Index next = std::min(width, n - size);
      const auto Y = krylov.stage(backend, next);
      kernels.copy(block.col_range(0, next), Y);
      krylov.factor_staged(backend, next);
      krylov.apply_adjoint(backend, block, size);
      kernels.copy(block.row_range(size, size + next), H.block(size, done, next, block.cols()));
      done = size;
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
    const auto Y = problem_.take(wide_ ? problem_.A.cols : problem_.A.rows, X.cols());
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
