#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <rangeholder/types.hpp>

namespace rangeholder::detail {

/// The rows or the columns of a matrix. There are `size` in all, and this process holds `count` of
/// them, starting at `first`. A plain number converts to an axis that every process holds whole.
struct Axis {
  // NOLINTNEXTLINE(google-explicit-constructor)
  KOKKOS_INLINE_FUNCTION Axis(Index whole = 0) : size(whole), count(whole) {}
  Axis(Index all, Index first_here, Index count_here)
      : size(all), first(first_here), count(count_here), sharded(true) {}

  /// How many of this process's indices come before `index`.
  Index held_before(Index index) const {
    return sharded ? std::clamp<Index>(index - first, 0, count) : index;
  }

  /// The `length` indices from `from`, numbered from zero.
  Axis part(Index from, Index length) const {
    if (!sharded) return length;
    return {length, std::clamp<Index>(first - from, 0, length),
            held_before(from + length) - held_before(from)};
  }

  Index size;
  Index first = 0;
  Index count;
  bool sharded = false;
};

}  // namespace rangeholder::detail
