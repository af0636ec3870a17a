// The ways to an SVD: which is chosen, and how accurate their triplets are.

#include "support/operators.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(SvdMethods);

Options held_to(Method method) {
  Options options;
  options.method = method;
  return options;
}

/// The largest relative error of the singular values.
double values_error(const Outcome& o) {
  const std::vector<double> truth = singular_values(o.A);
  double worst = 0;
  for (Index i = 0; i < o.rank(); ++i)
    worst = std::max(worst, std::abs(o.S(i, 0).real() / truth[i] - 1));
  return worst;
}

TYPED_TEST(SvdMethods, EachGivesAccurateTripletsInEitherShapeAndLayout) {
  const Dense G = this->random.gaussian(500, 220);
  const Dense A =
      generate(500, 220, [&](Index i, Index j) { return G(i, j) * std::pow(j + 1, -0.25); });
  for (const Method method : {Method::automatic, Method::direct, Method::gram, Method::krylov}) {
    for (const Form form : {Form::dense, Form::by_rows}) {
      SCOPED_TRACE(to_string(method));
      const auto run = [&](const Dense& X, Target target) {
        Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, form, X, target, held_to(method));
        EXPECT_TRUE(good(o));
        EXPECT_LE(orthogonality(o.Q) + orthogonality(o.V), 40 * this->eps);
        return o;
      };
      EXPECT_LE(values_error(run(form == Form::dense ? A : adjoint(A), rank(10))), 1e-3);
      EXPECT_LE(values_error(run(form == Form::dense ? adjoint(A) : A, relative(0.8))), 1e-2);
    }
  }
  for (const Form form : {Form::sparse, Form::opaque}) {
    EXPECT_LE(values_error(run_as(RANGEHOLDER_FIXTURE, Call::svd, form, A, rank(10))), 1e-3);
  }
}

TYPED_TEST(SvdMethods, ARepeatedValueAppearsAsOftenAsItOccurs) {
  const auto value = [](Index i) { return i < 40 ? 1 : 0.1 / std::sqrt(i); };
  const Dense A = this->random.with_spectrum(400, 350, 350, value);
  for (const Method method : {Method::automatic, Method::gram, Method::krylov}) {
    const Outcome o =
        run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, A, rank(42), held_to(method));
    EXPECT_TRUE(good(o));
    EXPECT_LE(values_error(o), 1e-3) << to_string(method);
  }
}

TYPED_TEST(SvdMethods, LanczosGetsPastBreakdownsOnATallMatrix) {
  const Dense A = this->random.orthonormal(500, 120);
  for (const Target target : {relative(0.55), rank(100)}) {
    const Outcome o =
        run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, A, target, held_to(Method::krylov));
    EXPECT_TRUE(good(o));
    EXPECT_LE(values_error(o), 1e-3);
  }
}

TYPED_TEST(SvdMethods, LanczosKeepsItsProgressWhenItStartsAgain) {
  detail::Tuning tuning;
  tuning.krylov_block = 4;
  tuning.widest_block = 8;
  this->ctx.backend().set_tuning(tuning);  // It then has room for 53 columns.
  Options options = held_to(Method::krylov);
  Index last = 0;
  int restarts = 0;
  options.on_block = [&](Progress progress) {
    restarts += std::exchange(last, progress.rank) > progress.rank ? 1 : 0;
    return true;
  };
  const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense,
                           this->random.gaussian(400, 300), rank(10), options);
  EXPECT_TRUE(good(o));
  EXPECT_GT(restarts, 0);
  EXPECT_LE(values_error(o), 5e-3);
}

TYPED_TEST(SvdMethods, TheGramMatrixIsLeftWhereItsRoundingWouldShow) {
  // The last value that is kept goes from well over the Gram matrix's rounding to well under it.
  const double edge = std::sqrt(1000 * this->eps);
  for (const double factor : {8.0, 1.5, 0.7, 0.1, 1e-3}) {
    const auto value = [&](Index i) { return i < 3 ? 1 : factor * edge * std::pow(0.8, i - 5); };
    const auto A = this->upload(this->random.with_spectrum(12000, 12, 12, value));
    const auto f = svd(this->ctx, A, rank(6));
    EXPECT_EQ(f.method(), factor > 1 ? Method::gram : Method::direct) << factor;
    const Outcome o = svd_outcome(download(A), f, rank(6), this->eps);
    EXPECT_TRUE(good(o));
    EXPECT_LE(values_error(o), 1e-3 + 2 * this->eps / value(5)) << factor;
    const Target target = relative(value(5) / 2);
    EXPECT_TRUE(truthful(svd_outcome(download(A), svd(this->ctx, A, target, held_to(Method::gram)),
                                     target, this->eps)));
  }
}

