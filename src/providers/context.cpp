#include <rangeholder/context.hpp>

#include "backend/backend.hpp"
#include "providers/make_backend.hpp"

namespace rangeholder {

#ifndef RANGEHOLDER_HAS_DEVICE
static_assert(std::is_same_v<Kokkos::DefaultExecutionSpace, Kokkos::DefaultHostExecutionSpace>,
              "rangeholder: this Kokkos has a device that CMake did not report; call "
              "find_package(Kokkos) in the folder that adds rangeholder, or above it");
#endif

#ifdef KOKKOS_ENABLE_HPX
static_assert(!std::is_same_v<Kokkos::DefaultHostExecutionSpace, Kokkos::Experimental::HPX>,
              "rangeholder: HPX is not supported as the host space, because it returns before a "
              "kernel has finished; use a Kokkos with OpenMP, Threads or Serial");
#endif

template <class Exec>
Context<Exec>::Context(const Exec& exec, Provider provider) : exec_(exec) {
  detail::prepare_blas();
  backend_ = detail::make_backend(exec, provider);
}

template <class Exec>
Context<Exec>::Context(const Exec& exec, std::unique_ptr<detail::Backend> backend)
    : exec_(exec), backend_(std::move(backend)) {}

template <class Exec>
Context<Exec>::Context(Context&& other) noexcept = default;

template <class Exec>
Context<Exec>& Context<Exec>::operator=(Context&& other) noexcept = default;

template <class Exec>
Context<Exec>::~Context() = default;

template <class Exec>
std::string Context<Exec>::description() const {
  return backend_->provider<double>().description();
}

template <class Exec>
std::size_t Context<Exec>::scratch_bytes() const {
  return backend_->scratch_bytes();
}

template <class Exec>
void Context<Exec>::release_scratch() {
  backend_->release_scratch();
}

template class Context<Kokkos::DefaultHostExecutionSpace>;
#ifdef RANGEHOLDER_HAS_DEVICE
template class Context<Kokkos::DefaultExecutionSpace>;
#endif
#ifdef RANGEHOLDER_HAS_SERIAL
template class Context<Kokkos::Serial>;
#endif

}  // namespace rangeholder
