#include <rangeholder/config.hpp>
#include <string_view>

#include "backend/host_queue.hpp"
#include "backend/kernels/kokkos_kernels.hpp"
#include "providers/make_backend.hpp"
#include "providers/portable.hpp"
#include "tpl/lapack.hpp"

namespace rangeholder::detail {
namespace {

KernelSet make_host_kernels(Backend& backend) {
  return make_kokkos_kernels(backend.threads(), backend.scratch());
}

}  // namespace

std::unique_ptr<Backend> make_host_backend(std::unique_ptr<Queue> queue, const Threads& threads,
                                           bool on_openmp) {
  // Only inside a region of OpenMP does a BLAS know to keep to one thread.
  const Index callers = on_openmp ? tpl::concurrent_blas_callers() : 1;
  return std::make_unique<Backend>(std::move(queue),
                                   Backend::Parts{make_host_kernels, make_lapack_providers, threads,
                                                  std::min(threads.concurrency(), callers)});
}

template <class Exec>
std::unique_ptr<Backend> make_backend(const Exec& exec, Provider provider) {
  const Threads threads(exec);
  auto queue = std::make_unique<HostQueue<Exec>>(exec);
  if (provider == Provider::portable) {
    const auto make_providers = [exec](Backend& backend) {
      return make_portable_providers(exec, backend);
    };
    return std::make_unique<Backend>(std::move(queue),
                                     Backend::Parts{make_host_kernels, make_providers, threads},
                                     make_backend(exec, Provider::automatic));
  }
  return make_host_backend(std::move(queue), threads, std::string_view(Exec::name()) == "OpenMP");
}

template std::unique_ptr<Backend> make_backend(const Kokkos::DefaultHostExecutionSpace&, Provider);
#ifdef RANGEHOLDER_HAS_SERIAL
template std::unique_ptr<Backend> make_backend(const Kokkos::Serial&, Provider);
#endif

}  // namespace rangeholder::detail
