#pragma once

#include <rangeholder/householder_qr.hpp>
#include <utility>

namespace rangeholder {

/// `householder_qr_from_factors` for this process's rows of Q, and all of R.
template <class Exec, class ViewQ, class ViewR, class Scalar = detail::ScalarOf<ViewQ>>
HouseholderQr<Scalar, Exec> householder_qr_from_factors(Context<Exec>& ctx,
                                                        const Distribution& distribution,
                                                        const ViewQ& Q, const ViewR& R) {
  return detail::collectively(ctx.backend(), distribution.processes(), [&] {
    return HouseholderQr<Scalar, Exec>({ctx.backend(), distribution, detail::input<Scalar, Exec>(Q),
                                        detail::input<Scalar, Exec>(R)});
  });
}

/// The factorisation of Q R, for any m x s matrix Q and an upper trapezoidal s x n matrix R with
/// s <= min(m, n), in O((m + n) k^2) operations. The product is never formed.
///
/// Waits for the context's instance. Throws InvalidArgument for a nonzero entry below R's diagonal,
/// and NonFiniteInput for a NaN or an infinity.
template <class Exec, class ViewQ, class ViewR, class Scalar = detail::ScalarOf<ViewQ>>
HouseholderQr<Scalar, Exec> householder_qr_from_factors(Context<Exec>& ctx, const ViewQ& Q,
                                                        const ViewR& R) {
  return householder_qr_from_factors(ctx, Distribution(), Q, R);
}

/// Fills dA = dQ R + Q triu(dR): the tangent of the product Q R, for `HouseholderQr::jvp`. It takes
/// 4 m s n operations, waits, and throws for a wrong shape, a NaN or an infinity.
template <class Exec, class ViewQ, class ViewR, class InQ, class InR, class Out>
void from_factors_jvp(Context<Exec>& ctx, const ViewQ& Q, const ViewR& R, const InQ& dQ,
                      const InR& dR, const Out& dA) {
  using Scalar = detail::ScalarOf<ViewQ>;
  detail::QrDerivatives<Scalar>::from_factors_jvp(
      ctx.backend(), detail::input<Scalar, Exec>(Q), detail::input<Scalar, Exec>(R),
      detail::input<Scalar, Exec>(dQ), detail::input<Scalar, Exec>(dR),
      detail::output<Scalar, Exec>(dA));
}

template <class Exec, class ViewQ, class ViewR, class InQ, class InR,
          class Scalar = detail::ScalarOf<ViewQ>>
Matrix<Scalar, Exec> from_factors_jvp(Context<Exec>& ctx, const ViewQ& Q, const ViewR& R,
                                      const InQ& dQ, const InR& dR) {
  auto dA = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::da", Q.extent(0), R.extent(1));
  from_factors_jvp(ctx, Q, R, dQ, dR, dA);
  return dA;
}

/// Fills Qbar = Abar R^H and Rbar = triu(Q^H Abar), for an Abar from `HouseholderQr::vjp`. It
/// costs, waits and throws as `from_factors_jvp` does.
template <class Exec, class ViewQ, class ViewR, class In, class OutQ, class OutR>
void from_factors_vjp(Context<Exec>& ctx, const ViewQ& Q, const ViewR& R, const In& Abar,
                      const OutQ& Qbar, const OutR& Rbar) {
  using Scalar = detail::ScalarOf<ViewQ>;
  detail::QrDerivatives<Scalar>::from_factors_vjp(
      ctx.backend(), detail::input<Scalar, Exec>(Q), detail::input<Scalar, Exec>(R),
      detail::input<Scalar, Exec>(Abar), detail::output<Scalar, Exec>(Qbar),
      detail::output<Scalar, Exec>(Rbar));
}

/// Returns (Qbar, Rbar).
template <class Exec, class ViewQ, class ViewR, class In, class Scalar = detail::ScalarOf<ViewQ>>
std::pair<Matrix<Scalar, Exec>, Matrix<Scalar, Exec>> from_factors_vjp(Context<Exec>& ctx,
                                                                       const ViewQ& Q,
                                                                       const ViewR& R,
                                                                       const In& Abar) {
  auto Qbar =
      detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::qbar", Q.extent(0), Q.extent(1));
  auto Rbar =
      detail::allocate<Scalar>(ctx.exec(), "rangeholder::qr::rbar", R.extent(0), R.extent(1));
  from_factors_vjp(ctx, Q, R, Abar, Qbar, Rbar);
  return {Qbar, Rbar};
}

}  // namespace rangeholder
