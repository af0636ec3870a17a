#pragma once

#include <rangeholder/detail/reflectors.hpp>

#include "dense/multiply.hpp"
#include "residual/problem.hpp"

namespace rangeholder::detail {

/// The left factor of an approximation: a matrix, or else the first columns of a basis.
template <class Scalar>
struct LeftFactor {
  ConstRef<Scalar> Q;
  const Reflectors<Scalar>* basis = nullptr;

  /// Z = Q W.
  void times(Backend& backend, ConstRef<Scalar> W, Ref<Scalar> Z) const {
    if (basis == nullptr) return multiply(backend, Q, W, Z);
    backend.kernels<Scalar>().copy(W, Z.row_range(0, W.rows()));
    backend.kernels<Scalar>().zero(Z.row_range(W.rows(), Z.rows()));
    basis->apply(backend, Z);
  }

  /// Q^H X, for a Q of `rank` columns, in the caller's frame.
  Ref<Scalar> take_adjoint_times(Backend& backend, ConstRef<Scalar> X, Index rank) const {
    if (basis == nullptr) return take_product(backend, adjoint(Q), X);
    const auto C = take_copy(backend, X);
    basis->apply_adjoint(backend, C);
    return unsharded(backend, C.row_range(0, rank));
  }

  /// Z = Z - Q W.
  void subtract_times(Backend& backend, ConstRef<Scalar> W, Ref<Scalar> Z) const {
    if (basis == nullptr) return subtract_product(backend, Q, W, Z);
    const Scratch::Frame frame(backend.scratch());
    const auto product = backend.scratch().take<Scalar>(Z.row_axis(), Z.cols());
    times(backend, W, product);
    backend.kernels<Scalar>().add(-1, product, Z);
  }
};

/// A ~ left right.
template <class Scalar>
struct Factors {
  LeftFactor<Scalar> left;
  ConstRef<Scalar> right;
  ConstRef<Real<Scalar>> S{};  ///< In an SVD, `right` is S V^H, rounded.
  ConstRef<Scalar> V{};
};

/// Room for B in the caller's frame. It is computed as A^H Q, which is by rows.
template <class Scalar>
Ref<Scalar> take_b(const Problem<Scalar>& problem, Index rank) {
  return problem.take(problem.A.cols, rank).transposed();
}

/// Whether B is faster to compute by columns, as Q^H A. A BLAS that runs threads of its own shares
/// out the rows of a product, and that has too few.
template <class Scalar>
bool b_is_best_by_columns(const Problem<Scalar>& problem) {
  const Backend& backend = problem.backend;
  return problem.A.dense && !problem.A.dense->centered() &&
         everywhere(problem.backend, backend.workers() == backend.threads().concurrency());
}

/// The first columns of a basis, in `spare` if they fit, and otherwise in the caller's frame.
template <class Scalar>
Ref<Scalar> take_q(const Problem<Scalar>& problem, const Reflectors<Scalar>& basis, Index rank,
                   Ref<Scalar> spare) {
  const bool fits = !spare.empty() && spare.cols() >= rank;
  const auto Q = fits ? spare.col_range(0, rank) : problem.take(problem.A.rows, rank);
  basis.form(problem.backend, 0, Q);
  return Q;
}

/// Fills B = Q^H A from row `known` on. For a dense A it forms Q, in `spare` or the caller's frame,
/// and takes one large product. For an operator, Q would be much of the memory used, so it comes in
/// slices.
template <class Scalar>
Factors<Scalar> project(const Problem<Scalar>& problem, const Reflectors<Scalar>& basis,
                        Index known, Ref<Scalar> B, Ref<Scalar> spare = {}) {
  const Operand<Scalar>& A = problem.A;
  const Index rank = B.rows();
  const auto fill = [&](Index first, ConstRef<Scalar> Q) {
    const auto rows = B.row_range(first, first + Q.cols()).transposed();
    if (A.dense && !A.dense->centered() && B.row_stride() == 1 && B.col_stride() > 1)
      return multiply(problem.backend, adjoint(Q), A.dense->stored, rows.transposed());
    problem.apply_adjoint(A, Q, rows);
    if (is_complex<Scalar>) problem.kernels().conjugate(rows, rows);
  };
  if (A.dense) {
    const auto Q = take_q(problem, basis, rank, spare);
    fill(known, Q.col_range(known, rank));
    return {{Q}, B};
  }
  problem.in_slices(rank - known, [&](Index first, Index width) {
    const auto Q = problem.take(A.rows, width);
    basis.form(problem.backend, known + first, Q);
    fill(known + first, Q);
  });
  return {{{}, &basis}, B};
}

}  // namespace rangeholder::detail
