// This must not compile: it pretends that the host space is HPX.

#include <Kokkos_Core.hpp>

#define KOKKOS_ENABLE_HPX
namespace Kokkos::Experimental {
using HPX = DefaultHostExecutionSpace;
}

#include "providers/context.cpp"
