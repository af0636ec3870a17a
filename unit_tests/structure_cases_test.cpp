// Ordinary tables on which rounding errors add up, or means cancel.

#include <thread>

#include "support/operators.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(StructureCases);

constexpr std::array stored_forms = {Form::dense, Form::by_rows, Form::sparse};

Dense hilbert(Index m, Index n) {
  return generate(m, n, [](Index i, Index j) { return 1 / static_cast<double>(1 + i + j); });
}

TYPED_TEST(StructureCases, TheSpectralBoundHoldsOnALongTableOfOneSign) {
  const Dense A = hilbert(100000, 3);
  for (const Form form : {Form::dense, Form::by_rows}) {
    for (const Dense& X : {A, adjoint(A)}) {
      const Target target = relative(1260 * this->eps, Norm::spectral);
      EXPECT_TRUE(good(run_as(RANGEHOLDER_FIXTURE, Call::svd, form, X, target)));
    }
  }
}

TYPED_TEST(StructureCases, ALongTableOfOneSignIsAsAccurateInBothLayouts) {
  const Dense A = hilbert(30000, 4);
  const auto by_rows = [&] { return this->template upload<Kokkos::LayoutRight>(A); };
  const Target target = relative(8400 * this->eps);
  for (const Finder finder : every_finder) {
    const Outcome left = this->run(finder, A, target);
    const Outcome right = this->run_view(finder, by_rows(), target);
    EXPECT_TRUE(good(left));
    EXPECT_TRUE(good(right));
    EXPECT_NEAR(right.true_error(), left.true_error(), 300 * this->eps);
  }
}

TYPED_TEST(StructureCases, AnSvdDoesNotTrustTheQrOfALongRow) {
  this->imitate(Imitation::worst_gpu);
  for (const Index n : {11832, 100000}) {
    const Dense A = generate(3, n, [](Index i, Index j) { return (j + 3 * i) % 28 != 0; });
    for (const Target target :
         {relative(0.9, Norm::spectral), relative(4e4 * this->eps), rank(3)}) {
      EXPECT_TRUE(truthful(run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::sparse, A, target)));
    }
  }
}

TYPED_TEST(StructureCases, AColumnOfFillValuesCentresToZero) {
  for (const auto& [m, fill] : {std::pair<Index, double>(200, 1e20), {20000, 9.96921e36}}) {
    const Dense A = beside(this->random.gaussian(m, 5), Dense(m, 1, fill));
    for (const Form form : stored_forms) {
      for (const Call call : both_calls) {
        Dense mean;
        const Outcome o =
            run_centered(RANGEHOLDER_FIXTURE, call, form, A, relative(0.1), {}, &mean);
        EXPECT_TRUE(good(o));
        EXPECT_EQ(o.rank(), 5);
        EXPECT_EQ(mean(5, 0), this->rounded(Dense(1, 1, fill))(0, 0));
      }
    }
  }
}

TYPED_TEST(StructureCases, AConstantTableCentresToZero) {
  for (const Dense& A : {Dense(70806, 8, 1), Dense(7513, 5, 1), Dense(999, 3, 0.1),
                         Dense(30000, 2, this->single ? 1e-35 : 1e-306),
                         Dense(30000, 2, this->single ? 1e37 : 1e307)}) {
    for (const Form form : stored_forms) {
      for (const Norm norm : {Norm::frobenius, Norm::spectral}) {
        Dense mean;
        const Outcome o =
            run_centered(RANGEHOLDER_FIXTURE, Call::svd, form, A, relative(0.5, norm), {}, &mean);
        EXPECT_TRUE(good(o));
        EXPECT_EQ(o.rank(), 0);
        EXPECT_EQ(mean, this->rounded(Dense(A.cols, 1, A(0, 0))));
      }
    }
  }
}

TYPED_TEST(StructureCases, ATableOfMostlyOnesIsCentred) {
  for (const Index period : {20, 50, 200}) {
    const Dense A = generate(1000, 10, [&](Index i, Index j) { return (i + 3 * j) % period != 0; });
    for (const Form form : every_form) {
      for (const Call call : both_calls) {
        EXPECT_TRUE(good(run_centered(RANGEHOLDER_FIXTURE, call, form, A, relative(0.5))));
      }
    }
  }
}

TYPED_TEST(StructureCases, LargeMeansLoseNoDigits) {
  const double offset = this->single ? 11000 : 6e12;
  const Dense A =
      generate(60000, 3, [&](Index, Index) { return offset + 2 * this->random.uniform() - 1; });
  for (const Form form : stored_forms) {
    for (const double tolerance : {0.134, 1000 * this->eps}) {
      Dense mean;
      const Outcome o =
          run_centered(RANGEHOLDER_FIXTURE, Call::svd, form, A, relative(tolerance), {}, &mean);
      EXPECT_TRUE(good(o));
      // What is left of each mean is under half an ulp of it.
      EXPECT_LE(norm(Dense(1, 60000, 1.0 / 60000) * o.A), std::sqrt(3) * offset * this->eps / 2);
    }
  }
}

