#pragma once

#include <rangeholder/config.hpp>
#include <rangeholder/errors.hpp>

#include "backend/backend.hpp"
#include "backend/message.hpp"

namespace rangeholder::detail {

#ifdef RANGEHOLDER_HAS_KERNELS
/// Kokkos Kernels and our own Kokkos code, for any execution space. portable_host.cpp and
/// portable_device.cpp compile it, since Kernels's headers are slow.
template <class Exec>
PerScalar<DenseProvider> make_portable_providers(const Exec& exec, Backend& backend);
#else
template <class Exec>
PerScalar<DenseProvider> make_portable_providers(const Exec& /*exec*/, Backend& /*backend*/) {
  throw Unsupported(message("Context",
                            "the portable provider needs Kokkos Kernels, which was not "
                            "found when rangeholder was built"));
}
#endif

}  // namespace rangeholder::detail
