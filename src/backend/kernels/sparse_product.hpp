#pragma once

// The product of a matrix in compressed rows with a dense one.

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

/// Sums over stretches of A's entries, each times a row of X, which is packed by rows.
///
/// On a GPU, one long row must not hold up the whole product. So all the entries are cut into equal
/// runs, and those again into groups. The runs and groups that lie within one row are summed first,
/// in parallel, and no thread then has more than a few hundred terms for each million in its row.
template <class Scalar>
struct StretchSums {
  static constexpr Index run = sparse_plain_sum;
  static constexpr Index group = run * run;

  /// The sum from `first` to `last` for column c, using the known sums of up to `known` entries.
  KOKKOS_INLINE_FUNCTION Wide<Scalar> sum(Index first, Index last, Index c, Index known) const {
    CompensatedSum<Wide<Scalar>> total;
    for (Index p = first; p < last;) {
      if (known >= group && p % group == 0 && p + group <= last) {
        total.add(of_groups(c, p / group));
        p += group;
      } else if (known >= run && p % run == 0 && p + run <= last) {
        total.add(of_runs(c, p / run));
        p += run;
      } else {
        Wide<Scalar> terms = 0;
        for (const Index end = lesser((p / run + 1) * run, last); p < end; ++p)
          terms += Wide<Scalar>(A.values[p]) * Wide<Scalar>(packed(c, A.columns[p]));
        total.add(terms);
      }
    }
    return total.value();
  }

  KOKKOS_INLINE_FUNCTION bool is_in_one_row(Index first, Index last) const {
    Index row = 0;
    for (Index after = A.rows; after - row > 1;) {
      const Index middle = (row + after) / 2;
      (A.offsets[middle] <= first ? row : after) = middle;
    }
    return last <= A.offsets[row + 1];
  }

  CompressedRows<Scalar> A;
  ConstRef<Scalar> packed;
  Ref<Wide<Scalar>> of_runs;
  Ref<Wide<Scalar>> of_groups;
};

/// Y = A X on a GPU, for an X that is packed by rows. A warp shares the columns of one sum.
template <class Exec, class Scalar>
void multiply_by_runs(const Exec& exec, Scratch& scratch, CompressedRows<Scalar> A,
                      ConstRef<Scalar> packed, Ref<Scalar> Y) {
  using Sums = StretchSums<Scalar>;
  const auto count = [&](Index length) { return A.cols >= length ? A.entries / length : 0; };
  const Scratch::Frame frame(scratch);
  const Sums sums{A, packed, scratch.take<Wide<Scalar>>(Y.cols(), count(Sums::run)),
                  scratch.take<Wide<Scalar>>(Y.cols(), count(Sums::group))};
  Index known = 0;
  for (const Index length : {Sums::run, Sums::group}) {
    const Ref<Wide<Scalar>> to = known == 0 ? sums.of_runs : sums.of_groups;
    if (to.empty()) break;
    for_each_entry(
        exec, "rangeholder::sparse::stretches", to.rows(), to.cols(),
        RANGEHOLDER_LAMBDA(Index c, Index s) {
          if (sums.is_in_one_row(s * length, (s + 1) * length))
            to(c, s) = sums.sum(s * length, (s + 1) * length, c, known);
        });
    known = length;
  }
  for_each_entry(
      exec, "rangeholder::sparse::multiply", Y.cols(), Y.rows(),
      RANGEHOLDER_LAMBDA(Index c, Index i) {
        Y(i, c) = narrowed<Scalar>(sums.sum(A.offsets[i], A.offsets[i + 1], c, known));
      });
}

/// The same on a CPU, where each thread takes rows with an equal share of the work.
template <class Scalar>
void multiply_by_rows(const Threads& threads, CompressedRows<Scalar> A, ConstRef<Scalar> packed,
                      Ref<Scalar> Y) {
  using T = Real<Scalar>;
  constexpr Index row_cost = 8;  // Beginning and ending a row takes as long as so many entries.
  const auto* const offsets = static_cast<const Index*>(A.offsets.data);
  const Index work = A.entries + row_cost * A.rows;
  const Index workers =
      std::clamp<Index>(work * sparse_lanes / compiled::parallel_work, 1, threads.concurrency());
  const auto edge = [&](Index worker) {
    const auto before = [&](const Index& offset) {
      return offset + row_cost * (&offset - offsets) < work * worker / workers;
    };
    return std::partition_point(offsets, offsets + A.rows, before) - offsets;
  };
  for_each(threads, "rangeholder::sparse::multiply", workers, work * sparse_lanes,
           [&](Index worker) {
             multiply_sparse_rows<T>(
                 is_complex<Scalar>,
                 {offsets, static_cast<const std::int32_t*>(A.columns.data),
                  reinterpret_cast<const T*>(A.values), edge(worker), edge(worker + 1)},
                 reinterpret_cast<const T*>(packed.data()), reinterpret_cast<T*>(Y.data()),
                 Y.col_stride() * parts<Scalar>, Y.cols());
           });
}

// A few columns of X at a time are packed by rows, so that each entry of A fetches whole cache
// lines.
template <class Exec, class Scalar>
void sparse_multiply(const Exec& exec, Scratch& scratch, CompressedRows<Scalar> A,
                     ConstRef<Scalar> X, Ref<Scalar> Y) {
  constexpr Index warp = 32;
  const Index width = runs_on_host<Exec> ? sparse_lanes : lesser(warp, X.cols());
  const Scratch::Frame frame(scratch);
  const auto packed = scratch.take<Scalar>(width, X.rows());
  for (Index first = 0; first < X.cols(); first += width) {
    const Index count = lesser(width, X.cols() - first);
    for_each_entry(
        exec, "rangeholder::sparse::pack", X.rows(), width, RANGEHOLDER_LAMBDA(Index j, Index c) {
          packed(c, j) = c < count ? X(j, first + c) : Scalar(0);
        });
    if constexpr (runs_on_host<Exec>) {
      multiply_by_rows<Scalar>(exec, A, packed, Y.col_range(first, first + count));
    } else {
      multiply_by_runs(exec, scratch, A, packed, Y.col_range(first, first + count));
    }
  }
}

}  // namespace rangeholder::detail::kernel
