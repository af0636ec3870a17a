// The error guarantee on sharded matrices, checked against the gathered matrix.

#include "mpi/world.hpp"
#include "support/problems.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_WORLD_SUITE(Sharded);

template <class Fixture>
void expect_as_on_one_process(Fixture& fixture, Route route, const Dense& A, Target target) {
  const Index alone = rank_by(route, fixture.ctx, {}, Fixture::upload(A), target);
  for (const Side side : both_sides) {
    const Index size = side == Side::rows ? A.rows : A.cols;
    for (const Split& split : {Split::even(size), Split::ragged(fixture.random, size)}) {
      const Outcome o = fixture.run_split(route, side, Form::dense, split, A, target);
      if (is_judge()) {
        EXPECT_TRUE(good(o));
      }
      EXPECT_LE(std::abs(o.rank() - alone), 16) << "the narrowest block";
    }
  }
}

TYPED_TEST(Sharded, MeetsTheTargetAtTheSameRankAsOneProcess) {
  const double tight = this->single ? 2e-5 : 2e-12;  // Under sqrt(eps).
  const Dense deficient = this->random.of_rank(150, 130, 11);
  const Dense few_rows =
      generate(150, 130, [&](Index i, Index j) { return i > 138 ? deficient(i, j) : 0; });
  const std::vector<std::pair<Dense, Target>> cases = {
      {this->random.decay(360, 330), relative(2e-3)},
      {this->random.decay(360, 330), relative(tight)},
      {this->random.decay(140, 200), relative(2e-3, Norm::spectral)},
      {deficient, relative(tight)},
      {deficient, rank(40)},
      {few_rows, relative(tight)},
      {this->random.gaussian(90, 37), relative(tight)},
      {this->random.gaussian(5, 60), relative(tight)},
      {Dense(9, 7), rank(3)},
      {Dense(0, 4), relative(0.1)}};
  for (const auto& [A, target] : cases) {
    for (const Route route : every_route) {
      if (route == Route::in_place && target.norm == Norm::spectral) continue;
      expect_as_on_one_process(*this, route, A, target);
    }
  }
}

void draw_svd_options(Generator& generator, Side side, Form form, double eps, Problem& p) {
  const bool long_side = (side == Side::rows) == (p.A.rows >= p.A.cols);
  Method& method = p.options.method;
  method = random_method(generator, form <= Form::sparse && long_side, form <= Form::with_norm,
                         p.target);
  if (method == Method::gram && !long_side) method = Method::automatic;
  if (generator.integer(0, 7) == 0) p.options.residual_tolerance = std::sqrt(eps);
  if (p.options.residual_tolerance || method == Method::gram || method == Method::krylov)
    p.must_converge = false;
}

TYPED_TEST(Sharded, TheErrorGuaranteeHoldsOnRandomProblems) {
  for (int trial = 0; trial < trials() / 2; ++trial) {
    Generator generator(this->complex,
                        7919 * trial + 16 * world_size() + sizeof(typename TestFixture::Scalar));
    Problem p = random_problem(generator, this->eps);
    p.options.panel = Panel::automatic;
    const Route route = every_route.at(generator.integer(0, 2));
    const Side side = both_sides.at(generator.integer(0, 1));
    const Form form = every_form.at(generator.integer(0, route == Route::in_place ? 1 : 4));
    if (route != Route::in_place && p.target.kind == Target::Kind::relative &&
        generator.integer(0, 3) == 0)
      p.target.norm = Norm::spectral;
    if (generator.integer(0, 3) == 0) p.options.power_iterations = generator.integer(0, 2);
    if (route == Route::svd) {
      draw_svd_options(generator, side, form, this->eps, p);
    }
    const Split split = Split::ragged(generator, side == Side::rows ? p.A.rows : p.A.cols);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << p.kind);
    const Outcome o = this->run_split(route, side, form, split, p.A, p.target, p.options);
    if (is_judge()) {
      EXPECT_TRUE(p.must_converge ? good(o) : truthful(o));
    }
  }
}

