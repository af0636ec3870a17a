configure_file(../include/rangeholder/config.hpp.in
               ${PROJECT_BINARY_DIR}/include/rangeholder/config.hpp)

# These know nothing of Kokkos, and are slow unless fully optimised.
add_library(rangeholder_host_loops OBJECT backend/kernels/host_loops.cpp
                                          backend/kernels/short_product.cpp
                                          backend/kernels/vector_products.cpp)
set_target_properties(rangeholder_host_loops PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_compile_features(rangeholder_host_loops PRIVATE cxx_std_17)
target_include_directories(rangeholder_host_loops PRIVATE . ${PROJECT_SOURCE_DIR})
target_compile_options(rangeholder_host_loops PRIVATE -O3 -fno-fast-math -ffp-contract=fast
                                                      ${rangeholder_host_only_option})

set(versions VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_library(rangeholder
  accuracy/certify.cpp
  accuracy/status.cpp
  backend/backend.cpp
  backend/processes.cpp
  backend/queue.cpp
  backend/recycler.cpp
  backend/scratch.cpp
  dense/views.cpp
  distributed/collective.cpp
  factorizations/deim.cpp
  factorizations/interpolative.cpp
  factorizations/prepare.cpp
  factorizations/qb.cpp
  factorizations/qb_members.cpp
  factorizations/streaming.cpp
  factorizations/svd.cpp
  operators/centering.cpp
  operators/operand.cpp
  operators/sparse.cpp
  optimizer/adam.cpp
  optimizer/projector.cpp
  providers/context.cpp
  providers/host_backend.cpp
  providers/lapack.cpp
  providers/prepare_blas.cpp
  qr/compact_qr.cpp
  qr/derivatives.cpp
  qr/reflectors.cpp
  subspace/choose.cpp
  $<TARGET_OBJECTS:rangeholder_host_loops>)
add_library(rangeholder::rangeholder ALIAS rangeholder)
set_target_properties(rangeholder PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             INSTALL_RPATH_USE_LINK_PATH ON ${versions})
target_compile_features(rangeholder PUBLIC cxx_std_17)
target_include_directories(rangeholder PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE . ${PROJECT_SOURCE_DIR})
# LAPACK goes by path, so that an installed library links the one it was built and tested with.
target_link_libraries(rangeholder PUBLIC Kokkos::kokkos
                                  PRIVATE ${LAPACK_LIBRARIES} ${CMAKE_DL_LIBS})

if(RANGEHOLDER_HAS_KERNELS)
  target_sources(rangeholder PRIVATE providers/portable_host.cpp)
  target_link_libraries(rangeholder PRIVATE ${rangeholder_kernels_target})
endif()
if(RANGEHOLDER_HAS_DEVICE)
  set(device_sources providers/device_backend.cpp)
  if(RANGEHOLDER_HAS_KERNELS)
    list(APPEND device_sources providers/portable_device.cpp)
  endif()
  target_sources(rangeholder PRIVATE ${device_sources})
  target_link_libraries(rangeholder PRIVATE ${rangeholder_device_libraries})
  set_source_files_properties(${device_sources} PROPERTIES
    COMPILE_DEFINITIONS RANGEHOLDER_DEVICE_KERNELS SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# Compensated sums and the tests for NaN need IEEE arithmetic, whatever a parent project asks for.
# Square roots vectorise only if they need not set errno.
target_compile_options(rangeholder PRIVATE -fno-fast-math -fno-math-errno)

# The library with its private headers, for our own tests and benchmarks.
add_library(rangeholder_internals INTERFACE)
target_include_directories(rangeholder_internals INTERFACE . ${PROJECT_SOURCE_DIR})
target_link_libraries(rangeholder_internals INTERFACE rangeholder ${LAPACK_LIBRARIES}
                                                      ${rangeholder_device_libraries})

if(RANGEHOLDER_ENABLE_MPI)
  add_library(rangeholder_mpi distributed/communicator.cpp)
  add_library(rangeholder::mpi ALIAS rangeholder_mpi)
  set_target_properties(rangeholder_mpi PROPERTIES EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON
                                                   INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH $ORIGIN
                                                   ${versions})
  target_include_directories(rangeholder_mpi PRIVATE . ${PROJECT_SOURCE_DIR})
  target_link_libraries(rangeholder_mpi PUBLIC rangeholder MPI::MPI_CXX)
endif()

if(RANGEHOLDER_ENABLE_TPETRA)
  add_library(rangeholder_tpetra INTERFACE)
  add_library(rangeholder::tpetra ALIAS rangeholder_tpetra)
  set_target_properties(rangeholder_tpetra PROPERTIES EXPORT_NAME tpetra)
  target_link_libraries(rangeholder_tpetra INTERFACE rangeholder_mpi Tpetra::all_libs)
endif()

if(RANGEHOLDER_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
if(RANGEHOLDER_BUILD_PYTHON)
  add_subdirectory(python)
endif()
