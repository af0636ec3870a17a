# Builds the example folder of an earlier release, as it was, on the installed library.
cmake_minimum_required(VERSION 3.25)
project(released LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(rangeholder REQUIRED)
set(RANGEHOLDER_ENABLE_MPI ON)
include(../../../tpl/cmake/mpi_tests.cmake)
enable_testing()
add_subdirectory(${EXAMPLES} example)