TYPED_TEST(Sharded, TheSamplesAreThoseOfOneProcess) {
  const Dense A = this->rounded(this->random.gaussian(161, 151));
  for (const Sketch sketch : {Sketch::gaussian, Sketch::sparse_sign}) {
    Options options;
    options.sketch = sketch;
    const Dense alone = download(qb(this->ctx, this->upload(A), rank(20), options).q(this->ctx));
    for (const Side side : both_sides) {
      const Split split = Split::even(side == Side::rows ? A.rows : A.cols);
      const Outcome o = this->run_split(Route::qb, side, Form::dense, split, A, rank(20), options);
      // The two kinds of panel give complex columns different phases.
      EXPECT_TRUE(close(o.Q * upper(adjoint(o.Q) * alone), alone, 100 * this->eps));
    }
  }
}

TYPED_TEST(Sharded, AResultRefinesClonesAndApplies) {
  const Dense A = this->rounded(this->random.decay(330, 310));
  for (const Side side : both_sides) {
    const Split split = Split::ragged(this->random, side == Side::rows ? A.rows : A.cols);
    const auto own = this->upload(this->shard(side, split, A));
    auto f = qb(this->ctx, this->distribution(side), own, relative(1e-2)).clone(this->ctx);
    const Dense before = download(f.b());
    f.refine(this->ctx, own, relative(3e-5));
    EXPECT_TRUE(close(block(download(f.b()), 0, 0, before.rows, before.cols), before, 0));
    const Outcome o = this->gathered_qb(side, A, f, relative(3e-5));
    EXPECT_TRUE(good(o));

    const auto mine = [&](const Dense& X) { return side == Side::rows ? split.rows_of(X) : X; };
    const Dense X = this->rounded(this->random.gaussian(f.rank(), 3));
    const auto Y = this->poisoned(mine(o.Q).rows, 3);
    const auto back = this->template poisoned<Kokkos::LayoutRight>(f.rank(), 3);
    f.apply_q(this->ctx, this->upload(X), Y);
    f.apply_qh(this->ctx, Y, back);
    EXPECT_LE(norm(download(Y) - mine(o.Q * X)), 20 * this->eps * norm(X));
    EXPECT_TRUE(close(replicated(download(back)), X, 20 * this->eps));
  }
}

TYPED_TEST(Sharded, CentringUsesTheMeansOfTheWholeMatrix) {
  const Dense full = this->random.decay(120, 90) + Dense(120, 90, 0.01);
  const Dense half_zero =
      generate(120, 90, [&](Index i, Index j) { return i < 60 ? full(i, j) : 0; });
  for (const Dense& A : {this->rounded(full), this->rounded(half_zero)}) {
    const Dense whole = A - Dense(120, 120, 1.0 / 120) * A;
    for (const Side side : both_sides) {
      const Index size = side == Side::rows ? A.rows : A.cols;
      for (const Split& split : {Split::even(size), Split::ragged(this->random, size)}) {
        const auto a = centered(this->ctx, this->distribution(side),
                                this->upload(this->shard(side, split, A)));
        EXPECT_TRUE(good(this->run_shard(Route::svd, side, a, whole, relative(1e-2))));
        EXPECT_TRUE(good(this->run_shard(Route::qb, side, a, whole, relative(0.2))));
      }
    }
  }
}

TYPED_TEST(Sharded, LargeMeansAndFillValuesLoseNoDigits) {
  const Dense A = this->rounded(
      beside(this->random.gaussian(2000, 5) + Dense(2000, 5, 11000), Dense(2000, 1, 1e20)));
  for (const Split& split : {Split::even(A.rows), Split::ragged(this->random, A.rows)}) {
    const auto check = [&](const auto& own) {
      const auto a = centered(this->ctx, this->rows, own);
      const Dense exact = less_means(A, replicated(download(a.mean())));
      for (const Route route : {Route::qb, Route::svd}) {
        const Outcome o = this->run_shard(route, Side::rows, a, exact, relative(1e-3));
        EXPECT_TRUE(good(o));
        if (route == Route::svd) {
          EXPECT_EQ(o.rank(), 5);
        }
      }
    };
    check(this->template upload<Kokkos::LayoutRight>(split.rows_of(A)));
    check(as_sparse(*this, split.rows_of(A)));
  }
}

