#include "backend/kernels/host_loops.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "tpl/compiler.hpp"

namespace rangeholder::detail::kernel {
namespace {

/// Several columns share each load and store of a sum.
struct AddSquares {
  template <int count, class T>
  RANGEHOLDER_ALWAYS_INLINE static void add(const T* __restrict x, Index ld, Index rows,
                                            double scale, double* __restrict sums) {
    for (Index i = 0; i < rows; ++i) {
      double sum = sums[i];
      for (int j = 0; j < count; ++j) {
        const double value = scale * x[i + j * ld];
        sum += value * value;
      }
      sums[i] = sum;
    }
  }

  template <int bytes, class T>
  RANGEHOLDER_ALWAYS_INLINE static void run(const T* x, Index ld, Index rows, Index cols,
                                            double scale, double* sums) {
    constexpr int together = 4;
    Index j = 0;
    for (; j + together <= cols; j += together) add<together>(x + j * ld, ld, rows, scale, sums);
    for (; j < cols; ++j) add<1>(x + j * ld, ld, rows, scale, sums);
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

/// Sums are in double. Those of a long row's runs are added with Kahan's compensation.
template <int parts>
struct MultiplySparseRows {
  static constexpr int width = sparse_lanes * parts;

  /// sums = the terms from `first` to `last`. No entry from `end` on may be read.
  template <int bytes, class T>
  RANGEHOLDER_ALWAYS_INLINE static void sum_run(const SparseRows<T>& A, Index first, Index last,
                                                Index end, const T* x, double* sums) {
    constexpr int lanes = bytes / sizeof(double);
    constexpr int vectors = width / lanes;
    constexpr Index distance = 24;  // So many entries cover the latency of the last cache.
    using Vector = typename tpl::VectorOf<double, bytes>::type;
    using Narrow = typename tpl::VectorOf<T, lanes * sizeof(T)>::unaligned;
    Vector by_part[parts][vectors] = {};  // NOLINT(modernize-avoid-c-arrays)
    for (Index p = first; p < last; ++p) {
      RANGEHOLDER_PREFETCH(x + Index{A.columns[std::min(p + distance, end - 1)]} * width);
      const T* const row = x + Index{A.columns[p]} * width;
      for (int v = 0; v < vectors; ++v) {
        const Vector entries =
            __builtin_convertvector(*reinterpret_cast<const Narrow*>(row + v * lanes), Vector);
        for (int part = 0; part < parts; ++part)
          by_part[part][v] += entries * static_cast<double>(A.values[p * parts + part]);
      }
    }
    std::memcpy(sums, by_part[0], sizeof by_part[0]);
    for (int c = 0; c < width && parts == 2; ++c)
      sums[c ^ 1] += (c % 2 == 0 ? 1 : -1) * by_part[parts - 1][c / lanes][c % lanes];
  }

  template <int bytes, class T>
  RANGEHOLDER_ALWAYS_INLINE static void run(SparseRows<T> A, const T* x, T* y, Index ld,
                                            Index count) {
    for (Index i = A.first; i < A.last; ++i) {
      const Index end = A.offsets[i + 1];
      std::array<double, width> total{};
      std::array<double, width> lost{};
      for (Index p = A.offsets[i]; p < end; p += sparse_plain_sum) {
        std::array<double, width> term{};
        sum_run<bytes>(A, p, std::min(p + sparse_plain_sum, end), A.offsets[A.last], x,
                       term.data());
        for (int c = 0; c < width; ++c) {
          const double corrected = term[c] - lost[c];
          const double next = total[c] + corrected;
          lost[c] = (next - total[c]) - corrected;
          total[c] = next;
        }
      }
      for (Index c = 0; c < count * parts; ++c)
        y[i * parts + c % parts + c / parts * ld] = static_cast<T>(total[c]);
    }
  }
};

}  // namespace

template <class T>
void multiply_sparse_rows(bool complex, SparseRows<T> A, const T* x, T* y, Index ld, Index count) {
  if (complex) return tpl::run_for_this_machine<MultiplySparseRows<2>>(A, x, y, ld, count);
  tpl::run_for_this_machine<MultiplySparseRows<1>>(A, x, y, ld, count);
}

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
  template void multiply_sparse_rows(bool, SparseRows<T>, const T*, T*, Index, Index);            \
  template void scatter_columns(const T*, Index, Index, Index, Index, const std::uint32_t*, T*);
RANGEHOLDER_INSTANTIATE(float)
RANGEHOLDER_INSTANTIATE(double)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail::kernel
