// Inputs on which low-rank codes are known to go wrong.

#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(QbCases);

TYPED_TEST(QbCases, MeetsTolerancesBelowTheRootOfEps) {
  const std::vector<std::pair<double, Index>> optimal = {{2e-2, 14}, {2e-3, 22},  {2e-4, 30},
                                                         {2e-5, 38}, {2e-10, 78}, {2e-12, 94}};
  // The larger matrix keeps qb sampling to the end.
  for (const Dense& A : {this->random.decay(200, 150), this->random.decay(420, 400)}) {
    for (const auto& [tolerance, rank] : optimal) {
      if (tolerance < 100 * this->eps) continue;
      for (const Finder finder : every_finder) {
        const Outcome o = this->run(finder, A, relative(tolerance));
        EXPECT_TRUE(good(o));
        EXPECT_GE(o.rank(), rank);
        EXPECT_LE(o.rank(), rank + 20);
      }
    }
  }
}

TYPED_TEST(QbCases, AnImpossibleToleranceEndsAtTheRoundingLimit) {
  const Dense A = this->random.decay(200, 150);
  for (const Dense& X : {A, adjoint(A), this->random.gaussian(40, 40)}) {
    for (const Finder finder : every_finder) {
      for (const double tolerance : {1e-30, 0.0}) {
        const Outcome o = this->run(finder, X, relative(tolerance));
        EXPECT_TRUE(truthful(o));
        EXPECT_EQ(o.status, Status::rounding_limit);
        EXPECT_LE(o.true_error(), 20 * this->eps);
      }
    }
  }
}

TYPED_TEST(QbCases, ATallMatrixOfFullRankConvergesForEverySeed) {
  const Dense A = this->random.gaussian(200, 100);
  Options options;
  for (options.seed = 0; options.seed < 50; ++options.seed) {
    for (const Finder finder : every_finder) {
      EXPECT_TRUE(good(this->run(finder, A, relative(100 * this->eps), options))) << options.seed;
    }
  }
}

TYPED_TEST(QbCases, LongSumsOfEqualTermsNeverConvergeFalsely) {
  const Dense A(100000, 32, 1);
  for (const Finder finder : every_finder) {
    const Outcome tight = this->run(finder, A, relative(100 * this->eps));
    EXPECT_TRUE(truthful(tight));
    EXPECT_THAT(tight.status, testing::AnyOf(Status::converged, Status::rounding_limit));
    EXPECT_TRUE(good(this->run(finder, A, relative(20 * std::sqrt(1e5) * this->eps))));
  }
}

TYPED_TEST(QbCases, ABoundCoversTheRoundingOfTheFormedQ) {
  for (Index m = 300; m < 700; m += 13) {
    const Dense few = this->random.gaussian(2, 85);
    const Dense A = generate(m, 85, [&](Index i, Index j) { return few(2 * i / m, j); });
    const auto by_rows = this->template upload<Kokkos::LayoutRight>(A);
    EXPECT_TRUE(truthful(this->run_view(Finder::in_place, by_rows, relative(20 * this->eps))));
  }
}

TYPED_TEST(QbCases, ConstantBlocksConvergeWithNoReflectorsOfNoise) {
  const Dense blocks = generate(249, 240, [](Index i, Index j) { return i / 50 == j / 49; });
  for (const Finder finder : every_finder) {
    for (Index m = 135; m < 270; m += 8) {
      const Dense A(m, 288, 0.1 * static_cast<double>(m % 9 + 1));
      const Outcome o = this->run(finder, A, relative(20 * std::sqrt(m) * this->eps));
      EXPECT_TRUE(good(o));
      EXPECT_LE(o.rank(), 5);
    }
    EXPECT_TRUE(good(this->run(finder, blocks, relative(101 * this->eps))));
  }
}

TYPED_TEST(QbCases, AFixedRankOfATallMatrixReportsAUsefulError) {
  const Outcome o = this->run(Finder::in_place, this->random.gaussian(50000, 3), rank(3));
  EXPECT_TRUE(good(o));
  EXPECT_LE(o.error, 100 * this->eps);
}

