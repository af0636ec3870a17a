#pragma once

#include "backend/provider.hpp"
#include "base/scalar.hpp"
#include "base/threads.hpp"

namespace rangeholder::detail {

/// BLAS and LAPACK, on host memory. BLAS has its own threads; our thin products use these.
PerScalar<DenseProvider> make_lapack_providers(const Threads& threads);

}  // namespace rangeholder::detail
