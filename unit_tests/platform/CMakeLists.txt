# Each platform here must work, or be refused with the cause. They are pretended, so none of them
# need be installed.

# The test passes if the output of the command, which follows, matches `expected`.
function(add_platform_test name expected)
  add_test(NAME Platform.${name} COMMAND ${ARGN})
  set_tests_properties(Platform.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}"
                                                   SKIP_REGULAR_EXPRESSION "Skipped:" TIMEOUT 60)
endfunction()

# What CMake does.
function(add_configure_test name expected)
  string(REPLACE " " "[ \n]+" expected "${expected}")  # CMake wraps the lines of an error.
  add_platform_test(Configure.${name} "${expected}" ${CMAKE_COMMAND} --fresh -G ${CMAKE_GENERATOR}
    -S ${CMAKE_CURRENT_SOURCE_DIR}/configure -B ${CMAKE_CURRENT_BINARY_DIR}/${name}
    -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCOMPILER=GNU -DDEVICE=OPENMP -DFOUND=libopenblas.so
    ${ARGN})
endfunction()

set(mkl -DFOUND=libmkl_intel_lp64.so,libmkl_intel_thread.so,libmkl_core.so,libiomp5.so)
add_configure_test(MklWithGcc "Links: libmkl_intel_lp64.so libmkl_gnu_thread.so libmkl_core.so -lgomp\\."
                   ${mkl} -DBESIDE=libmkl_gnu_thread.so)
add_configure_test(MklWithoutGnuLayer "CMake Error.*libmkl_gnu_thread.so is missing" ${mkl})
add_configure_test(MklWithClang "Links: [^\n]*libmkl_intel_thread.so libmkl_core.so libiomp5.so\\."
                   ${mkl} -DCOMPILER=Clang)
set(wide "CMake Error.*with 32-bit integers")
add_configure_test(WideIntegersBySize "${wide}" -DBLA_SIZEOF_INTEGER=8)
add_configure_test(WideIntegersByVendor "${wide}" -DBLA_VENDOR=Intel10_64ilp)
add_configure_test(WideIntegersByName "${wide}" -DFOUND=libopenblas64.so)
add_configure_test(Hpx "CMake Error.*does not support HPX" -DDEVICE=HPX)

# What the compiler does.
add_library(hpx_host OBJECT EXCLUDE_FROM_ALL hpx_host.cpp)
target_link_libraries(hpx_host PRIVATE rangeholder_internals)
set_target_properties(hpx_host PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_platform_test(HpxDoesNotCompile "HPX is not supported as the host space"
                  ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target hpx_host)
# Two builds may not run in one folder at the same time.
set_tests_properties(Platform.HpxDoesNotCompile PROPERTIES RUN_SERIAL ON TIMEOUT 300)

# What a Context does. Preloading and the limits on memory are Linux's.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(first_context first_context.cpp)
  target_link_libraries(first_context PRIVATE rangeholder_internals ${CMAKE_DL_LIBS})

  # Preloading cannot replace a BLAS that is linked statically.
  if(NOT LAPACK_LIBRARIES MATCHES "(blas|lapack|mkl)[^/;]*\\.a(;|$)")
    add_library(mock_blas MODULE mock_blas.cpp)
    target_compile_options(mock_blas PRIVATE -fno-sanitize=all ${rangeholder_host_only_option})
    target_link_options(mock_blas PRIVATE -fno-sanitize=all)
    add_dependencies(first_context mock_blas)

    # The address sanitizer would insist on being the first library.
    function(add_mock_test name expected kind layer)
      add_platform_test(${name} "${expected}" ${CMAKE_COMMAND} -E env MOCK_BLAS=${kind}
        MKL_THREADING_LAYER=${layer} ASAN_OPTIONS=verify_asan_link_order=0
        LD_PRELOAD=$<TARGET_FILE:mock_blas> $<TARGET_FILE:first_context> ${ARGN})
    endfunction()
    add_mock_test(WideBlas "Unsupported: .* BLAS .* 64-bit integers" wide_blas "")
    add_mock_test(WideLapack "Unsupported: .* LAPACK .* 64-bit integers" wide_lapack "")
    add_mock_test(MklRt.IsPutOnLibgomp "layer 3\nBLAS was called\nThe Context works" mkl "" libgomp)
    add_mock_test(MklRt.StartedTooEarly "Unsupported: .*MKL_THREADING_LAYER=GNU" started_mkl "" libgomp)
    add_mock_test(MklRt.KeepsTheUsersLayer "The Context works" started_mkl SEQUENTIAL libgomp)
  endif()

  # Sanitizers and devices map far more address space than these tests allow.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND NOT RANGEHOLDER_HAS_DEVICE)
    add_platform_test(Limits.NoRoom "ProviderError: .*OpenBLAS needs" first_context no_room)
    add_platform_test(Limits.RoomAtFirst "The Context works" first_context room_at_first)
    # On a small machine, OpenBLAS then adds buffers for the threads beyond the processors.
    set_tests_properties(Platform.Limits.RoomAtFirst PROPERTIES ENVIRONMENT OMP_NUM_THREADS=4)
    if(RANGEHOLDER_BUILD_COMMAND)
      add_test(NAME Platform.Limits.Command
               COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:rangeholder_command>
                       -DWORK=${CMAKE_CURRENT_BINARY_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/command_limits.cmake)
      set_tests_properties(Platform.Limits.Command PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped:")
    endif()
  endif()
endif()

# What a Distribution does.
if(RANGEHOLDER_ENABLE_MPI)
  find_package(Threads REQUIRED)
  add_executable(mpi_threads_tests mpi_threads_test.cpp)
  target_link_libraries(mpi_threads_tests PRIVATE rangeholder_internals rangeholder::mpi GTest::gtest
                                                  GTest::gmock Threads::Threads)
  target_compile_options(mpi_threads_tests PRIVATE -O0)
  function(add_threads_test level threads)
    set(name Platform.Mpi.${level}.${threads})
    add_mpi_test(${name} 3 60 mpi_threads_tests ${level})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT_MODIFICATION OMP_NUM_THREADS=set:${threads}
      SKIP_REGULAR_EXPRESSION "Skipped:" FAIL_REGULAR_EXPRESSION "Running 0 tests")
  endfunction()
  add_threads_test(Single 1)
  add_threads_test(Single 2)
  add_threads_test(Funneled 2)
  add_threads_test(Serialized 2)
endif()
