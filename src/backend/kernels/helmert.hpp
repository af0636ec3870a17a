#pragma once

// A running mean. The n - 1 Helmert differences of n columns are the centred matrix times an
// orthonormal matrix H, so they have its singular values and left vectors. kernels.hpp says what
// these kernels compute.

#include <cmath>

#include "backend/kernels/entrywise.hpp"

namespace rangeholder::detail::kernel {

template <class Exec, class Scalar>
void helmert_difference(const Exec& exec, Index count, Ref<Scalar> mean, Ref<Scalar> x) {
  const auto n = static_cast<double>(count);
  const auto weight = static_cast<Real<Scalar>>(std::sqrt(n / (n + 1)));
  const auto share = static_cast<Real<Scalar>>(1 / (n + 1));
  for_each_entry(
      exec, "rangeholder::helmert_difference", x.rows(), 1, RANGEHOLDER_LAMBDA(Index i, Index) {
        const Scalar high = mean(i, 0);
        const Scalar difference = (x(i, 0) - high) - mean(i, 1);
        const Scalar low = mean(i, 1) + difference * share;
        // This is Knuth's exact sum of two numbers.
        const Scalar sum = high + low;
        const Scalar from_low = sum - high;
        mean(i, 0) = sum;
        mean(i, 1) = (high - (sum - from_low)) + (low - from_low);
        x(i, 0) = difference * weight;
      });
}

template <class Exec, class Scalar>
void apply_helmert(const Exec& exec, Ref<Scalar> V) {
  for_each(
      exec, "rangeholder::apply_helmert", V.cols(), V.rows() * V.cols(),
      RANGEHOLDER_LAMBDA(Index j) {
        Wide<Scalar> later(0);
        for (Index i = V.rows() - 1; i > 0; --i) {
          const auto n = static_cast<double>(i);
          const Wide<Scalar> term = Wide<Scalar>(V(i, j)) / ::sqrt(n * (n + 1));
          V(i, j) = narrowed<Scalar>(term * n - later);
          later += term;
        }
        if (V.rows() > 0) V(0, j) = narrowed<Scalar>(-later);
      });
}

}  // namespace rangeholder::detail::kernel
