#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "accuracy/error_curve.hpp"
#include "residual/error_meter.hpp"

namespace rangeholder::detail {

/// A subtracted square is within 10% of the truth, and so the error within 5%, from this many
/// times its slack.
constexpr double slacks_for_a_measurement = 12;

/// Forms B = Q^H A for a basis, and finds the error of those very factors in the cheapest way that
/// keeps the promise: by subtraction, by a probe, or from the residual itself.
template <class Scalar>
class Verifier {
 public:
  /// `known` holds the first rows of B, if there are any already.
  Verifier(const Job& job, const Operand<Scalar>& A, const Probe<Scalar>* probe,
           ConstRef<Scalar> known)
      : job_(job), A_(A), probe_(probe), B_(known) {}

  /// The rows of B so far. They stay in the frame that was innermost when `verify` was called,
  /// and nothing else may be taken from that frame between two calls.
  ConstRef<Scalar> b() const { return B_; }

  /// Judges the first `rank` reflectors. A verdict that does not converge gets the status `missed`.
  /// The probe is a bound only for a basis drawn without regard to it, and the caller vouches for
  /// that with `probe_is_fresh`.
  Verdict verify(const Reflectors<Scalar>& basis, Index rank, bool probe_is_fresh, Status missed) {
    const Index known = std::min(B_.rows(), rank);
    const auto B = retake_b(known, rank);
    const Scratch::Frame frame(job_.backend.scratch());
    ErrorMeter<Scalar> meter(job_, A_, project(job_, A_, basis, known, B), probe_);
    ErrorCurve curve(1);
    curve.add_rows(job_.squares_by_row(B));
    const double captured = 1 - curve.signed_rest();
    const double slack = meter.slack();

    if (job_.norm_is_known) {
      const Interval e = meter.subtracted(curve.signed_rest());
      if (e.high <= job_.tolerance) {
        const Index trimmed = std::max(
            curve.rank_for(std::sqrt(job_.tolerance * job_.tolerance - slack)), job_.least);
        const Index r = std::min(trimmed, rank);
        return job_.verdict(Status::converged, r, r == rank ? e : around(curve.squared(r), slack));
      }
      const bool measured = curve.rest() >= slacks_for_a_measurement * slack;
      if (measured && e.value > job_.tolerance) return job_.verdict(missed, rank, e);
    }
    // Stopping as soon as the probe allows keeps its odds only for the tolerance itself.
    if (probe_ != nullptr && probe_is_fresh &&
        probe_->factor * meter.probed().value <= job_.tolerance) {
      return {Status::converged, rank, job_.tolerance, ErrorKind::bound, job_.tolerance};
    }
    const bool is_last = rank == job_.limit || missed == Status::stopped;
    const auto meets = [&](const Interval& e) {
      return e.high <= job_.tolerance * job_.unit(captured, e);
    };
    const auto enough = [&](const Interval& e) {
      if (job_.fixed_rank) return A_.dense || e.high < 2 * e.low;
      return meets(e) || (!is_last && e.value > job_.tolerance * job_.unit(captured, e) &&
                          e.value > job_.rounding_allowance());
    };
    const Interval e = probe_ != nullptr ? meter.measure() : meter.sharpen(128 + 16 * rank, enough);
    if (A_.dense && meets(e)) return trimmed(curve, e);
    return job_.verdict(meets(e) ? Status::converged : missed, rank, e, job_.unit(captured, e));
  }

 private:
  /// Room for `rank` rows, with the first `known` of those so far, in the place of the last room.
  Ref<Scalar> retake_b(Index known, Index rank) {
    Backend& backend = job_.backend;
    const Scratch::Frame frame(backend.held());
    ConstRef<Scalar> kept = B_.row_range(0, known);
    if (below_b_) {
      const auto parked = backend.held().take<Scalar>(A_.cols, known).transposed();
      backend.kernels<Scalar>().copy(kept, parked);
      kept = parked;
      backend.scratch().rewind(*below_b_);
    }
    below_b_ = backend.scratch().top();
    const auto B = take_b(job_, A_, rank);
    backend.kernels<Scalar>().copy(kept, B.row_range(0, known));
    B_ = B;
    return B;
  }

  /// Drops the last rows of B while the error `e`, measured with all of them, leaves room. What
  /// they add is orthogonal to the residual, but for rounding.
  Verdict trimmed(ErrorCurve rows, const Interval& e) const {
    rows.set_rest(0);
    const double skew = std::min(job_.rounding_allowance(), e.high);
    const auto at = [&](Index rank) {
      const double dropped = rows.error(rank);
      const double doubt = dropped * (2 * skew + dropped * job_.rounding_allowance());
      return Interval{std::sqrt(std::max(e.low * e.low + dropped * dropped - doubt, 0.0)),
                      std::hypot(e.value, dropped),
                      std::sqrt(e.high * e.high + dropped * dropped + doubt)};
    };
    Index rank = rows.size();
    while (rank > job_.least && at(rank - 1).high <= job_.tolerance) --rank;
    return job_.verdict(Status::converged, rank, rank == rows.size() ? e : at(rank));
  }

  const Job& job_;
  const Operand<Scalar>& A_;
  const Probe<Scalar>* probe_;
  ConstRef<Scalar> B_;
  std::optional<Scratch::Position> below_b_;
};

}  // namespace rangeholder::detail
