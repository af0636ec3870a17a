#pragma once

// Kernels on compressed rows. kernels.hpp says what they compute.

#include <cstdint>
#include <limits>
#include <rangeholder/detail/compressed_rows.hpp>

#include "accuracy/rounding_model.hpp"
#include "backend/kernels/compensated_sum.hpp"
#include "backend/kernels/entrywise.hpp"
#include "backend/kernels/for_each.hpp"
#include "backend/scalar.hpp"
#include "backend/scratch.hpp"

namespace rangeholder::detail::kernel {

template <class Exec, class Scalar>
void mark_bad_rows(const Exec& exec, CompressedRows<Scalar> A, Ref<Scalar> faults) {
  const Real<Scalar> infinity = std::numeric_limits<Real<Scalar>>::infinity();
  for_each(
      exec, "rangeholder::sparse::check", A.rows, A.entries, RANGEHOLDER_LAMBDA(Index i) {
        const Index first = A.offsets[i];
        const Index last = A.offsets[i + 1];
        bool good = 0 <= first && first <= last && last <= A.entries && (i > 0 || first == 0) &&
                    (i + 1 < A.rows || last == A.entries);
        for (Index p = first; good && p < last; ++p)
          good = 0 <= A.columns[p] && A.columns[p] < A.cols;
        faults(i, 0) = Scalar(good ? 0 : infinity);
      });
}

/// Sorts `keys` by heapsort, and moves `rows` with them.
KOKKOS_INLINE_FUNCTION void sort_by_key(Index* keys, std::int32_t* rows, Index count) {
  Index sorted = 1;
  while (sorted < count && keys[sorted - 1] < keys[sorted]) ++sorted;
  if (sorted >= count) return;
  for (Index start = count / 2, end = count; end > 1;) {
    const Index taken = start > 0 ? --start : --end;
    const Index key = keys[taken];
    const std::int32_t row = rows[taken];
    if (taken == end) {
      keys[end] = keys[0];
      rows[end] = rows[0];
    }
    Index hole = start;
    for (Index child = 2 * hole + 1; child < end; hole = child, child = 2 * hole + 1) {
      if (child + 1 < end && keys[child + 1] > keys[child]) ++child;
      if (keys[child] <= key) break;
      keys[hole] = keys[child];
      rows[hole] = rows[child];
    }
    keys[hole] = key;
    rows[hole] = row;
  }
}

/// totals[i] = the sum of the counts before i. The two may be the same array. Kokkos's own scan
/// would not run on a thread that Kokkos did not start.
template <class Exec>
void running_totals(const Exec& exec, Scratch& scratch, const Index* counts, Index size,
                    Index* totals) {
  constexpr Index run = 256;
  const Index runs = ceil_div(size, run);
  const Scratch::Frame frame(scratch);
  Index* const before = scratch.take<Index>(runs, 1).data();
  if (runs > 1) {
    for_each(
        exec, "rangeholder::sparse::run_totals", runs, size, RANGEHOLDER_LAMBDA(Index r) {
          before[r] = 0;
          for (Index i = r * run; i < lesser((r + 1) * run, size); ++i) before[r] += counts[i];
        });
    running_totals(exec, scratch, before, runs, before);
  }
  for_each(
      exec, "rangeholder::sparse::offsets", runs, size, RANGEHOLDER_LAMBDA(Index r) {
        Index total = r == 0 ? 0 : before[r];
        for (Index i = r * run; i < lesser((r + 1) * run, size); ++i) {
          const Index count = counts[i];
          totals[i] = total;
          total += count;
        }
      });
}

// Atomics place the entries in any order. Sorting each row by source position fixes the order.
template <class Exec, class Scalar>
void sparse_adjoint(const Exec& exec, Scratch& scratch, CompressedRows<Scalar> A, Index* offsets,
                    std::int32_t* columns, Scalar* values) {
  const Scratch::Frame frame(scratch);
  Index* const counts = scratch.take<Index>(A.cols + 1, 1).data();
  Index* const sources = scratch.take<Index>(A.entries, 1).data();
  for_each(
      exec, "rangeholder::sparse::clear", A.cols + 1, A.cols,
      RANGEHOLDER_LAMBDA(Index j) { counts[j] = 0; });
  for_each(
      exec, "rangeholder::sparse::count", A.entries, A.entries,
      RANGEHOLDER_LAMBDA(Index p) { Kokkos::atomic_add(&counts[A.columns[p]], Index{1}); });
  running_totals(exec, scratch, counts, A.cols + 1, offsets);
  for_each(
      exec, "rangeholder::sparse::place", A.rows, A.entries, RANGEHOLDER_LAMBDA(Index i) {
        for (Index p = A.offsets[i]; p < A.offsets[i + 1]; ++p) {
          const Index j = A.columns[p];
          const Index to = offsets[j + 1] - Kokkos::atomic_fetch_add(&counts[j], Index{-1});
          sources[to] = p;
          columns[to] = static_cast<std::int32_t>(i);
        }
      });
  for_each(
      exec, "rangeholder::sparse::sort", A.cols, A.entries, RANGEHOLDER_LAMBDA(Index j) {
        sort_by_key(sources + offsets[j], columns + offsets[j], offsets[j + 1] - offsets[j]);
        for (Index p = offsets[j], first = p; p < offsets[j + 1]; ++p) {
          if (columns[p] != columns[first]) first = p;
          values[p] = Scalar(0);
          values[first] += conjugate(A.values[sources[p]]);
        }
      });
}

}  // namespace rangeholder::detail::kernel
