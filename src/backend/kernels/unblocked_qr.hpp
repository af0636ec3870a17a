#pragma once

#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/kernels/for_each.hpp"
#include "backend/kernels/reflector.hpp"
#include "backend/scalar.hpp"
#include "backend/scratch.hpp"

namespace rangeholder::detail::kernel {

/// partial(p, c) = a share of x^H X(:, c), where x is X's first column.
template <class Exec, class Scalar>
void partial_dots(const Exec& exec, ConstRef<Scalar> X, Ref<Wide<Scalar>> partial) {
  const Index shares = partial.rows();
  const Index length = ceil_div(X.rows(), shares);
  // A CPU's shares are runs of rows, and a GPU's interleave.
  const Index share_stride = runs_on_host<Exec> ? length : 1;
  const Index term_stride = runs_on_host<Exec> ? 1 : shares;
  for_each(
      exec, "rangeholder::qr::dots", shares * X.cols(), X.rows() * X.cols(),
      RANGEHOLDER_LAMBDA(Index item) {
        const Index c = item / shares;
        Wide<Scalar> sum(0);
        Index i = item % shares * share_stride;
        for (Index term = 0; term < length && i < X.rows(); ++term, i += term_stride) {
          sum += Wide<Scalar>(conjugate(X(i, 0))) * Wide<Scalar>(X(i, c));
        }
        partial(item % shares, c) = sum;
      });
}

/// LAPACK's geqr2, for columns whose largest entries were near 1 before it began.
template <class Exec, class Scalar>
void unblocked_qr(const Exec& exec, Scratch& scratch, Ref<Scalar> Y, Ref<Scalar> tau) {
  const Scratch::Frame frame(scratch);
  const auto shares = static_cast<Index>(std::sqrt(Y.rows()));
  const auto partial = scratch.take<Wide<Scalar>>(shares, Y.cols());
  const auto weights = scratch.take<Scalar>(Y.cols(), 1);
  const auto beta = scratch.take<Scalar>(1, 1);
  constexpr double negligible =
      epsilon<Scalar> * epsilon<Scalar> * epsilon<Scalar> * epsilon<Scalar>;

  for (Index j = 0; j < Y.cols(); ++j) {
    const auto top = Y.block(j, j, 1, Y.cols() - j);
    const auto X = Y.block(j + 1, j, Y.rows() - j - 1, top.cols());
    partial_dots(exec, X, partial);
    // With v = (1, scale x), each later column y loses conj(tau) (v^H y) v.
    for_each(
        exec, "rangeholder::qr::weights", X.cols(), shares * X.cols(), RANGEHOLDER_LAMBDA(Index c) {
          double below = 0;
          Wide<Scalar> dot(0);
          for (Index p = 0; p < shares; ++p) {
            below += real_part(partial(p, 0));
            dot += partial(p, c);
          }
          const Scalar alpha = top(0, 0);
          const bool nothing_to_do =
              below + squared_modulus(alpha - real_part(alpha)) <= negligible;
          const auto H = nothing_to_do ? Reflector<Scalar>{real_part(alpha), Scalar(0), Scalar(0)}
                                       : elementary_reflector(alpha, below);
          if (c == 0) {
            tau(j, 0) = H.tau;
            beta(0, 0) = H.beta;
            weights(0, 0) = H.scale;
          } else {
            const Scalar loss =
                conjugate(H.tau) * (top(0, c) + conjugate(H.scale) * narrowed<Scalar>(dot));
            top(0, c) -= loss;
            weights(c, 0) = loss;
          }
        });
    for_each_entry(
        exec, "rangeholder::qr::reflector", X.rows() + 1, 1, RANGEHOLDER_LAMBDA(Index i, Index) {
          Y(j + i, j) = i == 0 ? beta(0, 0) : Y(j + i, j) * weights(0, 0);
        });
    for_each_entry(
        exec, "rangeholder::qr::update", X.rows(), X.cols() - 1,
        RANGEHOLDER_LAMBDA(Index i, Index c) { X(i, c + 1) -= X(i, 0) * weights(c + 1, 0); });
  }
}

}  // namespace rangeholder::detail::kernel
