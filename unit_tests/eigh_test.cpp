#include "support/problems.hpp"
#include "support/streams.hpp"
#include "support/structured.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(EighCases);
RANGEHOLDER_TYPED_SUITE(EighProperty);

/// A Hermitian matrix with the spectrum or the structure of part of A.
Dense hermitian_like(Generator& random, const Dense& A) {
  const Dense X = block(A, 0, 0, std::min<Index>(A.rows, 130), std::min<Index>(A.cols, 130));
  const Index n = std::min({A.rows, A.cols, Index{260}});
  const Index kind = random.integer(0, 3);
  if (kind == 0) return 0.5 * (block(A, 0, 0, n, n) + adjoint(block(A, 0, 0, n, n)));
  if (kind == 1) {  // Each value comes with its negative.
    return generate(X.rows + X.cols, X.rows + X.cols, [&](Index i, Index j) -> Complex {
      if ((i < X.rows) == (j < X.rows)) return 0;
      return i < j ? X(i, j - X.rows) : std::conj(X(j, i - X.rows));
    });
  }
  const std::vector<double> values = singular_values(A);
  return with_eigenvalues(
      random, n, [&](Index i) { return kind == 2 || i % 3 == 0 ? values[i] : -values[i]; });
}

TYPED_TEST(EighProperty, ThePromiseHoldsForEveryFormMethodAndNorm) {
  for (int trial = 0; trial < trials(); ++trial) {
    Generator draw(this->complex, 8000009 * trial + sizeof(typename TestFixture::Scalar));
    Problem p = random_problem(draw, this->eps);
    Dense A = hermitian_like(draw, p.A);
    if (norm(A) > 0) A = times_power_of_two(A, std::ilogb(norm(p.A)) - std::ilogb(norm(A)));
    if (p.target.kind == Target::Kind::absolute)
      p.target.tolerance *= static_cast<double>(norm(A) / norm(p.A));
    const Form form = every_form.at(draw.integer(0, 4));
    if (p.target.kind == Target::Kind::relative && draw.integer(0, 3) == 0)
      p.target.norm = Norm::spectral;
    p.options.method = random_method(draw, form <= Form::sparse, form <= Form::with_norm, p.target);
    if (p.options.method == Method::gram) p.options.method = Method::automatic;
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << p.kind << ", form "
                                    << static_cast<int>(form) << ", " << to_string(p.options.method)
                                    << (p.target.norm == Norm::spectral ? ", spectral" : ""));
    const Outcome o = run_eigh(RANGEHOLDER_FIXTURE, form, A, p.target, p.options);
    EXPECT_TRUE(p.must_converge && p.options.method != Method::krylov ? good(o) : truthful(o));
    EXPECT_LE(o.rank(), p.options.max_rank);
  }
}

TYPED_TEST(EighCases, TheValuesHaveTheirSignsAndTheRankIsNearTheBest) {
  for (const double power : {0.5, 1.0, 3.0}) {
    const auto value = [&](Index i) { return (i % 3 == 1 ? -1 : 1) * std::pow(i + 1, -power); };
    const Dense A = this->rounded(with_eigenvalues(this->random, 300, value));
    const Target target = relative(power < 1 ? 0.7 : std::pow(30, 0.5 - power));
    const Index best = best_rank(A, target);
    for (const Form form : {Form::dense, Form::by_rows, Form::with_norm}) {
      for (const Method method : {Method::automatic, Method::sampling, Method::krylov}) {
        if (method == Method::krylov && power > 1) continue;
        SCOPED_TRACE(testing::Message()
                     << power << ", " << to_string(method) << ", " << static_cast<int>(form));
        Options options;
        options.method = method;
        in_form(RANGEHOLDER_FIXTURE, form, A, [&](const auto& a) {
          const auto f = eigh(this->ctx, a, target, options);
          EXPECT_TRUE(good(eigh_outcome(A, download(f.vectors()), f, target, this->eps)));
          EXPECT_LE(100 * (f.rank() - 2), 105 * best);
          const Dense L = download(f.values());
          for (Index i = 0; i < L.rows && method == Method::automatic; ++i)
            EXPECT_NEAR(L(i, 0).real(), value(i), 0.01 * std::abs(value(i)) + 8 * this->eps);
        });
      }
    }
  }
}

