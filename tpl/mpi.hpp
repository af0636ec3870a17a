#pragma once

// What differs between MPI libraries.

#include <mpi.h>

#include <Kokkos_Core.hpp>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace rangeholder::tpl {

/// The standard has no way to ask this. Before version 5, Open MPI tells only how it was built, and
/// not whether its transports can take device memory, so it gets no for an answer.
inline bool mpi_is_cuda_aware() {
#if defined(KOKKOS_ENABLE_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT) && OMPI_MAJOR_VERSION >= 5
  return MPIX_Query_cuda_support() == 1;
#elif defined(KOKKOS_ENABLE_CUDA) && defined(MPIX_GPU_SUPPORT_CUDA)
  int supported = 0;
  return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS && supported != 0;
#else
  return false;
#endif
}

}  // namespace rangeholder::tpl
