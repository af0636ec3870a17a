if(RANGEHOLDER_ENABLE_TPETRA)
  set(RANGEHOLDER_ENABLE_MPI ON)
  if(NOT TARGET Tpetra::all_libs)
    find_package(Trilinos REQUIRED COMPONENTS Tpetra)
  endif()
endif()

# CMake 3.25.1's search for CUDA fails on a toolkit without nvToolsExt, such as CUDA 13, if this
# variable is 3.25 or more. Kokkos may make that search too. Policies do not depend on the variable.
set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)

# A parent project may already have Kokkos. Any version from 3.4 will do, so none is asked for.
if(NOT TARGET Kokkos::kokkos)
  find_package(Kokkos QUIET)
  if(NOT Kokkos_FOUND)
    message(FATAL_ERROR "rangeholder needs Kokkos 3.4 or later, and CMake found none. Set Kokkos_ROOT to "
                        "the folder where it is installed. For pip, it must be built with "
                        "-DCMAKE_POSITION_INDEPENDENT_CODE=ON. If you have no Kokkos, clone rangeholder "
                        "on Debian and run `./dev wheel` or `./dev build`, which build one.")
  endif()
  message(STATUS "Found Kokkos: ${Kokkos_DIR} (${Kokkos_DEVICES})")
endif()
include(${CMAKE_CURRENT_LIST_DIR}/trilinos.cmake)

if(RANGEHOLDER_ENABLE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)  # We use only the C interface.
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

# A Kokkos that a parent builds from source leaves only its options.
foreach(device SERIAL OPENMP THREADS HPX CUDA HIP SYCL)
  if(Kokkos_ENABLE_${device})
    list(APPEND Kokkos_DEVICES ${device})
  endif()
endforeach()

if(HPX IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "rangeholder does not support HPX as Kokkos's host space, because HPX returns "
                      "before a kernel has finished. Use a Kokkos with OpenMP, Threads or Serial.")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/blas.cmake)

if(RANGEHOLDER_ENABLE_SERIAL AND SERIAL IN_LIST Kokkos_DEVICES
   AND Kokkos_DEVICES MATCHES "OPENMP|THREAD")
  set(RANGEHOLDER_HAS_SERIAL ON)
endif()

if(Kokkos_DEVICES MATCHES "CUDA|HIP|SYCL")
  set(RANGEHOLDER_HAS_DEVICE ON)
endif()
if(CUDA IN_LIST Kokkos_DEVICES)
  find_package(CUDAToolkit REQUIRED)
  set(rangeholder_device_libraries CUDA::cublas CUDA::cusolver CUDA::cudart)
endif()
if(CMAKE_CXX_COMPILER MATCHES nvcc_wrapper)
  set(rangeholder_host_only_option --host-only)
endif()

# Only the Kokkos Kernels that was installed beside this Kokkos is sure to match it.
if(RANGEHOLDER_ENABLE_KERNELS)
  if(Kokkos_DIR AND NOT TARGET Kokkos::kokkoskernels)
    find_package(KokkosKernels QUIET HINTS ${Kokkos_DIR}/.. NO_CMAKE_SYSTEM_PATH
                 NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_PACKAGE_REGISTRY)
  endif()
  foreach(target Kokkos::kokkoskernels KokkosKernels::all_libs)
    if(TARGET ${target})
      set(RANGEHOLDER_HAS_KERNELS ON)
      set(rangeholder_kernels_target ${target})
    endif()
  endforeach()
  message(STATUS "Kokkos Kernels, for the portable provider: ${rangeholder_kernels_target}")
endif()
