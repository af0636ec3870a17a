#include "support/problems.hpp"
#include "support/streams.hpp"
#include "support/structured.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(IdCases);
RANGEHOLDER_TYPED_SUITE(IdProperty);

TYPED_TEST(IdProperty, ThePromiseHoldsForEveryForm) {
  for (int trial = 0; trial < trials(); ++trial) {
    Generator draw(this->complex, 9000011 * trial + sizeof(typename TestFixture::Scalar));
    const Problem p = random_problem(draw, this->eps);
    const Form form = every_form.at(draw.integer(0, 4));
    SCOPED_TRACE(testing::Message()
                 << "trial " << trial << ", " << p.kind << ", form " << static_cast<int>(form));
    const Outcome o = run_id(RANGEHOLDER_FIXTURE, form, p.A, p.target, p.options);
    EXPECT_TRUE(p.must_converge ? good(o) : truthful(o));
    EXPECT_LE(o.rank(), p.options.max_rank);
    if (p.target.kind == Target::Kind::rank) {
      EXPECT_EQ(o.rank(), std::min({p.target.rank, p.A.rows, p.A.cols, p.options.max_rank}));
    }
  }
}

TYPED_TEST(IdCases, TheRankIsAboutThatOfQb) {
  const Dense slow = this->random.with_spectrum(
      400, 300, 300, [](Index i) { return 1.0 / static_cast<double>(i + 1); });
  for (const auto& [A, tolerance] :
       {std::pair(this->random.decay(300, 500), 1e-4), std::pair(slow, 0.08),
        std::pair(travelling_pulse(300, 900, 2000), 1e-4)}) {
    const Outcome o = run_id(RANGEHOLDER_FIXTURE, Form::dense, A, relative(tolerance));
    EXPECT_TRUE(good(o));
    EXPECT_LE(10 * (o.rank() - 2),
              11 * this->run(Finder::automatic, A, relative(tolerance)).rank());
  }
}

// Pivoting leaves Kahan's matrix in its order, where the coefficients grow exponentially.
TYPED_TEST(IdCases, KahansMatrixGetsSmallCoefficients) {
  const Index n = this->single ? 40 : 90;
  const Dense A = generate(n - 1, n, [](Index i, Index j) {
    const double entry = i == j ? 1 : -0.285 * static_cast<double>(i < j);
    return std::pow(std::sqrt(1 - 0.285 * 0.285), i) * entry * std::pow(0.999, j);
  });
  for (const Target target : {rank(n - 1), rank(n / 2), relative(1e-4)})
    EXPECT_TRUE(good(run_id(RANGEHOLDER_FIXTURE, Form::dense, A, target)));
}

TYPED_TEST(IdCases, ItTakesZeroRepeatedAndCentredColumns) {
  const Dense few = this->random.gaussian(150, 5);
  const Dense A = this->rounded(
      generate(150, 200, [&](Index i, Index j) { return j % 7 < 2 ? 0 : few(i, j % 7 - 2); }));
  EXPECT_EQ(run_id(RANGEHOLDER_FIXTURE, Form::dense, A, relative(1e-4)).rank(), 5);
  for (const Dense& matrix : {A, Dense(150, 200)}) {
    const Outcome padded = run_id(RANGEHOLDER_FIXTURE, Form::dense, matrix, rank(30));
    EXPECT_TRUE(good(padded));
    EXPECT_LE(padded.true_error(), 20 * this->eps);
  }
  const Dense far = this->rounded(this->random.decay(300, 80) + Dense(300, 80, 5));
  const auto C = centered(this->ctx, this->upload(far));
  const auto f = interpolative(this->ctx, C, relative(1e-2)).clone(this->ctx);
  EXPECT_TRUE(good(id_outcome(less_means(far, download(C.mean())), f, relative(1e-2), this->eps)));
}

TYPED_TEST(IdCases, ItStopsAndRefusesAsQbDoes) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  Dense A = this->random.gaussian(300, 300);
  Options options;
  options.on_block = [](Progress) { return false; };
  const Outcome stopped = run_id(fixture, Form::dense, A, relative(0.1), options);
  EXPECT_TRUE(truthful(stopped));
  EXPECT_EQ(stopped.status, Status::stopped);
  EXPECT_THAT([&] { run_id(fixture, Form::dense, A, relative(0.1, Norm::spectral)); },
              throws<Unsupported>("spectral"));
  A(4, 2) = NAN;
  EXPECT_THAT([&] { run_id(fixture, Form::dense, A, rank(3)); },
              throws<NonFiniteInput>("interpolative: A(4, 2)"));
}

TYPED_TEST(IdCases, DeimGivesThePivotsOfQr) {
  for (int trial = 0; trial < 12; ++trial) {
    const Index r = this->random.integer(0, 20);
    const Index m = r + this->random.integer(1, 200);
    const double last = trial % 2 == 0 ? 1 : std::pow(this->eps, 0.6);
    const Dense U = this->rounded(this->random.with_spectrum(m, r, r, [&](Index i) {
      return std::pow(last, static_cast<double>(i) / static_cast<double>(r));
    }));
    const auto points = trial % 3 == 0
                            ? deim(this->ctx, this->template upload<Kokkos::LayoutRight>(U))
                            : deim(this->ctx, this->upload(U));
    EXPECT_EQ(download_indices(points), pivots_of_rows(U)) << trial;
  }
}

TYPED_TEST(IdCases, DeimRefusesWhatHasNoPoints) {
  const auto points = [&](const Dense& U) { return [&, U] { deim(this->ctx, this->upload(U)); }; };
  EXPECT_THAT(points(this->random.of_rank(500, 8, 7)), throws<SingularMatrix>("their rank is 7"));
  EXPECT_THAT(points(Dense(5, 2)), throws<SingularMatrix>("their rank is 0"));
  EXPECT_THAT(points(Dense(2, 3, 1)), throws<InvalidArgument>("no more columns than rows"));
  EXPECT_THAT(points(Dense(3, 2, NAN)), throws<NonFiniteInput>("U(0, 0)"));
}

}  // namespace
}  // namespace rangeholder::test
