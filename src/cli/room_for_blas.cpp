// Exits with an explanation if a memory limit would make OpenBLAS hang as it loads.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tpl/address_space.hpp"
#include "tpl/before_libraries.hpp"
#include "tpl/openblas_buffers.hpp"

namespace rangeholder::cli {
namespace {

void require_room_for_blas(int /*argc*/, char** /*argv*/, char** environment) {
  namespace buffers = tpl::openblas_buffers;
  if (!buffers::are_used() || !tpl::address_space::is_limited()) return;
  // The caller's buffer is mapped later. It is counted now, as no matrix is factored without it.
  const int count = buffers::threads_at_load(environment) + 1;
  if (tpl::address_space::has_room_for(buffers::bytes_for(count))) return;
  dprintf(STDERR_FILENO,
          "rangeholder: out of memory: OpenBLAS needs %d MiB for its buffers, and the limit of "
          "%llu MiB (ulimit -v or -d) leaves no room for that; raise the limit%s\n",
          count * buffers::mib_each, tpl::address_space::limit_in_mib(),
          count > 2 ? ", or lower OMP_NUM_THREADS" : "");
  _exit(EXIT_FAILURE);
}

RANGEHOLDER_RUN_BEFORE_LIBRARIES(require_room_for_blas);

}  // namespace
}  // namespace rangeholder::cli
