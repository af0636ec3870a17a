#pragma once

// Stand-ins for a GPU, and for the worst habits that a vendor's library may have, so that the
// promise does not rest on the machine and the BLAS at hand.

#include <memory>

#include "backend/backend.hpp"

namespace rangeholder::test {

enum class Imitation {
  none,
  /// On a host, every product adds its terms one after another, in the scalar type.
  worst_gemm,
  /// A GPU's kernels, provider and Tuning, with LAPACK in the place of the vendor's libraries.
  gpu,
  /// The same, but products and geqrf add as above, and the fast SVD is often inaccurate.
  worst_gpu,
};

/// The one that RANGEHOLDER_TEST_IMITATION names, as "gemm", "gpu" or "worst_gpu".
Imitation imitation_under_test();

/// A backend on the host's memory. A build for a real GPU has no imitation of one, and gives
/// `worst_gemm` instead.
std::unique_ptr<detail::Backend> make_imitation(Imitation imitation);

}  // namespace rangeholder::test
