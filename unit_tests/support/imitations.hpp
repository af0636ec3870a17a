#pragma once

// Providers with the worst habits that a vendor's library may have, so that the promise does not
// rest on the habits of the BLAS at hand.

#include "backend/backend.hpp"

namespace rangeholder::test {

enum class Imitation {
  none,
  /// Every product adds its terms one after another, in the scalar type.
  worst_gemm,
  /// So do the norms and products inside geqrf, and the SVD is by QR iterations, as cuSOLVER's is.
  worst_vendor,
};

/// The one that RANGEHOLDER_TEST_IMITATION names, as "gemm" or "vendor".
Imitation imitation_under_test();

/// Replaces the providers of a host's backend.
void use_imitation(detail::Backend& backend, Imitation imitation);

}  // namespace rangeholder::test