// The constant part rounds badly, and the spikes put the error at the smallest level at which
// subtracting norms is trusted.
TYPED_TEST(QbCases, SubtractionIsNotFooledByNearlyConstantData) {
  for (const Index m : {250, 1000, 6000}) {
    const double edge = std::sqrt(40 * std::sqrt(m) * this->eps);
    Dense A(m, 120, 0.1);
    const double spike = 1.3 * edge * static_cast<double>(norm(A)) / std::sqrt(30);
    for (Index j = 0; j < 30; ++j) A(7 * j, 4 * j) += spike;
    for (const double tolerance : {1.02 * edge, 1.2 * edge, 1.4 * edge}) {
      for (const Finder finder : every_finder) {
        EXPECT_TRUE(good(this->run(finder, A, relative(tolerance))));
      }
    }
  }
}

TYPED_TEST(QbCases, ZerosHaveRankZero) {
  for (const Finder finder : every_finder) {
    for (const Target target : {relative(1e-3), relative(0), absolute(0)}) {
      const Outcome o = this->run(finder, Dense(120, 100), target);
      EXPECT_TRUE(good(o));
      EXPECT_EQ(o.rank(), 0);
      EXPECT_EQ(o.error, 0);
    }
    const Outcome fixed = this->run(finder, Dense(120, 100), rank(3));
    EXPECT_TRUE(good(fixed));
    EXPECT_EQ(fixed.B, Dense(3, 100));
  }
}

TYPED_TEST(QbCases, ScaleDoesNotChangeTheRank) {
  const Dense A = this->rounded(this->random.decay(200, 150));
  const std::vector<int> exponents =
      this->single ? std::vector{80, -80, 60, -60, 125} : std::vector{600, -600, 1021, -950};
  for (const Finder finder : every_finder) {
    for (const double tolerance : {2e-2, this->single ? 2e-4 : 2e-10}) {
      const Index unscaled = this->run(finder, A, relative(tolerance)).rank();
      for (const int exponent : exponents) {
        const Dense X = times_power_of_two(A, exponent);
        const Outcome o = this->run(finder, X, relative(tolerance));
        EXPECT_TRUE(good(o)) << exponent;
        EXPECT_EQ(o.rank(), unscaled) << exponent;
        const auto same_in_absolute = absolute(static_cast<double>(tolerance * norm(X)));
        EXPECT_TRUE(good(this->run(finder, X, same_in_absolute))) << exponent;
      }
    }
  }
}

TYPED_TEST(QbCases, SubnormalEntriesLimitTheAccuracyAndThatIsReported) {
  const Dense A = times_power_of_two(this->random.decay(120, 100), this->single ? -132 : -1057);
  for (const Finder finder : every_finder) {
    EXPECT_TRUE(good(this->run(finder, A, relative(0.1))));
    const Outcome o = this->run(finder, A, relative(2e-5));
    EXPECT_TRUE(truthful(o));
    EXPECT_EQ(o.status, Status::rounding_limit);
  }
}

TYPED_TEST(QbCases, ANormPastTheLargestNumberIsFineUnlessBWouldOverflow) {
  const double large = std::ldexp(1.0, this->single ? 126 : 1022);
  for (const Finder finder : every_finder) {
    EXPECT_TRUE(good(this->run(finder, Dense(4, 300, large), relative(1e-3))));
    EXPECT_THAT([&] { this->run(finder, Dense(300, 4, large), relative(1e-3)); },
                throws<InvalidArgument>("overflow"));
  }
}

// The first factor takes the samples past the largest number, and the second takes the residual
// under the smallest normal one, unless A is scaled first.
TYPED_TEST(QbCases, ALargeFactorChangesNothing) {
  // No entry is so small that a factor would round it.
  const Dense A = this->rounded(this->random.decay(200, 150) + Dense(200, 150, 1));
  const Target target = relative(1000 * this->eps);
  for (const Finder finder : every_finder) {
    const Outcome plain = this->run(finder, A, target);
    for (const int exponent : this->single ? std::array{123, -120} : std::array{1019, -1016}) {
      const Outcome o = this->run(finder, times_power_of_two(A, exponent), target);
      EXPECT_TRUE(good(o)) << exponent;
      EXPECT_EQ(o.rank(), plain.rank()) << exponent;
    }
  }
}

