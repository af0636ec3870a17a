#include "support/operators.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(Operators);

TYPED_TEST(Operators, QbOfAnyFormIsTheProjection) {
  const Dense A = this->random.decay(200, 150);
  for (const Dense& X : {A, adjoint(A)}) {
    for (const Form form : {Form::sparse, Form::with_norm, Form::opaque}) {
      for (const double tolerance : {2e-2, 100 * this->eps}) {
        const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::qb, form, X, relative(tolerance));
        EXPECT_TRUE(good(o));
        EXPECT_TRUE(close(o.B, adjoint(o.Q) * o.A, 20 * this->eps));
      }
      const Outcome best = run_as(RANGEHOLDER_FIXTURE, Call::qb, form, X, relative(0));
      EXPECT_TRUE(truthful(best));
      EXPECT_EQ(best.status, Status::rounding_limit);
    }
  }
  EXPECT_TRUE(good(run_as(RANGEHOLDER_FIXTURE, Call::qb, Form::sparse,
                          this->random.gaussian(200, 100), relative(100 * this->eps))));
}

TYPED_TEST(Operators, TheCostOfAHugeSparseMatrixDependsOnItsEntriesAndRank) {
  using Fixture = Typed<TypeParam>;
  constexpr int n = 70000;
  std::vector<int> offsets(n + 1, 0);
  for (const int row : {0, 9, 500, 60000, n - 1}) {
    for (int i = row + 1; i <= n; ++i) ++offsets[i];
  }
  const auto A =
      sparse(this->ctx, n, n, upload_vector<Fixture>(offsets),
             upload_vector<Fixture>(std::vector<int>{7, 3, 40000, 0, n - 1}),
             upload_vector<Fixture>(std::vector<typename Fixture::Scalar>{5, 4, 3, 2, 1}));
  const auto f = svd(this->ctx, A, relative(this->single ? 1e-3 : 1e-10));
  EXPECT_TRUE(f.converged());
  EXPECT_TRUE(close(download(f.s()), adjoint(from_rows({{5, 4, 3, 2, 1}})), 100 * this->eps));
  EXPECT_NEAR(download(f.v())(n - 1, 4).real(), 1, 100 * this->eps);
  for (const Norm norm : {Norm::frobenius, Norm::spectral}) {
    if (!this->single) break;
    EXPECT_LE(svd(this->ctx, A, relative(0, norm)).rank(), 64);
  }
  EXPECT_LE(qb(this->ctx, A, relative(0)).rank(), 64);
  EXPECT_LE(this->ctx.scratch_bytes(), 1000 * n * sizeof(typename Fixture::Scalar));
}

TYPED_TEST(Operators, AFullColumnGivesTheSameBitsEveryTime) {
  const Dense G = this->random.gaussian(3000, 40);
  const Dense A = generate(
      3000, 40, [&](Index i, Index j) { return j == 5 || (i + j) % 7 == 0 ? G(i, j) : 0; });
  const auto run = [&] {
    return download(svd(this->ctx, as_sparse(RANGEHOLDER_FIXTURE, A), rank(4)).v());
  };
  const Dense first = run();
  for (int repeat = 1; repeat < 10; ++repeat) EXPECT_EQ(run(), first);
}

TYPED_TEST(Operators, SparseSumsRepeatsAndRefusesBadArrays) {
  using Fixture = Typed<TypeParam>;
  const auto make = [&](const std::vector<Index>& offsets, const std::vector<int>& indices,
                        const std::vector<typename Fixture::Scalar>& values) {
    return sparse(this->ctx, 2, 3, upload_vector<Fixture>(offsets), upload_vector<Fixture>(indices),
                  upload_vector<Fixture>(values));
  };
  const auto A = make({0, 3, 4}, {2, 0, 2, 1}, {1, 4, 2, 12});
  EXPECT_EQ(A.frobenius_norm(), 13);
  const auto Y = this->template poisoned<Kokkos::LayoutRight>(2, 3);
  A.apply(this->ctx, this->upload(identity(3)), Y);
  EXPECT_EQ(download(Y), from_rows({{4, 0, 3}, {0, 12, 0}}));
  EXPECT_THAT([&] { A.apply_adjoint(this->ctx, Y, Y); }, throws<InvalidArgument>("Y is 2 x 3"));
  EXPECT_THAT([&] { make({0, 1, 2}, {0, 3}, {1, 1}); }, throws<InvalidArgument>("row 1"));
  EXPECT_THAT([&] { make({0, 1, 2}, {-1, 0}, {1, 1}); }, throws<InvalidArgument>("row 0"));
  EXPECT_THAT([&] { make({0, 9, 2}, {0, 1}, {1, 1}); }, throws<InvalidArgument>("row 0"));
  EXPECT_THAT(
      [&] {
        sparse(this->ctx, 0, 3, upload_vector<Fixture>(std::vector{0}),
               upload_vector<Fixture>(std::vector{9}), Kokkos::subview(Y, 0, std::pair(0, 1)));
      },
      throws<InvalidArgument>("1 values"));
  EXPECT_THAT([&] { make({0, 2}, {0, 1}, {1, 1}); }, throws<InvalidArgument>("2 offsets"));
  EXPECT_THAT([&] { make({0, 1, 2}, {0, 1}, {1, NAN}); }, throws<NonFiniteInput>("NaN"));
}

