#pragma once

#include "dense/multiply.hpp"
#include "dense/norms.hpp"
#include "dense/small_svd.hpp"

namespace rangeholder::detail {

/// `DenseProvider::eigh` of a G that is not empty. It waits, and returns the values.
template <class Scalar>
std::vector<double> provider_eigh(Backend& backend, Ref<Scalar> G, Ref<Scalar> V) {
  const Scratch::Frame frame(backend.scratch());
  const auto spare = backend.scratch().take<Scalar>(G.rows(), G.rows());
  const auto L = backend.scratch().take<Real<Scalar>>(G.rows(), 1);
  backend.provider<Scalar>().eigh(G, V, L, spare);
  return download_reals(backend, L);
}

/// G = V diag(values) V^H for any finite Hermitian G, as `herk` or a product leaves it. It
/// overwrites G, and returns the values in descending order.
template <class Scalar>
std::vector<double> small_eigh(Backend& backend, Ref<Scalar> G, Ref<Scalar> V) {
  if (G.empty()) return {};
  double shift = 0;
  if (!backend.provider<Scalar>().has_indefinite_eigh()) {
    const Scratch::Frame frame(backend.scratch());
    const auto spare = backend.scratch().take<Scalar>(G.rows(), G.rows());
    const Magnitude norm = frobenius_norm(backend, G);
    shift = norm.fraction == 0 ? 0 : std::ldexp(1.0, norm.exponent);
    backend.kernels<Scalar>().identity(0, spare);
    backend.kernels<Scalar>().rescale(spare, norm.exponent, spare);
    if (shift != 0) backend.kernels<Scalar>().add(1, spare, G);
  }
  std::vector<double> values = provider_eigh(backend, G, V);
  for (double& value : values) value -= shift;
  return values;
}

/// The same in descending order of modulus.
template <class Scalar>
std::vector<double> eigh_by_modulus(Backend& backend, Ref<Scalar> G, Ref<Scalar> V) {
  const Scratch::Frame frame(backend.scratch());
  const auto vectors = take_like(backend, V);
  const std::vector<double> values = small_eigh(backend, G, vectors);
  std::vector<Index> order;
  std::vector<double> sorted;
  for (Index top = 0, bottom = G.rows() - 1; top <= bottom;) {
    order.push_back(values[top] >= -values[bottom] ? top++ : bottom--);
    sorted.push_back(values[order.back()]);
  }
  backend.kernels<Scalar>().gather_rows(take_uploaded<Index>(backend, order), vectors.transposed(),
                                        V.transposed());
  return sorted;
}

}  // namespace rangeholder::detail
