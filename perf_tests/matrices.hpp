#pragma once

#include <algorithm>
#include <cmath>

#include "dense/multiply.hpp"
#include "dense/norms.hpp"
#include "harness.hpp"

namespace rangeholder::bench {

template <class Scalar>
Matrix<Scalar> gaussian(Session& session, Index rows, Index cols, std::uint32_t stream) {
  Matrix<Scalar> G("gaussian", rows, cols);
  session.backend().kernels<Scalar>().gaussian({20260101, stream}, 0, ref(G));
  return G;
}

template <class Scalar>
Matrix<Scalar> orthonormal(Session& session, Index rows, Index cols, std::uint32_t stream) {
  return householder_qr(session.ctx(), gaussian<Scalar>(session, rows, cols, stream))
      .q_columns(session.ctx(), 0, cols);
}

/// U diag(s) V^H with random orthonormal U and V.
template <class Scalar>
Matrix<Scalar> with_spectrum(Session& session, Index m, Index n, const std::vector<double>& s) {
  const auto count = static_cast<Index>(s.size());
  const auto U = orthonormal<Scalar>(session, m, count, 1);
  const auto V = orthonormal<Scalar>(session, n, count, 2);
  const Matrix<detail::Real<Scalar>> S("S", count, 1);
  const auto on_host = Kokkos::create_mirror_view(S);
  std::copy(s.begin(), s.end(), on_host.data());
  Kokkos::deep_copy(S, on_host);
  session.backend().kernels<Scalar>().scale_rows(ref(S), ref(V).transposed());
  Matrix<Scalar> A("A", m, n);
  detail::multiply(session.backend(), ref(U), detail::adjoint(ref(V)), ref(A));
  return A;
}

/// With s_i = ratio^i for i < count.
template <class Scalar>
Matrix<Scalar> geometric(Session& session, Index m, Index n, Index count, double ratio) {
  std::vector<double> s(count, 1);
  for (Index i = 1; i < count; ++i) s[i] = s[i - 1] * ratio;
  return with_spectrum<Scalar>(session, m, n, s);
}

/// Singular values tolerance^(i / k), cut off at 3 k: the optimal rank at that tolerance is k.
template <class Scalar>
Matrix<Scalar> of_best_rank(Session& session, Index m, Index n, Index k, double tolerance) {
  const double ratio = std::pow(tolerance, 1.0 / static_cast<double>(k));
  return geometric<Scalar>(session, m, n, std::min({3 * k, m, n}), ratio);
}

/// With s_i = i^-power, from i = 1.
template <class Scalar>
Matrix<Scalar> with_power_law(Session& session, Index m, Index n, double power) {
  std::vector<double> s(std::min(m, n));
  for (std::size_t i = 0; i < s.size(); ++i) s[i] = std::pow(static_cast<double>(i + 1), -power);
  return with_spectrum<Scalar>(session, m, n, s);
}

template <class Scalar>
Matrix<Scalar> copy_of(const Matrix<Scalar>& A) {
  Matrix<Scalar> copy("copy", A.extent(0), A.extent(1));
  Kokkos::deep_copy(copy, A);
  return copy;
}

/// |E - U S V^H|_F / |E|_F, from the whole residual, which overwrites E.
template <class T, class On>
double whole_residual(Context<On>& ctx, detail::Ref<T> E, const Svd<T, On>& f) {
  detail::Backend& backend = ctx.backend();
  const double whole = detail::sum_squares(backend, E, 1);
  const Matrix<T, On> V("V", f.cols(), f.rank());
  const auto right = detail::output<T, On>(V).transposed();
  backend.kernels<T>().conjugate(detail::input<T, On>(f.v()).transposed(), right);
  backend.kernels<T>().scale_rows(detail::input<detail::Real<T>, On>(f.s()), right);
  detail::subtract_product(backend, detail::input<T, On>(f.u()), right, E);
  return std::sqrt(detail::sum_squares(backend, E, 1) / whole);
}

/// The same for an SVD of X, or of X less its means.
template <class T, class On, class View>
double error_of(Context<On>& ctx, const View& X, bool center, const Svd<T, On>& f) {
  const auto E = Kokkos::create_mirror(typename On::memory_space(), X);
  const auto e = detail::output<T, On>(E);
  Kokkos::deep_copy(E, X);
  if (!center) return whole_residual(ctx, e, f);
  const auto mean = centered(ctx, X).mean();
  ctx.backend().template kernels<T>().add(-1, {mean.data(), f.rows(), f.cols(), 0, 1}, e);
  return whole_residual(ctx, e, f);
}

/// |A - QB|_F / |A|_F, from the whole residual.
template <class Scalar>
double true_error(Session& session, const Matrix<Scalar>& A, detail::ConstRef<Scalar> Q,
                  detail::ConstRef<Scalar> B) {
  detail::Backend& backend = session.backend();
  const auto residual = copy_of(A);
  detail::subtract_product(backend, Q, B, ref(residual));
  return std::sqrt(detail::sum_squares(backend, ref(residual), 1) /
                   detail::sum_squares(backend, ref(A), 1));
}

template <class Scalar>
double true_error(Session& session, const Matrix<Scalar>& A, const Qb<Scalar>& f) {
  return true_error<Scalar>(session, A, ref(f.q(session.ctx())), ref(f.b()));
}

template <class Scalar>
double true_error(Session& session, const Matrix<Scalar>& A, const Svd<Scalar>& f) {
  return error_of(session.ctx(), A, false, f);
}

}  // namespace rangeholder::bench
