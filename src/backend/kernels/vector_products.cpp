#include "backend/kernels/vector_products.hpp"

#include <algorithm>
#include <cstring>

#include "tpl/compiler.hpp"

namespace rangeholder::detail::kernel {
namespace {

/// The products for one vector width. Each is cut into tiles whose sums stay in registers.
template <class T, bool complex, int bytes>
struct Tiles {
  using Vector = typename tpl::VectorOf<T, bytes>::type;
  static constexpr int lanes = bytes / sizeof(T);
  static constexpr int parts = complex ? 2 : 1;
  static constexpr int tall = tpl::vector_registers(bytes) / 8;  // The sums take half of them.
  static constexpr int dot_rows = std::max(tall, 3);  // Dots need no register for a factor.
  static constexpr int wide = 4 / parts;

  RANGEHOLDER_ALWAYS_INLINE static void load(Vector& v, const T* from) {
    v = *reinterpret_cast<const typename tpl::VectorOf<T, bytes>::unaligned*>(from);
  }

  /// to = -i v.
  RANGEHOLDER_ALWAYS_INLINE static void rotate(Vector& to, const Vector& v) {
    Vector signs = {};
    for (int l = 0; l < lanes; ++l) signs[l] = l % 2 == 0 ? 1 : -1;
    tpl::swap_pairs<lanes>(to, v);
    to *= signs;
  }

  /// Rows past the last whole vector are covered by one that overlaps it. This keeps its new lanes.
  RANGEHOLDER_ALWAYS_INLINE static void keep_last(Vector& v, Index count) {
    Vector position = {};
    for (int l = 0; l < lanes; ++l) position[l] = static_cast<T>(lanes - l);
    v = position <= static_cast<T>(count) ? v : Vector{};
  }

  RANGEHOLDER_ALWAYS_INLINE static T total(const Vector& v) {
    if constexpr (lanes == 2) {
      return v[0] + v[1];
    } else {
      using Half = Tiles<T, complex, bytes / 2>;
      typename Half::Vector low;
      typename Half::Vector high;
      std::memcpy(&low, &v, bytes / 2);
      std::memcpy(&high, reinterpret_cast<const char*>(&v) + bytes / 2, bytes / 2);
      low += high;
      return Half::total(low);
    }
  }

  // NOLINTBEGIN(modernize-avoid-c-arrays): a template argument loses a vector's attributes.
  template <int na, int nb, bool last>
  RANGEHOLDER_ALWAYS_INLINE static void dot_step(Vector (&sums)[na][nb * parts], const T* a,
                                                 Index lda, const T* b, Index ldb, Index count) {
    Vector right[nb * parts] = {};
    for (int j = 0; j < nb; ++j) {
      load(right[j * parts], b + j * ldb);
      if (last) keep_last(right[j * parts], count);
      if constexpr (complex) rotate(right[2 * j + 1], right[2 * j]);
    }
    for (int i = 0; i < na; ++i) {
      Vector left;
      load(left, a + i * lda);
      for (int j = 0; j < nb * parts; ++j) sums[i][j] += left * right[j];
    }
  }

  template <int na, int nb>
  RANGEHOLDER_ALWAYS_INLINE static void dot_tile(Index rows, const T* a, Index lda, const T* b,
                                                 Index ldb, double* out, Index ld) {
    constexpr int ways = na * nb * parts <= 2 ? 4 : 1;  // Independent sums hide the latency.
    Vector sums[ways][na][nb * parts];  // An initialiser would clear them through memory.
    for (auto& way : sums) {
      for (auto& row : way) {
        for (Vector& sum : row) sum = Vector{};
      }
    }
    Index r = 0;
    for (; r + ways * lanes <= rows; r += ways * lanes) {
      for (int w = 0; w < ways; ++w) {
        dot_step<na, nb, false>(sums[w], a + r + w * lanes, lda, b + r + w * lanes, ldb, 0);
      }
    }
    for (; r < rows; r += lanes) {
      const Index at = std::min(r, rows - lanes);
      dot_step<na, nb, true>(sums[0], a + at, lda, b + at, ldb, rows - r);
    }
    for (int i = 0; i < na; ++i) {
      for (int j = 0; j < nb * parts; ++j) {
        for (int w = 1; w < ways; ++w) sums[0][i][j] += sums[w][i][j];
        out[i * parts + j % parts + j / parts * ld] += total(sums[0][i][j]);
      }
    }
  }

