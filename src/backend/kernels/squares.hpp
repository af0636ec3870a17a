#pragma once

// Sums of squares. The stopping tests subtract them from each other, so they must be right to a
// few ulps at any size: short plain sums in double feed compensated ones. The order of the sums
// depends on the shape alone, not on the thread count.

#include <algorithm>
#include <array>
#include <rangeholder/detail/matrix_ref.hpp>

#include "accuracy/rounding_model.hpp"
#include "backend/kernels/compensated_sum.hpp"
#include "backend/kernels/entrywise.hpp"
#include "backend/kernels/for_each.hpp"
#include "backend/kernels/host_loops.hpp"
#include "backend/scalar.hpp"
#include "backend/scratch.hpp"

namespace rangeholder::detail::kernel {

template <class T>
KOKKOS_INLINE_FUNCTION double square(T x, double scale) {
  return (scale * x) * (scale * x);
}
template <class T>
KOKKOS_INLINE_FUNCTION double square(Kokkos::complex<T> x, double scale) {
  return square(x.real(), scale) + square(x.imag(), scale);
}

/// partial(i, c) = |scale X(i, c :: partial.cols())|^2, with one work item for each: coalesced on
/// a GPU, and right for any strides.
template <class Exec, class Scalar>
void partial_squares_by_entry(const Exec& exec, DenseRef<Scalar> X, double scale,
                              Ref<double> partial) {
  for_each(
      exec, "rangeholder::squares", partial.rows() * partial.cols(), X.rows() * X.cols(),
      RANGEHOLDER_LAMBDA(Index item) {
        const Index i = item % partial.rows();
        const Index c = item / partial.rows();
        CompensatedSum<double> sum;
        for (Index j = c; j < X.cols(); j += partial.cols()) sum.add(square(X(i, j), scale));
        partial(i, c) = sum.value();
      });
}

/// A column of this many real numbers and its sums stay in the first-level cache.
constexpr Index reals_in_a_tile = 1024;

/// sums += the squares along the rows of a tile, with one sum for each part of a scalar.
template <class Scalar>
void add_squares_of(DenseRef<Scalar> X, double scale, double* sums) {
  const auto add = [&](ConstRef<Scalar> Y) {
    add_squares(reinterpret_cast<const Real<Scalar>*>(Y.data()), Y.col_stride() * parts<Scalar>,
                Y.rows() * parts<Scalar>, Y.cols(), scale, sums);
  };
  if (!X.centered()) return add(X.stored);
  constexpr Index at_once = 4;
  alignas(Scalar) std::array<Real<Scalar>, at_once * reals_in_a_tile> buffer;
  for (Index j = 0; j < X.cols(); j += at_once) {
    const auto part = X.col_range(j, lesser(j + at_once, X.cols()));
    const Ref<Scalar> centered(reinterpret_cast<Scalar*>(buffer.data()), part.rows(), part.cols());
    subtract(Threads(), part.stored, part.offsets, centered);
    add(centered);
  }
}

/// As above for a CPU and unit row stride, but each part is a run of adjacent columns.
template <class Exec, class Scalar>
void partial_squares_by_tile(const Exec& exec, DenseRef<Scalar> X, double scale,
                             Ref<double> partial) {
  constexpr Index tile = reals_in_a_tile / parts<Scalar>;
  const Index tiles = ceil_div(X.rows(), tile);
  const Index share = ceil_div(X.cols(), partial.cols());
  for_each(exec, "rangeholder::squares", tiles * partial.cols(), X.rows() * X.cols(),
           [=](Index item) {
             const Index first_row = item % tiles * tile;
             const Index rows = lesser(tile, X.rows() - first_row);
             const Index c = item / tiles;
             const Index last_col = lesser((c + 1) * share, X.cols());
             std::array<CompensatedSum<double>, tile> sums;
             std::array<double, tile * parts<Scalar>> plain;
             for (Index j = c * share; j < last_col; j += plain_squares) {
               std::fill_n(plain.begin(), rows * parts<Scalar>, 0.0);
               add_squares_of(X.block(first_row, j, rows, lesser(plain_squares, last_col - j)),
                              scale, plain.data());
               for (Index i = 0; i < rows; ++i) {
                 sums[i].add(is_complex<Scalar> ? plain[2 * i] + plain[2 * i + 1] : plain[i]);
               }
             }
             for (Index i = 0; i < rows; ++i) partial(first_row + i, c) = sums[i].value();
           });
}

/// A row of so many contiguous entries is worth reading as the columns of a matrix, in pieces of
/// this length.
constexpr Index entries_in_a_run = 4096;

/// As above for a CPU and unit column stride, where each part is such a piece.
template <class Exec, class Scalar>
void partial_squares_by_run(const Exec& exec, ConstRef<Scalar> X, double scale,
                            Ref<double> partial) {
  constexpr Index height = entries_in_a_run * parts<Scalar> / plain_squares;
  for_each(exec, "rangeholder::squares", X.rows() * partial.cols(), X.rows() * X.cols(),
           [=](Index item) {
             const Index i = item / partial.cols();
             const Index first = item % partial.cols() * entries_in_a_run;
             const auto* const x = reinterpret_cast<const Real<Scalar>*>(&X(i, first));
             const Index size = lesser(entries_in_a_run, X.cols() - first) * parts<Scalar>;
             std::array<double, height> sums{};
             add_squares(x, height, height, size / height, scale, sums.data());
             add_squares(x + size / height * height, 0, size % height, 1, scale, sums.data());
             for (Index half = height / 2; half > 0; half /= 2) {
               for (Index k = 0; k < half; ++k) sums[k] += sums[k + half];
             }
             partial(i, first / entries_in_a_run) = sums[0];
           });
}

/// sums(i, c) = the sum of terms(i, c :: sums.cols()).
template <class Exec>
void fold_columns(const Exec& exec, ConstRef<double> terms, Ref<double> sums) {
  for_each(
      exec, "rangeholder::fold", sums.rows() * sums.cols(), terms.rows() * terms.cols(),
      RANGEHOLDER_LAMBDA(Index item) {
        const Index i = item % sums.rows();
        const Index c = item / sums.rows();
        CompensatedSum<double> sum;
        for (Index j = c; j < terms.cols(); j += sums.cols()) sum.add(terms(i, j));
        sums(i, c) = sum.value();
      });
}

/// sums(i) = the sum of terms(i, :), by a tree. On a GPU, a team takes the last levels at once.
template <class Exec>
void row_sums(const Exec& exec, Scratch& scratch, ConstRef<double> terms, Ref<double> sums) {
  constexpr Index fan_in = 64;
  const bool by_teams = !runs_on_host<Exec> && terms.rows() <= compiled::most_teams;
  const Scratch::Frame frame(scratch);
  while (terms.cols() > (by_teams ? 2 * compiled::gpu_sums : fan_in)) {
    const auto folded = scratch.take<double>(terms.rows(), ceil_div(terms.cols(), fan_in));
    fold_columns(exec, terms, folded);
    terms = folded;
  }
  if (!by_teams) return fold_columns(exec, terms, sums);
  for_each_team(
      exec, "rangeholder::row_sums", terms.rows(), terms.cols(),
      RANGEHOLDER_LAMBDA(const Team<Exec>& team) {
        const double sum = team.sum(terms.cols(), [&](Index j) { return terms(team.index(), j); });
        team.step(1, 1, [&](Index, Index) { sums(team.index(), 0) = sum; });
      });
}

/// Splits each row's sum into enough parts to keep the machine busy, in the caller's frame.
template <class Exec, class Scalar>
Ref<double> partial_squares(const Exec& exec, Scratch& scratch, DenseRef<Scalar> X, double scale) {
  if constexpr (runs_on_host<Exec>) {
    if (X.stored.col_stride() == 1 && X.cols() >= entries_in_a_run && !X.centered()) {
      const auto runs = scratch.take<double>(X.rows(), ceil_div(X.cols(), entries_in_a_run));
      partial_squares_by_run(exec, X.stored, scale, runs);
      return runs;
    }
  }
  constexpr Index enough_sums = runs_on_host<Exec> ? compiled::cpu_sums : compiled::gpu_sums;
  constexpr Index least_terms = runs_on_host<Exec> ? 256 : 8;
  const Index wanted =
      lesser(ceil_div(enough_sums, std::max<Index>(X.rows(), 1)), ceil_div(X.cols(), least_terms));
  const auto partial = scratch.take<double>(X.rows(), wanted);
  if constexpr (runs_on_host<Exec>) {
    if (X.stored.row_stride() == 1 && !X.stored.empty()) {
      partial_squares_by_tile(exec, X, scale, partial);
      return partial;
    }
  }
  partial_squares_by_entry(exec, X, scale, partial);
  return partial;
}

template <class Exec, class Scalar>
void row_squares(const Exec& exec, Scratch& scratch, ConstRef<Scalar> X, double scale,
                 Ref<double> squares) {
  if (!runs_on_host<Exec> && X.rows() <= compiled::most_teams && X.cols() <= compiled::team_terms) {
    return for_each_team(
        exec, "rangeholder::row_squares", X.rows(), X.cols(),
        RANGEHOLDER_LAMBDA(const Team<Exec>& team) {
          const Index i = team.index();
          const double sum = team.sum(X.cols(), [&](Index j) { return square(X(i, j), scale); });
          team.step(1, 1, [&](Index, Index) { squares(i, 0) = sum; });
        });
  }
  const Scratch::Frame frame(scratch);
  row_sums(exec, scratch, partial_squares(exec, scratch, DenseRef(X), scale), squares);
}

template <class Exec, class Scalar>
void sum_squares(const Exec& exec, Scratch& scratch, DenseRef<Scalar> X, double scale,
                 Ref<double> total) {
  const Scratch::Frame frame(scratch);
  // As a column, a long vector would take a partial sum for each of its entries.
  const bool long_vector = runs_on_host<Exec> && X.cols() == 1 && X.rows() >= entries_in_a_run &&
                           X.stored.row_stride() == 1 && !X.centered();
  const bool transpose = long_vector || runs_along_rows(X.stored);
  const auto partial = partial_squares(exec, scratch, transpose ? X.transposed() : X, scale);
  row_sums(exec, scratch, Ref<double>(partial.data(), 1, partial.rows() * partial.cols()), total);
}

}  // namespace rangeholder::detail::kernel
