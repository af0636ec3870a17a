#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <rangeholder/status.hpp>
#include <rangeholder/types.hpp>

namespace rangeholder {

/// The random matrix that samples the range of A. It affects time and rank, never the error
/// guarantee.
enum class Sketch {
  automatic,    ///< Whichever is cheaper for the shape.
  gaussian,     ///< Dense: a matrix product for every block.
  sparse_sign,  ///< Four entries of +1 or -1 a row: one pass over A, whatever the width.
};

/// Where Method::deflating factors each panel. The host choices move panels of samples to the host.
enum class Panel {
  automatic,        ///< `device`, which has been the fastest wherever it was measured.
  device,           ///< In the context's own execution space.
  host,             ///< By LAPACK, while the device waits.
  host_overlapped,  ///< By LAPACK, while the device applies the previous panel.
};

/// The state of a range finder after a block.
struct Progress {
  Index rank;    ///< Columns found so far. The result may be trimmed to fewer.
  double error;  ///< A running estimate, in the target's units. It is not yet verified.
};

struct Options {
  /// The result has at most this rank.
  Index max_rank = std::numeric_limits<Index>::max();
  /// Products with A^H and A that sharpen the basis and lower the rank. If it is unset, the range
  /// finders take none, and `svd` chooses from the decay seen.
  std::optional<int> power_iterations;
  /// The most columns added in each step; 0 chooses them from the decay seen.
  Index block_size = 0;
  /// One seed gives the same bits on one provider and thread count.
  std::uint64_t seed = 0;
  Sketch sketch = Sketch::automatic;
  Panel panel = Panel::automatic;
  /// Called on the calling thread after each block. Return false to stop.
  std::function<bool(Progress)> on_block;
  /// The most bytes that a call may use on this process, for its result and scratch but not for A.
  /// The default is four fifths of what the memory space has free.
  std::optional<std::size_t> memory_limit{};
  Method method = Method::automatic;
  /// `svd` and `eigh` go on until each of their `residuals` is at most this times the largest
  /// value.
  std::optional<double> residual_tolerance{};
};

}  // namespace rangeholder
