#pragma once

#include <rangeholder/context.hpp>
#include <rangeholder/detail/collective.hpp>
#include <rangeholder/detail/compact_qr.hpp>
#include <rangeholder/detail/qr_derivatives.hpp>
#include <rangeholder/detail/views.hpp>
#include <rangeholder/types.hpp>
#include <utility>

namespace rangeholder {

/// A = QR for an m x n matrix that grows by columns, with Q kept as k = min(m, n) reflectors.
///
/// Q is orthonormal to rounding whatever the rank of A. A wrong shape or range throws
/// InvalidArgument. Only `append_columns`, `solve` and the derivatives wait for the context's
/// instance.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class HouseholderQr {
 public:
  /// For the library's own use; call `householder_qr`.
  explicit HouseholderQr(detail::CompactQr<Scalar> state) : state_(std::move(state)) {}

  /// The shape of the whole matrix. If it is sharded, m-row matrices hold only this process's rows.
  Index rows() const { return state_.rows(); }
  Index cols() const { return state_.cols(); }

  /// A copy that shares nothing with this state, in O(m k + k n) operations.
  template <class E>
  HouseholderQr clone(Context<E>& ctx) const {
    return HouseholderQr(state_.clone(detail::backend_for<Exec>(ctx)));
  }

  /// The state as it was at `cols` columns, in O(cols / 128) operations. It shares this state's
  /// storage, and nothing that is done to either afterwards changes the other.
  HouseholderQr leading(Index cols) const { return HouseholderQr(state_.leading(cols)); }

  /// Goes back to `cols` columns, and keeps the storage.
  void truncate(Index cols) { state_.truncate(cols); }
  void clear() { state_.truncate(0); }

  /// Makes room for `cols` columns in all. Appends up to that size allocate nothing, once the
  /// context's scratch has grown.
  template <class E>
  void reserve(Context<E>& ctx, Index cols) {
    state_.reserve(detail::backend_for<Exec>(ctx), cols);
  }

  /// Makes this the factorisation of [A, block], for an m x p block, in O(m p (k + p)) operations.
  /// Old columns are not touched. If it throws, even for a NaN, nothing has changed.
  template <class E, class View>
  void append_columns(Context<E>& ctx, const View& block) {
    together(ctx, [&] {
      state_.append(detail::backend_for<Exec>(ctx), detail::input<Scalar, E>(block));
    });
  }

  /// Fills the k x (end - start) matrix R[:, start:end], where 0 <= start <= end <= n.
  template <class E, class View>
  void r_columns(Context<E>& ctx, Index start, Index end, const View& R,
                 Gauge gauge = Gauge::raw) const {
    state_.r_columns(detail::backend_for<Exec>(ctx), start, end, detail::output<Scalar, E>(R),
                     gauge);
  }

  template <class E>
  Matrix<Scalar, Exec> r_columns(Context<E>& ctx, Index start, Index end,
                                 Gauge gauge = Gauge::raw) const {
    detail::check_range("HouseholderQr::r_columns", start, end, cols());
    auto R = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::r", state_.size(), end - start);
    r_columns(ctx, start, end, R, gauge);
    return R;
  }

  /// Fills the whole k x n upper trapezoid R.
  template <class E, class View>
  void r(Context<E>& ctx, const View& R, Gauge gauge = Gauge::raw) const {
    r_columns(ctx, 0, cols(), R, gauge);
  }

  template <class E>
  Matrix<Scalar, Exec> r(Context<E>& ctx, Gauge gauge = Gauge::raw) const {
    return r_columns(ctx, 0, cols(), gauge);
  }

  /// Fills the m x (end - start) matrix Q[:, start:end], where 0 <= start <= end <= k, in at
  /// most 4 m end (end - start) operations.
  template <class E, class View>
  void q_columns(Context<E>& ctx, Index start, Index end, const View& Q,
                 Gauge gauge = Gauge::raw) const {
    together(ctx, [&] {
      state_.q_columns(detail::backend_for<Exec>(ctx), start, end, detail::output<Scalar, E>(Q),
                       gauge);
    });
  }

  template <class E>
  Matrix<Scalar, Exec> q_columns(Context<E>& ctx, Index start, Index end,
                                 Gauge gauge = Gauge::raw) const {
    return together(ctx, [&] {
      detail::check_range("HouseholderQr::q_columns", start, end, state_.size());
      auto Q = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::q", own_rows(), end - start);
      q_columns(ctx, start, end, Q, gauge);
      return Q;
    });
  }

  /// C = Q C in place, with the full m x m Q and an m x p matrix C, in 4 m k p operations.
  template <class E, class View>
  void apply_full_q(Context<E>& ctx, const View& C, Gauge gauge = Gauge::raw) const {
    together(ctx, [&] {
      state_.apply_full_q(detail::backend_for<Exec>(ctx), detail::output<Scalar, E>(C), gauge);
    });
  }

