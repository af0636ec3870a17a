#pragma once

// Finds the width of the integers in the BLAS and LAPACK that were loaded. Each integer that we
// pass has a second one behind it, so that a library with 64-bit integers stays within our memory.

#include <array>

namespace rangeholder::tpl {

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int idamax_(const int* n, const double* x, const int* stride);
extern "C" void ilaver_(int* major, int* minor, int* patch);
// NOLINTEND(readability-identifier-naming)

/// Read as one 64-bit integer, the length is negative, and IDAMAX then finds no largest entry. No
/// such length exists on a big-endian machine, so only LAPACK is tested there.
inline bool blas_has_wide_integers() {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
  alignas(8) const std::array<int, 2> length{2, -1};
  alignas(8) const std::array<int, 2> stride{1, 0};
  const std::array<double, 2> x{1, 2};
  return idamax_(length.data(), x.data(), stride.data()) == 0;
#else
  return false;
#endif
}

/// A 64-bit version number overwrites the integer behind ours.
inline bool lapack_has_wide_integers() {
  constexpr int untouched = -1;
  alignas(8) std::array<int, 2> major{0, untouched};
  alignas(8) std::array<int, 2> minor{};
  alignas(8) std::array<int, 2> patch{};
  ilaver_(major.data(), minor.data(), patch.data());
  return major[1] != untouched;
}

}  // namespace rangeholder::tpl
