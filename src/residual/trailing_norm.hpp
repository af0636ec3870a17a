#pragma once

#include "accuracy/error_curve.hpp"
#include "residual/problem.hpp"

namespace rangeholder::detail {

/// Follows the norm of the rows of X below the rank, as deflating moves their weight to the top.
///
/// Penke and Herten subtract each new block of B from |A|^2, which cancels below sqrt(eps). Here
/// subtraction only saves passes over X: the rows are measured again whenever it has lost its
/// digits, and before any decision to stop.
template <class Scalar>
class TrailingNorm {
 public:
  TrailingNorm(const Problem<Scalar>& problem, ConstRef<Scalar> X) : problem_(&problem), X_(X) {}

  const ErrorCurve& curve() const { return curve_; }

  /// Takes in the rows of B up to `rank`.
  void advance(Index rank) {
    if (rank == curve_.size()) return;
    curve_.add_rows(problem_->squares_by_row(X_.row_range(curve_.size(), rank)));
    exact_ = false;
    if (curve_.rest() < slacks_to_measure_again * slack()) measure();
  }

  bool meets(double goal) {
    if (curve_.rest() - slack() > goal * goal) return false;
    measure();
    return curve_.rest() <= goal * goal;
  }

  void measure() {
    if (exact_) return;
    last_measured_ = problem_->squares(X_.row_range(curve_.size(), X_.rows()));
    curve_.set_rest(last_measured_);
    exact_ = true;
  }

 private:
  double slack() const { return problem_->rounding.subtraction_slack() * last_measured_; }

  const Problem<Scalar>* problem_;
  ConstRef<Scalar> X_;
  ErrorCurve curve_{1};
  double last_measured_ = 1;
  bool exact_ = true;
};

}  // namespace rangeholder::detail
