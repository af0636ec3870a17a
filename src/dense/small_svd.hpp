#pragma once

#include <vector>

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// Waits for a compact column of real numbers, and returns them.
template <class T>
std::vector<double> download_reals(Backend& backend, ConstRef<T> column) {
  std::vector<T> values(column.rows());
  if (values.empty()) return {};
  backend.queue().download(column.data(), values.data(), values.size() * sizeof(T));
  return {values.begin(), values.end()};
}

/// Copies numbers from the host into a compact column, and waits.
template <class T, class Number>
void upload(Backend& backend, const std::vector<Number>& numbers, Ref<T> column) {
  if (numbers.empty()) return;
  const std::vector<T> values(numbers.begin(), numbers.end());
  backend.queue().copy(Direction::from_host, values.data(), column.data(),
                       values.size() * sizeof(T));
  backend.queue().fence("numbers from the host");
}

/// The same into the caller's frame.
template <class T, class Number>
Ref<T> take_uploaded(Backend& backend, const std::vector<Number>& numbers) {
  const auto column = backend.scratch().take<T>(static_cast<Index>(numbers.size()), 1);
  upload(backend, numbers, column);
  return column;
}

/// Multiplies row i of X by factors[i].
template <class Scalar>
void scale_rows(Backend& backend, const std::vector<double>& factors, Ref<Scalar> X) {
  const Scratch::Frame frame(backend.scratch());
  backend.kernels<Scalar>().scale_rows(take_uploaded<Real<Scalar>>(backend, factors), X);
}

/// The singular values of a square matrix, which it overwrites, and its vectors: M = U S V^H.
template <class Scalar>
std::vector<double> small_svd(Backend& backend, Ref<Scalar> M, Ref<Scalar> U, Ref<Scalar> Vh) {
  const Scratch::Frame frame(backend.scratch());
  const auto S = backend.scratch().take<Real<Scalar>>(M.rows(), 1);
  backend.provider<Scalar>().svd(M, U, S, Vh);
  return download_reals(backend, S);
}

/// Turns each pair of singular vectors so that the largest entry in U is real and positive.
template <class Scalar>
void fix_signs(Backend& backend, Ref<Scalar> U, Ref<Scalar> V) {
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto largest = backend.scratch().take<Scalar>(U.cols(), 1);
  kernels.largest_entries(U, largest);
  kernels.apply_phases(largest, true, U.transposed());
  kernels.apply_phases(largest, true, V.transposed());
}

}  // namespace rangeholder::detail
