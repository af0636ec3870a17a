#pragma once

// Work on one process's dense matrix a tile at a time. Each worker copies a tile into its own
// cache, and centres it on the way, so the whole is never copied.

#include <algorithm>
#include <numeric>

#include "dense/multiply.hpp"
#include "dense/norms.hpp"

namespace rangeholder::detail {

/// How many workers are worth using for A.
template <class Scalar>
Index workers_for(Backend& backend, const DenseRef<Scalar>& A) {
  const Index worth = A.rows() * A.cols() / backend.tuning().worker_entries;
  return std::clamp<Index>(std::min(worth, std::max(A.rows(), A.cols())), 1, backend.workers());
}

/// Y = A X, or with `conjugated` conj(A) X, for column-major X and Y and an A that BLAS can take.
template <class Scalar>
void stored_product(Backend& backend, ConstRef<Scalar> A, bool conjugated, ConstRef<Scalar> X,
                    Ref<Scalar> Y) {
  if (!conjugated || !is_complex<Scalar> || A.empty() || is_column_major(A.transposed())) {
    return multiply(backend, Multiplicand<Scalar>(A, conjugated), X, Y);
  }
  // BLAS cannot conjugate without transposing, so this computes (X^H A^T)^H.
  const Scratch::Frame frame(backend.scratch());
  backend.kernels<Scalar>().conjugate(
      take_product(backend, adjoint(X), A.transposed()).transposed(), Y);
}

/// The same for any A, on one worker.
template <class Scalar>
void product_by_tiles(Backend& backend, const DenseRef<Scalar>& A, bool conjugated,
                      ConstRef<Scalar> X, Ref<Scalar> Y) {
  const Index entries = backend.tuning().tile_entries;
  const Index run = std::min(A.cols(), std::max(longest_plain_sum, entries / 4 / A.rows()));
  const Index tiles = (A.rows() * run + entries - 1) / entries;
  for (Index t = 0; t < tiles; ++t) {
    const Index top = A.rows() * t / tiles;
    const Index bottom = A.rows() * (t + 1) / tiles;
    sum_in_runs(backend, 0, A.cols(), run, Y.row_range(top, bottom),
                [&](Index first, Index last, Ref<Scalar> sum) {
                  const Scratch::Frame frame(backend.scratch());
                  const auto tile =
                      take_copy(backend, A.block(top, first, bottom - top, last - first));
                  stored_product(backend, tile, conjugated, X.row_range(first, last), sum);
                });
  }
}

/// The same for any A, shared among the workers.
template <class Scalar>
void dense_product(Backend& backend, const DenseRef<Scalar>& A, bool conjugated, ConstRef<Scalar> X,
                   Ref<Scalar> Y) {
  if (A.stored.empty() || (!A.centered() && has_blas_layout(A.stored))) {
    return stored_product(backend, A.stored, conjugated, X, Y);
  }
  constexpr const char* label = "rangeholder::product_by_tiles";
  const Index workers = workers_for(backend, A);
  if (workers == 1 || A.rows() >= std::min(backend.tuning().worker_rows * workers, A.cols())) {
    return share_range(backend, label, workers, A.rows(),
                       [&](Backend& own, Index /*worker*/, Index first, Index last) {
                         product_by_tiles(own, A.row_range(first, last), conjugated, X,
                                          Y.row_range(first, last));
                       });
  }
  sum_over_workers(backend, label, workers, A.cols(), Y,
                   [&](Backend& own, Index first, Index last, Ref<Scalar> sum) {
                     product_by_tiles(own, A.col_range(first, last), conjugated,
                                      X.row_range(first, last), sum);
                   });
}

/// Overwrites a narrow P with Z^T. Each worker's task(backend, first, last, L, sum) adds up the
/// terms of Z from its share of A's rows, for L = P^T. With `conjugated`, both transposes are
/// adjoints.
template <class Scalar, class Task>
void apply_transposed(Backend& backend, const char* label, const DenseRef<Scalar>& A,
                      bool conjugated, Ref<Scalar> P, const Task& task) {
  auto& kernels = backend.kernels<Scalar>();
  const auto pass = [&](ConstRef<Scalar> from, Ref<Scalar> to) {
    conjugated ? kernels.conjugate(from, to) : kernels.copy(from, to);
  };
  const Scratch::Frame frame(backend.scratch());
  const auto L = backend.scratch().take<Scalar>(P.cols(), P.rows());
  const auto Z = backend.scratch().take<Scalar>(P.cols(), P.rows());
  pass(P.transposed(), L);
  // The workers' own sums take a small part of the room that their shares of A do.
  const Index workers =
      std::clamp<Index>(A.rows() / backend.tuning().worker_rows, 1, workers_for(backend, A));
  sum_over_workers(backend, label, workers, A.rows(), Z,
                   [&](Backend& alone, Index first, Index last, Ref<Scalar> sum) {
                     task(alone, first, last, L, sum);
                   });
  pass(Z.transposed(), P);
}

/// Overwrites the first columns of a column-major X with X T, for a T that is no wider than X.
template <class Scalar>
void multiply_in_place(Backend& backend, Ref<Scalar> X, ConstRef<Scalar> T) {
  const auto own = X.local();
  if (own.empty() || T.empty()) return;
  const Index workers = workers_for(backend, DenseRef(own));
  // The copies of the tiles take a small part of the room that X does.
  const Index most = std::max(own.rows() / workers / 8, backend.tuning().worker_rows);
  const Index height = std::clamp<Index>(backend.tuning().tile_entries / X.cols(), 1, most);
  share_range(backend, "rangeholder::multiply_in_place", workers, own.rows(),
              [&](Backend& alone, Index /*worker*/, Index first, Index last) {
                for (Index i = first; i < last; i += height) {
                  const Scratch::Frame frame(alone.scratch());
                  const auto tile = own.row_range(i, std::min(i + height, last));
                  alone.kernels<Scalar>().copy(take_product(alone, tile, T),
                                               tile.col_range(0, T.cols()));
                }
              });
}

/// |scale (A - left right)|_F^2. The factors may be in a higher precision than A.
template <class Scalar, class Work>
double residual_squares(Backend& backend, const DenseRef<Scalar>& A, ConstRef<Work> left,
                        ConstRef<Work> right, double scale) {
  if (A.stored.empty()) return 0;
  const Index workers = workers_for(backend, A);
  constexpr Index copies = std::is_same_v<Scalar, Work> ? 1 : 3;  // In units of A's entries.
  const Index entries = std::max<Index>(
      std::min(backend.tuning().tile_entries, A.rows() * A.cols() / workers) / copies, 1);
  const auto side = static_cast<Index>(std::sqrt(entries));
  const Index width = std::min(A.cols(), std::max(side, entries / A.rows()));
  const Index height = entries / width;
  const Index down = (A.rows() + height - 1) / height;
  const Index across = (A.cols() + width - 1) / width;
  // Only a host has several workers, and there scratch is the host's memory.
  const Scratch::Frame outer(backend.scratch());
  long double lone_sum = 0;
  long double* const sums =
      workers == 1 ? &lone_sum : backend.scratch().take<long double>(workers, 1).data();
  share_range(backend, "rangeholder::residual", workers, down * across,
              [&](Backend& own, Index worker, Index first, Index last) {
                sums[worker] = 0;
                for (Index t = first; t < last; ++t) {
                  const Index i = t % down * height;
                  const Index j = t / down * width;
                  const Scratch::Frame frame(own.scratch());
                  const auto tile = in_precision<Work>(
                      own, take_copy(own, A.block(i, j, std::min(height, A.rows() - i),
                                                  std::min(width, A.cols() - j))));
                  subtract_product(own, left.row_range(i, i + tile.rows()),
                                   right.col_range(j, j + tile.cols()), tile);
                  sums[worker] += sum_squares(own, tile, scale);
                }
              });
  return static_cast<double>(std::accumulate(sums, sums + workers, 0.0L));
}

}  // namespace rangeholder::detail
