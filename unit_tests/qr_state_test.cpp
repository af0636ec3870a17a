// Importing factors, going back to earlier states, and solving.

#include "support/qr_checks.hpp"
#include "support/tools.hpp"
#include "tpl/lapack.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(QrState);

TYPED_TEST(QrState, ImportsAnyFactors) {
  Generator& make = this->random;
  const Dense G = make.gaussian(12, 2);
  const Dense singular = generate(4, 6, [](Index i, Index j) { return i <= j && i != 1; });
  const std::vector<std::pair<Dense, Dense>> cases = {
      {make.orthonormal(12, 5), upper(make.gaussian(5, 5))},
      {make.gaussian(12, 5), upper(make.gaussian(5, 9))},
      {make.gaussian(6, 6), upper(make.gaussian(6, 11))},
      {make.gaussian(6, 3), upper(make.gaussian(3, 11))},
      {make.gaussian(200, 130), upper(make.gaussian(130, 140))},
      {beside(G, G), upper(make.gaussian(4, 4))},
      {make.gaussian(9, 4), singular},
      {Dense(5, 0), Dense(0, 3)},
      {Dense(0, 0), Dense(0, 3)},
      {Dense(5, 0), Dense(0, 0)}};
  for (const auto& [Q, R] : cases) {
    auto qr = householder_qr_from_factors(this->ctx, this->upload(Q),
                                          this->template upload<Kokkos::LayoutRight>(R));
    const Dense A = this->rounded(Q) * this->rounded(R);
    EXPECT_TRUE(factors(*this, qr, A));
    const Dense more = this->rounded(make.gaussian(Q.rows, 2));
    qr.append_columns(this->ctx, this->upload(more));
    EXPECT_TRUE(factors(*this, qr, beside(A, more)));
  }
}

TYPED_TEST(QrState, RefusesFactorsThatDoNotFit) {
  const auto making = [&](const Dense& Q, const Dense& R) {
    return
        [this, Q, R] { householder_qr_from_factors(this->ctx, this->upload(Q), this->upload(R)); };
  };
  Dense nearly = identity(3);
  nearly(2, 1) = this->single ? 1e-44 : 5e-324;
  const double large = this->single ? 1e30 : 1e300;
  EXPECT_THAT(making(Dense(5, 3), nearly), throws<InvalidArgument>("below its diagonal"));
  EXPECT_THAT(making(Dense(5, 3), Dense(2, 4)), throws<InvalidArgument>("R is 2 x 4"));
  EXPECT_THAT(making(Dense(2, 3), Dense(3, 4)), throws<InvalidArgument>("at most 2"));
  EXPECT_THAT(making(Dense(5, 3), Dense(3, 2)), throws<InvalidArgument>("at most 2"));
  EXPECT_THAT(making(Dense(5, 1, NAN), Dense(1, 2)), throws<NonFiniteInput>("Q(0, 0)"));
  EXPECT_THAT(making(Dense(5, 1), Dense(1, 2, NAN)), throws<NonFiniteInput>("R(0, 0)"));
  EXPECT_THAT(making(Dense(5, 1, large), Dense(1, 2, large)), throws<InvalidArgument>("overflows"));
}

TYPED_TEST(QrState, AnyRangeOfRIsRead) {
  const auto qr = householder_qr(this->ctx, this->upload(this->random.gaussian(6, 9)));
  for (const Gauge gauge : {Gauge::raw, Gauge::positive_diagonal}) {
    const Dense R = download(qr.r(this->ctx, gauge));
    for (const auto& [start, end] : {std::pair{0, 0}, {0, 2}, {3, 8}, {7, 9}, {9, 9}}) {
      EXPECT_EQ(download(qr.r_columns(this->ctx, start, end, gauge)), columns(R, start, end));
    }
  }
  EXPECT_THAT([&] { qr.r_columns(this->ctx, 3, 10); }, throws<InvalidArgument>("end = 10"));
}

TYPED_TEST(QrState, AnEarlierStateIsUnchangedByLaterCalls) {
  const Dense A = this->rounded(this->random.gaussian(140, 150));
  const Dense other = this->rounded(this->random.gaussian(140, 20));
  for (const Index n : {0, 5, 128, 135, 145}) {
    auto qr = householder_qr(this->ctx, this->upload(A));
    const auto earlier = qr.leading(n);
    auto branch = qr.leading(n);
    branch.append_columns(this->ctx, this->upload(other));
    EXPECT_TRUE(factors(*this, qr, A));
    qr.truncate(n / 2);
    qr.append_columns(this->ctx, this->upload(other));
    EXPECT_TRUE(factors(*this, qr, beside(columns(A, 0, n / 2), other)));
    qr.clear();
    EXPECT_EQ(qr.cols(), 0);
    qr.append_columns(this->ctx, this->upload(other));
    EXPECT_TRUE(factors(*this, qr, other));
    EXPECT_TRUE(factors(*this, earlier, columns(A, 0, n)));
    EXPECT_TRUE(factors(*this, branch, beside(columns(A, 0, n), other)));
    EXPECT_THAT([&] { qr.leading(21); }, throws<InvalidArgument>("cols is 21"));
    EXPECT_THAT([&] { qr.truncate(-1); }, throws<InvalidArgument>("cols is -1"));
    EXPECT_THAT([&] { qr.reserve(this->ctx, -1); }, throws<InvalidArgument>("cols is -1"));
  }
}

