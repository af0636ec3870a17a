#pragma once

// Kernels on compressed rows. kernels.hpp says what they compute.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <rangeholder/detail/compressed_rows.hpp>
#include <utility>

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

/// Places the entries of A^H on a host, where atomics are slow. Each thread takes a slab of rows
/// and has counters of its own, so every column's entries come in their order in A.
template <class Exec, class Scalar>
void place_by_slabs(const Exec& exec, Scratch& scratch, CompressedRows<Scalar> A, Index* offsets,
                    std::int32_t* columns, Scalar* values) {
  const Threads& threads = exec;
  // With fewer entries in a column, more counters would take more memory than the entries do.
  const Index slabs = std::clamp<Index>(A.entries / (2 * A.cols + 1), 1, threads.concurrency());
  Index* const places = scratch.take<Index>(A.cols, slabs).data();
  const auto start = [=](Index slab) { return A.entries * slab / slabs; };
  for_each(exec, "rangeholder::sparse::count", slabs, A.entries, [=](Index slab) {
    Index* const counts = places + slab * A.cols;
    std::fill_n(counts, A.cols, 0);
    for (Index p = start(slab), end = start(slab + 1); p < end; ++p) ++counts[A.columns[p]];
  });
  offsets[A.cols] = 0;
  for_each(exec, "rangeholder::sparse::join", A.cols, A.cols * slabs, [=](Index j) {
    offsets[j] = 0;
    for (Index slab = 0; slab < slabs; ++slab) {
      offsets[j] += std::exchange(places[j + slab * A.cols], offsets[j]);
    }
  });
  running_totals(exec, scratch, offsets, A.cols + 1, offsets);
  for_each(exec, "rangeholder::sparse::place", slabs, A.entries, [=](Index slab) {
    Index* const next = places + slab * A.cols;
    for (Index j = 0; j < A.cols; ++j) next[j] += offsets[j];
    for (Index i = 0, p = start(slab), end = start(slab + 1); p < end; ++p) {
      while (A.offsets[i + 1] <= p) ++i;
      const Index to = next[A.columns[p]]++;
      columns[to] = static_cast<std::int32_t>(i);
      values[to] = conjugate(A.values[p]);
    }
  });
}

/// Places them on a device. Atomics give any order, and sorting by source position then fixes it.
template <class Exec, class Scalar>
void place_by_atomics(const Exec& exec, Scratch& scratch, CompressedRows<Scalar> A, Index* offsets,
                      std::int32_t* columns, Scalar* values) {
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
        for (Index p = offsets[j]; p < offsets[j + 1]; ++p) {
          values[p] = conjugate(A.values[sources[p]]);
        }
      });
}

template <class Exec, class Scalar>
void sparse_adjoint(const Exec& exec, Scratch& scratch, CompressedRows<Scalar> A, Index* offsets,
                    std::int32_t* columns, Scalar* values) {
  const Scratch::Frame frame(scratch);
  if constexpr (runs_on_host<Exec>) {
    place_by_slabs(exec, scratch, A, offsets, columns, values);
  } else {
    place_by_atomics(exec, scratch, A, offsets, columns, values);
  }
  for_each(
      exec, "rangeholder::sparse::sum_repeats", A.cols, A.entries, RANGEHOLDER_LAMBDA(Index j) {
        for (Index p = offsets[j] + 1, first = offsets[j]; p < offsets[j + 1]; ++p) {
          if (columns[p] != columns[first]) {
            first = p;
          } else {
            values[first] += values[p];
            values[p] = Scalar(0);
          }
        }
      });
}

}  // namespace rangeholder::detail::kernel
