#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace rangeholder {

/// The type of every size, rank and position.
using Index = std::int64_t;

/// The type of every matrix that the library returns.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
using Matrix = Kokkos::View<Scalar**, Kokkos::LayoutLeft, typename Exec::memory_space>;

/// The freedom left in a QR factorisation: a phase for each column of Q and row of R.
enum class Gauge {
  raw,                ///< As the reflectors give it.
  positive_diagonal,  ///< R's diagonal is real and not negative: unique at full rank.
};

}  // namespace rangeholder
