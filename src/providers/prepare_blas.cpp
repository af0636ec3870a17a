

#include <algorithm>
#include <mutex>
#include <rangeholder/errors.hpp>

#include "backend/message.hpp"
#include "providers/make_backend.hpp"
#include "tpl/address_space.hpp"
#include "tpl/blas_integers.hpp"
#include "tpl/mkl.hpp"
#include "tpl/openblas_buffers.hpp"

namespace rangeholder::detail {
namespace {

void require_one_openmp_runtime() {
  if (tpl::keep_mkl_on_our_openmp()) return;
  throw Unsupported(message("Context", "MKL has already started Intel's OpenMP runtime, but this ",
                            "program runs on libgomp; set MKL_THREADING_LAYER=GNU"));
}

void require_32_bit_integers() {
  const bool in_blas = tpl::blas_has_wide_integers();
  if (!in_blas && !tpl::lapack_has_wide_integers()) return;
  throw Unsupported(message("Context", "the ", in_blas ? "BLAS" : "LAPACK",
                            " that this program has loaded takes 64-bit integers (ILP64); link ",
                            "one that takes 32-bit integers (LP64)"));
}

/// Makes OpenBLAS map all the buffers for one calling thread now, while there is room for them.
void reserve_openblas_buffers() {
  namespace buffers = tpl::openblas_buffers;
  if (!buffers::are_used() || !tpl::address_space::is_limited()) return;
  static std::mutex mutex;
  static int reserved = 0;  // The pool never shrinks, so a later Context needs no more room.
  const std::scoped_lock lock(mutex);

  const int held = buffers::held_by_threads();
  const int wanted = buffers::wanted_by_threads() + 1;
  const int missing = wanted - std::max(held, reserved);
  if (missing <= 0) return;
  if (!tpl::address_space::has_room_for(buffers::bytes_for(missing))) {
    throw ProviderError(
        message("Context", "out of memory: OpenBLAS needs ", missing * buffers::mib_each,
                " MiB more for its buffers, and the limit of ", tpl::address_space::limit_in_mib(),
                " MiB (ulimit -v or -d) leaves no room for that; raise the limit, or lower ",
                "OMP_NUM_THREADS"));
  }
  buffers::keep_free(wanted - held);
  reserved = wanted;
}

}  // namespace

void prepare_blas() {
  require_one_openmp_runtime();  // This comes first, because any call of BLAS settles the choice.
  require_32_bit_integers();
  reserve_openblas_buffers();
}

}  // namespace rangeholder::detail
