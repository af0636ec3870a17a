#pragma once

#include <cmath>

#include "subspace/ritz.hpp"

namespace rangeholder::detail {

/// Bounds |E|_2 for E = A - left right, by block Lanczos on E^H E or E E^H, whichever is smaller.
///
/// After k steps from one random start in dimension n, the estimate is short by a factor over f
/// with probability at most 1.648 sqrt(n) exp(-(2k - 1) sqrt(1 - 1/f^2)) (Kuczynski and
/// Wozniakowski, SIAM J. Matrix Anal. Appl. 13(4), 1992). A block does no worse than its best
/// column, so with 32 of them each may fail with probability 0.42, and all together with 1e-12.
template <class Scalar>
class Lanczos {
 public:
  Lanczos(const Job& job, const Operand<Scalar>& A, const Factors<Scalar>& factors)
      : job_(job), A_(A), factors_(factors), wide_(job.rows < job.cols) {}

  /// Steps until the upper end is at most `goal`, or within 5% of the estimate, or the estimate
  /// alone is over `hopeless`.
  Interval run(double goal, double hopeless) const {
    Backend& backend = job_.backend;
    auto& kernels = backend.kernels<Scalar>();
    const Index n = job_.full_rank();
    const Index width = std::min<Index>(n, 32);
    const Scratch::Frame frame(backend.scratch());
    const Scratch::Frame held(backend.held());
    Reflectors<Scalar> krylov(wide_ ? A_.rows : A_.cols, &backend.held());
    const auto X = backend.scratch().take<Scalar>(krylov.row_axis(), width);
    const Index most = std::min(n, width * (most_steps + 1));
    const auto H = backend.scratch().take<Scalar>(most, most);
    kernels.zero(H);
    kernels.gaussian(job_.fresh_stream(), 0, krylov.stage(backend, width));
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
      const double factor = size == n ? 1 : shortfall(step);
      if (step % 2 == 0 || factor <= 1.05) {
        const double estimate =
            std::sqrt(largest_value(H.block(0, 0, size, size)) + doubt) / job_.norm.fraction;
        if (factor <= 1.05 || factor * estimate <= goal || estimate > hopeless)
          return {estimate, estimate, factor * estimate};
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
  static constexpr Index most_steps = 22;  // Enough for a factor of 1.05 at any size.

  /// The factor f after this many steps. A complex space is a real one of twice the dimension.
  double shortfall(Index steps) const {
    const auto dimension = static_cast<double>(job_.full_rank() * parts<Scalar>);
    const double root =
        std::log(1.648 * std::sqrt(dimension) / 0.42) / static_cast<double>(2 * steps - 1);
    return root < 1 ? 1 / std::sqrt(1 - root * root) : HUGE_VAL;
  }

  /// Y = E X or E^H X, over 2^exponent so that squaring cannot overflow.
  void residual_times(bool as_adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    Backend& backend = job_.backend;
    if (as_adjoint) {
      job_.apply_adjoint(A_, X, Y);
      subtract_product(backend, adjoint(factors_.right),
                       factors_.left.take_adjoint_times(backend, X, factors_.right.rows()), Y);
    } else {
      job_.apply(A_, X, Y);
      factors_.left.subtract_times(backend, take_product(backend, factors_.right, X), Y);
    }
    backend.kernels<Scalar>().rescale(Y, -job_.norm.exponent, Y);
  }

  /// X = E^H E X, or E E^H X. The second product sums along the long side of A, where it cancels
  /// and may round badly. So this returns how far it is from what the first alone gives for X^H E^H
  /// E X.
  double square(Ref<Scalar> X) const {
    Backend& backend = job_.backend;
    const Scratch::Frame frame(backend.scratch());
    const auto start = take_copy(backend, X);
    const auto Y = backend.scratch().take<Scalar>(wide_ ? A_.cols : A_.rows, X.cols());
    residual_times(wide_, X, Y);
    residual_times(!wide_, Y, X);
    const auto gap = take_product(backend, adjoint(Y), Y);
    subtract_product(backend, adjoint(start), X, gap);
    return std::sqrt(sum_squares(backend, gap, 1));
  }

  double largest_value(ConstRef<Scalar> H) const {
    const Scratch::Frame frame(job_.backend.scratch());
    const auto M = take_copy(job_.backend, H);
    return small_svd(job_.backend, M, {}, {}).front();
  }

  const Job& job_;
  const Operand<Scalar>& A_;
  Factors<Scalar> factors_;
  bool wide_;
};

}  // namespace rangeholder::detail
