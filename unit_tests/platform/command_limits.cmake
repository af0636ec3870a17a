# Under any limit on memory, PROGRAM must factor a matrix or fail with the cause. It writes in WORK.
execute_process(COMMAND ${PROGRAM} info OUTPUT_VARIABLE info)
if(NOT info MATCHES "openblas")
  message(STATUS "Skipped: the BLAS is not OpenBLAS")
  return()
endif()

# A matrix of this order makes OpenBLAS take a buffer, and is too small for us to start threads.
set(order 200)
set(text "%%MatrixMarket matrix array real general\n${order} ${order}\n")
foreach(column RANGE 1 ${order})
  string(REPEAT "${column}\n" ${order} entries)
  string(APPEND text "${entries}")
endforeach()
file(WRITE ${WORK}/limits.mtx "${text}")

# The limits are in KiB. The step is less than one of OpenBLAS's buffers, so none is passed over.
set(lowest 100000)
set(highest 1200000)
set(step 100000)
set(seconds 20)

# The status and the message. Which allocation fails first depends on the machine, and it may be one
# in OpenBLAS, libgomp or the loader.
set(causes "^1 .*(out of memory|malloc failed|Thread creation)|^2 .*too large|^3 .*limit on memory|^127 .*shared libraries")

set(ENV{OMP_WAIT_POLICY} passive)  # Threads that spin are slow on a busy machine.
foreach(threads 1 2)
  set(ENV{OMP_NUM_THREADS} ${threads})
  foreach(kind v d)
    foreach(limit RANGE ${lowest} ${highest} ${step})
      execute_process(COMMAND sh -c "ulimit -${kind} ${limit} && exec \"$@\"" sh
                              ${PROGRAM} svd ${WORK}/limits.mtx --rank 40
                      TIMEOUT ${seconds} RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE error)
      if(NOT status EQUAL 0 AND (limit EQUAL highest OR NOT "${status} ${error}" MATCHES "${causes}"))
        message(FATAL_ERROR "ulimit -${kind} ${limit} on ${threads} threads: ${status}\n${error}")
      endif()
    endforeach()
  endforeach()
endforeach()
