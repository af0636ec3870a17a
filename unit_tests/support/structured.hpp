#pragma once

// Problems and verdicts for `eigh` and `interpolative`.

#include "support/operators.hpp"

namespace rangeholder::test {

/// U diag(values) U^H with a random U, exactly Hermitian.
inline Dense with_eigenvalues(Generator& random, Index n,
                              const std::function<double(Index)>& value) {
  const Dense U = random.orthonormal(n, n);
  const Dense A = generate(n, n, [&](Index i, Index j) { return U(i, j) * value(j); }) * adjoint(U);
  return 0.5 * (A + adjoint(A));
}

/// As an SVD, whose V has the signs of the values. U has all the rows.
template <class Result>
Outcome eigh_outcome(Dense A, const Dense& U, const Result& f, Target target, double eps) {
  const Dense L = download(f.values());
  const auto sign = [&](Index j) { return L(j, 0).real() < 0 ? -1.0 : 1.0; };
  return from_svd(std::move(A), U,
                  generate(L.rows, 1, [&](Index j, Index) { return sign(j) * L(j, 0); }),
                  generate(U.rows, U.cols, [&](Index i, Index j) { return sign(j) * U(i, j); }),
                  {{}, {}, {}, target, eps, f.status(), f.error(), f.error_kind()});
}

template <class Fixture>
Outcome run_eigh(Fixture& fixture, Form form, const Dense& matrix, Target target,
                 const Options& options = {}) {
  const Dense A = Fixture::rounded(matrix);
  return in_form(fixture, form, A, [&](const auto& a) {
    const auto f = eigh(fixture.ctx, a, target, options);
    return eigh_outcome(A, download(f.vectors()), f, target, Fixture::eps);
  });
}

template <class View>
std::vector<Index> download_indices(const View& view) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  return {host.data(), host.data() + host.size()};
}

/// It checks the shape of the coefficients: the identity in the chosen columns, and none over 2.
template <class Result>
Outcome id_outcome(Dense A, const Result& f, Target target, double eps) {
  Kokkos::fence();
  const std::vector<Index> J = download_indices(f.columns());
  const Dense X = download(f.coefficients());
  EXPECT_EQ(generate(X.rows, X.rows, [&](Index i, Index j) { return X(i, J.at(j)); }),
            identity(X.rows));
  double largest = 0;
  for (const Complex& x : X.entries) largest = std::max(largest, std::abs(x));
  EXPECT_LE(largest, 2);
  Dense C = generate(A.rows, X.rows, [&](Index i, Index j) { return A(i, J.at(j)); });
  Outcome o{std::move(A), std::move(C), X, target, eps, f.status(), f.error(), f.error_kind()};
  o.has_orthonormal_q = false;
  return o;
}

template <class Fixture>
Outcome run_id(Fixture& fixture, Form form, const Dense& matrix, Target target,
               const Options& options = {}) {
  const Dense A = Fixture::rounded(matrix);
  return in_form(fixture, form, A, [&](const auto& a) {
    return id_outcome(A, interpolative(fixture.ctx, a, target, options), target, Fixture::eps);
  });
}

/// The pivots of U^H, by plain Gram-Schmidt.
inline std::vector<Index> pivots_of_rows(Dense U) {
  std::vector<Index> pivots;
  const auto row = [&](Index i) { return block(U, i, 0, 1, U.cols); };
  for (Index step = 0; step < U.cols; ++step) {
    Index best = 0;
    for (Index i = 1; i < U.rows; ++i) best = norm(row(i)) > norm(row(best)) ? i : best;
    const Dense q = static_cast<double>(1 / norm(row(best))) * row(best);
    U = U - (U * adjoint(q)) * q;
    pivots.push_back(best);
  }
  return pivots;
}

}  // namespace rangeholder::test
