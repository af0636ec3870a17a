#pragma once

// What differs between MPI libraries.

#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace rangeholder::tpl {

/// The standard has no way to ask this. Open MPI and MPICH 4 each have their own.
inline bool mpi_is_cuda_aware() {
#if (defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

}  // namespace rangeholder::tpl
