#pragma once

// The boundary between users' Views and the compiled library: type checks, erasure, allocation.

#include <Kokkos_Core.hpp>
#include <exception>
#include <rangeholder/context.hpp>
#include <rangeholder/detail/matrix_ref.hpp>
#include <rangeholder/errors.hpp>
#include <rangeholder/types.hpp>
#include <string>
#include <type_traits>

namespace rangeholder::detail {

template <class T>
constexpr bool is_scalar =
    is_one_of<T, float, double, Kokkos::complex<float>, Kokkos::complex<double>>;

template <class View, bool = Kokkos::is_view<View>::value>
struct ViewTraits {
  static_assert(Kokkos::is_view<View>::value, "rangeholder: a matrix must be a Kokkos::View");
};

template <class View>
struct ViewTraits<View, true> {
  using scalar = typename View::non_const_value_type;
  static constexpr int rank = static_cast<int>(View::rank);
  static_assert(rank == 1 || rank == 2,
                "rangeholder: a matrix must be a View of rank 2, or of rank 1 for one column");
  static_assert(is_scalar<scalar>,
                "rangeholder: entries must be float, double or a Kokkos::complex of either");
};

template <class View>
using ScalarOf = typename ViewTraits<View>::scalar;

/// Whether a type is a View of rank 1.
template <class T, bool = Kokkos::is_view<T>::value>
inline constexpr bool is_vector = false;
template <class View>
inline constexpr bool is_vector<View, true> = ViewTraits<View>::rank == 1;

/// Erases a View that a context on Exec will read.
template <class Scalar, class Exec, class View>
ConstRef<Scalar> input(const View& view) {
  static_assert(std::is_same_v<ScalarOf<View>, Scalar>,
                "rangeholder: the View's scalar type differs from the factorisation's");
  static_assert(Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible,
                "rangeholder: the context's execution space cannot reach the View's memory");
  const auto rows = static_cast<Index>(view.extent(0));
  const auto row_stride = static_cast<Index>(view.stride(0));
  if constexpr (ViewTraits<View>::rank == 1) {
    return {view.data(), rows, 1, row_stride, rows * row_stride};
  } else {
    return {view.data(), rows, static_cast<Index>(view.extent(1)), row_stride,
            static_cast<Index>(view.stride(1))};
  }
}

/// Erases a View that a context on Exec will write.
template <class Scalar, class Exec, class View>
Ref<Scalar> output(const View& view) {
  const ConstRef<Scalar> ref = input<Scalar, Exec>(view);
  static_assert(!std::is_const_v<typename View::value_type>,
                "rangeholder: this call writes to the View, so its entries must not be const");
  return {view.data(), ref.rows(), ref.cols(), ref.row_stride(), ref.col_stride()};
}

/// The backend of a context that is to work on a result made under Owner.
template <class Owner, class Exec>
Backend& backend_for(Context<Exec>& ctx) {
  static_assert(std::is_same_v<typename Owner::memory_space, typename Exec::memory_space>,
                "rangeholder: the context's memory space differs from the factorisation's");
  return ctx.backend();
}

template <class Scalar>
void copy_matrix(Backend& backend, ConstRef<Scalar> from, Ref<Scalar> to);

ProviderError out_of_memory(const char* label, double bytes);

/// An uninitialised View. Running out of memory is a ProviderError.
template <class View, class Exec, class... Extents>
View allocate_view(const Exec& exec, const char* label, Extents... extents) {
  try {
    return View(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, std::string(label)),
                extents...);
  } catch (const std::exception&) {
    throw out_of_memory(label,
                        (static_cast<double>(extents) * ... * sizeof(typename View::value_type)));
  }
}

template <class Scalar, class Exec>
Matrix<Scalar, Exec> allocate(const Exec& exec, const char* label, Index rows, Index cols) {
  return allocate_view<Matrix<Scalar, Exec>>(exec, label, rows, cols);
}

/// A new Matrix with the entries of `from`, which belongs to a result made under Owner. It does not
/// wait.
template <class Owner, class Scalar, class Exec>
Matrix<Scalar, Exec> allocate_copy(Context<Exec>& ctx, const char* label, ConstRef<Scalar> from) {
  auto to = detail::allocate<Scalar>(ctx.exec(), label, from.rows(), from.cols());
  copy_matrix(backend_for<Owner>(ctx), from, output<Scalar, Exec>(to));
  return to;
}

template <class Scalar, class Exec>
auto allocate_vector(const Exec& exec, const char* label, Index size) {
  return allocate_view<Kokkos::View<Scalar*, Kokkos::LayoutLeft, typename Exec::memory_space>>(
      exec, label, size);
}

}  // namespace rangeholder::detail
