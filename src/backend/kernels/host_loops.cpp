#include "backend/kernels/host_loops.hpp"

#include <array>
#include <cstring>

#include "tpl/compiler.hpp"

namespace rangeholder::detail::kernel {
namespace {

struct AddSquares {
  template <int bytes, class T>
  RANGEHOLDER_ALWAYS_INLINE static void run(const T* __restrict x, Index ld, Index rows, Index cols,
                                            double scale, double* __restrict sums) {
    for (Index j = 0; j < cols; ++j) {
      const T* column = x + j * ld;
      for (Index i = 0; i < rows; ++i) {
        const double value = scale * column[i];
        sums[i] += value * value;
      }
    }
  }
};

/// The hardware prefetcher does not follow the jump to the next column, so each cache line that is
/// read prefetches the same line of a later column.
struct ScatterColumns {
  template <int bytes, class T>
  RANGEHOLDER_ALWAYS_INLINE static void run(const T* x, Index ld, Index rows, Index cols,
                                            Index ahead, const std::uint32_t* pattern, T* y) {
    using Vector = typename tpl::VectorOf<T, bytes>::type;
    constexpr Index lanes = bytes / sizeof(T);
    constexpr Index distance = 4;
    for (Index j = 0; j < cols; ++j) {
      std::array<T, sketch_nonzeros> sign{};
      std::array<T*, sketch_nonzeros> target{};
      for (int s = 0; s < sketch_nonzeros; ++s) {
        const std::uint32_t entry = pattern[j * sketch_nonzeros + s];
        sign[s] = static_cast<T>(1 - 2 * static_cast<int>(entry % 2));
        target[s] = y + entry / 2 * rows;
      }
      const T* const column = x + j * ld;
      const T* const later = j + distance < ahead ? column + distance * ld : column;
      Index i = 0;
      for (; i + lanes <= rows; i += lanes) {
        RANGEHOLDER_PREFETCH(later + i);
        Vector a;
        std::memcpy(&a, column + i, bytes);
        for (int s = 0; s < sketch_nonzeros; ++s) {
          Vector sum;
          std::memcpy(&sum, target[s] + i, bytes);
          sum += sign[s] * a;
          std::memcpy(target[s] + i, &sum, bytes);
        }
      }
      for (; i < rows; ++i) {
        for (int s = 0; s < sketch_nonzeros; ++s) target[s][i] += sign[s] * column[i];
      }
    }
  }
};

/// Its columns are short, so it prefetches as `ScatterColumns` does.
struct SubtractColumns {
  template <int bytes, class T>
  RANGEHOLDER_ALWAYS_INLINE static void run(Index rows, Index cols, const T* x, Index ldx,
                                            const T* y, Index ldy, int period, T* to, Index ldt) {
    using Vector = typename tpl::VectorOf<T, bytes>::type;
    constexpr Index lanes = bytes / sizeof(T);
    constexpr Index distance = 2;
    for (Index j = 0; j < cols; ++j, x += ldx, y += ldy, to += ldt) {
      const T* const later = j + distance < cols ? x + distance * ldx : x;
      const Index mask = period - 1;  // With no period it keeps every bit.
      Vector b = {};
      for (Index l = 0; l < lanes && period > 0; ++l) b[l] = y[l & mask];
      Index i = 0;
      for (; i + lanes <= rows; i += lanes) {
        RANGEHOLDER_PREFETCH(later + i);
        Vector a;
        std::memcpy(&a, x + i, bytes);
        if (period == 0) std::memcpy(&b, y + i, bytes);
        a -= b;
        std::memcpy(to + i, &a, bytes);
      }
      for (; i < rows; ++i) to[i] = x[i] - y[i & mask];
    }
  }
};

}  // namespace

template <class T>
void add_squares(const T* x, Index ld, Index rows, Index cols, double scale, double* sums) {
  tpl::run_for_this_machine<AddSquares>(x, ld, rows, cols, scale, sums);
}

template <class T>
void subtract_columns(Index rows, Index cols, const T* x, Index ldx, const T* y, Index ldy,
                      int period, T* to, Index ldt) {
  tpl::run_for_this_machine<SubtractColumns>(rows, cols, x, ldx, y, ldy, period, to, ldt);
}

template <class T>
void scatter_columns(const T* x, Index ld, Index rows, Index cols, Index ahead,
                     const std::uint32_t* pattern, T* y) {
  tpl::run_for_this_machine<ScatterColumns>(x, ld, rows, cols, ahead, pattern, y);
}

#define RANGEHOLDER_INSTANTIATE(T)                                                                \
  template void add_squares(const T*, Index, Index, Index, double, double*);                      \
  template void subtract_columns(Index, Index, const T*, Index, const T*, Index, int, T*, Index); \
  template void scatter_columns(const T*, Index, Index, Index, Index, const std::uint32_t*, T*);
RANGEHOLDER_INSTANTIATE(float)
RANGEHOLDER_INSTANTIATE(double)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail::kernel
