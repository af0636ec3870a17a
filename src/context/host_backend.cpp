#include <rangeholder/config.hpp>

#include "base/host_queue.hpp"
#include "context/make_backend.hpp"
#include "kernels/kokkos_kernels.hpp"
#include "providers/lapack.hpp"
#include "providers/portable.hpp"

namespace rangeholder::detail {

template <class Exec>
std::unique_ptr<Backend> make_backend(const Exec& exec, Provider provider) {
  const Threads threads(exec);
  return std::make_unique<Backend>(
      std::make_unique<HostQueue<Exec>>(exec),
      [&](Backend& backend) { return make_kokkos_kernels(exec, backend.scratch()); },
      [&](Backend& backend) {
        return provider == Provider::portable ? require_portable_providers(exec, backend)
                                              : make_lapack_providers(threads);
      },
      make_lapack_providers(threads));
}

template std::unique_ptr<Backend> make_backend(const Kokkos::DefaultHostExecutionSpace&, Provider);
#ifdef RANGEHOLDER_HAS_SERIAL
template std::unique_ptr<Backend> make_backend(const Kokkos::Serial&, Provider);
#endif

}  // namespace rangeholder::detail
