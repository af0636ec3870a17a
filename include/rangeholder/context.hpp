#pragma once

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <memory>
#include <rangeholder/config.hpp>
#include <string>
#include <type_traits>

namespace rangeholder {
namespace detail {

class Backend;

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

template <class Exec>
constexpr bool is_compiled_space =
#ifdef RANGEHOLDER_HAS_SERIAL
    std::is_same_v<Exec, Kokkos::Serial> ||
#endif
    is_one_of<Exec, Kokkos::DefaultExecutionSpace, Kokkos::DefaultHostExecutionSpace>;

}  // namespace detail

/// The library that does the dense linear algebra.
enum class Provider {
  automatic,  ///< BLAS and LAPACK on a host space, cuBLAS and cuSOLVER on CUDA, else `portable`.
  portable,   ///< Kokkos Kernels and our own Kokkos code. It is slower, and runs anywhere.
};

/// Vendor handles and scratch memory for one execution space instance.
///
/// Keep one for many calls: once its scratch has grown, a call allocates only its results. One
/// thread uses it at a time, and it must be destroyed before `Kokkos::finalize`.
template <class Exec = Kokkos::DefaultExecutionSpace>
class Context {
  static_assert(detail::is_compiled_space<Exec>,
                "rangeholder is compiled for Kokkos's default and default host execution spaces; "
                "configure it with RANGEHOLDER_ENABLE_SERIAL=ON to add Kokkos::Serial");

 public:
  using execution_space = Exec;
  using memory_space = typename Exec::memory_space;

  /// Throws Unsupported if the provider is not in this build, or the BLAS that was loaded cannot be
  /// used. Throws ProviderError if a limit on memory leaves the BLAS no room.
  explicit Context(const Exec& exec = Exec(), Provider provider = Provider::automatic);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  ~Context();

  /// The instance on which inputs must be ready, and on which results are ordered.
  const Exec& exec() const { return exec_; }

  /// The provider of dense linear algebra and the library behind it, for logs.
  std::string description() const;

  /// Bytes of scratch memory now held. On a GPU, that includes the memory of some ended results.
  std::size_t scratch_bytes() const;

  /// Waits for the instance and frees the scratch memory. Later calls allocate it again.
  void release_scratch();

  /// For the library's own use.
  Context(const Exec& exec, std::unique_ptr<detail::Backend> backend);
  detail::Backend& backend() const { return *backend_; }

 private:
  Exec exec_;
  std::unique_ptr<detail::Backend> backend_;
};

}  // namespace rangeholder