  /// C = Q^H C in place, at the same cost.
  template <class E, class View>
  void apply_full_qh(Context<E>& ctx, const View& C, Gauge gauge = Gauge::raw) const {
    together(ctx, [&] {
      state_.apply_full_qh(detail::backend_for<Exec>(ctx), detail::output<Scalar, E>(C), gauge);
    });
  }

  /// Fills the n x p matrix X that minimises |A X - rhs|_F, for m >= n, in O(m n p) operations.
  /// Throws SingularMatrix if A's columns are dependent to working precision.
  template <class E, class In, class Out>
  void solve(Context<E>& ctx, const In& rhs, const Out& X) const {
    together(ctx, [&] {
      state_.solve(detail::backend_for<Exec>(ctx), detail::input<Scalar, E>(rhs),
                   detail::output<Scalar, E>(X));
    });
  }

  template <class E, class In>
  Matrix<Scalar, Exec> solve(Context<E>& ctx, const In& rhs) const {
    return together(ctx, [&] {
      auto X = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::x", cols(),
                                        detail::input<Scalar, E>(rhs).cols());
      solve(ctx, rhs, X);
      return X;
    });
  }

  /// Fills the derivatives of Q[:, start:end] and of R in the direction dA of the whole m x n
  /// matrix, in O(m k n) operations. Throws SingularMatrix if A's first k columns are dependent.
  template <class E, class In, class OutQ, class OutR>
  void jvp(Context<E>& ctx, const In& dA, Index start, Index end, const OutQ& dQ, const OutR& dR,
           Gauge gauge = Gauge::raw) const {
    together(ctx, [&] {
      Derivatives::jvp(detail::backend_for<Exec>(ctx), state_, detail::input<Scalar, E>(dA), start,
                       end, detail::output<Scalar, E>(dQ), detail::output<Scalar, E>(dR), gauge);
    });
  }

  /// Returns (dQ, dR).
  template <class E, class In>
  std::pair<Matrix<Scalar, Exec>, Matrix<Scalar, Exec>> jvp(Context<E>& ctx, const In& dA,
                                                            Index start, Index end,
                                                            Gauge gauge = Gauge::raw) const {
    return together(ctx, [&] {
      detail::check_range("HouseholderQr::jvp", start, end, state_.size());
      auto dQ =
          detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::dq", own_rows(), end - start);
      auto dR = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::dr", state_.size(), cols());
      jvp(ctx, dA, start, end, dQ, dR, gauge);
      return std::pair(dQ, dR);
    });
  }

  /// The adjoint of `jvp` under Re sum conj(a) b: fills a loss's gradient Abar (m x n) from its
  /// gradients in Q[:, start:end] and in R. Rbar's strict lower part is not read.
  template <class E, class InQ, class InR, class Out>
  void vjp(Context<E>& ctx, const InQ& Qbar, const InR& Rbar, Index start, Index end,
           const Out& Abar, Gauge gauge = Gauge::raw) const {
    together(ctx, [&] {
      Derivatives::vjp(detail::backend_for<Exec>(ctx), state_, detail::input<Scalar, E>(Qbar),
                       detail::input<Scalar, E>(Rbar), start, end, detail::output<Scalar, E>(Abar),
                       gauge);
    });
  }

  template <class E, class InQ, class InR>
  Matrix<Scalar, Exec> vjp(Context<E>& ctx, const InQ& Qbar, const InR& Rbar, Index start,
                           Index end, Gauge gauge = Gauge::raw) const {
    return together(ctx, [&] {
      auto Abar = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::abar", own_rows(), cols());
      vjp(ctx, Qbar, Rbar, start, end, Abar, gauge);
      return Abar;
    });
  }

 private:
  using Derivatives = detail::QrDerivatives<Scalar>;

  Index own_rows() const { return state_.row_axis().count; }

  template <class E, class Body>
  auto together(Context<E>& ctx, const Body& body) const {
    return detail::collectively(ctx.backend(), state_.processes(), body);
  }

  detail::CompactQr<Scalar> state_;
};

/// `householder_qr` of a matrix of which A is this process's rows. Every process gets all of R.
template <class Exec, class View>
HouseholderQr<detail::ScalarOf<View>, Exec> householder_qr(Context<Exec>& ctx,
                                                           const Distribution& distribution,
                                                           const View& A) {
  using Scalar = detail::ScalarOf<View>;
  return detail::collectively(ctx.backend(), distribution.processes(), [&] {
    return HouseholderQr<Scalar, Exec>(
        {ctx.backend(), distribution, detail::input<Scalar, Exec>(A)});
  });
}

/// Factors the m x n matrix A, which is only read and may have no columns yet, in O(m n k)
/// operations. Waits for the context's instance. Throws NonFiniteInput for a NaN or an infinity.
template <class Exec, class View>
HouseholderQr<detail::ScalarOf<View>, Exec> householder_qr(Context<Exec>& ctx, const View& A) {
  return householder_qr(ctx, Distribution(), A);
}

}  // namespace rangeholder
