#include "support/judge.hpp"

#include <cmath>

#include "tpl/lapack.hpp"

namespace rangeholder::test {

std::vector<double> singular_values(const Dense& A) {
  std::vector<Kokkos::complex<double>> entries(A.entries.begin(), A.entries.end());
  entries.resize(entries.size() + A.rows);  // OpenBLAS may read a column past the end.
  std::vector<double> values(std::min(A.rows, A.cols));
  tpl::SvdWork<Kokkos::complex<double>> work;
  const auto m = static_cast<int>(A.rows);
  tpl::gesdd<Kokkos::complex<double>>('N', m, static_cast<int>(A.cols), entries.data(), m,
                                      values.data(), nullptr, 1, nullptr, 1, work);
  return values;
}

namespace {

long double spectral_norm(const Dense& A) {
  const long double size = norm(A);
  if (size == 0) return 0;
  const int exponent = std::ilogb(size);
  const Dense X = times_power_of_two(A.rows < A.cols ? adjoint(A) : A, -exponent);
  // LAPACK's own sums along a long side can lose hundreds of eps, which is more than a bound
  // spares.
  const bool is_long = X.rows > 4 * X.cols;
  const long double largest = singular_values(is_long ? gram(X) : X)[0];
  return std::ldexp(is_long ? std::sqrt(largest) : largest, exponent);
}

}  // namespace

Outcome from_svd(Dense A, Dense U, Dense S, Dense V, Outcome claims) {
  if (claims.target.kind != Target::Kind::absolute && norm(A) < 0x1p-900) {
    A = times_power_of_two(A, 600);  // Or else our own product below would underflow.
    S = times_power_of_two(S, 600);
  }
  claims.B =
      generate(V.cols, V.rows, [&](Index i, Index j) { return S(i, 0) * std::conj(V(j, i)); });
  claims.A = std::move(A);
  claims.Q = std::move(U);
  claims.S = std::move(S);
  claims.V = std::move(V);
  return claims;
}

double Outcome::true_error() const {
  const bool spectral = target.norm == Norm::spectral;
  const long double absolute = spectral ? spectral_norm(A - Q * B) : residual(A, Q, B);
  if (target.kind == Target::Kind::absolute || absolute == 0) return static_cast<double>(absolute);
  return static_cast<double>(absolute / (spectral ? spectral_norm(A) : norm(A)));
}

testing::AssertionResult truthful(const Outcome& o) {
  const double truth = o.true_error();
  const auto failure = [&] {
    return testing::AssertionFailure()
           << o.A.rows << " x " << o.A.cols << " at tolerance " << o.target.tolerance << ": rank "
           << o.rank() << ", " << to_string(o.status) << ", error " << o.error << " ("
           << to_string(o.kind) << "), true error " << truth << ": ";
  };
  if (o.rank() > std::min(o.A.rows, o.A.cols)) return failure() << "the rank is over full";

  // Sums of m terms that are all alike round as badly as this.
  const double defect = o.has_orthonormal_q ? orthogonality(o.Q) / o.eps : 0;
  if (!(defect <= 20 + 10 * std::sqrt(o.A.rows))) {
    return failure() << "Q is " << defect << " eps from orthonormal";
  }
  if (!(orthogonality(o.V) / o.eps <= 20 + 10 * std::sqrt(o.A.cols)))
    return failure() << "V is not orthonormal";
  for (Index i = 0; i < o.S.rows; ++i) {
    if (!(o.S(i, 0).real() >= (i + 1 < o.S.rows ? o.S(i + 1, 0).real() : 0)))
      return failure() << "S does not fall";
  }
  const long double unit = o.target.kind == Target::Kind::absolute ? norm(o.A) : 1;
  const bool honest = o.kind == ErrorKind::bound
                          ? truth <= o.error
                          : std::abs(o.error - truth) <= 0.05 * truth + 20 * o.eps * unit;
  if (!honest) return failure() << "the error is misreported";
  if (o.status == Status::converged && o.target.kind != Target::Kind::rank &&
      !(truth <= o.target.tolerance && o.error <= o.target.tolerance)) {
    return failure() << "falsely converged";
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult good(const Outcome& o) {
  auto verdict = truthful(o);
  if (!verdict || o.status == Status::converged) return verdict;
  return testing::AssertionFailure()
         << o.A.rows << " x " << o.A.cols << " at " << o.target.tolerance / o.eps
         << " eps: " << to_string(o.status) << " at rank " << o.rank() << ", error "
         << o.error / o.eps << " eps, true error " << o.true_error() / o.eps << " eps";
}

testing::AssertionResult close(const Dense& A, const Dense& B, double tolerance) {
  if (A.rows != B.rows || A.cols != B.cols) {
    return testing::AssertionFailure() << "shapes differ: " << A << " against " << B;
  }
  const long double distance = norm(A - B);
  if (distance <= tolerance * norm(B)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "relative distance " << distance / norm(B) << " is over " << tolerance;
}

}  // namespace rangeholder::test
