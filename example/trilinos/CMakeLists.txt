# A project of its own, for an installed rangeholder that was built with RANGEHOLDER_ENABLE_TPETRA.
cmake_minimum_required(VERSION 3.25)
project(heat_pod LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(rangeholder REQUIRED)
add_executable(heat_pod heat_pod.cpp)
target_link_libraries(heat_pod PRIVATE rangeholder::tpetra)
