#pragma once

// What the benchmarks of `svd` on the host share: LAPACK's SVD as a peer, and the judging.

#include "dense/multiply.hpp"
#include "dense/norms.hpp"
#include "harness.hpp"
#include "tpl/lapack.hpp"

namespace rangeholder::bench {

using Host = Kokkos::DefaultHostExecutionSpace;
template <class T>
using RowMajor = Kokkos::View<T**, Kokkos::LayoutRight, Kokkos::HostSpace>;

template <class T>
Matrix<T, Host> unfilled(Index rows, Index cols) {
  return detail::allocate<T>(Host(), "peer", rows, cols);
}

/// LAPACK's SVD of a copy of a compact, column-major matrix. Returns the singular values.
template <class T>
std::vector<double> gesdd_of_copy(const T* entries, Index rows, Index cols) {
  const auto m = static_cast<int>(rows);
  const auto n = static_cast<int>(cols);
  const int k = std::min(m, n);
  const auto copy = unfilled<T>(m, n + 1);  // OpenBLAS may read a column past the end.
  std::copy_n(entries, rows * cols, copy.data());
  std::vector<detail::Real<T>> values(k);
  tpl::SvdWork<T> work;
  tpl::gesdd('S', m, n, copy.data(), m, values.data(), unfilled<T>(m, k + 1).data(), m,
             unfilled<T>(k, n + 1).data(), k, work);
  return {values.begin(), values.end()};
}

/// The largest relative error of a singular value, beyond the rounding of the true ones.
template <class T>
double values_error(const Svd<T, Host>& f, const std::vector<double>& truth) {
  const double rounding = 20 * detail::epsilon<T> * f.norm();
  double worst = 0;
  for (Index i = 0; i < f.rank(); ++i)
    worst = std::max(worst, (std::abs(f.s()(i) - truth[i]) - rounding) / (truth[i] + rounding));
  return worst;
}

/// How accurate `svd`'s values are to be.
inline double allowed_values_error(const Target& target) {
  return target.kind == Target::Kind::rank ? 1e-3 : 1e-2;
}

}  // namespace rangeholder::bench
