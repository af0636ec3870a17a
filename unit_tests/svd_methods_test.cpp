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

TYPED_TEST(SvdMethods, EachServesSparseMatricesAndTheSpectralNorm) {
  const auto value = [](Index i) { return 1 / std::sqrt(1 + i); };
  const Dense A = this->random.with_spectrum(170, 130, 130, value);
  for (const Method method : {Method::direct, Method::gram, Method::krylov}) {
    for (const Form form : {Form::by_rows, Form::sparse}) {
      SCOPED_TRACE(to_string(method));
      for (const Call call : both_calls) {
        const Outcome o = run_as(RANGEHOLDER_FIXTURE, call, form, call == Call::qb ? A : adjoint(A),
                                 relative(0.3, Norm::spectral), held_to(method));
        EXPECT_TRUE(good(o));
        EXPECT_EQ(o.rank(), 13);  // So many values are over 0.3 / 1.1.
      }
      const Outcome o =
          run_as(RANGEHOLDER_FIXTURE, Call::svd, form, A, relative(0.6), held_to(method));
      EXPECT_TRUE(good(o));
      EXPECT_EQ(o.rank(), 18);
      EXPECT_LE(values_error(o), 1e-2);
    }
  }
}

TYPED_TEST(SvdMethods, ValuesAreAccurateUnderALargeMeanAndWithoutAStatedNorm) {
  const Dense G = this->random.gaussian(500, 400);
  const auto with_mean = [&](double mean) {
    return generate(500, 400,
                    [&](Index i, Index j) { return mean + G(i, j) * std::pow(j + 1, -0.5); });
  };
  for (const double mean : {1.0, this->single ? 30.0 : 1e7}) {
    for (const Form form : {Form::by_rows, Form::sparse}) {
      const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, form, with_mean(mean), rank(12));
      EXPECT_TRUE(good(o));
      EXPECT_LE(values_error(o), 1e-3) << mean;
    }
  }
  const Outcome o =
      run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::opaque, with_mean(0), relative(0.75));
  EXPECT_TRUE(good(o));
  EXPECT_LE(values_error(o), 1e-2);
}

TYPED_TEST(SvdMethods, VectorsOfClusteredValuesAreAsOrthonormalAsLapacks) {
  const auto value = [](Index i) {
    return (i < 60 ? 1 : 0.1) * (1 - 1e-9 * static_cast<double>(i));
  };
  const Dense A = this->random.with_spectrum(300, 200, 200, value);
  for (const Method method : {Method::automatic, Method::gram, Method::krylov, Method::sampling}) {
    const Outcome o =
        run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, A, rank(120), held_to(method));
    EXPECT_TRUE(good(o));
    EXPECT_LE(std::max(orthogonality(o.Q), orthogonality(o.V)), 25 * this->eps)
        << to_string(method);
  }
}

TYPED_TEST(SvdMethods, NoiseJustUnderTheToleranceCostsFloatNoRank) {
  const Dense signal = this->random.of_rank(500, 400, 5);
  const Dense noise = this->random.gaussian(500, 400);
  for (const double tolerance : {1e-4, 1.2e-5}) {
    const Dense A = signal + static_cast<double>(tolerance * norm(signal) / norm(noise)) * noise;
    const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, A, relative(tolerance));
    EXPECT_TRUE(good(o));
    EXPECT_LE(o.rank(), 7) << tolerance;
  }
}

