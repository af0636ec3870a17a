#include "backend/device_queue.hpp"
#include "backend/kernels/kokkos_kernels.hpp"
#include "providers/make_backend.hpp"
#include "providers/portable.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "providers/cuda.hpp"
#endif

namespace rangeholder::detail {

std::unique_ptr<Backend> make_backend(const Kokkos::DefaultExecutionSpace& exec,
                                      [[maybe_unused]] Provider provider) {
  const auto make_kernels = [exec](Backend& backend) {
    return make_kokkos_kernels(exec, backend.scratch());
  };
  const auto make_providers = [=](Backend& backend) {
#ifdef KOKKOS_ENABLE_CUDA
    if (provider == Provider::automatic) return make_cuda_providers(exec, backend);
#endif
    return make_portable_providers(exec, backend);
  };
  return std::make_unique<Backend>(
      std::make_unique<DeviceQueue>(tpl::Instance<Kokkos::DefaultExecutionSpace>{nullptr, exec}),
      Backend::Parts{make_kernels, make_providers, {}, 1, gpu_tuning()},
      make_backend(Kokkos::DefaultHostExecutionSpace(), Provider::automatic));
}

}  // namespace rangeholder::detail
