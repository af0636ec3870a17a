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

/// C = alpha op_a(A) op_b(B), with the whole runs in one batch, so that a GPU has enough to do.
template <class Scalar>
void gemm_in_one_batch(Backend& backend, const Gemm<Scalar>& product, Index run, Ref<Scalar> C) {
  auto& provider = backend.provider<Scalar>();
  auto& kernels = backend.kernels<Scalar>();
  const Index whole = product.terms() / run;
  Index count = (product.terms() + run - 1) / run;
  const Scratch::Frame frame(backend.scratch());
  const auto sums = backend.scratch().take<Scalar>(C.rows(), C.cols() * count);
  const auto of_runs = [&](Index first, Index last) {
    return sums.col_range(first * C.cols(), last * C.cols());
  };
  provider.gemm_by_runs(product.part(0, whole * run), run, of_runs(0, whole));
  if (whole < count)
    provider.gemm(product.part(whole * run, product.terms()), 0, of_runs(whole, count));
  for (; count > 1; count -= count / 2) {
    kernels.add(1, of_runs(count - count / 2, count), of_runs(0, count / 2));
  }
  kernels.copy(of_runs(0, 1), C);
}

/// As DenseProvider::gemm, for sums of any length.
template <class Scalar>
void gemm_in_runs(Backend& backend, const Gemm<Scalar>& product, double beta, Ref<Scalar> C) {
  auto& provider = backend.provider<Scalar>();
  const Index run = provider.longest_sum(product);
  if (product.terms() <= run) return provider.gemm(product, beta, C);
  const Tuning& tuning = backend.tuning();
  const Index entries = C.rows() * C.cols();
  if (entries > tuning.partial_sums) {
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
  constexpr Index cuda_grid_side = 65535;
  const Index batch =
      std::min({tuning.partial_sums / entries, tuning.runs_in_a_batch, cuda_grid_side});
  sum_in_runs(backend, 0, product.terms(), run * batch, sum,
              [&](Index first, Index last, Ref<Scalar> D) {
                if (last - first <= run) return provider.gemm(product.part(first, last), 0, D);
                gemm_in_one_batch(backend, product.part(first, last), run, D);
              });
  if (beta != 0) backend.kernels<Scalar>().add(1, sum, C);
}

}  // namespace rangeholder::detail
