# The target `headers` compiles each header that this build can use, alone.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/src/*.hpp ${PROJECT_SOURCE_DIR}/tpl/*.hpp)

list(FILTER headers EXCLUDE REGEX src/python/)  # They need nanobind.

# The builds for CUDA and Trilinos take only the headers that no other build can.
foreach(feature "HAS_DEVICE;cuda|device_queue" "HAS_KERNELS;portable_provider|tpl/kokkos_kernels"
                "ENABLE_MPI;mpi.hpp" "ENABLE_TPETRA;tpetra")
  list(GET feature 0 option)
  list(GET feature 1 pattern)
  if(NOT RANGEHOLDER_${option})
    list(FILTER headers EXCLUDE REGEX ${pattern})
  elseif(option MATCHES "DEVICE|TPETRA")
    list(FILTER headers INCLUDE REGEX ${pattern})
  endif()
endforeach()

add_library(headers OBJECT EXCLUDE_FROM_ALL)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include \"${header}\"\n")
  target_sources(headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
set_target_properties(headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
if(RANGEHOLDER_HAS_DEVICE)
  target_compile_definitions(headers PRIVATE RANGEHOLDER_DEVICE_KERNELS)
endif()
target_compile_options(headers PRIVATE -O0)
target_link_libraries(headers PRIVATE rangeholder_internals ${rangeholder_kernels_target}
                      $<TARGET_NAME_IF_EXISTS:rangeholder_mpi> $<TARGET_NAME_IF_EXISTS:rangeholder_tpetra>)
