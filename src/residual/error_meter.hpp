#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <rangeholder/errors.hpp>

#include "backend/message.hpp"
#include "dense/tiles.hpp"
#include "residual/probe.hpp"
#include "residual/projection.hpp"

namespace rangeholder::detail {

/// Finds the Frobenius error of given factors, from the factors themselves: roughly from a few
/// random columns, and as closely as the caller needs from more of them or from all of A.
template <class Scalar>
class ErrorMeter {
 public:
  /// From here, more random columns would leave the interval over 6% wide.
  static constexpr Index most_degrees = 8192;

  /// `probe`, if there is one, saves a pass over A. Its interval then holds only if it is Gaussian,
  /// and the factors do not depend on it.
  ErrorMeter(const Job& job, const Operand<Scalar>& A, const Factors<Scalar>& factors,
             const Probe<Scalar>* probe = nullptr)
      : job_(job), A_(A), factors_(factors), stream_(job.fresh_stream()) {
    const Scratch::Frame frame(job.backend.scratch());
    if (probe != nullptr) {
      add_columns(probe->G, take_copy(job.backend, probe->Z));
      weight_ = probe->weight;
    } else if (A.dense && job.is_thin()) {
      // The identity is then a better probe than random columns, and no dearer.
      weight_ = whole_ = 1;
      captured_ = job.squares(factors.right);
      residual_ = by_tiles(*A.dense);
      is_exact_ = true;
    } else {
      probe_up_to(32);
    }
  }

  Interval probed() const {
    if (is_exact_) return exactly(residual_);
    return with_rounding(probe_interval(std::sqrt(residual_ / weight_), columns_ * parts<Scalar>));
  }

  /// How far |A|^2 - |B|^2 may be from the squared error. |Z|^2 - |B G|^2 = |Z - Q B G|^2 but for
  /// the rounding of Q and B, so what is left over shows if this matrix and BLAS round worse than
  /// usual.
  double slack() const {
    const double defect = (whole_ - captured_ - residual_) / weight_;
    const double end_to_end =
        static_cast<double>(job_.rows) * job_.eps;  // A user's sums may be so.
    if (!A_.dense && std::abs(defect) > 0.01 + 100 * job_.subtraction_slack() + end_to_end) {
      throw InvalidArgument(
          message(job_.call, "the operator's apply_adjoint is not the adjoint of its apply"));
    }
    return std::max(job_.subtraction_slack(), 4 * std::abs(defect));
  }

  /// The error of a QB factorisation, given rest = 1 - |B|^2.
  Interval subtracted(double rest) const {
    const double doubt = slack();
    const Interval e = around(rest, doubt);
    if (!A_.dense && (e.low > probed().high || e.high < probed().low || rest + 4 * doubt < 0)) {
      throw InvalidArgument(
          message(job_.call, "the operator's frobenius_norm() disagrees with its products"));
    }
    return e;
  }

  /// Whether `sharpen` can give the error to rounding.
  static bool can_be_exact(const Operand<Scalar>& A) {
    return A.dense || std::min(A.rows.size, A.cols.size) <= most_degrees;
  }

  /// Narrows the interval until it is `enough`. An operator is applied to `budget` columns at most.
  Interval sharpen(Index budget, const std::function<bool(const Interval&)>& enough) {
    while (!is_exact_ && !enough(probed())) {
      const Index degrees = 4 * columns_ * parts<Scalar>;
      if (A_.dense) return exactly(by_tiles(*A_.dense));
      if (degrees > std::min(budget, most_degrees)) break;
      if (job_.cols <= degrees) return exactly(by_columns());
      if (job_.rows <= degrees) return exactly(by_rows());
      probe_up_to(degrees);
    }
    return probed();
  }

  /// The error to rounding, for a dense A.
  Interval measure() {
    return sharpen(0, [](const Interval&) { return false; });
  }

 private:
  Interval with_rounding(const Interval& e) const {
    const double rounding = (A_.dense ? 2 : 4) * job_.eps + job_.product_noise;
    return {std::max(e.low - rounding, 0.0), e.value, e.high + rounding};
  }
  Interval exactly(double squares) const {
    const double error = std::sqrt(squares);
    return with_rounding({error, error, error});
  }

  /// Z = A G, and is overwritten.
  void add_columns(ConstRef<Scalar> G, Ref<Scalar> Z) {
    const auto W = take_product(job_.backend, factors_.right, G);
    whole_ += job_.squares(Z);
    captured_ += job_.squares(W);
    factors_.left.subtract_times(job_.backend, W, Z);
    residual_ += job_.squares(Z);
    columns_ += G.cols();
    weight_ = static_cast<double>(columns_);
  }

  void probe_up_to(Index degrees) {
    Scratch& scratch = job_.backend.scratch();
    job_.in_slices(A_, degrees / parts<Scalar> - columns_, [&](Index /*first*/, Index width) {
      const auto G = scratch.take<Scalar>(A_.cols, width);
      const auto Z = scratch.take<Scalar>(A_.rows, width);
      job_.backend.kernels<Scalar>().gaussian(stream_, columns_, G);
      job_.apply(A_, G, Z);
      add_columns(G, Z);
    });
  }

  double by_columns() const {
    Backend& backend = job_.backend;
    double squares = 0;
    job_.in_slices(A_, job_.cols, [&](Index first, Index width) {
      const auto Z = backend.scratch().take<Scalar>(A_.rows, width);
      job_.apply_to(
          A_, [&](Index j, Ref<Scalar> W) { backend.kernels<Scalar>().identity(first + j, W); }, Z);
      const auto right = unsharded(backend, factors_.right.col_range(first, first + width));
      factors_.left.subtract_times(backend, right, Z);
      squares += job_.squares(Z);
    });
    return squares;
  }

  /// The same from the shorter side of a wide operator. The residual's adjoint is conjugated, since
  /// BLAS cannot conjugate `right` without transposing it.
  double by_rows() const {
    Backend& backend = job_.backend;
    auto& kernels = backend.kernels<Scalar>();
    double squares = 0;
    job_.in_slices(A_, job_.rows, [&](Index first, Index width) {
      const auto I = backend.scratch().take<Scalar>(A_.rows, width);
      const auto Z = backend.scratch().take<Scalar>(A_.cols, width);
      kernels.identity(first, I);
      job_.apply_adjoint(A_, I, Z);
      const auto W = factors_.left.take_adjoint_times(backend, I, factors_.right.rows());
      kernels.conjugate(Z, Z);
      kernels.conjugate(W, W);
      subtract_product(backend, factors_.right.transposed(), W, Z);
      squares += job_.squares(Z);
    });
    return squares;
  }

  double by_tiles(const DenseRef<Scalar>& A) const {
    double squares = residual_squares(job_.backend, A.local(), factors_.left.Q.local(),
                                      factors_.right.local(), std::ldexp(1.0, -job_.norm.exponent));
    combine_squares(job_.backend, true, &squares, 1);
    return squares / (job_.norm.fraction * job_.norm.fraction);
  }

  const Job& job_;
  const Operand<Scalar>& A_;
  Factors<Scalar> factors_;
  RandomStream stream_;
  Index columns_ = 0;
  bool is_exact_ = false;
  double weight_ = 0;
  double whole_ = 0;     // |A G|^2
  double captured_ = 0;  // |right G|^2
  double residual_ = 0;  // |A G - left right G|^2
};

}  // namespace rangeholder::detail
