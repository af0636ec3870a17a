#pragma once

// What the loops for a CPU share with the rest. They see nothing of Kokkos, so a device's compiler
// never sees them.

#include <cstdint>

namespace rangeholder {

using Index = std::int64_t;

namespace detail {

/// Entries in each row of a sparse sign matrix. Its width is a multiple of this.
constexpr int sketch_nonzeros = 4;

}  // namespace detail
}  // namespace rangeholder
