#pragma once

// Sharing work among a host's workers, each of which calls BLAS on one thread.

#include "dense/long_sums.hpp"

namespace rangeholder::detail {

/// Runs task(backend, worker, first, last) on a share of `size` indices for each worker.
template <class Task>
void share_range(Backend& backend, const char* label, Index workers, Index size, const Task& task) {
  backend.share(label, workers, [&](Backend& own, Index worker) {
    task(own, worker, size * worker / workers, size * (worker + 1) / workers);
  });
}

/// Y = the sum of `size` terms. Each worker's task(backend, first, last, sum) adds up its share.
template <class Scalar, class Task>
void sum_over_workers(Backend& backend, const char* label, Index workers, Index size, Ref<Scalar> Y,
                      const Task& task) {
  const Scratch::Frame frame(backend.scratch());
  const auto sums = backend.scratch().take<Scalar>(Y.rows(), Y.cols() * (workers - 1));
  const auto sum_of = [&](Index worker) {
    return worker == 0 ? Y : sums.col_range((worker - 1) * Y.cols(), worker * Y.cols());
  };
  share_range(backend, label, workers, size,
              [&](Backend& own, Index worker, Index first, Index last) {
                task(own, first, last, sum_of(worker));
              });
  for (Index worker = 1; worker < workers; ++worker)
    backend.kernels<Scalar>().add(1, sum_of(worker), Y);
}

/// As `gemm_in_runs`. A BLAS's threads wait for each other at every block of a long, narrow
/// product, so each worker gets a piece of it to itself.
template <class Scalar>
void gemm_on_workers(Backend& backend, const Gemm<Scalar>& product, double beta, Ref<Scalar> C) {
  constexpr const char* label = "rangeholder::product";
  constexpr Index long_sum =
      8;  // So many terms for each row or column make the partial sums small.
  if (backend.workers() == 1) return gemm_in_runs(backend, product, beta, C);
  const Tuning& t = backend.tuning();
  const Index terms = product.terms();
  const Index side = std::max(C.rows(), C.cols());
  const Index narrowest = std::min({C.rows(), C.cols(), terms});
  const Index longest = std::max(side, terms);
  const Index workers = std::min(backend.workers(), longest / t.worker_rows);
  const bool is_narrow = narrowest > compiled::thin_side && narrowest <= t.narrow_product;
  if (workers <= 1 || !is_narrow ||
      C.rows() * C.cols() / narrowest * terms < t.worker_entries * workers)
    return gemm_in_runs(backend, product, beta, C);

  if (terms >= long_sum * side && C.rows() * C.cols() * workers <= t.partial_sums) {
    const Scratch::Frame frame(backend.scratch());
    const auto sum = beta == 0 ? C : take_like(backend, C);
    sum_over_workers(backend, label, workers, terms, sum,
                     [&](Backend& own, Index first, Index last, Ref<Scalar> part) {
                       gemm_in_runs(own, product.part(first, last), 0, part);
                     });
    if (beta != 0) backend.kernels<Scalar>().add(1, sum, C);
    return;
  }
  if (side < t.worker_rows * workers) return gemm_in_runs(backend, product, beta, C);
  share_range(
      backend, label, workers, side, [&](Backend& own, Index /*worker*/, Index first, Index last) {
        if (C.rows() == side)
          return gemm_in_runs(own, product.rows(first, last), beta, C.row_range(first, last));
        gemm_in_runs(own, product.cols(first, last), beta, C.col_range(first, last));
      });
}

}  // namespace rangeholder::detail