TYPED_TEST(QbCases, TheMethodFollowsTheShapeAndTheRank) {
  const auto method_for = [&](const Dense& A, Method asked = Method::automatic) {
    Options options;
    options.method = asked;
    const auto f = qb(this->ctx, this->upload(A), relative(2e-2), options);
    EXPECT_TRUE(good(this->outcome(this->rounded(A), f, relative(2e-2))));
    return f.method();
  };
  EXPECT_EQ(method_for(this->random.decay(200, 150)), Method::sampling);
  EXPECT_EQ(method_for(this->random.decay(200, 150), Method::deflating), Method::deflating);
  EXPECT_EQ(method_for(this->random.gaussian(200, 150)), Method::deflating);
  EXPECT_EQ(method_for(this->random.decay(200, 40)), Method::deflating);
  EXPECT_EQ(method_for(this->random.decay(2000, 40)), Method::gram);
  EXPECT_EQ(method_for(this->random.decay(40, 2000)), Method::gram);

  const auto thin = this->upload(this->random.decay(2000, 40));
  EXPECT_EQ(qb(this->ctx, thin, relative(1000 * this->eps)).method(), Method::direct);

  Options direct;
  direct.method = Method::direct;
  const auto A = this->upload(identity(5));
  EXPECT_THAT([&] { qb_in_place(this->ctx, A, rank(2), direct); }, throws<Unsupported>("direct"));
}

TYPED_TEST(QbCases, TheDirectMethodReportsTheSameStatusesAsTheOthers) {
  const Dense A = this->random.decay(300, 160);
  EXPECT_EQ(this->run(Finder::direct, A, relative(2e-3)).rank(), 22);
  EXPECT_TRUE(good(this->run(Finder::direct, A, relative(100 * this->eps))));
  const auto status_with = [&](double tolerance, const Options& options) {
    const Outcome o = this->run(Finder::direct, A, relative(tolerance), options);
    EXPECT_TRUE(truthful(o));
    return o.status;
  };
  Options options;
  EXPECT_EQ(status_with(0, options), Status::rounding_limit);
  options.max_rank = 10;
  EXPECT_EQ(status_with(2e-3, options), Status::max_rank);
  options.block_size = 4;
  options.on_block = [](Progress progress) { return progress.rank < 8; };
  EXPECT_EQ(status_with(2e-3, options), Status::stopped);
}

TYPED_TEST(QbCases, ExactRankIsFoundWhateverTheBlock) {
  const Dense A = this->random.of_rank(150, 90, 11);
  const Dense few_rows = generate(150, 90, [&](Index i, Index j) { return i < 11 ? A(i, j) : 0; });
  for (const Dense& X : {A, few_rows, this->random.of_rank(150, 120, 11)}) {
    for (const Index block_size : {1, 4, 11, 32, 1000}) {
      Options options;
      options.block_size = block_size;
      for (const Finder finder : every_finder) {
        const Outcome o = this->run(finder, X, relative(this->single ? 1e-4 : 1e-12), options);
        EXPECT_TRUE(good(o));
        EXPECT_GE(o.rank(), 11);
        EXPECT_LE(o.rank(), 16);
      }
    }
  }
}

TYPED_TEST(QbCases, ARankOverHalfIsFound) {
  const Dense A = this->random.of_rank(240, 240, 130);
  for (const Finder finder : every_finder) {
    for (const double tolerance : {1e-3, 1e-6, 1e-12}) {
      if (tolerance < 100 * this->eps) continue;
      const Outcome o = this->run(finder, A, relative(tolerance));
      EXPECT_TRUE(good(o));
      EXPECT_NEAR(o.rank(), 132, 2);
    }
  }
}