TYPED_TEST(QrState, AWarmAppendIntoReservedStorageAllocatesNothing) {
  const Dense A = this->rounded(this->random.gaussian(300, 3));
  const auto X = this->upload(A);
  auto qr = householder_qr(this->ctx, X);
  qr.reserve(this->ctx, 150);
  const auto refill = [&] {
    qr.clear();
    while (qr.cols() < 150) qr.append_columns(this->ctx, X);
  };
  refill();
  EXPECT_THAT(watch(refill).allocations, testing::IsEmpty());
  EXPECT_TRUE(
      factors(*this, qr, generate(300, 150, [&](Index i, Index j) { return A(i, j % 3); })));
}

TYPED_TEST(QrState, ASmallAppendOpensNoParallelRegionAndLeavesTheHeapAlone) {
  if (this->ctx.description().rfind("lapack", 0) != 0) GTEST_SKIP() << "only for LAPACK";
  const auto X = this->upload(this->random.gaussian(128, 3));
  auto qr = householder_qr(this->ctx, X);
  qr.reserve(this->ctx, 33);
  const auto fill = [&] {
    qr.clear();
    while (qr.cols() < 33) qr.append_columns(this->ctx, X);
  };
  EXPECT_EQ(watch(fill).kernels, 0);
  const long before = heap_allocations();
  fill();
  EXPECT_EQ(heap_allocations(), before);
}

TYPED_TEST(QrState, SolvesLeastSquares) {
  for (const auto& [m, n] : {std::pair<Index, Index>{1, 1}, {9, 9}, {200, 140}, {5, 0}, {0, 0}}) {
    // Columns of very different sizes are not singular.
    const Dense G = this->random.with_spectrum(m, n, n, [](Index i) { return 1 + i % 3; });
    const auto unit = [](Index j) { return std::ldexp(1.0, j % 2 == 0 ? 30 : -30); };
    const Dense A =
        this->rounded(generate(m, n, [&](Index i, Index j) { return G(i, j) * unit(j); }));
    const Dense B = this->rounded(this->random.gaussian(m, 3));
    const auto qr = householder_qr(this->ctx, this->upload(A));
    const Dense X = download(qr.solve(this->ctx, this->template upload<Kokkos::LayoutRight>(B)));
    EXPECT_LE(norm(adjoint(G) * (B - A * X)), 100 * this->eps * norm(B));
  }
}

TYPED_TEST(QrState, SolveRefusesWhatHasNoSolution) {
  const auto solve = [&](const Dense& A, const Dense& B) {
    return [this, A, B] {
      householder_qr(this->ctx, this->upload(A)).solve(this->ctx, this->upload(B));
    };
  };
  const Dense G = this->random.gaussian(40, 3);
  const Dense ones(40, 1, 1);
  for (const Dense& A : {beside(G, G), beside(G, Dense(40, 1)), Dense(40, 2, 0.3),
                         this->random.of_rank(40, 30, 29)}) {
    EXPECT_THAT(solve(A, ones), throws<SingularMatrix>("linearly dependent"));
  }
  EXPECT_THAT(solve(adjoint(G), Dense(3, 1)), throws<InvalidArgument>("3 x 40"));
  EXPECT_THAT(solve(G, Dense(39, 1)), throws<InvalidArgument>("39 x 1"));
  EXPECT_THAT(solve(G, Dense(40, 1, NAN)), throws<NonFiniteInput>("rhs(0, 0)"));
  const int far = this->single ? 100 : 900;
  EXPECT_THAT(solve(times_power_of_two(G, -far), times_power_of_two(ones, far)),
              throws<InvalidArgument>("overflows"));
}

// This runs for each provider, so they also agree with each other.
TYPED_TEST(QrState, AppendsAgreeWithOneShotLapack) {
  constexpr int m = 300;
  constexpr int n = 150;
  const Dense A = this->rounded(this->random.gaussian(m, n));
  auto qr = householder_qr(this->ctx, this->upload(columns(A, 0, 2)));
  for (const Index width : {1, 3, 8, 100, 36}) {
    qr.append_columns(this->ctx, this->upload(columns(A, qr.cols(), qr.cols() + width)));
  }
  using Z = Kokkos::complex<double>;
  std::vector<Z> packed(A.entries.begin(), A.entries.end());
  std::vector<Z> tau(n);
  std::vector<Z> work(64 * n);
  const auto entry = [&](Index i, Index j) {
    return Complex(packed[i + m * j].real(), packed[i + m * j].imag());
  };
  tpl::geqrf(m, n, packed.data(), m, tau.data(), work.data(), 64 * n);
  const Dense R = upper(generate(n, n, entry));
  tpl::orgqr(m, n, n, packed.data(), m, tau.data(), work.data(), 64 * n);
  const Dense signs = generate(
      n, n, [&](Index i, Index j) { return i == j ? std::copysign(1, R(i, i).real()) : 0; });
  const auto gauge = Gauge::positive_diagonal;
  EXPECT_TRUE(close(download(qr.r(this->ctx, gauge)), signs * R, 30 * this->eps));
  EXPECT_TRUE(close(download(qr.q_columns(this->ctx, 0, n, gauge)), generate(m, n, entry) * signs,
                    30 * this->eps));
}

}  // namespace
}  // namespace rangeholder::test
