#pragma once

// What differs between Kokkos's versions and back ends.

#include <Kokkos_Core.hpp>
#include <cmath>
#include <memory>

#ifdef KOKKOS_ENABLE_CUDA
#include "tpl/cuda_runtime.hpp"
#endif

namespace rangeholder::tpl {

/// An execution space instance, with any stream of ours that must outlive it.
template <class Exec>
struct Instance {
  std::shared_ptr<void> stream;
  Exec exec;
};

/// Outside CUDA we make no streams, and an instance's sibling is itself.
template <class Exec>
Instance<Exec> sibling_of(const Exec& exec) {
  return {nullptr, exec};
}

/// Makes later work on an instance wait for all that is now on its sibling.
template <class Exec>
void follow(const Exec& /*exec*/, const Exec& /*sibling*/) {}

/// The memory that a device has free. Kokkos has no way to ask, so outside CUDA it is unlimited.
template <class Exec>
double free_bytes(const Exec& /*exec*/) {
  return HUGE_VAL;
}

#ifdef KOKKOS_ENABLE_CUDA
using PinnedSpace = Kokkos::CudaHostPinnedSpace;

inline double free_bytes(const Kokkos::Cuda& exec) { return free_bytes_on(exec.cuda_device()); }

/// A new instance on the same device. Its stream must not block: `exec` may be on the default
/// stream, with which every blocking stream synchronises. It has the highest priority, so that its
/// small kernels need not wait for the end of a large one.
inline Instance<Kokkos::Cuda> sibling_of(const Kokkos::Cuda& exec) {
  const CurrentDevice current(exec.cuda_device());
  cudaStream_t stream = nullptr;
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cudaDeviceGetStreamPriorityRange");
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest),
        "cudaStreamCreateWithPriority");
  std::shared_ptr<void> owner(stream, cudaStreamDestroy);
  return {owner, Kokkos::Cuda(stream)};
}

inline void follow(const Kokkos::Cuda& exec, const Kokkos::Cuda& sibling) {
  const CurrentDevice current(exec.cuda_device());
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  const std::shared_ptr<void> owner(event, cudaEventDestroy);  // CUDA keeps it while it is needed.
  check(cudaEventRecord(event, sibling.cuda_stream()), "cudaEventRecord");
  check(cudaStreamWaitEvent(exec.cuda_stream(), event, 0), "cudaStreamWaitEvent");
}
#elif defined(KOKKOS_HAS_SHARED_HOST_PINNED_SPACE)
using PinnedSpace = Kokkos::SharedHostPinnedSpace;
#endif

}  // namespace rangeholder::tpl
