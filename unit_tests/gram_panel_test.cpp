// The Gram panel, alone and in the methods that use it.

#include "qr/gram_panels.hpp"
#include "support/operators.hpp"

namespace rangeholder::test {
namespace {

template <class Configuration>
class GramPanel : public Typed<Configuration> {
 public:
  using Scalar = typename Configuration::Scalar;

  GramPanel() { this->ctx.backend().set_tuning(detail::gpu_tuning()); }

  struct Factored {
    Dense Q;
    Dense R;
  };

  /// Adds Y's columns in two panels that share a block, or as many of them as the panels keep.
  Factored factor(const Dense& Y, double least) {
    detail::Backend& backend = this->ctx.backend();
    const auto from = this->upload(Y);
    const auto R = this->upload(Dense(Y.cols, Y.cols));
    detail::Reflectors<Scalar> basis(Y.rows);
    detail::GramPanels<Scalar> panels(backend, basis, {1, std::ilogb(norm(Y) + 1e-300)});
    for (const Index end : {(Y.cols + 1) / 2, Y.cols}) {
      const Index k = basis.size();
      if (k == end) break;
      const auto staged = basis.stage(backend, end - k, Y.cols);
      backend.kernels<Scalar>().copy(this->ref(from).col_range(k, end), staged);
      basis.apply_adjoint(backend, staged);
      panels.factor(end - k, least, this->ref(R).block(0, k, end, end - k));
      if (!panels.settle()) break;
    }
    const auto Q = this->poisoned(Y.rows, basis.size());
    basis.form(backend, 0, this->ref(Q));
    return {download(Q), block(download(R), 0, 0, basis.size(), basis.size())};
  }

  /// In the 2-norm. A plain sum of equal terms would itself be off by more than is allowed.
  static double loss_of_orthogonality(const Dense& Q) {
    constexpr Index run = 64;
    Dense sum = -1.0 * identity(Q.cols);
    for (Index i = 0; i < Q.rows; i += run) {
      const Dense part = block(Q, i, 0, std::min(run, Q.rows - i), Q.cols);
      sum = sum + adjoint(part) * part;
    }
    return singular_values(sum).front();
  }
};
TYPED_TEST_SUITE(GramPanel, Configurations, ConfigurationName);

TYPED_TEST(GramPanel, ItFactorsIndependentColumnsAtAnyScale) {
  for (const auto& [m, n] :
       {std::pair<Index, Index>(1, 1), {50, 2}, {9, 7}, {700, 75}, {5000, 33}}) {
    for (const int exponent : {0, this->single ? 90 : 900, this->single ? -90 : -900}) {
      const Dense Y = this->rounded(times_power_of_two(this->random.gaussian(m, n), exponent));
      const auto f = this->factor(Y, 1e-3);
      ASSERT_EQ(f.Q.cols, n);
      EXPECT_LE(this->loss_of_orthogonality(f.Q), 30 * this->eps);
      EXPECT_TRUE(close(f.Q * f.R, Y, 20 * this->eps));
    }
  }
}

// On a GPU, a race within the team would show here.
TYPED_TEST(GramPanel, ItGivesTheSameBitsEveryTime) {
  const Dense Y = this->random.gaussian(520, 2 * detail::compiled::team_side);
  const Dense first = this->factor(Y, 1e-3).R;
  ASSERT_EQ(first.cols, Y.cols);
  for (int repeat = 0; repeat < 2; ++repeat) EXPECT_EQ(this->factor(Y, 1e-3).R, first);
}

TYPED_TEST(GramPanel, ItStopsAtTheFirstDependentColumn) {
  const Dense Y = this->rounded(this->random.of_rank(300, 40, 7));
  const auto f = this->factor(Y, 1e-3);
  ASSERT_EQ(f.Q.cols, 7);
  EXPECT_TRUE(close(f.Q * (adjoint(f.Q) * Y), Y, 1000 * this->eps));
  EXPECT_EQ(this->factor(Dense(30, 8), 1e-3).Q, columns(identity(30), 0, 1));
}

TYPED_TEST(GramPanel, QIsOrthonormalEvenIfCholeskyGoesOnThroughRounding) {
  const Dense steep =
      this->random.with_spectrum(400, 60, 60, [](Index i) { return std::pow(0.2, i); });
  const Dense kahan = generate(120, 100, [](Index i, Index j) {
    return i > j ? 0 : std::pow(0.95, i) * (i == j ? 1 : -0.31);
  });
  for (const Dense& Y : {steep, kahan, this->random.of_rank(300, 40, 3), Dense(5000, 16, 0.1)})
    EXPECT_LE(this->loss_of_orthogonality(this->factor(Y, 0).Q), 100 * this->eps);
}

TYPED_TEST(GramPanel, TheFindersKeepQOrthonormalOnHardInput) {
  const Dense graded =
      generate(400, 400, [](Index i, Index j) { return i == j ? std::pow(0.5, i) : 0; });
  const Dense steep =
      this->random.with_spectrum(500, 400, 60, [](Index i) { return std::pow(0.3, i); });
  for (const Dense& A : {this->random.of_rank(500, 400, 5), Dense(5000, 200, 0.1), graded, steep}) {
    for (const Target target : {relative(1e-3), relative(100 * this->eps), rank(60)}) {
      for (const Finder finder : every_finder) {
        const Outcome o = this->run(finder, A, target);
        EXPECT_TRUE(as_promised(o));
        EXPECT_LE(this->loss_of_orthogonality(o.Q), 100 * this->eps);
        if (target.kind != Target::Kind::rank) {
          EXPECT_LE(o.rank(), 1.2 * std::log2(1 / target.tolerance) + 16);
        }
      }
    }
  }
}

TYPED_TEST(GramPanel, HouseholdersPanelsKeepQOrthonormalOnEqualRowsToo) {
  this->ctx.backend().set_tuning({});
  for (const Finder finder : every_finder)
    EXPECT_LE(this->loss_of_orthogonality(this->run(finder, Dense(5000, 200, 0.1), rank(60)).Q),
              100 * this->eps);
}

TYPED_TEST(GramPanel, TheRankStaysNearTheBest) {
  for (const double tolerance : {this->single ? 1e-2 : 1e-6, this->single ? 1e-4 : 1e-13}) {
    for (const Index k : {40, 150}) {
      const Dense A = this->random.with_spectrum(800, 700, 2 * k, [&](Index i) {
        return std::pow(tolerance, static_cast<double>(i) / static_cast<double>(k));
      });
      for (const Finder finder : {Finder::automatic, Finder::in_place}) {
        const Outcome o = this->run(finder, A, relative(tolerance));
        EXPECT_TRUE(good(o));
        EXPECT_LE(o.rank(), this->single ? 1.35 * k : 1.2 * k + 16) << tolerance;
      }
    }
  }
}

}  // namespace
}  // namespace rangeholder::test
