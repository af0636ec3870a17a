find_package(GTest REQUIRED)

# The test files share most of their templates, so they compile much faster when they are merged.
if(NOT CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
endif()

add_library(test_support STATIC support/dense.cpp support/heap.cpp support/imitations.cpp
                                support/judge.cpp support/main.cpp
                                support/problems.cpp support/streams.cpp support/structures.cpp)
set_source_files_properties(support/dense.cpp support/heap.cpp support/main.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# A build for a real GPU needs no imitation of one.
if(NOT RANGEHOLDER_HAS_DEVICE)
  target_sources(test_support PRIVATE support/imitated_gpu.cpp support/lanes.cpp)
  set_source_files_properties(support/imitated_gpu.cpp PROPERTIES COMPILE_OPTIONS -O1)
  set(imitation_sources budget_test.cpp imitated_gpu_test.cpp overlap_test.cpp)
  set(imitation_suites Budgets ImitatedGpu Overlap)
endif()
# The reference arithmetic is not under test, and would take most of a sanitized run.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_source_files_properties(support/dense.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC rangeholder_internals GTest::gtest GTest::gmock)
# The time goes to the library and to the reference arithmetic. Optimising the rest only slows builds.
target_compile_options(test_support PRIVATE -O3 INTERFACE -O0)
if(RANGEHOLDER_TEST_TWO_SCALARS)
  target_compile_definitions(test_support PUBLIC RANGEHOLDER_TEST_TWO_SCALARS)
endif()

# One program for each group, and one ctest entry for each of the suites named.
function(add_test_program program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SUITES")
  add_executable(${program} ${arg_SOURCES})
  target_link_libraries(${program} PRIVATE test_support)
  set(patterns "")
  foreach(suite IN LISTS arg_SUITES)
    add_test(NAME ${suite} COMMAND ${program} --gtest_filter=${suite}.*:${suite}/*)
    set_tests_properties(${suite} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests"
                                             SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests")
    string(APPEND patterns ":${suite}.*:${suite}/*")
  endforeach()
  # No suite can be left out of the list by mistake.
  add_test(NAME ${program}.all_listed COMMAND ${program} --gtest_filter=-${patterns})
  set_tests_properties(${program}.all_listed PROPERTIES PASS_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

add_test_program(library_tests
  SOURCES adam_test.cpp context_test.cpp derivatives_test.cpp kernels_test.cpp memory_test.cpp
          operators_test.cpp gram_panel_test.cpp projector_test.cpp provider_test.cpp qb_cases_test.cpp
          qb_interface_test.cpp qb_property_test.cpp qr_state_test.cpp qr_test.cpp
          structure_cases_test.cpp structure_property_test.cpp svd_test.cpp tools_test.cpp
          certify_test.cpp svd_methods_test.cpp tuning_property_test.cpp ${imitation_sources}
          eigh_test.cpp interpolative_test.cpp stream_property_test.cpp stream_test.cpp
  SUITES Adam Certify Context Derivatives DeviceKernels Instances Kernels MemoryLimit MemoryModel Operators
         GramPanel Projectors Providers QbCases QbInterface QbProperty Qr QrState Random SmallTeams
         StructureCases StructureProperty SvdCases SvdMethods Tools TuningProperty ${imitation_suites}
         EighCases EighProperty IdCases IdProperty StreamCases StreamProperty)

get_property(library_suites DIRECTORY PROPERTY TESTS)
set_tests_properties(${library_suites} PROPERTIES LABELS library)

# Runs some of library_tests again, with these settings in the environment.
function(add_test_under name filter)
  add_test(NAME ${name} COMMAND library_tests --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests" TIMEOUT 900
                                          ENVIRONMENT "${ARGN}")
endfunction()

add_test_under(SmallTeams.ThreadLimit "SmallTeams.*" OMP_NUM_THREADS=2 OMP_THREAD_LIMIT=1)
add_test_under(SmallTeams.NoLevels "SmallTeams.*" OMP_NUM_THREADS=2 OMP_MAX_ACTIVE_LEVELS=0)
# With more threads asked for than there are cores, OpenMP takes the machine to be busy.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR too_many "${cores} + 1")
add_test_under(SmallTeams.Dynamic "SmallTeams.*" OMP_NUM_THREADS=${too_many} OMP_DYNAMIC=true
               OMP_WAIT_POLICY=passive)

if(NOT RANGEHOLDER_HAS_DEVICE)
  add_test_under(Imitation.Gemm "StructureCases/*_float32.*" RANGEHOLDER_TEST_IMITATION=gemm)
  # Each of these suites runs again on an imitated GPU.
  function(add_gpu_test name imitation)
    list(TRANSFORM ARGN APPEND "/*")
    list(JOIN ARGN ":" filter)
    add_test_under(Imitation.${name} ${filter} RANGEHOLDER_TEST_IMITATION=${imitation})
  endfunction()
  add_gpu_test(Gpu.Parts gpu GramPanel Kernels Providers)
  add_gpu_test(Gpu.Properties gpu QbProperty StructureProperty TuningProperty)
  add_gpu_test(Gpu.Models gpu EighCases EighProperty IdCases IdProperty StreamCases StreamProperty)
  add_gpu_test(Gpu.Cases gpu QbCases StructureCases SvdCases SvdMethods Operators)
  add_gpu_test(Gpu.Rest gpu Adam Derivatives MemoryLimit MemoryModel Projectors QbInterface Qr QrState)
  add_test_under(Imitation.WorstGpu "Providers/*:GramPanel/*.It*:QbCases/*.Long*" RANGEHOLDER_TEST_IMITATION=worst_gpu)
  set_tests_properties(Imitation.Gpu.Cases Imitation.Gpu.Models Imitation.Gpu.Rest Imitation.WorstGpu PROPERTIES LABELS slow)
endif()

if(RANGEHOLDER_HAS_KERNELS)
  function(add_portable_test name filter)
    add_test_under(Portable.${name} ${filter} RANGEHOLDER_TEST_PORTABLE=1 RANGEHOLDER_TEST_TRIALS=30)
  endfunction()
  add_portable_test(Qr "Providers/*:Qr*:Derivatives/*")
  add_portable_test(RangeFinders "Qb*_float32.*:Qb*_complex128.*")
  add_portable_test(Svd "SvdCases/*_float32.*:Operators/*_complex128.*")
  add_portable_test(Models "EighProperty/*_float32.*:IdProperty/*_float32.*:StreamProperty/*_complex128.*Inner*")
  set_tests_properties(Portable.Qr Portable.RangeFinders Portable.Svd Portable.Models PROPERTIES LABELS slow)

  add_test_program(kokkos_kernels_tests SOURCES crs_matrix_test.cpp SUITES Crs)
  target_link_libraries(kokkos_kernels_tests PRIVATE ${rangeholder_kernels_target})
endif()

if(RANGEHOLDER_BUILD_COMMAND)
  add_test_program(command_tests
    SOURCES command_integers_test.cpp command_output_test.cpp command_test.cpp
            matrix_market_test.cpp npy_test.cpp public_data_test.cpp support/files.cpp
            archive_test.cpp command_pca_test.cpp support/packing.cpp table_test.cpp
    SUITES Archives Command MatrixMarket Npy Pca PublicData Safetensors SparseNpz Tables)
  set_target_properties(command_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  set_tests_properties(PublicData PROPERTIES LABELS slow)
  target_link_libraries(command_tests PRIVATE rangeholder_files)
  target_compile_definitions(command_tests PRIVATE
                             RANGEHOLDER_COMMAND="$<TARGET_FILE:rangeholder_command>")
  add_dependencies(command_tests rangeholder_command)
endif()

if(RANGEHOLDER_ENABLE_MPI)
  add_subdirectory(mpi)
endif()
if(RANGEHOLDER_ENABLE_TPETRA)
  add_subdirectory(trilinos)
endif()

add_library(wrong_types OBJECT EXCLUDE_FROM_ALL wrong_types.cpp)
target_link_libraries(wrong_types PRIVATE rangeholder)
set_target_properties(wrong_types PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set(refusals "scalar type differs.*must not be const")
if(RANGEHOLDER_HAS_DEVICE)
  string(APPEND refusals ".*cannot reach the View's memory")
endif()
add_test(NAME WrongTypes COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target wrong_types)
set_tests_properties(WrongTypes PROPERTIES PASS_REGULAR_EXPRESSION "${refusals}")

foreach(check Docs Layers)
  string(TOLOWER ${check} script)
  add_test(NAME ${check} COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_${script}.cmake)
endforeach()

include(headers.cmake)

if(RANGEHOLDER_INSTALL)
  add_test(NAME Install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consumer/run installed
                                ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/consumer)
  set_tests_properties(Install PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
endif()

if(RANGEHOLDER_BUILD_COMMAND)
  # `./dev fuzz` builds it. This is so that the linter knows how.
  add_library(fuzz_readers OBJECT EXCLUDE_FROM_ALL fuzz/readers.cpp)
  target_link_libraries(fuzz_readers PRIVATE rangeholder_files)
  target_include_directories(fuzz_readers PRIVATE .)
endif()

add_subdirectory(platform)
