# Each example checks its own result, so each is also a test.
set(kernel_matrix_test_arguments 600)
foreach(name block_arnoldi descent_through_qr first_steps kernel_factors kernel_matrix
             low_rank_descent matrix_free streaming_pod)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE rangeholder::rangeholder)
  add_test(NAME example.${name} COMMAND ${name} ${${name}_test_arguments})
endforeach()

if(RANGEHOLDER_ENABLE_MPI)
  add_executable(sharded sharded.cpp)
  target_link_libraries(sharded PRIVATE rangeholder::mpi)
  add_mpi_test(example.sharded 3 120 sharded)
endif()

find_package(ZLIB QUIET)
if(ZLIB_FOUND)
  add_executable(fashion_pca fashion_pca.cpp)
  target_link_libraries(fashion_pca PRIVATE rangeholder::rangeholder ZLIB::ZLIB)
  add_executable(fashion_training fashion_training.cpp)
  target_link_libraries(fashion_training PRIVATE rangeholder::rangeholder ZLIB::ZLIB)
  target_compile_options(fashion_training PRIVATE -fno-math-errno)  # So that full Adam vectorises.
  add_test(NAME example.fashion_pca COMMAND fashion_pca)
  add_test(NAME example.fashion_training COMMAND fashion_training 1 1)
  set_tests_properties(example.fashion_pca example.fashion_training
                       PROPERTIES SKIP_REGULAR_EXPRESSION "install dataset" LABELS slow)
endif()
