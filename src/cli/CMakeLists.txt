find_package(CLI11 REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(RANGEHOLDER_FAST_FLOAT_DIR fast_float/fast_float.h REQUIRED)
find_path(RANGEHOLDER_CSV_DIR csv.h REQUIRED)
find_library(RANGEHOLDER_CSV_LIBRARY csv REQUIRED)

# File formats belong to the command. They know nothing of Kokkos, and are a library of their own
# for the tests' sake.
add_library(rangeholder_files STATIC
  columns.cpp
  messages.cpp
  output_folder.cpp
  read/binary_array.cpp
  read/bytes.cpp
  read/cells.cpp
  read/decimal.cpp
  read/matrix_file.cpp
  read/matrix_market.cpp
  read/members.cpp
  read/npy.cpp
  read/safetensors.cpp
  read/sparse_npz.cpp
  read/stored_matrix.cpp
  read/table.cpp
  read/table_layout.cpp
  read/table_sample.cpp
  read/text.cpp
  read/triplets.cpp
  read/unpack.cpp)
set_target_properties(rangeholder_files PROPERTIES UNITY_BUILD ON)
target_compile_features(rangeholder_files PUBLIC cxx_std_17)
target_compile_options(rangeholder_files PRIVATE -fno-fast-math ${rangeholder_host_only_option})
target_include_directories(rangeholder_files PUBLIC .. ${PROJECT_SOURCE_DIR})
target_include_directories(rangeholder_files SYSTEM PRIVATE ${RANGEHOLDER_FAST_FLOAT_DIR}
                                                            ${RANGEHOLDER_CSV_DIR})
target_link_libraries(rangeholder_files PUBLIC LibArchive::LibArchive nlohmann_json::nlohmann_json
                                        PRIVATE ZLIB::ZLIB ${RANGEHOLDER_CSV_LIBRARY})

add_executable(rangeholder_command arguments.cpp main.cpp report.cpp info_command.cpp
                                   model_commands.cpp pca_commands.cpp qb_command.cpp
                                   qr_command.cpp svd_command.cpp)
set_target_properties(rangeholder_command PROPERTIES OUTPUT_NAME rangeholder UNITY_BUILD ON
                                                     UNITY_BUILD_BATCH_SIZE 0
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
