#pragma once

#include <Kokkos_Core.hpp>
#include <limits>
#include <memory>
#include <rangeholder/detail/matrix_ref.hpp>
#include <tuple>
#include <type_traits>

namespace rangeholder::detail {

template <class Scalar>
constexpr bool is_complex = !std::is_same_v<Scalar, Real<Scalar>>;

/// Whether it is a float, or a complex number of floats.
template <class Scalar>
constexpr bool is_single = std::is_same_v<Real<Scalar>, float>;

/// Real numbers in one scalar.
template <class Scalar>
constexpr int parts = is_complex<Scalar> ? 2 : 1;

template <class Scalar>
constexpr double epsilon = std::numeric_limits<Real<Scalar>>::epsilon();

// Kokkos::conj of a real number is complex, and its real functions move between versions.
template <class Scalar>
KOKKOS_INLINE_FUNCTION Real<Scalar> real_part(Scalar x) {
  return Kokkos::complex<Real<Scalar>>(x).real();
}
template <class Scalar>
KOKKOS_INLINE_FUNCTION Real<Scalar> imag_part(Scalar x) {
  return Kokkos::complex<Real<Scalar>>(x).imag();
}

/// A real Scalar drops `imag`.
template <class Scalar>
KOKKOS_INLINE_FUNCTION Scalar from_parts(double real, [[maybe_unused]] double imag) {
  if constexpr (is_complex<Scalar>) {
    return {static_cast<Real<Scalar>>(real), static_cast<Real<Scalar>>(imag)};
  } else {
    return static_cast<Scalar>(real);
  }
}

template <class Scalar>
KOKKOS_INLINE_FUNCTION Scalar narrowed(Wide<Scalar> x) {
  return from_parts<Scalar>(real_part(x), imag_part(x));
}

template <class Scalar>
KOKKOS_INLINE_FUNCTION Scalar conjugate(Scalar x) {
  return from_parts<Scalar>(real_part(x), -imag_part(x));
}

template <class Scalar>
KOKKOS_INLINE_FUNCTION double squared_modulus(Scalar x) {
  return static_cast<double>(real_part(x)) * real_part(x) +
         static_cast<double>(imag_part(x)) * imag_part(x);
}

/// One object of a class template for each scalar type.
template <template <class> class Object>
class PerScalar {
 public:
  /// `make` is called with a value of each scalar type, and returns the object for that type.
  template <class Make>
  explicit PerScalar(const Make& make)
      : objects_(make(float{}), make(double{}), make(Kokkos::complex<float>{}),
                 make(Kokkos::complex<double>{})) {}

  template <class Scalar>
  Object<Scalar>& get() const {
    return *std::get<Pointer<Scalar>>(objects_);
  }

 private:
  template <class Scalar>
  using Pointer = std::unique_ptr<Object<Scalar>>;
  std::tuple<Pointer<float>, Pointer<double>, Pointer<Kokkos::complex<float>>,
             Pointer<Kokkos::complex<double>>>
      objects_;
};

}  // namespace rangeholder::detail

/// Compiles a class template, such as `class Reflectors`, for each scalar type.
#define RANGEHOLDER_INSTANTIATE(Class)    \
  template Class<float>;                  \
  template Class<double>;                 \
  template Class<Kokkos::complex<float>>; \
  template Class<Kokkos::complex<double>>;
