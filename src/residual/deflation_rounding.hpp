#pragma once

#include "dense/multiply.hpp"
#include "residual/probe.hpp"

namespace rangeholder::detail {

/// The part of the error that the trailing rows cannot show. Deflating leaves X in place of A, with
/// A = Q X + E for the full Q and a rounding error E. This bounds |E|_F / |A|_F.
template <class Scalar>
class DeflationRounding {
 public:
  /// Call it before A changes. If the worst case could matter, it keeps a probe of A in the
  /// caller's frame, to measure E later.
  DeflationRounding(const Problem<Scalar>& problem, ConstRef<Scalar> A) : problem_(problem) {
    const Index degrees = model_.deflating_probe_degrees(tolerance_, problem.goal.fixed_rank());
    if (degrees == 0) return;
    probe_.emplace(problem, rounding_stream, degrees, Sketch::gaussian, DenseRef(A));
    // This guess only steers the loop, and `measure` replaces it.
    const double guess = std::min(problem.tuning().rounding_guess * model_.eps, tolerance_ / 2);
    if (!problem.goal.fixed_rank()) bound_ = guess;
  }

  double bound() const { return bound_; }

  /// The largest norm of the trailing rows that meets the tolerance.
  double allowed_trailing() const {
    return (tolerance_ - bound_ - model_.product_noise) / (1 + model_.of_deflating());
  }

  /// An upper bound on the error, given the norm of the trailing rows.
  double error_at_most(double trailing) const {
    return trailing * (1 + model_.of_deflating()) + bound_ + model_.product_noise;
  }

  /// E G = A G - Q (X G). The first columns of Q are formed, as the user's will be.
  void measure(const Reflectors<Scalar>& basis, ConstRef<Scalar> X) {
    if (!probe_) return;
    Backend& backend = problem_.backend;
    const Scratch::Frame frame(backend.scratch());
    const auto EG = take_product(backend, X, probe_->G);
    const auto Q = problem_.take(X.row_axis(), std::min<Index>(basis.size(), columns_to_form));
    const auto top = problem_.take(Q.cols(), EG.cols());
    backend.kernels<Scalar>().copy(EG.row_range(0, Q.cols()), top);
    backend.kernels<Scalar>().zero(EG.row_range(0, Q.cols()));
    basis.apply(backend, EG);
    basis.form(backend, 0, Q);
    multiply_add(backend, 1, Q, top, 1, EG);
    backend.kernels<Scalar>().add(-1, probe_->Z, EG);
    bound_ = probe_reuse_margin * probe_->factor * std::sqrt(problem_.squares(EG) / probe_->weight);
  }

 private:
  const Problem<Scalar>& problem_;
  const Rounding& model_ = problem_.rounding;
  double tolerance_ = problem_.goal.tolerance;
  double bound_ = model_.of_deflating();
  std::optional<Probe<Scalar>> probe_;
};

}  // namespace rangeholder::detail
