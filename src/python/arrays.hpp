#pragma once

// Arrays from Python as the library's matrices, and back. No entry is copied in either direction.

#include <nanobind/ndarray.h>

#include <array>
#include <complex>
#include <stdexcept>

#include "python/turn.hpp"

namespace rangeholder::python {

using detail::Backend;
using detail::ConstRef;
using detail::Owned;
using detail::Real;
using detail::Ref;

/// These have no constraints, so that nanobind never converts an array to meet one.
using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;

template <class T>
nb::dlpack::dtype dtype_of() {
  if constexpr (std::is_same_v<T, Real<T>>) {
    return nb::dtype<T>();
  } else {
    return nb::dtype<std::complex<Real<T>>>();
  }
}

/// A matrix, or a vector as one column. The package has already converted what needs converting.
template <class T, class Array>
ConstRef<T> input(const Array& array, const Place& place) {
  const bool on_host = array.device_type() == nb::device::cpu::value ||
                       array.device_type() == nb::device::cuda_host::value;
  if (array.dtype() != dtype_of<T>() || array.ndim() < 1 || array.ndim() > 2 ||
      on_host == place.has_value() ||
      (array.size() > 0 && reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) != 0)) {
    throw std::invalid_argument("an array has the wrong type, rank, device or alignment");
  }
  const auto rows = static_cast<Index>(array.shape(0));
  const auto cols = static_cast<Index>(array.ndim() == 2 ? array.shape(1) : 1);
  // The stride of an axis that is never stepped along can be anything.
  const bool empty = rows == 0 || cols == 0;
  const Index row_stride = rows > 1 && !empty ? array.stride(0) : 1;
  const Index col_stride =
      cols > 1 && !empty ? array.stride(1) : std::max<Index>(rows * row_stride, 1);
  if (row_stride < 1 || col_stride < 1) throw std::invalid_argument("a stride is not positive");
  return {static_cast<const T*>(array.data()), rows, cols, row_stride, col_stride};
}

template <class T>
Ref<T> output(const Output& array, const Place& place) {
  const ConstRef<T> ref = input<T>(array, place);
  return {static_cast<T*>(array.data()), ref.rows(), ref.cols(), ref.row_stride(),
          ref.col_stride()};
}

template <class T>
Owned<T> allocate(Backend& backend, Index rows, Index cols = 1) {
  return backend.allocate<T>("rangeholder::python::result", rows, cols);
}

template <class T>
Owned<T> copy_of(Backend& backend, ConstRef<T> matrix) {
  Owned<T> copy = allocate<T>(backend, matrix.rows(), matrix.cols());
  detail::copy_matrix(backend, matrix, copy.ref);
  return copy;
}

enum class As { matrix, transposed, vector };

/// A NumPy array on the host, and otherwise an object with DLPack. It shares the matrix's memory.
template <class T>
nb::object to_python(const Owned<T>& matrix, const Place& place, As form = As::matrix) {
  const Ref<T> ref = form == As::transposed ? matrix.ref.transposed() : matrix.ref;
  const std::array shape = {static_cast<std::size_t>(ref.rows()),
                            static_cast<std::size_t>(ref.cols())};
  const std::array<std::int64_t, 2> strides = {ref.row_stride(), ref.col_stride()};
  const nb::capsule owner(new std::shared_ptr<void>(matrix.memory), [](void* memory) noexcept {
    delete static_cast<std::shared_ptr<void>*>(memory);
  });
  const std::size_t rank = form == As::vector ? 1 : 2;
  if (place) {
    return nb::ndarray<nb::array_api>(ref.data(), rank, shape.data(), owner, strides.data(),
                                      dtype_of<T>(), nb::device::cuda::value, place->first)
        .cast();
  }
  nb::object array =
      nb::ndarray<nb::numpy>(ref.data(), rank, shape.data(), owner, strides.data(), dtype_of<T>())
          .cast();
  // NumPy has two types of 64-bit integers, and nanobind gives the unusual one.
  return std::is_integral_v<T> ? array.attr("view")("int64") : array;
}

}  // namespace rangeholder::python