  /// `count` new rows at the end of `nv` vectors.
  template <int nv, int nc>
  RANGEHOLDER_ALWAYS_INLINE static void product_tile(Index count, T alpha, Columns<const T> A,
                                                     const T* w, Index ldw, bool overwrite, T* c,
                                                     Index ldc) {
    Vector sums[nc * parts][nv] = {};
    for (Index k = 0; k < A.count; ++k) {
      Vector left[nv];
      for (int v = 0; v < nv; ++v) load(left[v], A.data + k * A.ld + v * lanes);
      for (int j = 0; j < nc * parts; ++j) {
        const T factor = w[k * parts + j % parts + j / parts * ldw];
        for (int v = 0; v < nv; ++v) sums[j][v] += left[v] * factor;
      }
    }
    for (int j = 0; j < nc; ++j) {
      for (int v = 0; v < nv; ++v) {
        Vector sum = sums[j * parts][v];
        Vector old = {};
        if constexpr (complex) {
          Vector turned = {};
          rotate(turned, sums[2 * j + 1][v]);
          sum -= turned;
        }
        if (!overwrite) {
          if (nv == 1) keep_last(sum, count);
          load(old, c + j * ldc + v * lanes);
        }
        old += sum * alpha;
        std::memcpy(c + j * ldc + v * lanes, &old, bytes);
      }
    }
  }
  // NOLINTEND(modernize-avoid-c-arrays)

  /// Covers B's columns from `j` with tiles `nb` wide, and what is left with narrower ones.
  template <int nb>
  RANGEHOLDER_ALWAYS_INLINE static void dots(Index rows, Columns<const T> A, Columns<const T> B,
                                             Index j, double* sums) {
    const Index j_end = B.count - (B.count - j) % nb;
    dots_of_width<dot_rows, nb>(rows, A, 0, B, j, j_end, sums);
    if constexpr (nb > 1) {
      if (j_end < B.count) dots<nb - 1>(rows, A, B, j_end, sums);
    }
  }

  /// Covers A's columns from `i` in the same way, for B's columns from `j` up to `j_end`.
  template <int na, int nb>
  RANGEHOLDER_ALWAYS_INLINE static void dots_of_width(Index rows, Columns<const T> A, Index i,
                                                      Columns<const T> B, Index j, Index j_end,
                                                      double* sums) {
    const Index ld = A.count * parts;
    const Index i_end = A.count - (A.count - i) % na;
    for (Index q = j; q < j_end; q += nb) {
      for (Index p = i; p < i_end; p += na) {
        dot_tile<na, nb>(rows, A.data + p * A.ld, A.ld, B.data + q * B.ld, B.ld,
                         sums + p * parts + q * ld, ld);
      }
    }
    if constexpr (na > 1) {
      if (i_end < A.count) dots_of_width<(na + 1) / 2, nb>(rows, A, i_end, B, j, j_end, sums);
    }
  }

