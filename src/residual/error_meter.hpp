#pragma once

#include <functional>
#include <rangeholder/errors.hpp>

#include "backend/message.hpp"
#include "dense/tiles.hpp"
#include "residual/probe.hpp"
#include "residual/projection.hpp"

namespace rangeholder::detail {

/// `defect` is the share by which an identity between an operator's two products has failed.
template <class Scalar>
void check_adjoint(const Problem<Scalar>& problem, double defect) {
  if (problem.A.dense || std::abs(defect) <= problem.rounding.largest_defect()) return;
  throw InvalidArgument(
      message(problem.call, "the operator's apply_adjoint is not the adjoint of its apply"));
}

/// The error of a dense A's SVD, with the residual computed in double precision.
template <class Scalar>
Interval error_in_double(const Problem<Scalar>& problem, const DenseRef<Scalar>& A,
                         const Factors<Scalar>& svd) {
  Backend& backend = problem.backend;
  const Scratch::Frame frame(backend.scratch());
  const auto right = take_wide(backend, svd.V).transposed();
  backend.kernels<Wide<Scalar>>().conjugate(right, right);
  backend.kernels<Wide<Scalar>>().scale_rows(take_wide(backend, svd.S), right);
  double squares = residual_squares<Scalar, Wide<Scalar>>(
      backend, A.local(), take_wide(backend, svd.left.Q).local(), right.local(), problem.scale());
  combine_squares(backend, true, &squares, 1);
  const double error = std::sqrt(squares) / problem.norm.fraction;
  return Interval{error, error, error}.widened(problem.rounding.of_residual_in_double());
}

/// Finds the Frobenius error of given factors, from the factors themselves: roughly from a few
/// random columns, and as closely as the caller needs from more of them or from all of A.
template <class Scalar>
class ErrorMeter {
 public:
  /// `probe`, if there is one, saves a pass over A. Its interval then holds only if it is Gaussian,
  /// and the factors do not depend on it.
  ErrorMeter(const Problem<Scalar>& problem, const Factors<Scalar>& factors,
             const std::optional<Probe<Scalar>>& probe = {})
      : problem_(problem), factors_(factors), stream_(problem.streams.fresh()) {
    const Scratch::Frame frame(problem.scratch());
    if (probe) {
      add_columns(probe->G, take_copy(problem.backend, probe->Z));
      weight_ = probe->weight;
    } else if (problem.A.dense ? problem.is_thin()
                               : problem.A.nonzeros && problem.rounding.norm_is_known &&
                                     problem.full_rank() <= 2 * probe_degrees) {
      // The identity is then a better probe than random columns, and no dearer.
      weight_ = whole_ = 1;
      captured_ = problem.squares(factors.right);
      residual_ = problem.A.dense ? by_tiles(*problem.A.dense) : by_short_side();
      is_exact_ = true;
    } else {
      probe_up_to(probe_degrees);
    }
  }

  Interval probed() const {
    if (is_exact_) return exactly(residual_);
    const double estimate = std::sqrt(residual_ / weight_);
    return probe_interval(estimate, columns_ * parts<Scalar>).widened(rounding_);
  }

  /// How far |A|^2 - |B|^2 may be from the squared error. |Z|^2 - |B G|^2 = |Z - Q B G|^2 but for
  /// the rounding of Q and B, so what is left over shows if this matrix and BLAS round worse than
  /// usual.
  double slack() const {
    if (problem_.is_hermitian()) return problem_.unchecked_slack();  // Its B is not Q^H A.
    const double defect = (whole_ - captured_ - residual_) / weight_;
    check_adjoint(problem_, defect);
    return std::max(problem_.rounding.subtraction_slack(), Rounding::allowance_for(defect));
  }

  /// The error of a QB factorisation, given rest = 1 - |B|^2.
  Interval subtracted(double rest) const { return subtracted(rest, slack()); }

  /// The error whose square is within `doubt` of `rest`, if A's stated norm is true.
  Interval subtracted(double rest, double doubt) const {
    const Interval e = Interval::around(rest, doubt);
    if (!problem_.A.dense && (e.low > probed().high || e.high < probed().low ||
                              rest + Rounding::allowance_for(doubt) < 0)) {
      throw InvalidArgument(
          message(problem_.call, "the operator's frobenius_norm() disagrees with its products"));
    }
    return e;
  }

