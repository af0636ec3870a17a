#pragma once

// The four scalar types, as values that are chosen at run time.

#include <array>
#include <complex>
#include <cstdint>

namespace rangeholder::cli {

using Index = std::int64_t;

enum class ElementType { float32, float64, complex64, complex128 };

inline const char* to_string(ElementType type) {
  constexpr std::array names = {"float32", "float64", "complex64", "complex128"};
  return names.at(static_cast<std::size_t>(type));
}

constexpr ElementType type_with(bool complex, bool double_precision) {
  if (complex) return double_precision ? ElementType::complex128 : ElementType::complex64;
  return double_precision ? ElementType::float64 : ElementType::float32;
}

constexpr bool is_complex(ElementType type) {
  return type == ElementType::complex64 || type == ElementType::complex128;
}

constexpr bool is_double(ElementType type) {
  return type == ElementType::float64 || type == ElementType::complex128;
}

/// The narrowest type that holds the values of both.
constexpr ElementType wider(ElementType a, ElementType b) {
  return type_with(is_complex(a) || is_complex(b), is_double(a) || is_double(b));
}

/// How many real numbers make one entry.
constexpr Index parts_of(ElementType type) { return is_complex(type) ? 2 : 1; }

constexpr Index bytes_of(ElementType type) { return parts_of(type) * (is_double(type) ? 8 : 4); }

/// Calls run(Real{}) for the type of an entry's parts.
template <class Run>
auto with_real(ElementType type, const Run& run) {
  return is_double(type) ? run(double{}) : run(float{});
}

/// Calls run(Scalar{}) for the type named.
template <template <class> class Complex = std::complex, class Run>
auto with_scalar(ElementType type, const Run& run) {
  return with_real(type, [&](auto real) {
    return is_complex(type) ? run(Complex<decltype(real)>{}) : run(real);
  });
}

}  // namespace rangeholder::cli
