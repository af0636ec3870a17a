#pragma once

#include <vector>

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// The singular values of a square matrix, which it overwrites, and its vectors: M = U S V^H.
template <class Scalar>
std::vector<double> small_svd(Backend& backend, Ref<Scalar> M, Ref<Scalar> U, Ref<Scalar> Vh) {
  const Scratch::Frame frame(backend.scratch());
  const auto S = backend.scratch().take<Real<Scalar>>(M.rows(), 1);
  backend.provider<Scalar>().svd(M, U, S, Vh);
  std::vector<Real<Scalar>> values(M.rows());
  backend.queue().download(S.data(), values.data(), values.size() * sizeof(Real<Scalar>));
  return {values.begin(), values.end()};
}

}  // namespace rangeholder::detail