TYPED_TEST(Operators, CenteredAndAdjointCompose) {
  const Dense spread = this->random.decay(160, 120);
  const Dense means = Dense(160, 1, 1) * this->random.gaussian(1, 120);
  for (const double weight : {0.01, 1.0}) {
    const Dense A = this->rounded(spread + weight * means);
    const auto check = [&](const auto& C) {
      const Dense mean = download(C.mean());
      EXPECT_TRUE(close(generate(1, 120, [&](Index, Index j) { return mean(j, 0); }),
                        Dense(1, 160, 1.0 / 160) * A, 40 * this->eps));
      const Dense exact =
          generate(160, 120, [&](Index i, Index j) { return A(i, j) - mean(j, 0); });
      for (const Call call : both_calls) {
        EXPECT_TRUE(good(run_on(RANGEHOLDER_FIXTURE, call, C, exact, relative(2e-2))));
        EXPECT_TRUE(
            truthful(run_on(RANGEHOLDER_FIXTURE, call, C, exact, relative(200 * this->eps))));
      }
      const Outcome o = run_on(RANGEHOLDER_FIXTURE, Call::svd, rangeholder::adjoint(this->ctx, C),
                               adjoint(exact), relative(2e-2));
      EXPECT_TRUE(good(o));
      EXPECT_LE(o.rank(), 16);
    };
    check(centered(this->ctx, this->template upload<Kokkos::LayoutRight>(A)));
    check(centered(this->ctx, as_sparse(RANGEHOLDER_FIXTURE, A)));
    EXPECT_TRUE(
        good(run_on(RANGEHOLDER_FIXTURE, Call::qb, rangeholder::adjoint(this->ctx, this->upload(A)),
                    adjoint(A), relative(1e-3))));
  }
}

TYPED_TEST(Operators, CenteredIsRightForAViewThatChangedOrIsAllMean) {
  const Dense A = this->rounded(this->random.decay(160, 120) + Dense(160, 120, 0.01));
  const auto view = this->upload(A);
  const auto C = centered(this->ctx, view);
  const Dense changed = this->rounded(A - Dense(160, 120, 1e-4));
  Kokkos::deep_copy(view, this->upload(changed));
  const Dense mean = download(C.mean());
  const Dense exact =
      generate(160, 120, [&](Index i, Index j) { return changed(i, j) - mean(j, 0); });
  EXPECT_TRUE(good(run_on(RANGEHOLDER_FIXTURE, Call::svd, C, exact, relative(0.1))));

  const auto flat = centered(this->ctx, this->upload(Dense(160, 120, 0.3)));
  for (const Norm norm : {Norm::frobenius, Norm::spectral}) {
    EXPECT_GE(svd(this->ctx, flat, relative(0.1, norm)).error(), 0);
  }
}

template <class Fixture>
struct WrongAdjoint : Opaque<Fixture> {
  using Opaque<Fixture>::Opaque;
  template <class Ctx, class Block>
  void apply_adjoint(Ctx& ctx, const Block& X, const Block& Y) const {
    this->apply(ctx, X, Y);
  }
};