// Only the processes with several rows need to copy such a shard.
TYPED_TEST(Sharded, ACentredShardMayBeStridedBothWays) {
  for (const Index n : {30, 120}) {
    const Dense A = this->rounded(this->random.decay(3000, n) + Dense(3000, n, 0.1));
    const Dense own = Split::all_on_first(3000).rows_of(A);
    const auto parent =
        this->upload(generate(2 * own.rows, n, [&](Index i, Index j) { return own(i / 2, j); }));
    const Kokkos::View<typename TestFixture::Scalar**, Kokkos::LayoutStride,
                       typename TestFixture::Memory>
        X(parent.data(), Kokkos::LayoutStride(own.rows, 2, n, std::max<Index>(2 * own.rows, 2)));
    const auto a = centered(this->ctx, this->rows, X);
    const Dense exact = less_means(A, replicated(download(a.mean())));
    for (const Route route : {Route::qb, Route::svd})
      EXPECT_TRUE(good(this->run_shard(route, Side::rows, a, exact, relative(0.1))));
  }
}

TYPED_TEST(Sharded, AThinMatrixIsFactoredDirectlyAlongItsLongSide) {
  const Dense tall = this->rounded(this->random.decay(3000, 30));
  for (const Side side : both_sides) {
    const Dense A = side == Side::rows ? tall : adjoint(tall);
    for (const Split& split : {Split::ragged(this->random, 3000), Split::all_on_first(3000)}) {
      const auto check = [&](Method asked, Method taken) {
        Options options;
        options.method = asked;
        const auto f = qb(this->ctx, this->distribution(side),
                          this->upload(this->shard(side, split, A)), relative(2e-2), options);
        EXPECT_EQ(f.method(), taken);
        EXPECT_EQ(f.rank(), 14);
        EXPECT_TRUE(good(this->gathered_qb(side, A, f, relative(2e-2))));
      };
      check(Method::automatic, Method::gram);
      check(Method::direct, Method::direct);
    }
  }
}

TYPED_TEST(Sharded, OneProcessThatIsShortOfMemoryStopsAll) {
  const Dense A = this->random.gaussian(200, 150);
  Options options;
  if (world_rank() == world_size() - 1) options.memory_limit = 0;
  for (const Route route : every_route) {
    const Outcome o = this->run_split(route, Side::rows, Form::dense, Split::even(200), A,
                                      relative(0.1), options);
    EXPECT_EQ(o.status, Status::memory_limit);
    EXPECT_TRUE(truthful(o));
  }
}

TYPED_TEST(Sharded, AnOperatorMayBeShardedOnBothSides) {
  const Distribution both = by_rows_and_columns(MPI_COMM_WORLD);
  for (const auto& [m, n] : {std::pair(70, 50), std::pair(50, 70), std::pair(40, 6)}) {
    const Dense A = this->rounded(this->random.decay(m, n));
    const Split range = n == 6 ? Split::all_on_first(m) : Split::ragged(this->random, m);
    const Communicating<TestFixture> a{A, range, Split::ragged(this->random, n)};
    EXPECT_TRUE(
        qb(this->ctx, both, rangeholder::adjoint(this->ctx, a), relative(1e-3)).converged());
    for (const Target target : {relative(1e-3), relative(1e-2, Norm::spectral), rank(5)}) {
      auto f = qb(this->ctx, both, a, relative(0.5));
      f.refine(this->ctx, a, target);
      Outcome o = this->outcome(A, f, target);
      o.Q = stacked(o.Q);
      o.B = adjoint(stacked(adjoint(o.B)));
      EXPECT_TRUE(good(o));
      const auto s = svd(this->ctx, both, a, target);
      Dense U = stacked(download(s.u()));
      EXPECT_TRUE(
          good(from_svd(A, U, download(s.s()), stacked(download(s.v())),
                        {{}, {}, {}, target, this->eps, s.status(), s.error(), s.error_kind()})));
    }
  }
}

}  // namespace
}  // namespace rangeholder::test
