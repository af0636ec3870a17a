#include "mpi/world.hpp"

namespace rangeholder::test {
namespace {

using ShardedAdam = World<On<double, Device>>;

TEST_F(ShardedAdam, AgreesWithOneProcessAndResumesExactly) {
  AdamSettings settings;
  settings.refresh_interval = 3;
  settings.weight_decay = 0.1;
  for (const auto& [m, n] : {std::pair(140, 190), std::pair(190, 140), std::pair(3, 8)}) {
    for (const Split& split : {Split::even(m), Split::ragged(random, m)}) {
      LowRankAdam<double> one(relative(0.02), settings);
      LowRankAdam<double> many(relative(0.02), settings, rows);
      const auto whole = upload(Dense(m, n));
      const auto own = upload<Kokkos::LayoutRight>(split.rows_of(Dense(m, n)));
      for (int step = 0; step < 8; ++step) {
        const Dense G = random.decay(m, n);
        const auto mine = upload<Kokkos::LayoutRight>(split.rows_of(G));
        LowRankAdam<double> resumed(relative(0.02), settings, rows);
        resumed.restore(ctx, many.state(ctx));
        const auto again = upload<Kokkos::LayoutRight>(download(own));
        one.step(ctx, whole, upload(G));
        many.step(ctx, own, mine);
        resumed.step(ctx, again, mine);
        EXPECT_EQ(many.rank(), one.rank());
        EXPECT_EQ(many.projector().side(), one.projector().side());
        EXPECT_EQ(download(again), download(own));
      }
      EXPECT_TRUE(close(stacked(download(own)), download(whole), 1e-9));
    }
  }
}

}  // namespace
}  // namespace rangeholder::test
