#pragma once

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// BLAS and LAPACK, on host memory. BLAS has its own threads; our thin products use the backend's.
PerScalar<DenseProvider> make_lapack_providers(Backend& backend);

}  // namespace rangeholder::detail
