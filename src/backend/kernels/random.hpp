#pragma once

#include <cmath>
#include <cstdint>
#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/kernels/for_each.hpp"
#include "backend/kernels/kernels.hpp"

namespace rangeholder::detail::kernel {

struct Words {
  std::uint32_t word[4];  // NOLINT(modernize-avoid-c-arrays): std::array is not device code.
};

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011): 128 random bits for each counter.
KOKKOS_INLINE_FUNCTION Words philox(Words counter, std::uint64_t key) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * counter.word[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * counter.word[2];
    counter = {{static_cast<std::uint32_t>(b >> 32) ^ counter.word[1] ^ key0,
                static_cast<std::uint32_t>(b),
                static_cast<std::uint32_t>(a >> 32) ^ counter.word[3] ^ key1,
                static_cast<std::uint32_t>(a)}};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return counter;
}

KOKKOS_INLINE_FUNCTION Words random_words(RandomStream stream, Index row, Index col) {
  return philox({{static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(row >> 32),
                  static_cast<std::uint32_t>(col), stream.id}},
                stream.seed);
}

/// Two independent standard normal numbers, by the Box-Muller transform.
KOKKOS_INLINE_FUNCTION Kokkos::complex<double> normal_pair(Words bits) {
  const std::uint64_t high = (std::uint64_t{bits.word[0]} << 21) | (bits.word[1] >> 11);
  const double uniform = (static_cast<double>(high) + 1) * 0x1p-53;  // in (0, 1]
  const double radius = ::sqrt(-2 * ::log(uniform));
  const double angle = 6.283185307179586 * 0x1p-32 * bits.word[2];
  return {radius * ::cos(angle), radius * ::sin(angle)};
}

template <class Exec, class T>
void gaussian(const Exec& exec, RandomStream stream, Index first, Ref<T> G) {
  const Index odd = stream.first_row % 2;
  for_each_entry(
      exec, "rangeholder::gaussian", ceil_div(G.rows() + odd, 2), G.cols(),
      RANGEHOLDER_LAMBDA(Index pair, Index j) {
        const auto normal =
            normal_pair(random_words(stream, stream.first_row / 2 + pair, first + j));
        const Index i = 2 * pair - odd;
        if (i >= 0) G(i, j) = static_cast<T>(normal.real());
        if (i + 1 < G.rows()) G(i + 1, j) = static_cast<T>(normal.imag());
      });
}

template <class Exec, class T>
void gaussian(const Exec& exec, RandomStream stream, Index first, Ref<Kokkos::complex<T>> G) {
  for_each_entry(
      exec, "rangeholder::complex_gaussian", G.rows(), G.cols(),
      RANGEHOLDER_LAMBDA(Index i, Index j) {
        const auto normal =
            normal_pair(random_words(stream, stream.first_row + i, first + j)) * 0.7071067811865476;
        G(i, j) = Kokkos::complex<T>(static_cast<T>(normal.real()), static_cast<T>(normal.imag()));
      });
}

/// Philox would cost as much as the panel that follows, and a hash of two products is enough here.
template <class Exec, class Scalar>
void jitter(const Exec& exec, Index first_row, Ref<Scalar> X) {
  constexpr auto step = static_cast<Real<Scalar>>(epsilon<Scalar>);
  for_each_entry(
      exec, "rangeholder::jitter", X.rows(), X.cols(), RANGEHOLDER_LAMBDA(Index i, Index j) {
        std::uint32_t bits = static_cast<std::uint32_t>(first_row + i) * 0x9E3779B9U +
                             static_cast<std::uint32_t>(j) * 0x85EBCA6BU;
        bits = (bits ^ (bits >> 15)) * 0xC2B2AE35U;
        X(i, j) *= 1 + static_cast<Real<Scalar>>(static_cast<int>(bits >> 31)) * step;
      });
}

}  // namespace rangeholder::detail::kernel