TYPED_TEST(EighCases, LanczosFindsEveryCopyOfAValueAndItsNegative) {
  const Dense A = with_eigenvalues(this->random, 300, [](Index i) {
    return (i % 2 == 0 ? 1 : -1) * (i < 40 ? 1 : 20 / static_cast<double>(i));
  });
  Options options;
  options.method = Method::krylov;
  const Outcome o = run_eigh(RANGEHOLDER_FIXTURE, Form::dense, A, rank(45), options);
  EXPECT_TRUE(good(o));
  EXPECT_NEAR(o.S(39, 0).real(), 1, 1e-3);
}

TYPED_TEST(EighCases, ItReachesAResidualTolerance) {
  const Dense A =
      this->rounded(with_eigenvalues(this->random, 250, [](Index i) { return std::pow(-0.9, i); }));
  const double tolerance = this->single ? 1e-5 : 1e-11;
  for (const Method method : {Method::automatic, Method::sampling, Method::krylov}) {
    Options options;
    options.method = method;
    options.residual_tolerance = tolerance;
    const auto f = eigh(this->ctx, this->upload(A), rank(12), options).clone(this->ctx);
    EXPECT_TRUE(f.converged()) << to_string(method);
    const Dense U = download(f.vectors());
    const Dense reported = download(f.residuals(this->ctx, this->upload(A)));
    for (Index j = 0; j < 12; ++j) {
      const Dense u = columns(U, j, j + 1);
      const auto truth = static_cast<double>(norm(A * u - download(f.values())(j, 0) * u));
      EXPECT_LE(truth, tolerance);
      EXPECT_NEAR(reported(j, 0).real(), truth, 10 * this->eps);
    }
  }
}

TYPED_TEST(EighCases, ItAppliesAnOperatorToFewerColumnsThanSvdDoes) {
  const Dense A =
      with_eigenvalues(this->random, 500, [](Index i) { return 1.0 / static_cast<double>(i + 1); });
  const WithNorm<Typed<TypeParam>> one(A);
  const WithNorm<Typed<TypeParam>> two(A);
  eigh(this->ctx, one, rank(20));
  svd(this->ctx, two, rank(20));
  EXPECT_LE(10 * (one.columns_applied + one.adjoint_columns),
            8 * (two.columns_applied + two.adjoint_columns));
}

TYPED_TEST(EighCases, WhatIsNotHermitianIsRefused) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  const Dense A = with_eigenvalues(this->random, 400, [](Index i) { return std::pow(0.8, i); });
  Dense one_entry = A;
  one_entry(17, 3) += 0.05;
  for (const Form form : every_form) {
    for (const Dense& bad : {one_entry, upper(A)}) {
      EXPECT_THAT([&] { run_eigh(fixture, form, bad, relative(0.1)); },
                  throws<InvalidArgument>("eigh: A is not Hermitian"));
    }
    EXPECT_THAT([&] { run_eigh(fixture, form, Dense(5, 4), rank(1)); },
                throws<InvalidArgument>("A is 5 x 4, but must be square"));
  }
  if (this->complex) {
    EXPECT_THAT([&] { run_eigh(fixture, Form::dense, Complex(0, 1) * A, rank(3)); },
                throws<InvalidArgument>("not Hermitian"));
  }
  Options options;
  options.method = Method::gram;
  EXPECT_THAT([&] { run_eigh(fixture, Form::dense, A, rank(3), options); },
              throws<Unsupported>("gram"));
}

// A matrix that was computed in lower precision is only nearly Hermitian.
TYPED_TEST(EighCases, ASmallSkewPartCountsInTheError) {
  const Dense A = with_eigenvalues(this->random, 400, [](Index i) { return std::pow(0.7, i); });
  const Dense noise = this->random.gaussian(400, 400);
  const double size = std::sqrt(this->eps);
  const Dense skewed = A + static_cast<double>(size * norm(A) / norm(noise)) * noise;
  for (const Method method :
       {Method::automatic, Method::sampling, Method::krylov, Method::direct}) {
    Options options;
    options.method = method;
    for (const Target target : {relative(100 * size), relative(3 * size), rank(70)}) {
      const Outcome o = run_eigh(RANGEHOLDER_FIXTURE, Form::dense, skewed, target, options);
      EXPECT_TRUE(target.tolerance > 10 * size ? good(o) : truthful(o)) << to_string(method);
    }
  }
  EXPECT_THAT([&] { run_eigh(RANGEHOLDER_FIXTURE, Form::dense, skewed, relative(size / 4)); },
              throws<InvalidArgument>("not Hermitian"));
}

}  // namespace
}  // namespace rangeholder::test
