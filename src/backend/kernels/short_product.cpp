#include "backend/kernels/short_product.hpp"

#include <algorithm>

#include "tpl/compiler.hpp"

namespace rangeholder::detail::kernel {
namespace {

template <class T>
struct ShortProduct {
  /// `count` columns of C, whose sums stay in registers.
  template <int bytes, int count>
  RANGEHOLDER_ALWAYS_INLINE static void tile(T alpha, const T* a, Strided<T> B, T* c, Index ldc) {
    using Vector = typename tpl::VectorOf<T, bytes>::type;
    using InMemory = typename tpl::VectorOf<T, bytes>::unaligned;
    constexpr int lanes = bytes / sizeof(T);
    constexpr int vectors = short_rows / lanes;
    // NOLINTBEGIN(modernize-avoid-c-arrays): a template argument loses a vector's attributes.
    Vector sums[count][vectors];  // An initialiser would clear them through memory.
    for (auto& column : sums) {
      for (Vector& sum : column) sum = Vector{};
    }
    for (Index k = 0; k < B.rows; ++k, a += short_rows, B.data += B.row_stride) {
      Vector left[vectors];
      for (int v = 0; v < vectors; ++v) left[v] = *reinterpret_cast<const InMemory*>(a + v * lanes);
      for (int j = 0; j < count; ++j) {
        const T factor = B.data[j * B.col_stride];
        for (int v = 0; v < vectors; ++v) sums[j][v] += left[v] * factor;
      }
    }
    // NOLINTEND(modernize-avoid-c-arrays)
    for (int j = 0; j < count; ++j) {
      for (int v = 0; v < vectors; ++v)
        *reinterpret_cast<InMemory*>(c + j * ldc + v * lanes) += sums[j][v] * alpha;
    }
  }

  /// Covers C with tiles. Each takes its terms in runs, which keeps every sum short.
  template <int bytes, int count>
  RANGEHOLDER_ALWAYS_INLINE static void sweep(T alpha, const T* A, Strided<T> B, T* C, Index ldc) {
    Index j = 0;
    for (; j + count <= B.cols; j += count) {
      for (Index k = 0; k < B.rows; k += short_plain_sum) {
        tile<bytes, count>(
            alpha, A + k * short_rows,
            {B.data + k * B.row_stride + j * B.col_stride, std::min(short_plain_sum, B.rows - k),
             count, B.row_stride, B.col_stride},
            C + j * ldc, ldc);
      }
    }
    if constexpr (count > 1) {
      sweep<bytes, count / 2>(
          alpha, A, {B.data + j * B.col_stride, B.rows, B.cols - j, B.row_stride, B.col_stride},
          C + j * ldc, ldc);
    }
  }

  template <int widest>
  RANGEHOLDER_ALWAYS_INLINE static void run(T alpha, const T* A, Strided<T> B, T* C, Index ldc) {
    constexpr int column_bytes = short_rows * sizeof(T);
    constexpr int bytes = std::min(widest, column_bytes);
    // The sums take three quarters of the registers. Over eight columns run out of address
    // registers.
    constexpr int sums = tpl::vector_registers(bytes) * 3 / 4;
    constexpr int count = std::min(sums * bytes / column_bytes, 8);
    if (B.row_stride == 1)
      return sweep<bytes, count>(alpha, A, {B.data, B.rows, B.cols, 1, B.col_stride}, C, ldc);
    constexpr Index streams = 24;  // The prefetcher follows about this many rows at a time.
    for (Index k = 0; k < B.rows; k += streams) {
      sweep<bytes, count>(
          alpha, A + k * short_rows,
          {B.data + k * B.row_stride, std::min(streams, B.rows - k), B.cols, B.row_stride, 1}, C,
          ldc);
    }
  }
};

}  // namespace

template <class T>
void add_short_product(T alpha, const T* A, Strided<T> B, T* C, Index ldc) {
  tpl::run_for_this_machine<ShortProduct<T>>(alpha, A, B, C, ldc);
}

template void add_short_product(float, const float*, Strided<float>, float*, Index);
template void add_short_product(double, const double*, Strided<double>, double*, Index);

}  // namespace rangeholder::detail::kernel
