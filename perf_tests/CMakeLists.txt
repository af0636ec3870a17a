find_package(benchmark REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(rangeholder_benchmarks centered.cpp device_work.cpp main.cpp paper_cases.cpp
                                      range_finder.cpp real_work.cpp refresh.cpp sparse.cpp
                                      stability.cpp streaming.cpp structured.cpp sweep.cpp
                                      tuning_sweep.cpp)
target_link_libraries(rangeholder_benchmarks PRIVATE rangeholder_internals rangeholder_files
                                                     benchmark::benchmark ZLIB::ZLIB)

add_executable(rangeholder_append_gate append_gate.cpp)
target_link_libraries(rangeholder_append_gate PRIVATE rangeholder_internals)

if(RANGEHOLDER_ENABLE_MPI)
  add_executable(rangeholder_mpi_scaling mpi_scaling.cpp ../unit_tests/mpi/traffic.cpp)
  target_link_libraries(rangeholder_mpi_scaling PRIVATE rangeholder_internals rangeholder::mpi
                                                        benchmark::benchmark)
endif()

add_executable(rangeholder_call_time call_time.cpp)
target_link_libraries(rangeholder_call_time PRIVATE rangeholder)
