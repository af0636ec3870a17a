#include "backend/device_queue.hpp"
#include "backend/kernels/kokkos_kernels.hpp"
#include "providers/make_backend.hpp"
#include "providers/portable.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "providers/gpu_provider.hpp"
#include "tpl/cuda.hpp"
#endif

namespace rangeholder::detail {

namespace {

using DeviceInstance = tpl::Instance<Kokkos::DefaultExecutionSpace>;

Backend::Parts device_parts(const Kokkos::DefaultExecutionSpace& exec,
                            [[maybe_unused]] Provider provider) {
  const auto make_kernels = [exec](Backend& backend) {
    return make_kokkos_kernels(exec, backend.scratch());
  };
  const auto make_providers = [=](Backend& backend) {
#ifdef KOKKOS_ENABLE_CUDA
    if (provider == Provider::automatic) {
      return make_gpu_providers(
          exec, backend,
          std::make_shared<const tpl::CudaLibraries>(exec.cuda_device(), exec.cuda_stream()));
    }
#endif
    return make_portable_providers(exec, backend);
  };
  return {make_kernels, make_providers, {}, 1, gpu_tuning()};
}

}  // namespace

std::unique_ptr<Backend> make_backend(const Kokkos::DefaultExecutionSpace& exec,
                                      Provider provider) {
  Backend::Parts parts = device_parts(exec, provider);
  parts.make_side = [exec, provider] {
    const DeviceInstance sibling = tpl::sibling_of(exec);
    return std::make_unique<Backend>(std::make_unique<DeviceQueue>(sibling),
                                     device_parts(sibling.exec, provider));
  };
  return std::make_unique<Backend>(
      std::make_unique<DeviceQueue>(DeviceInstance{nullptr, exec}), std::move(parts),
      make_backend(Kokkos::DefaultHostExecutionSpace(), Provider::automatic));
}

}  // namespace rangeholder::detail
