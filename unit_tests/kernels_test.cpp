#include "accuracy/rounding_model.hpp"
#include "backend/kernels/random.hpp"
#include "backend/kernels/sparse_sketch.hpp"
#include "dense/norms.hpp"
#include "support/operators.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(Kernels);

// The known answers published with Random123.
TEST(Random, PhiloxGivesThePublishedWords) {
  using detail::kernel::philox;
  EXPECT_THAT(philox({{0, 0, 0, 0}}, 0).word,
              testing::ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox({{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}}, 0x299f31d0a4093822).word,
              testing::ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Random, TheProbeFactorsFailLessThanOnceInTenBillion) {
  // P(chi^2_d < d / f^2) is the chance that a Poisson count of mean d / (2 f^2) reaches d / 2.
  const auto failure = [](int degrees, double factor) {
    const double mean = degrees / (2 * factor * factor);
    double chance = 0;
    for (int k = degrees / 2; k < 400; ++k) {
      chance += std::exp(k * std::log(mean) - mean - std::lgamma(k + 1));
    }
    return chance;
  };
  for (const int degrees : {32, 64, 128}) {
    EXPECT_LT(failure(degrees, detail::probe_factor(degrees)), 1e-10) << degrees;
    EXPECT_GT(failure(degrees, 0.98 * detail::probe_factor(degrees)), 1e-10) << degrees;
  }
}

// Its rows start and end at every kind of place in a GPU's runs and groups of entries.
TYPED_TEST(Kernels, TheSparseProductAddsRowsOfEveryLength) {
  constexpr Index n = 40000;
  const std::vector<Index> lengths{128, 0, 1, n, 127, 129, 16384, 0, 300, 33000};
  const Dense A = generate(static_cast<Index>(lengths.size()), n, [&](Index i, Index j) {
    return j < lengths[i] ? static_cast<double>(1 + (i + j) % 7) : 0.0;
  });
  const Dense X =
      generate(n, 35, [](Index j, Index c) { return static_cast<double>((j + c) % 11 - 4); });
  const auto S = as_sparse(RANGEHOLDER_FIXTURE, A);
  const auto Y = this->poisoned(A.rows, X.cols);
  S.apply(this->ctx, this->upload(X), Y);
  EXPECT_EQ(download(Y), A * X);  // All the sums are small integers.
}

TYPED_TEST(Kernels, GaussianEntriesDependOnTheirPositionAlone) {
  auto& kernels = this->ctx.backend().template kernels<typename TestFixture::Scalar>();
  const auto whole = this->poisoned(2001, 50);
  const auto part = this->poisoned(7, 5);
  kernels.gaussian({5, 1}, 0, this->ref(whole));
  kernels.gaussian({5, 1}, 20, this->ref(part));
  const Dense G = download(whole);
  EXPECT_EQ(download(part), block(G, 0, 20, 7, 5));
  kernels.gaussian({5, 2}, 20, this->ref(part));
  EXPECT_FALSE(download(part) == block(G, 0, 20, 7, 5));

  Complex mean = 0;
  double fourth = 0;
  for (const Complex g : G.entries) {
    mean += g / 100050.0;
    fourth += std::norm(g) * std::norm(g) / 100050.0;
  }
  EXPECT_LT(std::abs(mean), 0.015);
  EXPECT_NEAR(fourth, this->complex ? 2 : 3, 0.15);
  EXPECT_TRUE(close(adjoint(G) * G, 2001.0 * identity(50), 1.1 * std::sqrt(51 / 2001.0)));
}

TYPED_TEST(Kernels, TheSketchIsAProductWithFourSignsInEachRow) {
  auto& kernels = this->ctx.backend().template kernels<typename TestFixture::Scalar>();
  const auto sketch = [&](const auto& A, Index width) {
    const auto Y = this->poisoned(A.extent(0), width);
    kernels.sparse_sketch({3, 4}, this->ref(A), this->ref(Y));
    return download(Y);
  };
  for (const Index width : {4, 40, 600}) {
    const Dense Omega = sketch(this->upload(identity(150)), width);
    const auto written = this->poisoned(150, width);
    kernels.sparse_signs({3, 4}, this->ref(written));
    EXPECT_EQ(download(written), Omega);
    double sum = 0;
    for (Index i = 0; i < 150; ++i) {
      const auto row = block(Omega, i, 0, 1, width).entries;
      const auto plus = std::count(row.begin(), row.end(), 1.0);
      const auto minus = std::count(row.begin(), row.end(), -1.0);
      EXPECT_EQ(plus + minus, 4);
      EXPECT_EQ(std::count(row.begin(), row.end(), 0.0), width - 4);
      sum += static_cast<double>(plus - minus);
    }
    EXPECT_LT(std::abs(sum), 100);
    for (const Index m : {1, 17, 1100}) {
      const Dense A = this->random.gaussian(m, 150);
      EXPECT_TRUE(close(sketch(this->upload(A), width), A * Omega, 20 * this->eps));
      EXPECT_EQ(sketch(this->template upload<Kokkos::LayoutRight>(A), width),
                sketch(this->upload(A), width));
    }
  }
}

TYPED_TEST(Kernels, OnePassGivesTwoSketchesAndTheNorm) {
  auto& kernels = this->ctx.backend().template kernels<typename TestFixture::Scalar>();
  const Dense A = this->rounded(Dense(1100, 301, 0.1) + 1e-3 * this->random.gaussian(1100, 301));
  const auto left = this->upload(A);
  const auto right = this->template upload<Kokkos::LayoutRight>(A);
  const auto alone = [&](std::uint32_t id, Index width) {
    const auto Y = this->poisoned(1100, width);
    kernels.sparse_sketch({3, id}, this->ref(left), this->ref(Y));
    return download(Y);
  };
  for (const auto X : {this->ref(left), this->ref(right)}) {
    const auto Y = this->poisoned(1100, 60);
    const auto Z = this->poisoned(1100, 16);
    const Kokkos::View<double*, typename TestFixture::Memory> total("total", 1);
    kernels.sketch_twice(X, {3, 4}, this->ref(Y), {3, 0}, this->ref(Z),
                         detail::output<double, typename TestFixture::Exec>(total));
    EXPECT_EQ(download(Y), alone(4, 60));
    EXPECT_EQ(download(Z), alone(0, 16));
    long double squares = 0;
    for (Index i = 0; i < A.rows; ++i) squares += std::pow(norm(block(A, i, 0, 1, A.cols)), 2);
    EXPECT_NEAR(download(total)(0, 0).real() / squares, 1, 4e-15);
  }
}

using DeviceKernels = Typed<On<Kokkos::complex<float>, Host>>;

TEST_F(DeviceKernels, TheGatherAndTheScatterAgreeBitForBit) {
  detail::Scratch& scratch = ctx.backend().scratch();
  for (const auto& [m, n, width] :
       {std::array<Index, 3>{1, 1, 4}, {31, 5, 40}, {33, 900, 12}, {200, 300, 400}}) {
    const detail::Scratch::Frame frame(scratch);
    const auto pattern = detail::kernel::take_pattern(Host(), scratch, {3, 4}, n, width);
    const Dense A = random.gaussian(m, n);
    const auto left = upload(A);
    const auto right = upload<Kokkos::LayoutRight>(A);
    const auto scattered = poisoned(m, width);
    ctx.backend().kernels<Scalar>().sparse_sketch({3, 4}, ref(left), ref(scattered));
    for (const auto X : {ref(left), ref(right)}) {
      const auto gathered = poisoned(m, width);
      detail::kernel::gather_sketch(Host(), scratch, detail::DenseRef<Scalar>(X), pattern,
                                    ref(gathered));
      EXPECT_EQ(download(gathered), download(scattered));
    }
  }
}

TYPED_TEST(Kernels, SumsOfSquaresAreRightToAFewUlpsOfADouble) {
  auto& backend = this->ctx.backend();
  for (const auto& [m, n] :
       {std::pair<Index, Index>{1, 1}, {3, 200000}, {200000, 3}, {1100, 700}}) {
    for (const Dense& made : {Dense(m, n, {0.1, 0.3}), this->random.gaussian(m, n)}) {
      const auto left = this->upload(made);
      const auto right = this->template upload<Kokkos::LayoutRight>(made);
      const Dense A = download(left);
      long double total = 0;
      long double last_row = 0;
      for (Index i = 0; i < m; ++i) {
        last_row = std::pow(norm(block(A, i, 0, 1, n)), 2);
        total += last_row;
      }
      for (const auto X : {this->ref(left), this->ref(right)}) {
        EXPECT_NEAR(detail::sum_squares(backend, X, 0.5) / total, 0.25, 1e-15);
        EXPECT_NEAR(detail::row_squares(backend, X, 0.5).back() / last_row, 0.25, 1e-15);
      }
    }
  }
}

}  // namespace
}  // namespace rangeholder::test
