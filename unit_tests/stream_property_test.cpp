// The promise for streams and `pod`, over seeded random problems.

#include "support/problems.hpp"
#include "support/streaming.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(StreamProperty);

TYPED_TEST(StreamProperty, ThePromiseHoldsInEveryOrderAndInnerProduct) {
  for (int trial = 0; trial < trials(); ++trial) {
    Generator draw(this->complex, 5000011 * trial + sizeof(typename TestFixture::Scalar));
    Problem p = random_problem(draw, this->eps);
    const auto weighting = static_cast<Weighting>(p.A.rows > 400 ? 0 : draw.integer(0, 2));
    // The orders and the weights would take the smallest scales out of the normal numbers.
    if (norm(p.A) < 1) p.A = times_power_of_two(p.A, -std::ilogb(norm(p.A) + 1e-300L) / 2);
    const Snapshots s = in_some_order(draw, p.A);
    StreamingSettings settings;
    settings.max_rank = p.options.max_rank;
    settings.center = draw.integer(0, 3) == 0;
    if (p.target.kind == Target::Kind::absolute) {
      const double share = std::pow(200 * this->eps, draw.uniform());
      p.target.tolerance =
          share * static_cast<double>(norm(s.A)) / (weighting == Weighting::none ? 1 : 256);
    }
    const Index width = std::array<Index, 4>{1, draw.integer(2, 9), draw.integer(10, 99), 5000}.at(
        draw.integer(0, 3));
    SCOPED_TRACE(testing::Message()
                 << "trial " << trial << ", " << p.kind << ", " << s.kind << ", weighting "
                 << static_cast<int>(weighting) << (settings.center ? ", centred" : ""));
    const Outcome o = run_stream(RANGEHOLDER_FIXTURE, s.A, p.target, width, settings, weighting);
    // The stored mean is rounded at the size of the snapshots, and not of what is left of them.
    const bool mean_dominates =
        settings.center && (p.kind == "nearly constant" || s.kind == "repeating" || s.A.cols < 4);
    EXPECT_TRUE(p.must_converge && !mean_dominates ? good(o) : truthful(o));
    EXPECT_LE(o.rank(), settings.max_rank);
    if (p.target.kind == Target::Kind::rank) {
      EXPECT_EQ(o.rank(), std::min({p.target.rank, s.A.rows, s.A.cols, settings.max_rank}));
    }
  }
}

TYPED_TEST(StreamProperty, TheRankIsNearTheBestAndTheErrorIsMeasured) {
  for (int trial = 0; trial < trials() / 4; ++trial) {
    Generator draw(this->complex, 6000011 * trial + sizeof(typename TestFixture::Scalar));
    const double tightest = this->single ? 2e-4 : 1e-12;
    const double tolerance =
        trial % 3 == 0 ? tightest : 0.1 * std::pow(10 * tightest, draw.uniform());
    const auto k = static_cast<double>(draw.integer(5, 70));
    const Index n = draw.integer(300, 600);
    const double power = 0.5 + std::log(1 / tolerance) / std::log(k);
    const std::array<std::function<double(Index)>, 2> spectra{
        [&](Index i) { return std::pow(tolerance, static_cast<double>(i) / k); },
        [&](Index i) { return std::pow(i + 1, -power); }};
    const Index kind = draw.integer(0, 2);
    const Snapshots s =
        in_some_order(draw, kind == 2 ? travelling_pulse(200, n, 5 * k)
                                      : draw.with_spectrum(200, n, 200, spectra.at(kind)));
    const Target target = draw.integer(0, 1) == 0
                              ? relative(tolerance)
                              : absolute(tolerance * static_cast<double>(norm(s.A)));
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", kind " << kind << ", " << s.kind
                                    << ", target " << static_cast<int>(target.kind));
    const Outcome o = run_stream(RANGEHOLDER_FIXTURE, s.A, target, draw.integer(1, 40));
    EXPECT_TRUE(good(o));
    EXPECT_LE(10 * (o.rank() - 2), 11 * best_rank(o.A, target));
    if (o.true_error() > target.tolerance / 2) {
      EXPECT_EQ(o.kind, ErrorKind::measured);
    }
  }
}

TYPED_TEST(StreamProperty, PodKeepsThePromiseForEveryForm) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  for (int trial = 0; trial < trials() / 4; ++trial) {
    Generator draw(this->complex, 7000003 * trial + sizeof(typename TestFixture::Scalar));
    const Dense A = this->rounded(draw.decay(draw.integer(1, 150), draw.integer(1, 150)));
    const auto weighting = static_cast<Weighting>(draw.integer(1, 2));
    const Dense L = factor_of(weighting, A.rows, this->complex);
    const Target target = relative(std::pow(100 * this->eps, draw.uniform()));
    SCOPED_TRACE("trial " + std::to_string(trial));
    const Outcome o = in_form(fixture, every_form.at(draw.integer(0, 4)), A, [&](const auto& a) {
      return with_inner_product(fixture, weighting, L, 0, A.rows, [&](const auto& M) {
        return svd_outcome(A, pod(this->ctx, a, M, target), target, this->eps);
      });
    });
    EXPECT_TRUE(good(in_norm_of(L, o)));
  }
}

}  // namespace
}  // namespace rangeholder::test
