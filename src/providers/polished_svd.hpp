#pragma once

// DenseProvider::svd for a provider whose SVD is by QR iterations. Those drop any entry off the
// diagonal that is under about 50 eps of its neighbours in double, which is half of the tightest
// tolerance that we promise. One first-order correction of the vectors recovers the loss.

#include "backend/kernels/entrywise.hpp"
#include "dense/multiply.hpp"

namespace rangeholder::detail {

namespace kernel {

/// The skew-Hermitian F and G for which E = (I + F) diag(S) (I + G)^H to first order. Two values so
/// close that the second order would show are left as they are.
template <class Exec, class Scalar>
void first_order_rotations(const Exec& exec, ConstRef<Scalar> E, ConstRef<Real<Scalar>> S,
                           Ref<Scalar> F, Ref<Scalar> G) {
  const double largest_square = epsilon<Scalar> / static_cast<double>(E.rows());
  for_each_entry(
      exec, "rangeholder::svd::rotations", E.rows(), E.cols(),
      RANGEHOLDER_LAMBDA(Index i, Index j) {
        const double unit = S(lesser(i, j), 0);
        const double si = S(i, 0) / unit;
        const double sj = S(j, 0) / unit;
        const double scale = 1 / ((sj - si) * (sj + si) * unit);
        const Wide<Scalar> upper = E(i, j);
        const Wide<Scalar> lower = conjugate(E(j, i));
        const Wide<Scalar> f = (upper * sj + lower * si) * scale;
        const Wide<Scalar> g = (upper * si + lower * sj) * scale;
        // Equal values, zeros among them, give a NaN or an infinity, and fail this test.
        const bool small = squared_modulus(f) + squared_modulus(g) <= largest_square;
        F(i, j) = small ? narrowed<Scalar>(f) : Scalar(0);
        G(i, j) = small ? narrowed<Scalar>(g) : Scalar(0);
      });
}

}  // namespace kernel

/// svd() overwrites M, and fills the other three.
template <class Exec, class Scalar, class Svd>
void polished_svd(const Exec& exec, Backend& backend, Ref<Scalar> M, Ref<Scalar> U,
                  Ref<Real<Scalar>> S, Ref<Scalar> Vh, const Svd& svd) {
  if (U.empty()) return svd();
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto E = take_copy(backend, M);
  const auto F = take_like(backend, E);
  const auto G = take_like(backend, E);
  svd();
  multiply(backend, E, adjoint(Vh), M);
  multiply(backend, adjoint(U), M, E);
  kernel::first_order_rotations(exec, E, S, F, G);
  multiply(backend, U, F, M);
  kernels.add(1, M, U);
  multiply(backend, G, Vh, M);
  kernels.add(-1, M, Vh);
}

}  // namespace rangeholder::detail
