#pragma once

// Definitions that the CPU's vector loops share with the other kernels. Those loops do not include
// Kokkos, so a device compiler never sees them.

#include <cstdint>

namespace rangeholder {

using Index = std::int64_t;

namespace detail {

/// Entries in each row of a sparse sign matrix. Its width is a multiple of this.
constexpr int sketch_nonzeros = 4;

}  // namespace detail
}  // namespace rangeholder
