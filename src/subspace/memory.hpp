#pragma once

// The memory that a call needs, as a function of its rank. A limit on memory becomes a limit on the
// rank before anything is allocated, so no algorithm has to stop half way through a step.

#include <vector>

#include "residual/job.hpp"

namespace rangeholder::detail {

/// Which of the range finders a call may use.
enum class Plan { qb, qb_in_place, svd };

/// What a call's memory depends on, on this process.
struct Footprint {
  Plan plan;
  bool spectral;
  Axis rows;
  Axis cols;
  std::size_t entry_bytes;
  bool dense;
  bool centered;
  double least_tolerance;  ///< A lower bound on the relative tolerance, before A has a norm.
  Method method;           ///< `automatic` samples first, and may then deflate.
  bool copied;             ///< Whether A is copied before the call begins.
  Index slice;             ///< Job::stream_width.

  /// An upper estimate of the peak, for a result of at most this rank.
  double bytes(const Job& job, Index rank) const;

  /// The same for a `qb` that goes on by deflating a copy of A.
  double bytes_with_a_copy(const Job& job, Index rank) const;
};

/// Lowers `job.limit` to what fits on every process, and says whether the job may deflate.
void fit_to_memory(Job& job, const Footprint& footprint);

/// About the rank at which the squared error reaches `goal`, given it at the ranks 0, 1, 2 and so
/// on.
Index forecast_rank(const std::vector<double>& squared_errors, double goal, Index full_rank);

}  // namespace rangeholder::detail
