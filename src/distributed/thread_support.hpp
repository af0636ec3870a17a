#pragma once

// Whether the level of thread support at which MPI was started allows our calls.

#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <rangeholder/errors.hpp>

#include "backend/message.hpp"
#include "tpl/mpi.hpp"

namespace rangeholder::detail {

inline int mpi_thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level;
}

inline bool this_thread_may_call_mpi() {
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  return is_main != 0 || mpi_thread_level() >= MPI_THREAD_SERIALIZED;
}

/// The other processes cannot be told of this error, since that would take a call of MPI.
inline void require_thread_that_may_call_mpi(const char* call) {
  if (this_thread_may_call_mpi()) return;
  throw Unsupported(message(call, "only the thread that started MPI may call it; to call from ",
                            "another, ask MPI_Init_thread for MPI_THREAD_SERIALIZED"));
}

/// Until Kokkos has started, any host space but Serial may come to have several threads.
inline bool kokkos_may_have_threads() {
  using Host = Kokkos::DefaultHostExecutionSpace;
  if (Kokkos::is_initialized()) return Host().concurrency() > 1;
#ifdef KOKKOS_ENABLE_SERIAL
  return !std::is_same_v<Host, Kokkos::Serial>;
#else
  return true;
#endif
}

inline bool mpi_allows_kokkos_threads() {
  return mpi_thread_level() >= MPI_THREAD_FUNNELED || !kokkos_may_have_threads() ||
         tpl::mpi_single_acts_as_funneled();
}

inline Unsupported threads_not_allowed(const char* call) {
  Unsupported error(message(call, "MPI was started at MPI_THREAD_SINGLE, which does not allow ",
                            "Kokkos's threads; ask MPI_Init_thread for MPI_THREAD_FUNNELED"));
  return error;
}

}  // namespace rangeholder::detail
