#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <rangeholder/detail/reflectors.hpp>

#include "residual/job.hpp"
#include "residual/probe.hpp"

namespace rangeholder::detail {

/// Errors in a sum of m terms mostly grow as sqrt(m), but as m if the terms are all alike.
inline double worst_rounding(const Job& job) {
  const auto m = static_cast<double>(job.rows);
  return std::max(20 * std::sqrt(m), m / 4) * job.eps;
}

/// The degrees of the probe that measures the rounding, or zero if its worst case cannot matter.
inline Index rounding_degrees(const Job& job, double tolerance) {
  if (worst_rounding(job) <= 0.04 * tolerance) return 0;
  return !job.fixed_rank && tolerance < 400 * job.eps ? 64 : 32;
}

/// The part of the error that the trailing rows cannot show. Deflating leaves X in place of A, with
/// A = Q X + E for the full Q and a rounding error E. This bounds |E|_F / |A|_F.
template <class Scalar>
class Rounding {
 public:
  /// Call it before A changes. If the worst case could matter, it keeps a probe of A in the
  /// caller's frame, to measure E later.
  Rounding(const Job& job, ConstRef<Scalar> A) : job_(job), bound_(worst_rounding(job)) {
    const Index degrees = rounding_degrees(job, job.tolerance);
    if (degrees == 0) return;
    probe_.emplace(job, DenseRef(A), degrees, rounding_stream);
    if (!job.fixed_rank) bound_ = std::min(40 * job.eps, job.tolerance / 2);  // Until `measure`.
  }

  double bound() const { return bound_; }

  /// The largest norm of the trailing rows that meets the tolerance.
  double allowed_trailing() const {
    return (job_.tolerance - bound_ - job_.product_noise) / (1 + worst_rounding(job_));
  }

  /// An upper bound on the error, given the norm of the trailing rows.
  double error_at_most(double trailing) const {
    return trailing * (1 + worst_rounding(job_)) + bound_ + job_.product_noise;
  }

  /// E G = A G - Q (X G). Applying reflectors can undo the very rounding that applying their
  /// adjoint made, so the first columns of Q, which carry most of A, are formed as the user's will
  /// be.
  void measure(const Reflectors<Scalar>& basis, ConstRef<Scalar> X) {
    if (!probe_) return;
    Backend& backend = job_.backend;
    const Scratch::Frame frame(backend.scratch());
    const auto EG = take_product(backend, X, probe_->G);
    const auto Q = backend.scratch().take<Scalar>(X.row_axis(), std::min<Index>(basis.size(), 64));
    const auto top = backend.scratch().take<Scalar>(Q.cols(), EG.cols());
    backend.kernels<Scalar>().copy(EG.row_range(0, Q.cols()), top);
    backend.kernels<Scalar>().zero(EG.row_range(0, Q.cols()));
    basis.apply(backend, EG);
    basis.form(backend, 0, Q);
    multiply_add(backend, 1, Q, top, 1, EG);
    backend.kernels<Scalar>().add(-1, probe_->Z, EG);
    // The 5% lets several measurements share the probe's odds.
    bound_ = 1.05 * probe_->factor * std::sqrt(probe_->estimate(job_, EG));
  }

 private:
  const Job& job_;
  double bound_;
  std::optional<Probe<Scalar>> probe_;
};

}  // namespace rangeholder::detail
