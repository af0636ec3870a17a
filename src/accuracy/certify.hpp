#pragma once

// This is where `converged` and `measured` are decided, for every method and factorisation.

#include <rangeholder/detail/summary.hpp>
#include <rangeholder/target.hpp>

#include "accuracy/rounding_model.hpp"

namespace rangeholder::detail {

/// Why a search for a subspace ended.
enum class Stop {
  none,           ///< It ran its course: the subspace seems good enough, or it may not grow.
  caller,         ///< `Options::on_block` returned false.
  only_rounding,  ///< What is left of the error is rounding, which more rank cannot remove.
  hand_over,      ///< Another method should go on, from the basis as it is.
};

/// What is known about the error of some factors, relative to the Frobenius norm of A.
struct Evidence {
  Index rank = 0;
  Interval error{};
  double unit = 1;     ///< A lower bound on the norm that a relative target is relative to.
  double loss = 0;     ///< What underflow adds when the factors are scaled back.
  bool rough = false;  ///< Whether a residual is over Options::residual_tolerance.

  double relative(double x) const { return unit > no_unit ? x / unit : HUGE_VAL; }
};

/// What the factors must achieve.
struct Goal {
  Target target;
  Index least_rank = 0;  ///< The rank already found, which is not to be given up.
  Index most_rank = 0;   ///< The largest rank allowed, and the one wanted if the rank is fixed.
  bool short_of_memory = false;  ///< Whether it is memory that sets `most_rank`.
  Magnitude norm{};              ///< |A|_F at the user's scale.
  double tolerance = 0;          ///< It is relative to that norm, and 0 for a fixed rank.
  double underflow_reserve = 0;  ///< The part of the user's tolerance that is kept for the loss.

  bool fixed_rank() const { return target.kind == Target::Kind::rank; }
  bool absolute() const { return target.kind == Target::Kind::absolute; }
  bool spectral() const { return target.norm == Norm::spectral; }
  double in_target_units(double error) const {
    return absolute() ? std::ldexp(error * norm.fraction, norm.exponent) : error;
  }

  /// Whether even the upper end of the error meets the tolerance. A fixed rank has none to meet.
  bool is_met_by(const Evidence& e) const {
    if (fixed_rank()) return false;
    // With no factors the relative error is exactly 1, however badly the norm is known.
    if (e.rank == 0 && !absolute()) return target.tolerance >= 1 || e.error.high == 0;
    const double loss = e.loss - underflow_reserve;  // At rank 0, nothing can underflow.
    return e.relative(e.error.high) + (e.rank == 0 ? loss : std::max(loss, 0.0)) <= tolerance;
  }
};

/// Whether a sharper measurement could change neither the status nor the kind of the error.
bool is_decisive(const Goal& goal, const Rounding& rounding, const Evidence& evidence);

Accuracy certify(const Goal& goal, const Rounding& rounding, const Evidence& evidence, Stop stop);

}  // namespace rangeholder::detail
