#include "support/operators.hpp"
#include "support/tools.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(SvdCases);

/// The smallest rank whose error is at most a relative tolerance.
Index optimal_rank(Index count, const std::function<double(Index)>& value, double tolerance) {
  double total = 0;
  for (Index i = 0; i < count; ++i) total += value(i) * value(i);
  Index rank = count;
  for (double tail = 0;
       rank > 0 && (tail += std::pow(value(rank - 1), 2)) <= tolerance * tolerance * total;)
    --rank;
  return rank;
}

TYPED_TEST(SvdCases, TheRankIsNearTheOptimumOnEveryKindOfSpectrum) {
  constexpr Index n = 330;
  const Dense U = this->random.orthonormal(360, n);
  const Dense Vh = adjoint(this->random.orthonormal(n, n));
  for (const double tolerance : {2e-1, 1e-1, 1e-2, 1e-4}) {
    const double noise = 0.95 * tolerance * std::sqrt(10.0 / (n - 10));
    const std::vector<std::function<double(Index)>> spectra = {
        [](Index i) { return 1 / (1 + static_cast<double>(i)); },
        [](Index i) { return 1 / std::sqrt(1 + i); }, [](Index) { return 1; },
        [&](Index i) { return i < 10 ? 1 : noise; }, [](Index i) { return std::pow(0.85, i); }};
    for (const auto& value : spectra) {
      const Dense A = generate(360, n, [&](Index i, Index j) { return U(i, j) * value(j); }) * Vh;
      const auto optimal = static_cast<double>(optimal_rank(n, value, tolerance));
      const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, A, relative(tolerance));
      EXPECT_TRUE(good(o));
      EXPECT_LE(o.rank(), 1.05 * optimal + 2) << "second value " << value(1);
    }
  }
}

TYPED_TEST(SvdCases, DecayGetsItsOptimalRankInEveryFormAndShape) {
  const Dense A = this->random.decay(200, 150);
  for (const auto& [tolerance, optimal] :
       {std::pair{2e-2, 14}, {2e-5, 38}, {2e-10, 78}, {2e-12, 94}}) {
    for (const Form form : every_form) {
      if (tolerance < 100 * this->eps) continue;
      const Dense X = optimal % 4 == 0 || form == Form::sparse ? A : adjoint(A);
      const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, form, X, relative(tolerance));
      EXPECT_TRUE(good(o));
      EXPECT_LE(o.rank(), 1.05 * optimal + 2);
    }
  }
}

TYPED_TEST(SvdCases, AnExactRankIsFoundExactly) {
  const Dense A = this->random.of_rank(150, 90, 11);
  const Dense few_rows = generate(150, 90, [&](Index i, Index j) { return i < 11 ? A(i, j) : 0; });
  const double tight = this->single ? 1e-4 : 1e-12;
  Options options;
  for (const Index block_size : {4, 11, 32}) {
    options.block_size = block_size;
    for (const Dense& X : {A, few_rows, this->random.of_rank(150, 120, 11)}) {
      const Outcome o =
          run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, X, relative(tight), options);
      EXPECT_TRUE(good(o));
      EXPECT_EQ(o.rank(), 11);
    }
  }
  for (const double tolerance : {this->single ? 1e-3 : 1e-6, tight}) {
    const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense,
                             this->random.of_rank(240, 240, 130), relative(tolerance));
    EXPECT_TRUE(good(o));
    EXPECT_EQ(o.rank(), 130);
  }
}

TYPED_TEST(SvdCases, AMissedTargetIsReported) {
  this->ctx.backend().set_tuning({});  // A GPU would solve this in one step, and so never stop.
  const Dense flat = this->random.orthonormal(200, 100);
  Options capped;
  capped.max_rank = 20;
  Options stopping;
  stopping.on_block = [](Progress) { return false; };
  for (const Form form : {Form::dense, Form::sparse}) {
    const auto run = [&](const Dense& A, Target target, const Options& options) {
      Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, form, A, target, options);
      EXPECT_TRUE(truthful(o));
      return o;
    };
    EXPECT_EQ(run(flat, relative(0.55), {}).rank(), 70);
    const Outcome cut = run(flat, relative(0.55), capped);
    EXPECT_EQ(cut.status, Status::max_rank);
    EXPECT_EQ(cut.rank(), 20);
    EXPECT_NEAR(cut.error, 0.8944, 1e-4);
    for (const Norm norm : {Norm::frobenius, Norm::spectral}) {
      EXPECT_EQ(run(flat, relative(0.55, norm), capped).status, Status::max_rank);
      EXPECT_EQ(run(flat, relative(0.55, norm), stopping).status, Status::stopped);
      const Outcome best = run(this->random.decay(200, 150), relative(1e-30, norm), {});
      EXPECT_EQ(best.status, Status::rounding_limit);
      EXPECT_LE(best.true_error(), 60 * this->eps);
    }
  }
}

TYPED_TEST(SvdCases, TinyEmptyAndZeroMatrices) {
  Options options;
  options.max_rank = 50;
  for (const auto& [m, n, expected] :
       {std::array<Index, 3>{7, 5, 5}, {1, 9, 1}, {9, 1, 1}, {1, 1, 1}, {0, 4, 0}, {4, 0, 0}}) {
    for (const Form form : every_form) {
      for (const Call call : both_calls) {
        for (const Target target : {relative(1e-4), relative(1e-4, Norm::spectral), rank(50)}) {
          const Outcome o =
              run_as(RANGEHOLDER_FIXTURE, call, form, this->random.gaussian(m, n), target, options);
          EXPECT_TRUE(good(o));
          EXPECT_EQ(o.rank(), expected);
        }
        const Outcome zero = run_as(RANGEHOLDER_FIXTURE, call, form, Dense(m, n), relative(1e-4));
        EXPECT_TRUE(good(zero));
        EXPECT_EQ(zero.rank(), 0);
        EXPECT_EQ(zero.error, 0);
      }
    }
  }
}

