#pragma once

#include <vector>

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// Waits for a compact column of real numbers, and returns them.
template <class T>
std::vector<double> download_reals(Backend& backend, ConstRef<T> column) {
  std::vector<T> values(column.rows());
  backend.queue().download(column.data(), values.data(), values.size() * sizeof(T));
  return {values.begin(), values.end()};
}

/// The singular values of a square matrix, which it overwrites, and its vectors: M = U S V^H.
template <class Scalar>
std::vector<double> small_svd(Backend& backend, Ref<Scalar> M, Ref<Scalar> U, Ref<Scalar> Vh) {
  const Scratch::Frame frame(backend.scratch());
  const auto S = backend.scratch().take<Real<Scalar>>(M.rows(), 1);
  backend.provider<Scalar>().svd(M, U, S, Vh);
  return download_reals(backend, S);
}

}  // namespace rangeholder::detail
