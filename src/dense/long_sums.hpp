#pragma once

// A provider's long sums are cut into runs here. A BLAS may add all the terms of an entry one
// after another, and if they have one sign, the error then grows with their number.

#include "dense/layout.hpp"

namespace rangeholder::detail {

/// C = the sum of the terms from `first` to `last`, by a tree. sum_run(first, last, D) overwrites D
/// with the sum of at most `run` of them. Each level of the tree takes a matrix like C.
template <class Scalar, class SumRun>
void sum_in_runs(Backend& backend, Index first, Index last, Index run, Ref<Scalar> C,
                 const SumRun& sum_run) {
  if (last - first <= run) return sum_run(first, last, C);
  Index piece = run;
  while (piece * runs_in_a_level < last - first) piece *= runs_in_a_level;
  sum_in_runs(backend, first, first + piece, run, C, sum_run);
  const Scratch::Frame frame(backend.scratch());
  const auto term = take_like(backend, C);
  for (Index at = first + piece; at < last; at += piece) {
    sum_in_runs(backend, at, std::min(at + piece, last), run, term, sum_run);
    backend.kernels<Scalar>().add(1, term, C);
  }
}

/// As DenseProvider::gemm, for sums of any length.
template <class Scalar>
void gemm_in_runs(Backend& backend, const Gemm<Scalar>& product, double beta, Ref<Scalar> C) {
  auto& provider = backend.provider<Scalar>();
  // Every provider takes so short a sum, and asking would show in the time of a tiny product.
  const Index run =
      product.terms() <= short_plain_sum ? short_plain_sum : provider.longest_sum(product);
  if (product.terms() <= run) return provider.gemm(product, beta, C);
  if (C.rows() * C.cols() > backend.tuning().partial_sums) {
    const bool by_rows = C.rows() > C.cols();
    const Index size = by_rows ? C.rows() : C.cols();
    for (const auto& [first, last] : {std::pair<Index, Index>(0, size / 2), {size / 2, size}}) {
      gemm_in_runs(backend, by_rows ? product.rows(first, last) : product.cols(first, last), beta,
                   by_rows ? C.row_range(first, last) : C.col_range(first, last));
    }
    return;
  }
  const Scratch::Frame frame(backend.scratch());
  const auto sum = beta == 0 ? C : take_like(backend, C);
  sum_in_runs(backend, 0, product.terms(), run, sum, [&](Index first, Index last, Ref<Scalar> D) {
    provider.gemm(product.part(first, last), 0, D);
  });
  if (beta != 0) backend.kernels<Scalar>().add(1, sum, C);
}

}  // namespace rangeholder::detail
