#pragma once

// Routines that add up their terms one after another, in the scalar type, as a vendor's may.

#include <algorithm>
#include <vector>

#include "backend/kernels/reflector.hpp"
#include "backend/provider.hpp"

namespace rangeholder::test {

template <class Scalar>
void plain_gemm(const detail::Gemm<Scalar>& product, double beta, detail::Ref<Scalar> C) {
  using detail::Op;
  const auto entry = [](Op op, const detail::ConstRef<Scalar>& X, Index i, Index j) {
    if (op == Op::none) return X(i, j);
    return op == Op::adjoint ? detail::conjugate(X(j, i)) : X(j, i);
  };
  const auto alpha = static_cast<detail::Real<Scalar>>(product.alpha);
  const Index rows = C.rows();
  std::vector<Scalar> left(rows * product.terms());
  for (Index k = 0; k < product.terms(); ++k) {
    for (Index i = 0; i < rows; ++i) left[i + k * rows] = entry(product.op_a, product.A, i, k);
  }
  for (Index j = 0; j < C.cols(); ++j) {
    Scalar* const c = &C(0, j);
    if (beta == 0) std::fill_n(c, rows, Scalar(0));
    for (Index k = 0; k < product.terms(); ++k) {
      const Scalar factor = alpha * entry(product.op_b, product.B, k, j);
      const Scalar* const a = &left[k * rows];
      for (Index i = 0; i < rows; ++i) c[i] += a[i] * factor;
    }
  }
}

template <class Scalar>
Scalar plain_dot(const Scalar* x, const Scalar* y, Index size) {
  Scalar sum(0);
  for (Index i = 0; i < size; ++i) sum += detail::conjugate(x[i]) * y[i];
  return sum;
}

/// LAPACK's geqr2, for columns of about unit size.
template <class Scalar>
void plain_geqrf(detail::Ref<Scalar> Y, detail::Ref<Scalar> tau) {
  constexpr double negligible = sizeof(detail::Real<Scalar>) == sizeof(float) ? 0x1p-90 : 0x1p-400;
  for (Index j = 0; j < Y.cols(); ++j) {
    Scalar* const v = &Y(j, j);
    const Index size = Y.rows() - j;
    const double below = detail::real_part(plain_dot(v + 1, v + 1, size - 1));
    tau(j, 0) = Scalar(0);
    if (below + detail::squared_modulus(detail::imag_part(v[0])) <= negligible) {
      v[0] = detail::real_part(v[0]);
      continue;
    }
    const auto H = detail::elementary_reflector(v[0], below);
    v[0] = Scalar(1);
    for (Index i = 1; i < size; ++i) v[i] *= H.scale;
    for (Index c = j + 1; c < Y.cols(); ++c) {
      const Scalar loss = detail::conjugate(H.tau) * plain_dot(v, &Y(j, c), size);
      for (Index i = 0; i < size; ++i) Y(j + i, c) -= loss * v[i];
    }
    v[0] = H.beta;
    tau(j, 0) = H.tau;
  }
}

}  // namespace rangeholder::test
