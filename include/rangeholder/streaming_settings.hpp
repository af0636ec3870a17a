#pragma once

#include <limits>
#include <rangeholder/types.hpp>

namespace rangeholder {

struct StreamingSettings {
  /// Without V, memory does not grow with the number of snapshots, and `Svd::v` has no rows.
  bool keep_v = true;
  /// Whether to subtract the mean of the snapshots from each of them.
  bool center = false;
  /// The result has at most this rank, which also limits the memory.
  Index max_rank = std::numeric_limits<Index>::max();
};

/// The numbers in a stream's state. It is trivially copyable: save all of it, and change nothing.
struct StreamingTally {
  Index cols = 0;      ///< The snapshots so far.
  Index pending = 0;   ///< How many of them wait in the buffer.
  Index basis = 0;     ///< The columns of the basis.
  Index history = 0;   ///< The entries that V is made from.
  Index weighted = 0;  ///< 1 if there is an inner product.

  Index rank = 0;            ///< The rank that the target needed at the last compression.
  Index compressed = 0;      ///< The columns that the basis had after it.
  Index sampling_pause = 0;  ///< So many blocks must pass before rows are sampled again.
  double threshold = 0;      ///< To save memory, squared values under this may be dropped.
  double drift = 0;          ///< The squares of the corrections to the basis since then.

  double raw_norm = 0;      ///< The plain norm of all the snapshots, before centring.
  double pending_norm = 0;  ///< The plain norm of the buffer.
  double largest_norm = 0;  ///< The largest that it has been. It sets the scale of what follows.

  // These are squares, in the inner product's norm.
  double total = 0;        ///< All the snapshots that have left the buffer.
  double from_blocks = 0;  ///< What was dropped from them as they did,
  double from_basis = 0;   ///< and what was dropped later.
  double doubt = 0;        ///< How far the sum of those two may be off.
  double rounding = 0;     ///< What rounding has added to the error.
};

}  // namespace rangeholder
