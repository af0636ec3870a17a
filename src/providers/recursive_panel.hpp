#pragma once

#include <array>
#include <vector>

#include "backend/kernels/reflector.hpp"
#include "dense/workers.hpp"
#include "providers/host_products.hpp"

namespace rangeholder::detail {

/// DenseProvider::factor_panel on a CPU, by Elmroth and Gustavson's recursion, as in LAPACK's
/// geqrt3. Here V is explicit while it runs, so every step is a product that HostProducts can
/// thread and keep out of BLAS.
template <class Scalar>
class RecursivePanel {
  using Matrix = Ref<Scalar>;

 public:
  RecursivePanel(Backend& backend, HostProducts<Scalar>& products)
      : backend_(backend), products_(products) {}

  void factor(Matrix Y, Matrix T) {
    const Index n = Y.cols();
    const Index half = first_half(n);
    store_.assign(2 * n * (n + half), Scalar(0));
    const Matrix R(store_.data(), n, n);
    const Matrix full_T(store_.data() + n * n, n, n);
    work_ = {store_.data() + 2 * n * n, half, 2 * n};
    recurse(Y, full_T, R);
    for (Index j = 0; j < n; ++j) {
      std::copy_n(&R(0, j), j + 1, &Y(0, j));
      std::copy_n(&full_T(0, j), n, &T(0, j));
    }
    if (n > compiled::kept_work_side) store_ = std::vector<Scalar>();
  }

 private:
  /// Our products use tiles of this many columns.
  static constexpr Index few_columns = 4;

  static Index first_half(Index n) { return (n / 2 + few_columns - 1) / few_columns * few_columns; }

  /// Y becomes V, with its ones and zeros.
  void recurse(Matrix Y, Matrix T, Matrix R) {
    const Index m = Y.rows();
    const Index n = Y.cols();
    if (n <= few_columns) return by_columns(Y, T, R);
    const Index n1 = first_half(n);
    const Index n2 = n - n1;
    const Matrix V1 = Y.col_range(0, n1);
    const Matrix T1 = T.block(0, 0, n1, n1);
    const Matrix Y2 = Y.col_range(n1, n);
    const Matrix V2 = Y2.row_range(n1, m);
    const Matrix T2 = T.block(n1, n1, n2, n2);
    const Matrix W = work_.block(0, 0, n1, n2);
    const Matrix Z = work_.block(0, n2, n1, n2);

    recurse(V1, T1, R.block(0, 0, n1, n1));
    // Y2 = Y2 - V1 T1^H V1^H Y2, whose top rows are R12.
    gemm_on_workers(backend_, {Op::adjoint, Op::none, 1, V1, Y2}, 0, W);
    gemm_in_runs(backend_, {Op::adjoint, Op::none, 1, T1, W}, 0, Z);
    gemm_on_workers(backend_, {Op::none, Op::none, -1, V1, Z}, 1, Y2);
    for (Index j = 0; j < n2; ++j) {
      for (Index i = 0; i < n1; ++i) R(i, n1 + j) = std::exchange(Y2(i, j), Scalar(0));
    }
    recurse(V2, T2, R.block(n1, n1, n2, n2));
    // T12 = -T1 (V1^H V2) T2.
    gemm_on_workers(backend_, {Op::adjoint, Op::none, 1, V1.row_range(n1, m), V2}, 0, W);
    gemm_in_runs(backend_, {Op::none, Op::none, 1, T1, W}, 0, Z);
    gemm_in_runs(backend_, {Op::none, Op::none, -1, Z, T2}, 0, T.block(0, n1, n1, n2));
  }

  /// The same a column at a time. One product of each reflector with all the columns gives both its
  /// column of T and what it takes from the later columns.
  void by_columns(Matrix Y, Matrix T, Matrix R) {
    const Index n = Y.cols();
    std::array<Scalar, few_columns> dots{};
    for (Index j = 0; j < n; ++j) {
      const Matrix rows = Y.row_range(j, Y.rows());
      const Matrix v = rows.col_range(j, j + 1);
      reflect_column(v, T(j, j), R(j, j));
      if (n == 1) return;
      gemm_in_runs(backend_, {Op::adjoint, Op::none, 1, rows, v}, 0, Matrix(dots.data(), n, 1));
      for (Index i = 0; i < j; ++i) {
        Scalar sum(0);
        for (Index l = i; l < j; ++l) sum += T(i, l) * dots[l];
        T(i, j) = -sum * T(j, j);
      }
      if (j + 1 == n) return;
      for (Index c = j + 1; c < n; ++c) dots[c] = conjugate(T(j, j) * dots[c]);
      backend_.provider<Scalar>().gemm(
          {Op::none, Op::none, -1, v, Matrix(&dots[j + 1], 1, n - j - 1)}, 1,
          rows.col_range(j + 1, n));
      for (Index c = j + 1; c < n; ++c) R(j, c) = std::exchange(Y(j, c), Scalar(0));
    }
  }

  /// As LAPACK's larfg, which it calls only for columns whose squares could overflow or underflow.
  void reflect_column(Matrix y, Scalar& tau, Scalar& beta) {
    constexpr double safe = is_single<Scalar> ? 0x1p70 : 0x1p900;
    const Matrix x = y.row_range(1, y.rows());
    Scalar dot(0);
    if (!x.empty()) gemm_in_runs(backend_, {Op::adjoint, Op::none, 1, x, x}, 0, Matrix(&dot, 1, 1));
    beta = std::exchange(y(0, 0), Scalar(1));
    const double below = real_part(dot);
    if (below > 1 / safe && below + squared_modulus(beta) < safe) {
      const auto H = elementary_reflector(beta, below);
      products_.scale(H.scale, x);
      tau = H.tau;
      beta = H.beta;
    } else {
      tpl::larfg(narrow(y.rows()), beta, y.data() + 1, tau);
    }
  }

  Backend& backend_;
  HostProducts<Scalar>& products_;
  std::vector<Scalar> store_;
  Matrix work_;
};

}  // namespace rangeholder::detail