  /// Whether `sharpen` can give the error to rounding.
  static bool can_be_exact(const Operand<Scalar>& A) {
    return A.dense || std::min(A.rows.size, A.cols.size) <= most_probe_degrees;
  }

  /// Narrows the interval until it is `enough`. An operator is applied to `budget` columns at most.
  Interval sharpen(Index budget, const std::function<bool(const Interval&)>& enough) {
    while (!is_exact_ && !enough(probed())) {
      const Index degrees = 4 * columns_ * parts<Scalar>;
      if (problem_.A.dense) return exactly(by_tiles(*problem_.A.dense));
      if (degrees > std::min(budget, most_probe_degrees)) break;
      if (problem_.cols() <= degrees) return exactly(by_columns());
      if (problem_.rows() <= degrees) return exactly(by_rows());
      probe_up_to(degrees);
    }
    return probed();
  }

 private:
  Interval exactly(double squares) const {
    const double error = std::sqrt(squares);
    return Interval{error, error, error}.widened(rounding_);
  }

  /// Z = A G, and is overwritten.
  void add_columns(ConstRef<Scalar> G, Ref<Scalar> Z) {
    const auto W = take_product(problem_.backend, factors_.right, G);
    Squares whole = problem_.ask_squares(Z);
    Squares captured = problem_.ask_squares(W);
    factors_.left.subtract_times(problem_.backend, W, Z);
    residual_ += problem_.squares(Z);
    whole_ += whole.total();
    captured_ += captured.total();
    columns_ += G.cols();
    weight_ = static_cast<double>(columns_);
  }

  void probe_up_to(Index degrees) {
    problem_.in_slices(degrees / parts<Scalar> - columns_, [&](Index /*first*/, Index width) {
      const auto G = problem_.take(problem_.A.cols, width);
      const auto Z = problem_.take(problem_.A.rows, width);
      problem_.kernels().gaussian(stream_, columns_, G);
      problem_.apply(problem_.A, G, Z);
      add_columns(G, Z);
    });
  }

  double by_short_side() const { return problem_.is_tall() ? by_columns() : by_rows(); }

  double by_columns() const {
    double squares = 0;
    problem_.in_slices(problem_.cols(), [&](Index first, Index width) {
      const auto I = problem_.take(problem_.A.cols, width);
      const auto Z = problem_.take(problem_.A.rows, width);
      problem_.kernels().identity(first, I);
      problem_.apply(problem_.A, I, Z);
      const auto right = factors_.right.col_range(first, first + width);
      factors_.left.subtract_times(problem_.backend, unsharded(problem_.backend, right), Z);
      squares += problem_.squares(Z);
    });
    return squares;
  }

  /// The same from the shorter side of a wide operator. The residual's adjoint is conjugated, since
  /// BLAS cannot conjugate `right` without transposing it.
  double by_rows() const {
    double squares = 0;
    problem_.in_slices(problem_.rows(), [&](Index first, Index width) {
      const auto I = problem_.take(problem_.A.rows, width);
      const auto Z = problem_.take(problem_.A.cols, width);
      problem_.kernels().identity(first, I);
      problem_.apply_adjoint(problem_.A, I, Z);
      const auto W = factors_.left.take_adjoint_times(problem_.backend, I, factors_.right.rows());
      problem_.kernels().conjugate(Z, Z);
      problem_.kernels().conjugate(W, W);
      subtract_product(problem_.backend, factors_.right.transposed(), W, Z);
      squares += problem_.squares(Z);
    });
    return squares;
  }

  double by_tiles(const DenseRef<Scalar>& A) const {
    double squares = residual_squares(problem_.backend, A.local(), factors_.left.Q.local(),
                                      factors_.right.local(), problem_.scale());
    combine_squares(problem_.backend, true, &squares, 1);
    return squares / (problem_.norm.fraction * problem_.norm.fraction);
  }

  const Problem<Scalar>& problem_;
  Factors<Scalar> factors_;
  RandomStream stream_;
  double rounding_ = problem_.rounding.of_residual(problem_.A.dense.has_value());
  Index columns_ = 0;
  bool is_exact_ = false;
  double weight_ = 0;
  double whole_ = 0;     // |A G|^2
  double captured_ = 0;  // |right G|^2
  double residual_ = 0;  // |A G - left right G|^2
};

}  // namespace rangeholder::detail
