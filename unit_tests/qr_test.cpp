#include "support/qr_checks.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(Qr);

TYPED_TEST(Qr, FactorsEveryShapeAroundTheBlockWidth) {
  const std::vector<std::pair<Index, Index>> shapes = {
      {0, 0}, {0, 3},     {3, 0},     {1, 1},     {1, 5},    {5, 1},
      {9, 9}, {200, 127}, {200, 128}, {200, 129}, {129, 300}};
  for (const auto& [m, n] : shapes) {
    const auto A = this->template upload<Kokkos::LayoutRight>(this->random.gaussian(m, n));
    EXPECT_TRUE(factors(*this, householder_qr(this->ctx, A), download(A)));
  }
}

TYPED_TEST(Qr, ZerosGiveAZeroRAndAnOrthonormalQ) {
  const auto qr = householder_qr(this->ctx, this->upload(Dense(7, 4)));
  EXPECT_TRUE(factors(*this, qr, Dense(7, 4)));
  EXPECT_EQ(download(qr.r(this->ctx, Gauge::positive_diagonal)), Dense(4, 4));
}

TYPED_TEST(Qr, AppendingGivesTheSameFactorsAsFactoringAtOnce) {
  const Dense A = this->random.gaussian(30, 12);
  const auto whole = householder_qr(this->ctx, this->upload(A));
  auto parts = householder_qr(this->ctx, this->upload(columns(A, 0, 5)));
  parts.append_columns(this->ctx, this->upload(columns(A, 5, 8)));
  parts.append_columns(this->ctx, this->upload(columns(A, 8, 12)));
  const auto gauge = Gauge::positive_diagonal;
  const Dense Q = download(whole.q_columns(this->ctx, 0, 12, gauge));
  const double tolerance = 30 * this->eps;
  EXPECT_TRUE(
      close(download(parts.r(this->ctx, gauge)), download(whole.r(this->ctx, gauge)), tolerance));
  EXPECT_TRUE(close(download(parts.q_columns(this->ctx, 0, 12, gauge)), Q, tolerance));
  EXPECT_TRUE(
      close(download(parts.q_columns(this->ctx, 4, 10, gauge)), columns(Q, 4, 10), tolerance));
}

TYPED_TEST(Qr, StaysAccurateWithDependentColumnsAndMoreColumnsThanRows) {
  Dense A = this->rounded(this->random.gaussian(10, 3));
  auto qr = householder_qr(this->ctx, this->upload(A));
  const Dense near_copy = columns(A, 0, 1) + 10 * this->eps * this->random.gaussian(10, 1);
  for (const Dense& next : {columns(A, 1, 2), Dense(10, 1), near_copy, Dense(10, 0),
                            this->random.gaussian(10, 6), this->random.gaussian(10, 2)}) {
    qr.append_columns(this->ctx, this->upload(next));
    A = beside(A, this->rounded(next));
    EXPECT_TRUE(factors(*this, qr, A));
  }
}

TYPED_TEST(Qr, AppendsOfEveryWidthCrossBlocks) {
  const Dense A = this->rounded(this->random.gaussian(300, 330));
  auto qr = householder_qr(this->ctx, this->upload(Dense(300, 0)));
  for (const Index width : {1, 2, 3, 8, 9, 100, 4, 3, 150, 50}) {
    qr.append_columns(this->ctx, this->upload(columns(A, qr.cols(), qr.cols() + width)));
  }
  EXPECT_TRUE(factors(*this, qr, A));
  const Dense Q = download(qr.q_columns(this->ctx, 0, 300));
  for (const auto& [start, end] :
       {std::pair{0, 0}, {127, 129}, {128, 256}, {130, 140}, {300, 300}}) {
    EXPECT_TRUE(close(download(qr.q_columns(this->ctx, start, end)), columns(Q, start, end),
                      20 * this->eps));
  }
}

