#pragma once

#include <memory>
#include <rangeholder/context.hpp>

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// Binds kernels and a provider to a host instance.
template <class Exec>
std::unique_ptr<Backend> make_backend(const Exec& exec, Provider provider);

#ifdef RANGEHOLDER_HAS_DEVICE
std::unique_ptr<Backend> make_backend(const Kokkos::DefaultExecutionSpace& exec, Provider provider);
#endif

}  // namespace rangeholder::detail
