#pragma once

// Y = A Omega for a sparse sign matrix. Omega's columns form `sketch_nonzeros` equal groups, and
// each row has one entry in each group, at a random place and with a random sign.

#include <cstdint>
#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/kernels/for_each.hpp"
#include "backend/kernels/kernels.hpp"
#include "backend/kernels/random.hpp"
#include "backend/kernels/scatter_sketch.hpp"
#include "backend/scalar.hpp"
#include "backend/scratch.hpp"

namespace rangeholder::detail::kernel {

/// pattern(s, j) = 2 c + (1 if negative), where c is the column of row j's entry in group s. It
/// describes an Omega of `rows` x `width`, and lies in the caller's frame.
template <class Exec>
Ref<std::uint32_t> take_pattern(const Exec& exec, Scratch& scratch, RandomStream stream, Index rows,
                                Index width) {
  const auto pattern = scratch.take<std::uint32_t>(sketch_nonzeros, rows);
  const auto group = static_cast<std::uint32_t>(width / sketch_nonzeros);
  for_each(
      exec, "rangeholder::sketch::pattern", pattern.cols(), pattern.rows() * pattern.cols(),
      RANGEHOLDER_LAMBDA(Index j) {
        const Words bits = random_words(stream, stream.first_row + j, 0);
        for (std::uint32_t s = 0; s < sketch_nonzeros; ++s) {
          pattern(s, j) = 2 * group * s + bits.word[s] % (2 * group);
        }
      });
  return pattern;
}

template <class Exec, class Scalar>
void sparse_signs(const Exec& exec, Scratch& scratch, RandomStream stream, Ref<Scalar> Omega) {
  const Scratch::Frame frame(scratch);
  const auto pattern = take_pattern(exec, scratch, stream, Omega.rows(), Omega.cols());
  const Index group = Omega.cols() / sketch_nonzeros;
  for_each_entry(
      exec, "rangeholder::sketch::signs", Omega.rows(), Omega.cols(),
      RANGEHOLDER_LAMBDA(Index j, Index c) {
        const Index entry = pattern(c / group, j);
        Omega(j, c) =
            from_parts<Scalar>(static_cast<double>(entry / 2 == c ? 1 - entry % 2 * 2 : 0), 0);
      });
}

/// The first row of Omega from `j` on that has an entry in `column`, as 2 row + (1 if negative).
/// The row is pattern.cols() if there is none.
KOKKOS_INLINE_FUNCTION std::uint32_t next_in_column(ConstRef<std::uint32_t> pattern, Index group,
                                                    Index column, Index j) {
  while (j < pattern.cols() && pattern(group, j) / 2 != column) ++j;
  return static_cast<std::uint32_t>(2 * j + (j < pattern.cols() ? pattern(group, j) % 2 : 0));
}

/// The form for a GPU. Each entry of Y belongs to one thread, which follows a list of the columns
/// of A that it sums, so there are no atomics and the order of the sum is the CPU's. A warp reads
/// 32 adjacent rows at once, and the warps that need the same rows run together and share the
/// cache.
template <class Exec, class Scalar>
void gather_sketch(const Exec& exec, Scratch& scratch, DenseRef<Scalar> A,
                   ConstRef<std::uint32_t> pattern, Ref<Scalar> Y) {
  const Index n = A.cols();
  const Index group = Y.cols() / sketch_nonzeros;
  // links(s, j) follows row j in its column of group s. After those come the lists' heads.
  const auto links = scratch.take<std::uint32_t>(sketch_nonzeros, n + group);
  for_each_entry(
      exec, "rangeholder::sketch::links", links.rows(), links.cols(),
      RANGEHOLDER_LAMBDA(Index s, Index j) {
        links(s, j) = j < n ? next_in_column(pattern, s, pattern(s, j) / 2, j + 1)
                            : next_in_column(pattern, s, s * group + j - n, 0);
      });
  // With a row-major A, neighbours share a row instead, and read it at about the same pace.
  const Index warp = A.stored.row_stride() == 1 ? 32 : 1;
  for_each(
      exec, "rangeholder::sketch::gather", ceil_div(A.rows(), warp) * warp * Y.cols(), A.rows() * n,
      RANGEHOLDER_LAMBDA(Index item) {
        const Index c = item / warp % Y.cols();
        const Index i = item / warp / Y.cols() * warp + item % warp;
        if (i >= A.rows()) return;
        const Index s = c / group;
        Scalar sum(0);
        for (std::uint32_t at = links(s, n + c % group); at / 2 < n;) {
          const std::uint32_t next = links(s, at / 2);
          const Scalar a = A(i, at / 2);
          sum += at % 2 == 0 ? a : -a;
          at = next;
        }
        Y(i, c) = sum;
      });
}

template <class Exec, class Scalar>
void sparse_sketch(const Exec& exec, Scratch& scratch, RandomStream stream, DenseRef<Scalar> A,
                   Ref<Scalar> Y) {
  if (Y.empty()) return;
  const Scratch::Frame frame(scratch);
  const auto pattern = take_pattern(exec, scratch, stream, A.cols(), Y.cols());
  if constexpr (runs_on_host<Exec>) {
    scatter_sketch<Exec, Scalar>(exec, scratch, A, {pattern, Y}, {}, {});
  } else {
    gather_sketch(exec, scratch, A, pattern, Y);
  }
}

template <class Exec, class Scalar>
void sketch_twice(const Exec& exec, Scratch& scratch, DenseRef<Scalar> A, RandomStream y_stream,
                  Ref<Scalar> Y, RandomStream z_stream, Ref<Scalar> Z, Ref<double> total) {
  if constexpr (runs_on_host<Exec>) {
    const Scratch::Frame frame(scratch);
    const auto y_pattern = take_pattern(exec, scratch, y_stream, A.cols(), Y.cols());
    const auto z_pattern = take_pattern(exec, scratch, z_stream, A.cols(), Z.cols());
    scatter_sketch<Exec, Scalar>(exec, scratch, A, {y_pattern, Y}, {z_pattern, Z}, total);
  } else {
    sparse_sketch(exec, scratch, y_stream, A, Y);
    sparse_sketch(exec, scratch, z_stream, A, Z);
    sum_squares(exec, scratch, A, 1.0, total);
  }
}

}  // namespace rangeholder::detail::kernel