TYPED_TEST(Qr, TheFullQIsAppliedInBothGaugesAndLayouts) {
  const Dense A = this->rounded(this->random.gaussian(150, 135));
  const auto qr = householder_qr(this->ctx, this->upload(A));
  for (const Gauge gauge : {Gauge::raw, Gauge::positive_diagonal}) {
    const auto full = this->upload(identity(150));
    qr.apply_full_q(this->ctx, full, gauge);
    EXPECT_LE(orthogonality(download(full)), 20 * this->eps);
    EXPECT_TRUE(close(columns(download(full), 0, 135),
                      download(qr.q_columns(this->ctx, 0, 135, gauge)), 20 * this->eps));

    const auto C = this->template upload<Kokkos::LayoutRight>(A);
    qr.apply_full_qh(this->ctx, C, gauge);
    EXPECT_TRUE(close(download(C), adjoint(download(full)) * A, 20 * this->eps));
    EXPECT_TRUE(close(block(download(C), 0, 0, 135, 135), download(qr.r(this->ctx, gauge)),
                      20 * this->eps));
  }
}

TYPED_TEST(Qr, ScaleDoesNotMatter) {
  const Dense A = this->random.gaussian(40, 9);
  for (const int sign : {1, -1}) {
    const Dense X = this->rounded(times_power_of_two(A, sign * (this->single ? 100 : 950)));
    auto qr = householder_qr(this->ctx, this->upload(columns(X, 0, 5)));
    qr.append_columns(this->ctx, this->upload(columns(X, 5, 9)));
    EXPECT_TRUE(factors(*this, qr, X));
  }
}

TYPED_TEST(Qr, ARefusedCallLeavesTheStateAsItWas) {
  auto& context = this->ctx;
  const Dense A = this->rounded(this->random.gaussian(8, 3));
  auto qr = householder_qr(context, this->upload(A));
  const Dense R = download(qr.r(context));
  Dense bad = this->random.gaussian(8, 2);
  bad(7, 1) = this->complex ? Complex(1, NAN) : INFINITY;
  const auto append = [&](const Dense& X) { qr.append_columns(context, this->upload(X)); };
  const auto wrong = this->poisoned(7, 2);

  EXPECT_THAT([&] { append(bad); }, throws<NonFiniteInput>("block(7, 1)"));
  EXPECT_THAT([&] { householder_qr(context, this->upload(bad)); },
              throws<NonFiniteInput>("A(7, 1)"));
  EXPECT_THAT([&] { append(Dense(7, 2)); }, throws<InvalidArgument>("block is 7 x 2"));
  EXPECT_THAT([&] { append(Dense(8, 1, this->single ? 3e38 : 1e308)); },
              throws<InvalidArgument>("overflow"));
  EXPECT_THAT([&] { qr.q_columns(context, 2, 1); }, throws<InvalidArgument>("start = 2"));
  EXPECT_THAT([&] { qr.q_columns(context, -1, 1); }, throws<InvalidArgument>("start = -1"));
  EXPECT_THAT([&] { qr.q_columns(context, 0, 4); }, throws<InvalidArgument>("end = 4"));
  EXPECT_THAT([&] { qr.q_columns(context, 0, 2, wrong); },
              throws<InvalidArgument>("must be 8 x 2"));
  EXPECT_THAT([&] { qr.r(context, wrong); }, throws<InvalidArgument>("must be 3 x 3"));
  EXPECT_THAT([&] { qr.apply_full_q(context, wrong); }, throws<InvalidArgument>("C is 7 x 2"));
  EXPECT_THAT([&] { qr.apply_full_qh(context, wrong); }, throws<InvalidArgument>("C is 7 x 2"));

  EXPECT_EQ(download(qr.r(context)), R);
  append(A);
  EXPECT_TRUE(factors(*this, qr, beside(A, A)));
}

TYPED_TEST(Qr, ACloneIsIndependent) {
  const Dense A = this->rounded(this->random.gaussian(20, 9));
  auto qr = householder_qr(this->ctx, this->upload(columns(A, 0, 4)));
  qr.append_columns(this->ctx, this->upload(columns(A, 4, 5)));
  auto copy = qr.clone(this->ctx);
  qr.append_columns(this->ctx, this->upload(columns(A, 5, 7)));
  copy.append_columns(this->ctx, this->upload(columns(A, 7, 9)));
  EXPECT_TRUE(factors(*this, qr, columns(A, 0, 7)));
  EXPECT_TRUE(factors(*this, copy, beside(columns(A, 0, 5), columns(A, 7, 9))));
}

}  // namespace
}  // namespace rangeholder::test
