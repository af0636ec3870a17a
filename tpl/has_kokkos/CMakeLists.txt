# Configures only if this machine has a Kokkos that CMake can find and use. `dev` asks it. The
# serial one inside Debian's Trilinos does not pass, since its target is broken.
cmake_minimum_required(VERSION 3.25)
project(has_kokkos LANGUAGES CXX)
find_package(Kokkos REQUIRED)
file(TOUCH ${PROJECT_BINARY_DIR}/empty.cpp)
add_library(empty ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(empty PRIVATE Kokkos::kokkos)
message(STATUS "Devices: ${Kokkos_DEVICES}")
