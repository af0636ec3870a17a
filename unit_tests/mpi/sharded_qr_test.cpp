#include "mpi/world.hpp"
#include "support/qr_checks.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_WORLD_SUITE(ShardedQr);

constexpr Gauge positive = Gauge::positive_diagonal;

TYPED_TEST(ShardedQr, StaysOrthogonalWithDependentColumnsAndMoreColumnsThanRows) {
  for (const Index m : {3, 30, 150, 300}) {
    for (int round = 0; round < 3; ++round) {
      const Split split = round == 0 ? Split::even(m) : Split::ragged(this->random, m);
      Dense A = this->rounded(this->random.gaussian(m, 5));
      auto qr = householder_qr(this->ctx, this->rows, this->upload(split.rows_of(A)));
      for (const Dense& more :
           {columns(A, 1, 3), Dense(m, 2), A + 1e-7 * this->random.gaussian(m, 5), Dense(m, 0),
            this->random.of_rank(m, 140, 2)}) {
        qr.append_columns(this->ctx, this->upload(split.rows_of(more)));
        A = beside(A, this->rounded(more));
        EXPECT_EQ(qr.rows(), m);
        for (const Gauge gauge : {Gauge::raw, positive}) {
          const Dense Q = stacked(download(qr.q_columns(this->ctx, 0, std::min(m, A.cols), gauge)));
          const Dense R = replicated(download(qr.r(this->ctx, gauge)));
          if (is_judge()) {
            EXPECT_TRUE(is_qr(Q, R, A, gauge, this->eps));
          }
        }
      }
    }
  }
}

TYPED_TEST(ShardedQr, OneProcessAloneMayKeepAnEarlierState) {
  const Dense A = this->rounded(this->random.gaussian(60, 26));
  const auto own = [&](Index first, Index last) {
    return this->upload(Split::even(60).rows_of(columns(A, first, last)));
  };
  auto qr = householder_qr(this->ctx, this->rows, own(0, 10));
  qr.append_columns(this->ctx, own(10, 11));
  qr.append_columns(this->ctx, own(11, 26));
  std::optional<decltype(qr)> earlier;
  if (world_rank() == 0) earlier = qr.leading(5);
  qr.truncate(20);
  qr.append_columns(this->ctx, own(20, 22));
  const Dense Q = stacked(download(qr.q_columns(this->ctx, 0, 22)));
  EXPECT_TRUE(is_qr(Q, download(qr.r(this->ctx)), columns(A, 0, 22), Gauge::raw, this->eps));
}

TYPED_TEST(ShardedQr, EveryCallAgreesWithOneProcess) {
  const Index m = 41;
  const Dense A = this->random.gaussian(m, 12);
  const Dense C = this->random.gaussian(m, 12);
  const auto small = this->upload(upper(this->random.gaussian(12, 12)));
  const auto one = householder_qr(this->ctx, this->upload(A));
  for (int round = 0; round < 4; ++round) {
    const Split split = Split::ragged(this->random, m);
    const auto own = [&](const Dense& X) { return this->upload(split.rows_of(X)); };
    const auto same = [&](const Dense& got, const auto& expected) {
      EXPECT_TRUE(close(got, download(expected), 100 * this->eps));
    };
    auto qr = householder_qr(this->ctx, this->rows, own(beside(columns(A, 0, 7), C)))
                  .leading(7)
                  .clone(this->ctx);
    qr.append_columns(this->ctx, own(columns(A, 7, 12)));
    same(download(qr.r(this->ctx)), one.r(this->ctx));
    same(stacked(download(qr.q_columns(this->ctx, 4, 9))), one.q_columns(this->ctx, 4, 9));
    same(replicated(download(qr.solve(this->ctx, own(C)))), one.solve(this->ctx, this->upload(C)));

    const auto part = own(C);
    const auto whole = this->upload(C);
    qr.apply_full_qh(this->ctx, part, positive);
    one.apply_full_qh(this->ctx, whole, positive);
    same(stacked(download(part)), whole);
    qr.apply_full_q(this->ctx, part, positive);
    same(stacked(download(part)), this->upload(C));

    const auto tangent = qr.jvp(this->ctx, own(C), 2, 10, positive);
    const auto expected = one.jvp(this->ctx, this->upload(C), 2, 10, positive);
    same(stacked(download(tangent.first)), expected.first);
    same(replicated(download(tangent.second)), expected.second);
    same(stacked(download(qr.vjp(this->ctx, own(C), small, 0, 12, positive))),
         one.vjp(this->ctx, this->upload(C), small, 0, 12, positive));

    const auto imported = householder_qr_from_factors(this->ctx, this->rows, own(C), small);
    const Dense Q = stacked(download(imported.q_columns(this->ctx, 0, 12)));
    EXPECT_TRUE(is_qr(Q, download(imported.r(this->ctx)), this->rounded(C) * download(small),
                      Gauge::raw, this->eps));
  }
}

}  // namespace
}  // namespace rangeholder::test