TYPED_TEST(SvdMethods, AResidualToleranceIsMetOrReported) {
  const Dense A = this->rounded(
      this->random.with_spectrum(330, 300, 300, [](Index i) { return 1 / std::sqrt(1 + i); }));
  const auto check = [&](const auto& X, Target target, Method method, double tolerance) {
    Options options = held_to(method);
    options.residual_tolerance = tolerance;
    const Outcome o = svd_outcome(A, svd(this->ctx, X, target, options), target, this->eps);
    EXPECT_TRUE(truthful(o));
    for (Index j = 0; j < o.rank() && o.status == Status::converged; ++j) {
      const Dense u = columns(o.Q, j, j + 1);
      const Dense v = columns(o.V, j, j + 1);
      EXPECT_LE(std::max(norm(A * v - o.S(j, 0) * u), norm(adjoint(A) * u - o.S(j, 0) * v)),
                tolerance * o.S(0, 0).real());
    }
    return o.status;
  };
  const double tight = 300 * this->eps;
  for (const Method method : {Method::automatic, Method::krylov, Method::sampling}) {
    SCOPED_TRACE(to_string(method));
    EXPECT_EQ(check(this->upload(A), rank(4), method, tight), Status::converged);
    EXPECT_EQ(check(as_sparse(*this, A), relative(0.8), method, tight), Status::converged);
    EXPECT_EQ(check(this->upload(A), relative(0.6, Norm::spectral), method, tight),
              Status::converged);
    EXPECT_EQ(check(this->upload(A), rank(4), method, 0), Status::rounding_limit);
  }
  EXPECT_EQ(check(Opaque<TestFixture>(A), relative(0.8), Method::automatic, tight),
            Status::converged);
  Options hopeless = held_to(Method::sampling);
  hopeless.residual_tolerance = 0;
  const auto low = this->upload(this->random.of_rank(200, 150, 9));
  for (const double multiple : {5, 8, 12}) {
    EXPECT_EQ(svd(this->ctx, low, relative(multiple * this->eps), hopeless).status(),
              Status::rounding_limit);
  }
  EXPECT_THAT([&] { check(this->upload(A), rank(4), Method::automatic, -1); },
              throws<InvalidArgument>("residual_tolerance is -1"));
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

TYPED_TEST(SvdMethods, LanczosFindsAWeakValueOverAFewRepeatedOnes) {
  for (const Index distinct : {1, 3}) {
    const Dense A = generate(1200, 1200, [&](Index i, Index j) {
      const double repeated = 1 - 0.2 * static_cast<double>(i % distinct);
      return i != j ? 0 : (i == 0 ? 1.01 : 1) * repeated;
    });
    const auto f = svd(this->ctx, as_sparse(*this, A), rank(1));
    EXPECT_EQ(f.method(), Method::krylov);
    EXPECT_NEAR(download(f.s())(0, 0).real(), 1.01, 1e-3) << distinct;
  }
}

TYPED_TEST(SvdMethods, LanczosFindsEveryCopyInASmallSpaceAndInTheSpectralNorm) {
  const auto with_copies = [&](Index n, Index copies) {
    return this->random.with_spectrum(
        n, n, n, [&](Index i) { return i < copies ? 1 : 0.5 * std::pow(0.9, i - copies); });
  };
  const auto run = [&](const Dense& A, Target target) {
    return run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, A, target, held_to(Method::krylov));
  };
  for (const Index n : {44, 52, 60})
    EXPECT_LE(values_error(run(with_copies(n, 10), rank(12))), 1e-3);
  const Outcome o = run(with_copies(300, 40), relative(0.7, Norm::spectral));
  EXPECT_TRUE(good(o));
  EXPECT_EQ(o.rank(), 40);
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
  this->ctx.backend().set_tuning(tuning);  // It then has room for 40 columns.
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
  EXPECT_LE(values_error(o), 1e-3);
}

TYPED_TEST(SvdMethods, TheGramMatrixIsLeftWhereItsRoundingWouldShow) {
  this->ctx.backend().set_tuning({});  // The methods that are expected are a CPU's choices.
  // The last value that is kept goes from well over the Gram matrix's rounding to well under it.
  const double edge = std::sqrt(1000 * this->eps);
  for (const double factor : {8.0, 1.5, 0.7, 0.45, 0.3, 0.2, 0.1, 1e-3}) {
    const auto value = [&](Index i) { return i < 3 ? 1 : factor * edge * std::pow(0.8, i - 5); };
    const auto A = this->upload(this->random.with_spectrum(4000, 40, 40, value));
    const auto f = svd(this->ctx, A, rank(6));
    if (factor > 1 || factor < 0.2) {
      EXPECT_EQ(f.method(), factor > 1 ? Method::gram : Method::direct) << factor;
    }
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
  EXPECT_EQ(method_for(this->upload(graded(3000, 60, slow)), relative(0.3)), Method::gram);
  EXPECT_EQ(method_for(this->upload(graded(30, 20, fast)), relative(100 * this->eps)),
            Method::direct);
  EXPECT_EQ(method_for(this->upload(graded(700, 600, fast)), relative(1000 * this->eps)),
            Method::sampling);
  const Dense A = graded(700, 600, slow);
  EXPECT_EQ(method_for(this->upload(A), relative(0.2)), Method::gram);
  EXPECT_EQ(method_for(this->upload(A), rank(10)), Method::krylov);
  EXPECT_EQ(method_for(as_sparse(*this, A), relative(0.7)), Method::krylov);
  const Dense scattered =
      generate(3000, 100, [&](Index i, Index j) { return i % 100 == j ? slow(j) : 0; });
  EXPECT_EQ(method_for(as_sparse(*this, scattered), relative(0.4)), Method::gram);
  EXPECT_EQ(method_for(this->upload(A), relative(0.05, Norm::spectral)), Method::gram);
  EXPECT_EQ(qb(this->ctx, this->upload(graded(3000, 60, slow)), relative(0.3)).method(),
            Method::gram);
  Options options;
  options.power_iterations = 1;
  EXPECT_EQ(method_for(this->upload(A), rank(10), options), Method::sampling);
  EXPECT_THAT([&] { method_for(Opaque<TestFixture>(A), rank(2), held_to(Method::direct)); },
              throws<Unsupported>("method is direct"));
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
