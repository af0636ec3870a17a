add_executable(mpi_tests cost_test.cpp failure_test.cpp main.cpp promise_test.cpp
                         sharded_adam_test.cpp sharded_models_test.cpp
                         sharded_qr_test.cpp traffic.cpp world.cpp)
target_link_libraries(mpi_tests PRIVATE test_support rangeholder::mpi)
foreach(ranks 1 2 3 4)
  add_mpi_test(Mpi.Promise.${ranks} ${ranks} 900 mpi_tests --gtest_filter=-Failures.*)
endforeach()
# An imitated GPU stages its messages, and has Gram panels at every size.
add_mpi_test(Mpi.Promise.Gpu 3 900 mpi_tests --gtest_filter=Sharded*_float32.*:Sharded*_complex128.*)
set_property(TEST Mpi.Promise.Gpu APPEND PROPERTY ENVIRONMENT RANGEHOLDER_TEST_IMITATION=gpu)
foreach(ranks 2 3 4)
  add_mpi_test(Mpi.Failures.${ranks} ${ranks} 60 mpi_tests --gtest_filter=Failures.*)
endforeach()
