# Runs the search for dependencies on a pretended compiler, Kokkos and LAPACK, and prints the result.
# COMPILER and DEVICE describe the first two. FOUND lists what FindLAPACK finds, with commas between.
cmake_minimum_required(VERSION 3.25)
project(configure LANGUAGES NONE)

set(CMAKE_CXX_COMPILER_ID ${COMPILER})
add_library(Kokkos::kokkos INTERFACE IMPORTED)
set(Kokkos_DEVICES ${DEVICE})
set(CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR})

include(../../../tpl/cmake/dependencies.cmake)

list(TRANSFORM LAPACK_LIBRARIES REPLACE ".*/" "")
list(JOIN LAPACK_LIBRARIES " " names)
message(STATUS "Links: ${names}.")
