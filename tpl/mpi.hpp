#pragma once

// What differs between MPI libraries.

#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <array>
#include <cstring>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace rangeholder::tpl {

/// Whether MPI is sure to take the device memory that Kokkos allocates. The standard has no way to
/// ask. Before version 5, Open MPI tells only how it was built, so the answer there is false.
inline bool mpi_takes_device_memory() {
#ifdef KOKKOS_ENABLE_IMPL_CUDA_MALLOC_ASYNC
  // Kokkos 4.2 to 4.4 use cudaMallocAsync by default, and Cray MPICH and older UCX cannot send that
  // memory even though they are CUDA-aware (kokkos/kokkos#7294).
  return false;
#elif defined(KOKKOS_ENABLE_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT) && OMPI_MAJOR_VERSION >= 5
  return MPIX_Query_cuda_support() == 1;
#elif defined(KOKKOS_ENABLE_CUDA) && defined(MPIX_GPU_SUPPORT_CUDA)
  int supported = 0;
  return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS && supported != 0;
#else
  return false;
#endif
}

/// The standard forbids any other thread at MPI_THREAD_SINGLE, which is what MPI_Init gives. Open
/// MPI and MPICH work beside threads that never call them, as they do at MPI_THREAD_FUNNELED.
inline bool mpi_single_acts_as_funneled() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return std::strstr(version.data(), "Open MPI") != nullptr ||
         std::strstr(version.data(), "MPICH") != nullptr;
}

}  // namespace rangeholder::tpl
