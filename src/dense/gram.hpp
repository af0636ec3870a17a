#pragma once

// The Gram matrix of a tall matrix, and the QR factorisation that it gives. The matrix is read a
// tile at a time, and its rows may be sharded.

#include "dense/tiles.hpp"

namespace rangeholder::detail {

/// G = X^H X / 4^shift, as `DenseProvider::herk` leaves it, on one worker.
template <class Scalar>
void own_gram(Backend& backend, const DenseRef<Scalar>& X, int shift, Ref<Scalar> G) {
  auto& provider = backend.provider<Scalar>();
  auto& kernels = backend.kernels<Scalar>();
  if (X.rows() == 0) return kernels.zero(G);
  // A row-major matrix is its transpose T in BLAS's terms, and T T^H is the conjugate of G.
  const bool by_columns = is_column_major(X.stored);
  const auto product_of = [&](ConstRef<Scalar> tile) -> Gemm<Scalar> {
    const auto T = gemm_form::operand<Scalar>(by_columns ? tile : tile.transposed()).first;
    return {by_columns ? Op::adjoint : Op::none, by_columns ? Op::none : Op::adjoint, 1, T, T};
  };
  const Index run = provider.longest_sum(product_of(X.stored));
  const Index fit = std::max(backend.tuning().panel_entries / X.cols(), longest_plain_sum);
  const Index height = std::min(fit, run);
  sum_in_runs(backend, 0, X.rows(), height, G, [&](Index first, Index last, Ref<Scalar> D) {
    const Scratch::Frame frame(backend.scratch());
    ConstRef<Scalar> tile = X.stored.row_range(first, last);
    if (X.centered() || shift != 0) {
      Scratch& scratch = backend.scratch();
      const auto copy = by_columns ? scratch.take<Scalar>(tile.rows(), tile.cols())
                                   : scratch.take<Scalar>(tile.cols(), tile.rows()).transposed();
      copy_entries(backend, X.row_range(first, last), copy);
      if (shift != 0) kernels.rescale(copy, -shift, copy);
      tile = copy;
    }
    provider.herk(product_of(tile), D);
  });
  if (!by_columns && is_complex<Scalar>) kernels.conjugate(G, G);
}

/// The same on all workers and processes, in the caller's frame. BLAS must be able to take X.
template <class Scalar>
Ref<Scalar> take_gram(Backend& backend, const DenseRef<Scalar>& X, int shift) {
  const Index n = X.cols();
  const DenseRef<Scalar> own = X.local();
  // The workers' own sums take no more room than their shares of X.
  const Index workers = std::clamp<Index>(own.rows() / n, 1, workers_for(backend, own));
  const auto G = backend.scratch().take<Scalar>(n, n);
  sum_over_workers(backend, "rangeholder::gram", workers, own.rows(), G,
                   [&](Backend& alone, Index first, Index last, Ref<Scalar> sum) {
                     own_gram(alone, own.row_range(first, last), shift, sum);
                   });
  if (X.stored.sharded()) sum_over_processes(backend, G);
  return G;
}

/// Z = L (X^H X)^T for a row-major X, and L X^H X for a column-major one, on one worker. Both
/// products are taken on a panel of rows while it is in the cache, so X is read from memory once.
template <class Scalar>
void own_gram_product(Backend& backend, const DenseRef<Scalar>& X, bool by_columns,
                      ConstRef<Scalar> L, Ref<Scalar> Z) {
  const Tuning& t = backend.tuning();
  const Index step = by_columns ? t.column_major_panel_rows : t.panel_rows;
  const Index height = std::max<Index>(t.panel_entries / X.cols() / step, 1) * step;
  const auto sum_panels = [&](Index first, Index last, Ref<Scalar> sum) {
    backend.kernels<Scalar>().zero(sum);
    for (Index i = first; i < last; i += height) {
      const Scratch::Frame frame(backend.scratch());
      const DenseRef<Scalar> rows = X.row_range(i, std::min(i + height, last));
      const ConstRef<Scalar> panel = X.centered() ? take_copy(backend, rows) : rows.stored;
      const auto Y = backend.scratch().take<Scalar>(L.rows(), panel.rows());
      multiply(backend, L, {panel.transposed(), by_columns}, Y);
      multiply_add(backend, 1, Y, {panel, !by_columns}, 1, sum);
    }
  };
  sum_in_runs(backend, 0, X.rows(), height * short_plain_sum, Z, sum_panels);
}

/// P = X^H X P, or with `conjugated` conj(X^H X) P, for a narrow P. BLAS must be able to take X.
template <class Scalar>
void apply_gram(Backend& backend, const DenseRef<Scalar>& X, bool conjugated, Ref<Scalar> P) {
  const DenseRef<Scalar> own = X.local();
  const bool by_columns = !is_column_major(own.stored.transposed());
  apply_transposed(
      backend, "rangeholder::gram_product", own, by_columns != conjugated, P,
      [&](Backend& alone, Index first, Index last, ConstRef<Scalar> L, Ref<Scalar> sum) {
        own_gram_product(alone, own.row_range(first, last), by_columns, L, sum);
      });
  if (X.stored.sharded()) sum_over_processes(backend, P);
}

/// Y = Y R^-1 for a column-major Y, a tile at a time.
template <class Scalar>
void divide_by_triangle(Backend& backend, ConstRef<Scalar> R, Ref<Scalar> Y) {
  const auto own = Y.local();
  const Index height = std::max<Index>(backend.tuning().panel_entries / Y.cols(), Y.cols());
  share_range(backend, "rangeholder::divide", workers_for(backend, DenseRef(own)), own.rows(),
              [&](Backend& alone, Index /*worker*/, Index first, Index last) {
                for (Index i = first; i < last; i += height) {
                  alone.provider<Scalar>().solve_upper(
                      Side::right, Op::none, R, own.row_range(i, std::min(i + height, last)));
                }
              });
}

}  // namespace rangeholder::detail
