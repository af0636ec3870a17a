add_executable(tpetra_tests tpetra_test.cpp ../mpi/main.cpp ../mpi/world.cpp)
target_link_libraries(tpetra_tests PRIVATE test_support rangeholder::tpetra)
foreach(ranks 1 3)
  add_mpi_test(Trilinos.Adapters.${ranks} ${ranks} 120 tpetra_tests)
endforeach()

# Only so that the linter knows how the example is compiled.
add_library(heat_pod OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/example/trilinos/heat_pod.cpp)
set_target_properties(heat_pod PROPERTIES UNITY_BUILD OFF)
set_target_properties(tpetra_tests PROPERTIES UNITY_BUILD OFF)
target_link_libraries(heat_pod PRIVATE rangeholder::tpetra)

set(work ${CMAKE_CURRENT_BINARY_DIR}/example)
add_test(NAME Trilinos.Install
         COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${work}/prefix)
add_test(NAME Trilinos.Example COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${PROJECT_SOURCE_DIR}/example/trilinos ${work}/build
  --build-generator ${CMAKE_GENERATOR}
  --build-options -DCMAKE_PREFIX_PATH=${work}/prefix -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                  "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
  --test-command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 ${MPIEXEC_PREFLAGS} ./heat_pod)
set_tests_properties(Trilinos.Install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Trilinos.Example PROPERTIES FIXTURES_REQUIRED installed TIMEOUT 600
                                                 ENVIRONMENT OMP_NUM_THREADS=1)