// Large enough for every worker to get tiles, and for the sketch to be a sparse one.
TYPED_TEST(StructureCases, ALargeCentredTableHasTheRankOfOneCentredBeforehand) {
  const Dense spread =
      this->random.with_spectrum(1300, 600, 40, [](Index i) { return 900 * std::pow(0.8, i); });
  const Dense A = spread + Dense(1300, 1, 50) * this->random.gaussian(1, 600);
  for (const Form form : {Form::dense, Form::by_rows}) {
    for (const Call call : both_calls) {
      const Outcome o = run_centered(RANGEHOLDER_FIXTURE, call, form, A, relative(0.02));
      EXPECT_TRUE(good(o));
      EXPECT_EQ(o.rank(), run_as(RANGEHOLDER_FIXTURE, call, form, o.A, relative(0.02)).rank());
    }
  }
}

// Its products are all that the library can see of it, and they cancel to exactly zero.
TYPED_TEST(StructureCases, AnOperatorThatIsNearlyAllMeanNeverConvergesFalsely) {
  const Dense A = beside(this->random.gaussian(200, 5), Dense(200, 1, 0x1p70));
  for (const Form form : {Form::with_norm, Form::opaque}) {
    for (const Target target : {relative(0.1), absolute(1), relative(0.1, Norm::spectral)}) {
      const Outcome o = run_centered(RANGEHOLDER_FIXTURE, Call::svd, form, A, target);
      EXPECT_TRUE(truthful(o));
      EXPECT_EQ(o.status, Status::rounding_limit);
    }
  }
}

TYPED_TEST(StructureCases, AWideOperatorCostsWhatItsAdjointDoes) {
  const Dense A = this->rounded(generate(40, 9000, [&](Index i, Index) {
    return this->random.uniform() < 0.01 ? std::pow(0.5, i) * this->random.uniform() : 0;
  }));
  const auto columns_applied = [&](const Dense& X) {
    const WithNorm<Typed<TypeParam>> a(X);
    EXPECT_TRUE(good(run_on(RANGEHOLDER_FIXTURE, Call::svd, a, X, relative(8400 * this->eps))));
    return a.columns_applied + a.adjoint_columns;
  };
  EXPECT_LE(columns_applied(A), 2 * columns_applied(adjoint(A)));
}

TYPED_TEST(StructureCases, ANormFromAPlainLoopIsGoodEnough) {
  for (const double width : {0.05, 0.1, 0.2, 0.4}) {
    const Dense A = this->rounded(generate(600, 600, [&](Index i, Index j) {
      return std::exp(-std::pow(static_cast<double>(i - j) / 600 / width, 2));
    }));
    const WithPlainNorm<Typed<TypeParam>> a(A);
    for (const Call call : both_calls) {
      EXPECT_TRUE(
          good(run_on(RANGEHOLDER_FIXTURE, call, a, A, relative(this->single ? 1e-2 : 1e-7))));
    }
  }
}

TYPED_TEST(StructureCases, ASparseMatrixCanBeMadeOnAnyThread) {
  const Dense A =
      generate(3000, 300, [](Index i, Index j) { return j == 0 || (i + j) % 30 == 0 ? 1 + j : 0; });
  using Fixture = Typed<TypeParam>;
  const SparseArrays<Fixture> arrays(A);
  std::optional<Svd<typename Fixture::Scalar, typename Fixture::Exec>> f;
  std::thread([&] {
    EXPECT_NO_THROW(f.emplace(svd(this->ctx, arrays.matrix(this->ctx), relative(0.1))));
  }).join();
  if (f) {
    EXPECT_TRUE(good(svd_outcome(A, *f, relative(0.1), this->eps)));
  }
}

TYPED_TEST(StructureCases, AThinMatrixIsNotCopied) {
  const Dense A = this->random.of_rank(30000, 60, 2) + 1e-6 * this->random.gaussian(30000, 60);
  for (const Dense& X : {A, adjoint(A)}) {
    for (const Form form : {Form::dense, Form::by_rows}) {
      this->ctx.release_scratch();
      const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::qb, form, X, relative(1e-2));
      EXPECT_TRUE(good(o));
      EXPECT_EQ(o.rank(), 2);
      // Two threads' tiles stay under half of it. A GPU's tile is larger than this matrix.
      if (!this->ctx.backend().queue().on_host() || Host().concurrency() > 2) continue;
      EXPECT_LE(this->ctx.scratch_bytes(),
                X.entries.size() * sizeof(typename TestFixture::Scalar) / 2);
    }
  }
}

TYPED_TEST(StructureCases, RefiningAThinMatrixKeepsItsColumns) {
  const Dense A = this->rounded(this->random.decay(3000, 30));
  const auto X = this->upload(A);
  auto f = qb(this->ctx, X, rank(4));
  const Dense before = download(f.q(this->ctx));
  f.refine(this->ctx, X, relative(1e-2));
  const Outcome o = this->outcome(A, f, relative(1e-2));
  EXPECT_TRUE(good(o));
  EXPECT_TRUE(close(columns(o.Q, 0, 4), before, 100 * this->eps));
}

// ctest runs this under each setting that lets OpenMP give fewer threads than are asked for.
TEST(SmallTeams, EveryKindOfWorkIsFinished) {
  struct Fixture : Typed<On<double, Host>> {
    void TestBody() override {}
  } fixture;
  const Dense A = fixture.random.decay(700, 600) + Dense(700, 600, 1);
  for (const Form form : stored_forms) {
    EXPECT_TRUE(good(run_as(fixture, Call::qb, form, A, relative(1e-9))));
    EXPECT_TRUE(good(run_centered(fixture, Call::svd, form, A, relative(1e-9))));
  }
}

}  // namespace
}  // namespace rangeholder::test
