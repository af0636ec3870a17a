#include "support/adam_model.hpp"
#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_SUITE_OVER(Projectors, RealConfigurations);

template <class Fixture>
using ProjectorFor = Projector<typename Fixture::Scalar, typename Fixture::Exec>;

TYPED_TEST(Projectors, TheSideFollowsTheShapeEvenAtFullRank) {
  for (const auto& [m, n] : {std::pair(48, 160), std::pair(160, 48), std::pair(48, 48)}) {
    for (const BasisSide asked : {BasisSide::shorter, BasisSide::left, BasisSide::right}) {
      const bool left = asked == BasisSide::shorter ? m <= n : asked == BasisSide::left;
      ProjectorFor<TestFixture> p(relative(1e-4), asked);
      for (const Index r : {5, 48, 3}) {
        const Dense G = this->rounded(this->random.of_rank(m, n, r));
        p.update(this->ctx, this->upload(G));
        EXPECT_EQ(p.side(), left ? BasisSide::left : BasisSide::right);
        EXPECT_EQ(p.rank(), r);
        const Dense P = download(p.basis());
        const auto R = p.project(this->ctx, this->upload(G));
        EXPECT_TRUE(close(download(R), left ? adjoint(P) * G : G * P, 20 * this->eps));
        EXPECT_TRUE(close(download(p.project_back(this->ctx, R)), G, 100 * this->eps));
      }
    }
  }
}

TYPED_TEST(Projectors, TheProjectionMeetsTheTargetAtNearlyTheSmallestRank) {
  for (const auto& [m, n] : {std::pair(200, 150), std::pair(150, 200)}) {
    const Dense G = this->rounded(this->random.decay(m, n));
    ProjectorFor<TestFixture> p(relative(2e-3));
    p.update(this->ctx, this->template upload<Kokkos::LayoutRight>(G));
    const Dense back = download(p.project_back(this->ctx, p.project(this->ctx, this->upload(G))));
    EXPECT_TRUE(p.converged());
    EXPECT_TRUE(close(back, G, std::min(2e-3, 1.05 * p.error())));
    EXPECT_LE(p.rank(), 22 + 3);
    EXPECT_LE(orthogonality(download(p.basis())), 20 * this->eps);
  }
}

TYPED_TEST(Projectors, ALargeGradientOfExactRankGetsThatRank) {
  ProjectorFor<TestFixture> p(relative(this->single ? 1e-4 : 1e-10));
  p.update(this->ctx, this->upload(this->random.of_rank(300, 200, 9)));
  EXPECT_EQ(p.rank(), 9);
}

TYPED_TEST(Projectors, ProjectingBackScalesAndAccumulatesInAnyLayout) {
  for (const BasisSide side : {BasisSide::left, BasisSide::right}) {
    const Dense G = this->rounded(this->random.of_rank(30, 20, 4));
    const Dense start = this->rounded(this->random.gaussian(60, 20));
    ProjectorFor<TestFixture> p(relative(1e-3), side);
    p.update(this->ctx, this->upload(G));
    const auto R =
        this->template upload<Kokkos::LayoutRight>(download(p.project(this->ctx, this->upload(G))));
    const auto check = [&](const auto& W) {
      for (const double beta : {1.0, 0.5, 0.0}) {
        const Dense before = download(W);
        p.project_back(this->ctx, R, W, -3, beta);
        EXPECT_TRUE(close(download(W), beta * before - 3 * G, 50 * this->eps));
      }
    };
    const auto parent = this->upload(start);
    check(this->upload(block(start, 0, 0, 30, 20)));
    check(this->template upload<Kokkos::LayoutRight>(block(start, 0, 0, 30, 20)));
    check(typename TestFixture::template ViewIn<Kokkos::LayoutStride>(
        parent.data(), Kokkos::LayoutStride(30, 2, 20, 60)));
    const auto unread = this->poisoned(30, 20);
    p.project_back(this->ctx, R, unread);
    EXPECT_TRUE(close(download(unread), G, 50 * this->eps));
  }
}

