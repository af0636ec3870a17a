find_package(CLI11 REQUIRED)

# File formats belong to the command. They are a library of their own for the tests' sake.
add_library(rangeholder_files STATIC matrix_file.cpp matrix_market.cpp npy.cpp output_folder.cpp)
target_compile_features(rangeholder_files PUBLIC cxx_std_17)
target_include_directories(rangeholder_files PUBLIC .. ${PROJECT_SOURCE_DIR})

add_executable(rangeholder_command info_command.cpp main.cpp qb_command.cpp qr_command.cpp report.cpp
                                   svd_command.cpp)
set_target_properties(rangeholder_command PROPERTIES OUTPUT_NAME rangeholder UNITY_BUILD ON
                                                     INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}"
                                                     INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(rangeholder_command PRIVATE rangeholder rangeholder_files CLI11::CLI11)

# This runs before any library has started, so it is compiled without Kokkos. It looks for OpenBLAS
# by weak symbols, which only position-independent code can resolve at run time.
add_library(rangeholder_room_for_blas OBJECT room_for_blas.cpp)
set_target_properties(rangeholder_room_for_blas PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
target_compile_features(rangeholder_room_for_blas PRIVATE cxx_std_17)
target_include_directories(rangeholder_room_for_blas PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(rangeholder_room_for_blas PRIVATE ${rangeholder_host_only_option})
target_link_libraries(rangeholder_command PRIVATE rangeholder_room_for_blas)