  template <int nc>
  RANGEHOLDER_ALWAYS_INLINE static void product(Index rows, T alpha, Columns<const T> A,
                                                Columns<const T> W, bool overwrite, Columns<T> C,
                                                Index j) {
    for (; j + nc <= C.count; j += nc) {
      const T* const w = W.data + j * W.ld;
      T* const c = C.data + j * C.ld;
      Index r = 0;
      for (; r + tall * lanes <= rows; r += tall * lanes) {
        product_tile<tall, nc>(0, alpha, {A.data + r, A.ld, A.count}, w, W.ld, overwrite, c + r,
                               C.ld);
      }
      for (; r < rows; r += lanes) {
        const Index at = std::min(r, rows - lanes);
        product_tile<1, nc>(rows - r, alpha, {A.data + at, A.ld, A.count}, w, W.ld, overwrite,
                            c + at, C.ld);
      }
    }
    if constexpr (nc > 1) product<nc - 1>(rows, alpha, A, W, overwrite, C, j);
  }
};

/// The length of the next run, when `left` rows remain. The last run takes the remainder too.
constexpr Index next_run(Index left, Index run) { return left < run + run / 2 ? left : run; }

// A lane adds this many terms in a run, so narrow vectors round no worse than those of 64 bytes.
constexpr Index terms_per_lane = plain_sum_bytes / 64;

template <class T, bool complex>
struct Dots {
  template <int bytes>
  RANGEHOLDER_ALWAYS_INLINE static void run(Index rows, const Columns<const T>& A,
                                            const Columns<const T>& B, double* sums) {
    using Kernel = Tiles<T, complex, bytes>;
    for (Index first = 0, count = 0; first < rows; first += count) {
      count = next_run(rows - first, terms_per_lane * Kernel::lanes);
      Kernel::template dots<Kernel::wide>(count, {A.data + first, A.ld, A.count},
                                          {B.data + first, B.ld, B.count}, 0, sums);
    }
  }
};

template <class T, bool complex>
struct Product {
  template <int bytes>
  RANGEHOLDER_ALWAYS_INLINE static void run(Index rows, T alpha, const Columns<const T>& A,
                                            const Columns<const T>& W, bool overwrite,
                                            const Columns<T>& C) {
    using Kernel = Tiles<T, complex, bytes>;
    Kernel::template product<Kernel::wide>(rows, alpha, A, W, overwrite, C, 0);
  }
};

template <class T>
struct Scale {
  template <int bytes>
  RANGEHOLDER_ALWAYS_INLINE static void run(bool complex, Index rows, T real, T imag, T* x) {
    if (!complex) {
      for (Index i = 0; i < rows; ++i) x[i] *= real;
      return;
    }
    for (Index i = 0; i < rows; i += 2) {
      const T a = x[i];
      const T b = x[i + 1];
      x[i] = a * real - b * imag;
      x[i + 1] = b * real + a * imag;
    }
  }
};

}  // namespace

// The sums of the runs are added in double.
template <class T>
void add_dots(bool complex, Index rows, const Columns<const T>& A, const Columns<const T>& B,
              double* sums) {
  using In = const Columns<const T>&;
  const auto dots = complex ? tpl::for_this_machine<Dots<T, true>, Index, In, In, double*>()
                            : tpl::for_this_machine<Dots<T, false>, Index, In, In, double*>();
  dots(rows, A, B, sums);
}

// Few columns of A are read at a time: the prefetcher follows only so many, and columns a power of
// two apart compete for one set of the cache.
template <class T>
void add_product(bool complex, Index rows, T alpha, const Columns<const T>& A,
                 const Columns<const T>& W, bool overwrite, const Columns<T>& C) {
  using In = const Columns<const T>&;
  constexpr Index streams = 8;
  constexpr std::size_t page_bytes = 4096;  // Shorter columns are all read at once.
  const auto product =
      complex
          ? tpl::for_this_machine<Product<T, true>, Index, T, In, In, bool, const Columns<T>&>()
          : tpl::for_this_machine<Product<T, false>, Index, T, In, In, bool, const Columns<T>&>();
  const Index step = rows * sizeof(T) <= page_bytes ? A.count : streams;
  for (Index first = 0, count = 0; first < rows; first += count) {
    count = next_run(rows - first, plain_sum_bytes / sizeof(T));
    for (Index k = 0; k < A.count; k += step) {
      product(count, alpha, {A.data + first + k * A.ld, A.ld, std::min(step, A.count - k)},
              {W.data + (complex ? 2 : 1) * k, W.ld, W.count}, overwrite && k == 0,
              {C.data + first, C.ld, C.count});
    }
  }
}

template <class T>
void scale_vector(bool complex, Index rows, T real, T imag, T* x) {
  tpl::run_for_this_machine<Scale<T>>(complex, rows, real, imag, x);
}

#define RANGEHOLDER_INSTANTIATE(T)                                                                \
  template void add_dots(bool, Index, const Columns<const T>&, const Columns<const T>&, double*); \
  template void add_product(bool, Index, T, const Columns<const T>&, const Columns<const T>&,     \
                            bool, const Columns<T>&);                                             \
  template void scale_vector(bool, Index, T, T, T*);
RANGEHOLDER_INSTANTIATE(float)
RANGEHOLDER_INSTANTIATE(double)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail::kernel
