#pragma once

#include <memory>
#include <rangeholder/context.hpp>

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// Makes the BLAS and LAPACK that this process has loaded safe to call, or throws: Unsupported for
/// a library that cannot work, and ProviderError if a limit leaves no room for its buffers.
void prepare_blas();

/// BLAS and LAPACK, on host memory. BLAS has its own threads; our thin products use the backend's.
PerScalar<DenseProvider> make_lapack_providers(Backend& backend);

/// Our host kernels and LAPACK, on these threads.
std::unique_ptr<Backend> make_host_backend(std::unique_ptr<Queue> queue, const Threads& threads,
                                           bool on_openmp);

/// Binds kernels and a provider to a host instance.
template <class Exec>
std::unique_ptr<Backend> make_backend(const Exec& exec, Provider provider);

#ifdef RANGEHOLDER_HAS_DEVICE
std::unique_ptr<Backend> make_backend(const Kokkos::DefaultExecutionSpace& exec, Provider provider);
#endif

}  // namespace rangeholder::detail