TYPED_TEST(SvdMethods, TheChoiceFollowsTheShapeAndTheDecay) {
  const auto method_for = [&](const auto& A, Target target, const Options& options = {}) {
    return svd(this->ctx, A, target, options).method();
  };
  const auto graded = [&](Index m, Index n, const auto& scale) {
    const Dense G = this->random.gaussian(m, n);
    return generate(m, n, [&](Index i, Index j) { return G(i, j) * scale(j); });
  };
  const auto fast = [](Index j) { return std::pow(0.7, j); };
  const auto slow = [](Index j) { return 1 / std::sqrt(j + 1); };
  EXPECT_EQ(method_for(this->upload(graded(3000, 20, slow)), relative(0.3)), Method::gram);
  EXPECT_EQ(method_for(this->upload(graded(30, 20, fast)), relative(100 * this->eps)),
            Method::direct);
  EXPECT_EQ(method_for(this->upload(graded(700, 600, fast)), relative(1e-3)), Method::sampling);
  const Dense A = graded(700, 600, slow);
  EXPECT_EQ(method_for(this->upload(A), relative(0.2)), Method::gram);
  EXPECT_EQ(method_for(this->upload(A), rank(10)), Method::krylov);
  EXPECT_EQ(method_for(as_sparse(*this, A), relative(0.7)), Method::krylov);
  Options options;
  options.power_iterations = 1;
  EXPECT_EQ(method_for(this->upload(A), rank(10), options), Method::sampling);
  EXPECT_THAT([&] { method_for(as_sparse(*this, A), rank(2), held_to(Method::gram)); },
              throws<Unsupported>("method is gram"));
  EXPECT_THAT([&] { method_for(Opaque<TestFixture>(A), relative(0.5), held_to(Method::krylov)); },
              throws<Unsupported>("frobenius_norm"));
}

TYPED_TEST(SvdMethods, ResidualsAreTheLargerOfTheTwoSides) {
  const Dense A = this->rounded(this->random.gaussian(120, 90));
  Options rough;
  rough.power_iterations = 0;
  const auto f = svd(this->ctx, this->upload(A), rank(5), rough);
  const Outcome o = svd_outcome(A, f, rank(5), this->eps);
  const Dense found = download(f.residuals(this->ctx, as_sparse(*this, A)));
  for (Index j = 0; j < 5; ++j) {
    const Dense u = columns(o.Q, j, j + 1);
    const Dense v = columns(o.V, j, j + 1);
    const auto expected = static_cast<double>(
        std::max(norm(A * v - o.S(j, 0) * u), norm(adjoint(A) * u - o.S(j, 0) * v)));
    EXPECT_GT(expected, 1);
    EXPECT_NEAR(found(j, 0).real(), expected, 100 * this->eps * expected);
  }
  EXPECT_THAT([&] { f.residuals(this->ctx, this->upload(adjoint(A))); },
              throws<InvalidArgument>("must be 120 x 90"));
}

TYPED_TEST(SvdMethods, ExplainedVarianceIsAShareOfTheSquaredNorm) {
  const Dense A = this->random.with_spectrum(50, 4, 4, [](Index i) { return std::sqrt(4 - i); });
  const auto f = svd(this->ctx, this->upload(A), explained_variance(0.85));
  EXPECT_EQ(f.rank(), 3);  // The shares are 0.4, 0.3, 0.2 and 0.1.
  EXPECT_NEAR(f.norm(), std::sqrt(10), 20 * this->eps);
  EXPECT_THAT([] { explained_variance(95); }, throws<InvalidArgument>("from 0 to 1"));
}

}  // namespace
}  // namespace rangeholder::test