TYPED_TEST(SvdCases, ScaleDoesNotChangeTheRank) {
  const Dense A = this->rounded(this->random.decay(200, 150));
  for (const Form form : {Form::dense, Form::sparse, Form::opaque}) {
    for (const Target target : {relative(2e-3), relative(2e-3, Norm::spectral)}) {
      const Index unscaled = run_as(RANGEHOLDER_FIXTURE, Call::svd, form, A, target).rank();
      for (const int exponent :
           this->single ? std::vector{80, -80, 115} : std::vector{600, -600, -950}) {
        const Outcome o =
            run_as(RANGEHOLDER_FIXTURE, Call::svd, form, times_power_of_two(A, exponent), target);
        EXPECT_TRUE(good(o)) << exponent;
        EXPECT_EQ(o.rank(), unscaled) << exponent;
      }
    }
  }
  const Dense huge(4, 300, std::ldexp(1.0, this->single ? 126 : 1022));
  EXPECT_THAT([&] { svd(this->ctx, this->upload(huge), relative(1e-3)); },
              throws<InvalidArgument>("overflow"));
  const Dense subnormal = times_power_of_two(A, this->single ? -135 : -1060);
  EXPECT_TRUE(
      truthful(run_as(RANGEHOLDER_FIXTURE, Call::svd, Form::dense, subnormal, relative(2e-5))));
}

TYPED_TEST(SvdCases, PowerIterationsAreStableAtAnyCountAndLowerTheRank) {
  const Dense A = 1e6 * this->random.decay(200, 150);
  const Dense slow = this->random.with_spectrum(
      330, 300, 300, [](Index i) { return 1 / (1 + static_cast<double>(i)); });
  Options options;
  for (const int count : {0, 1, 8, 30}) {
    options.power_iterations = count;
    for (const Panel panel : {Panel::device, Panel::host_overlapped}) {
      options.panel = panel;
      EXPECT_TRUE(good(this->run(Finder::in_place, A, relative(2e-5), options)));
    }
    for (const Call call : both_calls) {
      EXPECT_TRUE(
          good(run_as(RANGEHOLDER_FIXTURE, call, Form::by_rows, A, relative(2e-5), options)));
    }
  }
  options.power_iterations = 2;
  for (const Finder finder : every_finder) {
    EXPECT_GT(this->run(finder, slow, relative(0.1)).rank(), 80);
    EXPECT_LE(this->run(finder, slow, relative(0.1), options).rank(), 58);  // The optimum is 50.
  }
  options.power_iterations = -1;
  EXPECT_THAT([&] { svd(this->ctx, this->upload(A), rank(1), options); },
              throws<InvalidArgument>("power_iterations is -1"));
}

TYPED_TEST(SvdCases, TheSpectralNormKeepsOnlyWhatIsOverTheTolerance) {
  // Its Frobenius error is many times its spectral one.
  const auto value = [](Index i) { return 3 / std::sqrt(1 + i); };
  const Dense A = this->random.with_spectrum(420, 400, 400, value);
  for (const Call call : both_calls) {
    for (const Form form : {Form::dense, Form::opaque}) {
      for (const Target target : {relative(0.2, Norm::spectral), absolute(0.6, Norm::spectral)}) {
        const Outcome o =
            run_as(RANGEHOLDER_FIXTURE, call, form, form == Form::dense ? A : adjoint(A), target);
        EXPECT_TRUE(good(o));
        EXPECT_LE(o.rank(), 30);
        EXPECT_LE(o.error, 1.25 * o.true_error());
      }
    }
  }
  EXPECT_THAT([&] { qb_in_place(this->ctx, this->upload(A), relative(0.2, Norm::spectral)); },
              throws<Unsupported>("spectral"));
}

TYPED_TEST(SvdCases, AFixedRankGivesTheLeadingValuesAndTheSignRule) {
  const auto value = [](Index i) { return 1 / (1 + static_cast<double>(i)); };
  const auto A = this->upload(this->random.with_spectrum(1300, 200, 200, value));
  const auto f = svd(this->ctx, A, rank(10)).clone(this->ctx);
  EXPECT_TRUE(good(svd_outcome(download(A), f, rank(10), this->eps)));
  const Dense U = download(f.u());
  const Dense S = download(f.s());
  for (Index j = 0; j < 10; ++j) {
    EXPECT_NEAR(S(j, 0).real(), value(j), 0.02 * value(j));
    const auto column = columns(U, j, j + 1).entries;
    const Complex largest =
        *std::max_element(column.begin(), column.end(),
                          [](Complex a, Complex b) { return std::abs(a) < std::abs(b); });
    EXPECT_NEAR(std::arg(largest), 0, 2 * this->eps);
  }
  EXPECT_THAT(
      watch([&] { svd(this->ctx, A, rank(10)); }).allocations,
      testing::ElementsAre("rangeholder::svd::u", "rangeholder::svd::s", "rangeholder::svd::v"));
}

}  // namespace
}  // namespace rangeholder::test