TYPED_TEST(Operators, AFaultyOperatorIsRefused) {
  using Fixture = Typed<TypeParam>;
  const Dense A = this->random.decay(120, 120);
  Dense bad = A;
  bad(119, 119) = NAN;
  for (const Call call : both_calls) {
    const auto run = [&](const auto& a) {
      return [&, a] { run_on(RANGEHOLDER_FIXTURE, call, a, A, relative(1e-2)); };
    };
    EXPECT_THAT(run(Opaque<Fixture>(bad)), throws<NonFiniteInput>("apply returned a NaN"));
    EXPECT_THAT(run(WrongAdjoint<Fixture>(A)), throws<InvalidArgument>("not the adjoint"));
    for (const double factor : {0.0, 0.9, 1.1, 1000.0, -1.0}) {
      WithNorm<Fixture> wrong(A);
      wrong.stated *= factor;
      EXPECT_THAT(run(wrong), throws<InvalidArgument>("frobenius_norm()")) << factor;
    }
  }
}

/// Its adjoint is slightly too large, as if badly rounded, but not by enough to be refused.
template <class Fixture>
struct InflatedAdjoint : WithNorm<Fixture> {
  explicit InflatedAdjoint(const Dense& matrix)
      : WithNorm<Fixture>(matrix), larger(1.002 * matrix) {}
  template <class Ctx, class Block>
  void apply_adjoint(Ctx& ctx, const Block& X, const Block& Y) const {
    larger.apply_adjoint(ctx, X, Y);
  }
  Opaque<Fixture> larger;
};

TYPED_TEST(Operators, SubtractionDoesNotTrustAnInflatedB) {
  const Dense A = this->rounded(
      this->random.with_spectrum(200, 150, 150, [](Index i) { return 1 / (1.0 + i); }));
  const InflatedAdjoint<Typed<TypeParam>> a(A);
  for (const Call call : both_calls) {
    EXPECT_TRUE(good(run_on(RANGEHOLDER_FIXTURE, call, a, A, relative(0.1))));
  }
}

TYPED_TEST(Operators, RefineDropsTheRowsOfBOfAnOperatorThatChanged) {
  using Fixture = Typed<TypeParam>;
  const Dense A = this->rounded(this->random.decay(200, 150));
  auto f = qb(this->ctx, WithNorm<Fixture>(A), relative(0.1));
  f.refine(this->ctx, WithNorm<Fixture>(-1.0 * A), relative(0.02));
  EXPECT_TRUE(good(this->outcome(-1.0 * A, f, relative(0.02))));
}

TYPED_TEST(Operators, RefineReusesTheWorkDone) {
  const Dense A = this->rounded(
      this->random.with_spectrum(400, 380, 300, [](Index i) { return std::pow(0.92, i); }));
  const WithNorm<Typed<TypeParam>> a(A);
  auto f = qb(this->ctx, a, relative(5e-2));
  const auto old_b = f.b();
  const Dense before = download(old_b);
  a.adjoint_columns = 0;
  f.refine(this->ctx, a, relative(2e-2));
  const Outcome o = this->outcome(A, f, relative(2e-2));
  EXPECT_TRUE(good(o));
  EXPECT_LE(a.adjoint_columns, f.rank() - before.rows + 12);
  EXPECT_EQ(block(o.B, 0, 0, before.rows, 380), before);
  EXPECT_EQ(download(old_b), before);

  const auto view = this->upload(A);
  for (const Target target : {relative(1e-3), relative(0.5), relative(5e-4, Norm::spectral),
                              rank(150), relative(200 * this->eps)}) {
    const Index earlier = f.rank();
    f.refine(this->ctx, view, target);
    EXPECT_TRUE(good(this->outcome(A, f, target)));
    EXPECT_GE(f.rank(), earlier);
  }
}

TYPED_TEST(Operators, RefineIsRightForAChangedMatrixAndRefusesAnotherShape) {
  const Dense A = this->rounded(this->random.decay(200, 150));
  const auto overwritten = this->upload(A);
  auto f = qb_in_place(this->ctx, overwritten, relative(0.1));
  EXPECT_THAT([&] { f.refine(this->ctx, overwritten, relative(0.01)); },
              throws<InvalidArgument>("overwrote"));
  EXPECT_THAT([&] { f.refine(this->ctx, this->upload(adjoint(A)), relative(0.01)); },
              throws<InvalidArgument>("A is 150 x 200, but must be 200 x 150"));
  EXPECT_THAT([&] { f.refine(this->ctx, this->poisoned(200, 150), relative(0.01)); },
              throws<NonFiniteInput>("refine"));
  EXPECT_TRUE(good(this->outcome(A, f, relative(0.1))));
  f.refine(this->ctx, this->upload(-1.0 * A), relative(0.02));
  EXPECT_TRUE(good(this->outcome(-1.0 * A, f, relative(0.02))));
}

}  // namespace
}  // namespace rangeholder::test
