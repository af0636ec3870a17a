// Let A1 and R1 be the leading k = min(m, n) columns of A and R, and let skew(X) be the
// skew-Hermitian matrix that agrees with X below the diagonal and in the imaginary part on it.
// Differentiating A = Q R, with Q^H dQ skew-Hermitian and R's diagonal real, gives
//
//     X = Q^H dA1 R1^-1,   W = skew(X),   dR = Q^H dA - W R,   dQ = dA1 R1^-1 + Q (W - X)
//
// for tall, square and wide matrices alike. The VJP is the adjoint of those steps, in reverse.

#include <rangeholder/detail/qr_derivatives.hpp>

#include "dense/checks.hpp"
#include "dense/multiply.hpp"
#include "dense/triangular.hpp"

namespace rangeholder::detail {
namespace {

/// The explicit factors of a state of full rank, in the caller's frame.
template <class Scalar>
struct ThinFactors {
  ThinFactors(Backend& backend, const char* call, const CompactQr<Scalar>& qr, Gauge gauge)
      : Q(backend.scratch().take<Scalar>(qr.row_axis(), qr.size())),
        R(backend.scratch().take<Scalar>(qr.size(), qr.cols())),
        R1(R.col_range(0, qr.size())) {
    qr.r_columns(backend, 0, qr.cols(), R, gauge);
    check_full_rank(backend, call, R1, qr.rows());
    qr.q_columns(backend, 0, qr.size(), Q.local(), gauge);
  }

  Ref<Scalar> Q;
  Ref<Scalar> R;
  Ref<Scalar> R1;
};

/// A checked column-major copy in the caller's frame, so that outputs may overlap inputs.
template <class Scalar>
Ref<Scalar> take_checked(Backend& backend, const char* call, const char* name, ConstRef<Scalar> X,
                         Axis rows, Index cols, bool upper_only = false) {
  X = checked_part(call, name, X, rows, cols);
  const auto copy = backend.scratch().take<Scalar>(rows, cols);
  backend.kernels<Scalar>().copy_upper(X, upper_only ? 0 : rows.size, copy);
  checked_norm(backend, call, name, copy, 1);
  return copy;
}

}  // namespace

template <class Scalar>
void QrDerivatives<Scalar>::jvp(Backend& backend, const CompactQr<Scalar>& qr, In dA, Index start,
                                Index end, Out dQ, Out dR, Gauge gauge) {
  constexpr const char* call = "HouseholderQr::jvp";
  const Index k = qr.size();
  check_range(call, start, end, k);
  qr.check_in_step(backend, call, start, end, gauge);
  dQ = checked_part(call, "dQ", dQ, qr.row_axis(), end - start);
  check_shape(call, "dR", dR, k, qr.cols());
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto D = take_checked(backend, call, "dA", dA, qr.row_axis(), qr.cols());
  const ThinFactors<Scalar> f(backend, call, qr, gauge);

  const auto projected = take_product(backend, adjoint(f.Q), D);
  const auto X = take_copy(backend, projected.col_range(0, k));
  solve_upper(backend, Side::right, Op::none, f.R1, X);
  const auto W = backend.scratch().take<Scalar>(k, k);
  kernels.skew(X, false, W);
  subtract_product(backend, W, f.R, projected);
  kernels.copy_upper(projected, 0, dR);
  if (start == end) return;

  // R1 is triangular, so the later columns play no part.
  solve_upper(backend, Side::right, Op::none, f.R1.block(0, 0, end, end), D.col_range(0, end));
  kernels.add(-1, W, X);
  subtract_product(backend, f.Q, X.col_range(start, end), D.col_range(start, end));
  kernels.copy(D.col_range(start, end), dQ);
}

template <class Scalar>
void QrDerivatives<Scalar>::vjp(Backend& backend, const CompactQr<Scalar>& qr, In Qbar, In Rbar,
                                Index start, Index end, Out Abar, Gauge gauge) {
  constexpr const char* call = "HouseholderQr::vjp";
  const Index k = qr.size();
  check_range(call, start, end, k);
  qr.check_in_step(backend, call, start, end, gauge);
  Abar = checked_part(call, "Abar", Abar, qr.row_axis(), qr.cols());
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto G = take_checked(backend, call, "Qbar", Qbar, qr.row_axis(), end - start);
  const auto U = take_checked(backend, call, "Rbar", Rbar, k, qr.cols(), true);
  const ThinFactors<Scalar> f(backend, call, qr, gauge);

  const auto sum = backend.scratch().take<Scalar>(qr.row_axis(), qr.cols());
  const auto leading = sum.col_range(0, k);
  kernels.zero(sum);
  kernels.copy(G, sum.col_range(start, end));
  const auto P = take_product(backend, adjoint(f.Q), leading);
  const auto Wbar = take_copy(backend, P);
  subtract_product(backend, U, adjoint(f.R), Wbar);
  const auto Xbar = backend.scratch().take<Scalar>(k, k);
  kernels.skew(Wbar, true, Xbar);
  kernels.add(-1, P, Xbar);
  // Abar = [(Qbar + Q Xbar) R1^-H | 0] + Q Rbar.
  multiply_add(backend, 1, f.Q, Xbar, 1, leading);
  solve_upper(backend, Side::right, Op::adjoint, f.R1, leading);
  multiply_add(backend, 1, f.Q, U, 1, sum);
  kernels.copy(sum, Abar);
}

template <class Scalar>
void QrDerivatives<Scalar>::from_factors_jvp(Backend& backend, In Q, In R, In dQ, In dR, Out dA) {
  constexpr const char* call = "from_factors_jvp";
  const Index s = Q.cols();
  check_shape(call, "dA", dA, Q.rows(), R.cols());
  const Scratch::Frame frame(backend.scratch());
  const auto left = take_checked(backend, call, "Q", Q, Q.rows(), s);
  const auto right = take_checked(backend, call, "R", R, s, R.cols());
  const auto d_left = take_checked(backend, call, "dQ", dQ, Q.rows(), s);
  const auto d_right = take_checked(backend, call, "dR", dR, s, R.cols(), true);
  const auto sum = take_product(backend, d_left, right);
  multiply_add(backend, 1, left, d_right, 1, sum);
  backend.kernels<Scalar>().copy(sum, dA);
}

template <class Scalar>
void QrDerivatives<Scalar>::from_factors_vjp(Backend& backend, In Q, In R, In Abar, Out Qbar,
                                             Out Rbar) {
  constexpr const char* call = "from_factors_vjp";
  const Index s = Q.cols();
  check_shape(call, "Qbar", Qbar, Q.rows(), s);
  check_shape(call, "Rbar", Rbar, s, R.cols());
  const Scratch::Frame frame(backend.scratch());
  const auto left = take_checked(backend, call, "Q", Q, Q.rows(), s);
  const auto right = take_checked(backend, call, "R", R, s, R.cols());
  const auto G = take_checked(backend, call, "Abar", Abar, Q.rows(), R.cols());
  const auto product = backend.scratch().take<Scalar>(Q.rows(), s);
  multiply(backend, G, adjoint(right), product);
  backend.kernels<Scalar>().copy(product, Qbar);
  backend.kernels<Scalar>().copy_upper(take_product(backend, adjoint(left), G), 0, Rbar);
}

RANGEHOLDER_INSTANTIATE(struct QrDerivatives)

}  // namespace rangeholder::detail