TYPED_TEST(QbCases, AFlatSpectrumNeedsAProportionalRank) {
  const Dense A = this->random.orthonormal(200, 100);
  Options capped;
  capped.max_rank = 20;
  for (const Finder finder : every_finder) {
    const Outcome o = this->run(finder, A, relative(0.55));
    EXPECT_TRUE(good(o));
    EXPECT_EQ(o.rank(), 70);

    const Outcome cut = this->run(finder, A, relative(0.55), capped);
    EXPECT_TRUE(truthful(cut));
    EXPECT_EQ(cut.status, Status::max_rank);
    EXPECT_EQ(cut.rank(), 20);
    EXPECT_NEAR(cut.error, 0.8944, 1e-4);
  }
}

TYPED_TEST(QbCases, BIsTheProjectionOfTallAndWideMatrices) {
  const Dense A = this->random.decay(200, 150);
  for (const Dense& X : {A, adjoint(A)}) {
    for (const Finder finder : every_finder) {
      const Outcome o = this->run(finder, X, relative(2e-3));
      EXPECT_TRUE(good(o));
      EXPECT_TRUE(close(o.B, adjoint(o.Q) * o.A, 20 * this->eps));
    }
  }
}

TYPED_TEST(QbCases, TinyAndEmptyShapes) {
  Options options;
  options.max_rank = 50;
  const std::vector<std::array<Index, 3>> shapes = {{7, 5, 5}, {1, 9, 1}, {9, 1, 1},
                                                    {1, 1, 1}, {0, 4, 0}, {4, 0, 0}};
  for (const auto& [m, n, expected] : shapes) {
    const Dense A = this->random.gaussian(m, n);
    for (const Finder finder : every_finder) {
      for (const Target target : {relative(1e-4), rank(50)}) {
        const auto by_rows = this->template upload<Kokkos::LayoutRight>(A);
        for (const Outcome& o : {this->run(finder, A, target, options),
                                 this->run_view(finder, by_rows, target, options)}) {
          EXPECT_TRUE(good(o));
          EXPECT_EQ(o.rank(), expected);
          EXPECT_LE(o.true_error(), 20 * this->eps);
        }
      }
    }
  }
}

TYPED_TEST(QbCases, AFirstSketchIsNotAskedForMoreSamplesThanItHolds) {
  const Outcome o =
      this->run(Finder::sampling, this->random.of_rank(150, 3000, 80), relative(1e-2));
  EXPECT_TRUE(good(o));
  EXPECT_LE(o.rank(), 85);
}

TYPED_TEST(QbCases, ASparseSketchFindsAFewLargeColumnsThatComeLast) {
  Dense A = 1e-5 * this->random.gaussian(150, 1200);
  const Dense large = this->random.gaussian(150, 20);
  A = beside(A, large);
  Options options;
  options.sketch = Sketch::sparse_sign;
  for (const Finder finder : every_finder) {
    const Outcome o = this->run(finder, A, relative(2e-2), options);
    EXPECT_TRUE(good(o));
    EXPECT_LE(o.rank(), 22);
  }
}

TYPED_TEST(QbCases, ADiagonalMatrixNeedsMoreThanOneSketch) {
  const Dense A = generate(800, 800, [](Index i, Index j) { return i == j && i % 10 < 3 ? 1 : 0; });
  Options options;
  options.sketch = Sketch::sparse_sign;
  const Outcome o = this->run(Finder::sampling, A, relative(1e-2), options);
  EXPECT_TRUE(good(o));
  EXPECT_LE(o.rank(), 246);
}

TYPED_TEST(QbCases, NoiseUnderTheToleranceDoesNotCostFullRank) {
  const double tolerance = this->single ? 1e-3 : 1e-8;
  const Dense signal = this->random.of_rank(400, 300, 5);
  const Dense noise = this->random.gaussian(400, 300);
  const Dense A =
      signal + static_cast<double>(0.8 * tolerance * norm(signal) / norm(noise)) * noise;
  for (const Finder finder : every_finder) {
    const Outcome o = this->run(finder, A, relative(tolerance));
    EXPECT_TRUE(good(o));
    EXPECT_LE(o.rank(), 40);
  }
}

}  // namespace
}  // namespace rangeholder::test
