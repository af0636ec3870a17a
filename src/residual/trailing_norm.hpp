#pragma once

#include <memory>
#include <numeric>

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
  /// The squares of X are divided by `weight`. Their sum is then 1 if `is_unit`, or else near that.
  TrailingNorm(const Problem<Scalar>& problem, ConstRef<Scalar> X, double weight = 1,
               bool is_unit = true)
      : problem_(problem), X_(X), weight_(weight), is_known_(is_unit), exact_(is_unit) {}

  const ErrorCurve& curve() const { return curve_; }

  /// Starts again from rank 0.
  void reset() {
    curve_ = ErrorCurve(last_measured_ = 1);
    exact_ = true;
  }

  /// Enqueues what `advance` needs, up to `rank`. On a device that includes the rows below, if they
  /// would otherwise be likely to take a wait of their own, for lost digits or to meet `goal`.
  void ask(Index rank, double goal = 0) {
    const double level = std::max(slacks_to_measure_again * slack(), goal * goal + slack());
    const bool likely = !problem_.backend.queue().on_host() && curve_.size() > 0 &&
                        curve_.rank_for(std::sqrt(level)) <= rank;
    // NOLINTBEGIN(modernize-make-unique): it cannot be moved.
    rows_.reset(new Squares(problem_.ask_squares(X_.row_range(curve_.size(), rank), true)));
    if (likely || !is_known_)
      below_.reset(new Squares(problem_.ask_squares(X_.row_range(rank, X_.rows()))));
    // NOLINTEND(modernize-make-unique)
  }

  /// Takes in the rows of B up to `rank`, which may be fewer than were asked for.
  void advance(Index rank) {
    if (rank == curve_.size()) return;
    if (!rows_) ask(rank);
    std::vector<double> rows = std::exchange(rows_, nullptr)->by_row();
    for (double& square : rows) square /= weight_;
    const auto end = rows.begin() + (rank - curve_.size());
    curve_.add_rows({rows.begin(), end});
    exact_ = false;
    if (below_) {
      set_rest(std::accumulate(end, rows.end(), std::exchange(below_, nullptr)->total() / weight_));
    } else if (curve_.rest() < slacks_to_measure_again * slack()) {
      measure();
    }
  }

  bool meets(double goal) {
    if (curve_.rest() - slack() > goal * goal) return false;
    measure();
    return curve_.rest() <= goal * goal;
  }

  void measure() {
    if (!exact_) set_rest(problem_.squares(X_.row_range(curve_.size(), X_.rows())) / weight_);
  }

 private:
  void set_rest(double measured) {
    curve_.set_rest(last_measured_ = measured);
    is_known_ = exact_ = true;
  }

  double slack() const { return problem_.rounding.subtraction_slack() * last_measured_; }

  const Problem<Scalar>& problem_;
  ConstRef<Scalar> X_;
  double weight_;
  ErrorCurve curve_{1};
  double last_measured_ = 1;
  bool is_known_;  // Whether last_measured_ is more than a guess.
  bool exact_;     // Whether the curve's rest is measured, and not a difference.
  std::unique_ptr<Squares> rows_;
  std::unique_ptr<Squares> below_;
};

}  // namespace rangeholder::detail
