# A test on several processes of one thread each, which fails if it has not ended after `seconds`.
function(add_mpi_test name ranks seconds program)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${program}> ${ARGN})
  # Open MPI leaks, from plug-ins that it has unloaded by the time a suppression could name them.
  set_tests_properties(${name} PROPERTIES LABELS mpi TIMEOUT ${seconds} PROCESSORS ${ranks} ENVIRONMENT
    "OMP_NUM_THREADS=1;OMP_PROC_BIND=false;OPENBLAS_NUM_THREADS=1;LSAN_OPTIONS=detect_leaks=0")
endfunction()
