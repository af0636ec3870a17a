// The promise, over seeded random problems. RANGEHOLDER_TEST_TRIALS sets how many.

#include "support/operators.hpp"
#include "support/problems.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(QbProperty);

TYPED_TEST(QbProperty, ThePromiseHoldsForEveryCallFormAndNorm) {
  for (int trial = 0; trial < trials(); ++trial) {
    Generator generator(this->complex, 1000003 * trial + sizeof(typename TestFixture::Scalar));
    Problem p = random_problem(generator, this->eps);
    const Form form = every_form.at(generator.integer(0, 4));
    const Call call = generator.integer(0, 2) == 0 ? Call::qb : Call::svd;
    if (p.target.kind == Target::Kind::relative && generator.integer(0, 3) == 0)
      p.target.norm = Norm::spectral;
    if (generator.integer(0, 3) == 0) p.options.power_iterations = generator.integer(0, 2);
    if (generator.integer(0, 7) == 0) p.options.residual_tolerance = std::sqrt(this->eps);
    const Form last_direct = call == Call::svd ? Form::sparse : Form::by_rows;
    p.options.method =
        random_method(generator, form <= last_direct, form <= Form::with_norm, p.target);
    // These two are not made for tight tolerances, and may then end in rounding_limit.
    const bool squares = p.options.method == Method::gram || p.options.method == Method::krylov;
    SCOPED_TRACE(testing::Message()
                 << to_string(p.options.method) << ", "
                 << "trial " << trial << ", " << p.kind << ", form " << static_cast<int>(form)
                 << (call == Call::qb ? ", qb" : ", svd")
                 << (p.target.norm == Norm::spectral ? ", spectral" : ""));
    const Outcome o = run_as(RANGEHOLDER_FIXTURE, call, form, p.A, p.target, p.options);
    EXPECT_TRUE(p.must_converge && !squares && !p.options.residual_tolerance ? good(o)
                                                                             : truthful(o));
    EXPECT_LE(o.rank(), p.options.max_rank);
  }
}

// The last value that is kept lies from well over the rounding of X^H X to well under it.
TYPED_TEST(QbProperty, ThePromiseHoldsWhereSquaringStopsBeingSafe) {
  for (int trial = 0; trial < trials() / 2; ++trial) {
    Generator draw(this->complex, 3000017 * trial + sizeof(typename TestFixture::Scalar));
    const Index n = draw.integer(12, 120);
    const Index k = draw.integer(2, n / 2);
    const Index large = draw.integer(1, k - 1);
    const double last = std::sqrt(this->eps * std::pow(10, 6 * draw.uniform() - 1));
    const double power = 0.1 + 2 * draw.uniform();
    const auto value = [&](Index i) {
      return i < large
                 ? 1
                 : std::min(
                       last * std::pow(static_cast<double>(i + 1) / static_cast<double>(k), -power),
                       1.0);
    };
    Dense A = draw.with_spectrum(n * draw.integer(1, 10), n, n, value);
    if (draw.integer(0, 2) == 0) A = adjoint(A);
    const Target target =
        std::array{rank(k), relative(last), relative(last, Norm::spectral)}.at(draw.integer(0, 2));
    Options options;
    options.method =
        std::array{Method::automatic, Method::gram, Method::krylov}.at(draw.integer(0, 2));
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << to_string(options.method));
    const Outcome o = run_as(RANGEHOLDER_FIXTURE, Call::svd, every_form.at(draw.integer(0, 3)), A,
                             target, options);
    EXPECT_TRUE(options.method == Method::automatic ? good(o) : truthful(o));
    if (options.method != Method::automatic) continue;
    const std::vector<double> truth = singular_values(o.A);
    const double share = target.kind == Target::Kind::rank ? 1e-3 : 1e-2;
    for (Index i = 0; i < o.rank(); ++i)
      EXPECT_NEAR(o.S(i, 0).real(), truth[i], share * truth[i] + 8 * this->eps);
  }
}

TYPED_TEST(QbProperty, ThePromiseHolds) {
  for (int trial = 0; trial < trials(); ++trial) {
    Generator generator(this->complex, 4 * trial + sizeof(typename TestFixture::Scalar));
    const Problem p = random_problem(generator, this->eps);
    SCOPED_TRACE("trial " + std::to_string(trial) + ", " + p.kind);
    for (const Finder finder : every_finder) {
      const Outcome o =
          trial % 2 == 0 ? this->run(finder, p.A, p.target, p.options)
                         : this->run_view(finder, this->template upload<Kokkos::LayoutRight>(p.A),
                                          p.target, p.options);
      EXPECT_TRUE(p.must_converge ? good(o) : truthful(o));
      EXPECT_LE(o.rank(), p.options.max_rank);
    }
  }
}

}  // namespace
}  // namespace rangeholder::test
