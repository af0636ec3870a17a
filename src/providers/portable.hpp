#pragma once

#include <rangeholder/config.hpp>
#include <rangeholder/errors.hpp>

#include "backend/backend.hpp"
#include "backend/message.hpp"

namespace rangeholder::detail {

/// Kokkos Kernels and our own Kokkos code, for any execution space. portable_host.cpp and
/// portable_device.cpp compile it, since Kernels's headers are slow.
template <class Exec>
PerScalar<DenseProvider> make_portable_providers(const Exec& exec, Backend& backend);

/// The same, or Unsupported in a build without Kokkos Kernels.
template <class Exec>
PerScalar<DenseProvider> require_portable_providers([[maybe_unused]] const Exec& exec,
                                                    [[maybe_unused]] Backend& backend) {
#ifdef RANGEHOLDER_HAS_KERNELS
  return make_portable_providers(exec, backend);
#else
  throw Unsupported(message("Context",
                            "the portable provider needs Kokkos Kernels, which was not "
                            "found when rangeholder was built"));
#endif
}

}  // namespace rangeholder::detail
