#include "backend/backend.hpp"
#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

using detail::Scratch;

TEST(Context, ScratchFramesNestAndReuseTheirMemory) {
  rangeholder::Context<> ctx;
  Scratch& scratch = ctx.backend().scratch();
  const Scratch::Frame outer(scratch);
  const auto first = scratch.take<double>(10, 10);
  const double* inner_data = nullptr;
  {
    const Scratch::Frame inner(scratch);
    inner_data = scratch.take<double>(10, 10).data();
    EXPECT_GE(inner_data, first.data() + 100);
    scratch.take<double>(1000, 1000);
  }
  EXPECT_EQ(scratch.take<double>(10, 10).data(), inner_data);
  ctx.release_scratch();  // As a callback might: the chunk in use must stay.
  EXPECT_GT(ctx.scratch_bytes(), 0);
  EXPECT_LT(ctx.scratch_bytes(), 1000 * 1000);
}

TEST(Context, CallsOfGrowingSizeDoNotAccumulateScratch) {
  rangeholder::Context<> ctx;
  for (Index megabytes = 1; megabytes <= 30; ++megabytes) {
    const Scratch::Frame frame(ctx.backend().scratch());
    ctx.backend().scratch().take<char>(1 << 20, megabytes);
  }
  EXPECT_LE(ctx.scratch_bytes(), 60 << 20);
  ctx.release_scratch();
  EXPECT_EQ(ctx.scratch_bytes(), 0);
}

TEST(Context, RunningOutOfMemoryIsAnErrorThatLeavesItUsable) {
  rangeholder::Context<> ctx;
  EXPECT_THAT(
      [&] {
        const Scratch::Frame frame(ctx.backend().scratch());
        ctx.backend().scratch().take<char>(Index{1} << 30, Index{1} << 28);
      },
      testing::ThrowsMessage<ProviderError>(testing::MatchesRegex(
          ".*out of memory: could not allocate .* MiB for rangeholder::scratch")));
  const auto A = Typed<On<double, Device>>::upload(identity(5));
  EXPECT_EQ(qb(ctx, A, relative(0.1)).rank(), 5);
}

TEST(Context, AResultOutlivesItsContextAndWorksWithAnother) {
  const Dense A = Generator(false, 2).decay(200, 150);
  const auto view = Typed<On<double, Device>>::upload(A);
  const auto f = [&] {
    rangeholder::Context maker(Device{});
    return qb(maker, view, relative(1e-3));
  }();
  rangeholder::Context<> first;
  rangeholder::Context<> moved = std::move(first);
  EXPECT_LE(residual(A, download(f.q(moved)), download(f.b())), 1e-3 * norm(A));
}

TEST(Context, MoreRowsThanBlasCanIndexAreUnsupported) {
  rangeholder::Context<> ctx;
  const Kokkos::View<float**, Kokkos::LayoutLeft> A("A", Index{1} << 31, 0);
  EXPECT_THAT([&] { qb(ctx, A, relative(0.1)); }, throws<Unsupported>("2147483648 x 0"));
}

}  // namespace
}  // namespace rangeholder::test