TYPED_TEST(Projectors, AnOutputMayBeItsInput) {
  const Dense G = this->rounded(this->random.gaussian(40, 40));
  ProjectorFor<TestFixture> p(rank(40));
  const auto X = this->upload(G);
  p.update(this->ctx, X);
  p.project(this->ctx, X, X);
  p.project_back(this->ctx, X, X);
  EXPECT_TRUE(close(download(X), G, 50 * this->eps));
  rangeholder::adjoint(this->ctx, X).apply(this->ctx, X, X);
  EXPECT_TRUE(close(download(X), adjoint(G) * G, 50 * this->eps));
}

TYPED_TEST(Projectors, ARowMajorGradientIsNotCopied) {
  const auto G = this->template upload<Kokkos::LayoutRight>(this->random.of_rank(900, 700, 3));
  ProjectorFor<TestFixture> p(relative(1e-3));
  p.update(this->ctx, G);
  this->ctx.release_scratch();
  p.project_back(this->ctx, p.project(this->ctx, G), G, 1, 0.5);
  EXPECT_LT(this->ctx.scratch_bytes(), G.size() * sizeof(typename TestFixture::Scalar) / 4);
}

TYPED_TEST(Projectors, MomentsSurviveARotatedBasisThatContainsTheOld) {
  for (const BasisSide side : {BasisSide::left, BasisSide::right}) {
    const auto turn = [&](const Dense& X) { return side == BasisSide::left ? X : adjoint(X); };
    const Dense U = this->random.orthonormal(40, 9);
    ProjectorFor<TestFixture> p(relative(1e-4), side);
    p.update(this->ctx, this->upload(turn(columns(U, 0, 6) * this->random.of_rank(6, 50, 6))));
    const Dense old_basis = download(p.basis());
    AdamModel model{Dense(6, 50), Dense(6, 50)};
    for (int step = 0; step < 3; ++step) model.advance({}, this->random.gaussian(6, 50));
    const auto M = this->upload(turn(model.M));
    const Dense before = download(p.project_back(this->ctx, M));

    p.update(this->ctx, this->upload(turn(U * this->random.of_rank(9, 50, 9))));
    ASSERT_EQ(p.rank(), 9);
    const auto moved =
        p.transfer_moments(this->ctx, M, this->upload(turn(model.V)), model.corrections({}));
    EXPECT_TRUE(close(download(p.project_back(this->ctx, moved.first)), before, 50 * this->eps));
    for (const Complex v : download(moved.second).entries)
      EXPECT_TRUE(v.real() >= 0 && std::isfinite(v.real()));
    model.carry(adjoint(download(p.basis())) * old_basis, model.corrections({}));
    EXPECT_TRUE(close(turn(download(moved.second)), model.V, 50 * this->eps));
  }
}

TYPED_TEST(Projectors, BadInputChangesNothing) {
  ProjectorFor<TestFixture> p(relative(0.1));
  Dense G = this->random.gaussian(8, 12);
  EXPECT_THAT([&] { p.project(this->ctx, this->upload(G)); },
              throws<InvalidArgument>("call update first"));
  p.update(this->ctx, this->upload(G));
  const auto P = p.basis();
  EXPECT_THAT([&] { p.update(this->ctx, this->upload(adjoint(G))); },
              throws<InvalidArgument>("must be 8 x 12"));
  EXPECT_THAT([&] { p.project_back(this->ctx, this->upload(Dense(1, 1))); },
              throws<InvalidArgument>("R is 1 x 1"));
  EXPECT_THAT([&] { p.set_basis(this->ctx, 8, 12, this->upload(Dense(12, 2))); },
              throws<InvalidArgument>("must be 8 x 2"));
  const auto none = this->upload(Dense(0, 12));
  EXPECT_THAT(([&] { p.transfer_moments(this->ctx, none, none, BiasCorrections{0, 1}); }),
              throws<InvalidArgument>("correction is 0"));
  G(7, 11) = INFINITY;
  EXPECT_THROW(p.update(this->ctx, this->upload(G)), NonFiniteInput);
  EXPECT_EQ(p.basis().data(), P.data());
  EXPECT_TRUE(p.converged());
}

}  // namespace
}  // namespace rangeholder::test
