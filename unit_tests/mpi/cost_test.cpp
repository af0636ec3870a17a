// Counts what a call sends, which docs/mpi.md lists.

#include "mpi/traffic.hpp"
#include "mpi/world.hpp"
#include "support/imitated_gpu.hpp"
#include "support/tools.hpp"

namespace rangeholder::test {
namespace {

using Costs = World<On<double, Host>>;

TEST_F(Costs, AProcessWithASmallShardAllocatesNoFullLengthColumn) {
  if (world_size() == 1) GTEST_SKIP() << "it takes two processes";
  constexpr Index length = 100000;
  constexpr Index r = 6;
  for (const int large : {0, world_size() - 1}) {
    const Index own = world_rank() == large ? length : 50;
    const Dense A =
        Generator(false, world_rank()).gaussian(own, r) * Generator(false, 9).gaussian(r, 100);
    for (const Side side : both_sides) {
      for (const Route route : every_route) {
        const auto X = upload(side == Side::rows ? A : adjoint(A));
        const Events events = watch([&] {
          Context<Exec> fresh;
          rank_by(route, fresh, distribution(side), X, relative(1e-10));
        });
        const bool holds_a_factor = events.peak_bytes >= length * r * 8;
        const bool holds_two_columns = events.peak_bytes >= length * 2 * 8;
        EXPECT_TRUE(world_rank() == large ? holds_a_factor : !holds_two_columns)
            << events.peak_bytes;
      }
    }
  }
}

TEST_F(Costs, ABlockSendsWhatTheModelSays) {
  if (world_size() == 1) GTEST_SKIP() << "one process sends nothing";
  constexpr Index m = 900;
  constexpr Index n = 800;
  constexpr Index w = 128;
  constexpr Index k = w;
  const Dense A = random.gaussian(m, n);
  const int levels = world_size() > 2 ? 2 : 1;
  // `on_block` adds one word, in a collective of its own, and one more `synchronize`.
  const auto expect = [&](Route route, Side side, int collectives, Index words) {
    const auto X = upload(shard(side, Split::even(side == Side::rows ? m : n), A));
    Traffic second;
    Options options;
    options.block_size = w;
    options.sketch = Sketch::gaussian;
    options.on_block = [&](Progress) {
      second = std::exchange(traffic, {});
      return true;
    };
    if (route == Route::qb) qb(ctx, distribution(side), X, rank(k + w), options);
    if (route == Route::in_place) qb_in_place(ctx, distribution(side), X, rank(k + w), options);
    const bool has_tree = side == Side::rows && ctx.backend().tuning().sharded_gram_width > w;
    const int passes = has_tree ? 2 * levels : 0;
    EXPECT_EQ(second.collectives, collectives + 1);
    EXPECT_EQ(second.collective_words, words + 1);
    EXPECT_EQ(second.synchronizes, collectives + passes + 2);
    if (world_rank() == 0) {
      EXPECT_EQ(second.sent_words, passes / 2 * (w * w + 1));
    }
  };
  expect(Route::qb, Side::rows, 9, k * w + 6 * w * w + 34 * w + 1);
  expect(Route::in_place, Side::rows, 8, 6 * w * w + w * n + 2 * w + 1);

  detail::Tuning householder;
  householder.sharded_gram_width = detail::Tuning::never;
  ctx.backend().set_tuning(householder);
  expect(Route::qb, Side::rows, 5, k * w + 3 * w * w + 32 * w + w);
  expect(Route::in_place, Side::rows, 4, 3 * w * w + w * n + w);
  expect(Route::qb, Side::columns, 4, m * w + (m - k) * w + w * w + w);
  expect(Route::in_place, Side::columns, 4, 2 * (m - k) * w + w * w + w);
}

#ifndef RANGEHOLDER_HAS_DEVICE
// The imitated GPU defers its work until a fence, and its memory starts as NaN.
TEST_F(Costs, ADevicesBuffersAreReadyWhetherStagedOrNot) {
  const Dense A = random.decay(300, 280);
  for (const DeviceBuffers buffers : {DeviceBuffers::staged, DeviceBuffers::direct}) {
    for (const Side side : both_sides) {
      const auto where = (side == Side::rows ? by_rows : by_columns)(MPI_COMM_WORLD, buffers);
      const auto X = upload(shard(side, Split::even(side == Side::rows ? 300 : 280), A));
      Choices choices;
      const auto lanes = std::make_shared<Lanes>(choices, "");
      const auto backend = make_imitated_gpu(lanes);
      ViewIn<Kokkos::LayoutLeft> B;
      const auto make_b = [&](Index r) {
        return ref(B = poisoned(r, static_cast<Index>(X.extent(1))));
      };
      const auto range =
          detail::QbCall<Scalar>{{where, detail::dense_operand(ref(X)), relative(1e-8), {}}, make_b}
              .run(*backend);
      const auto Q = poisoned(static_cast<Index>(X.extent(0)), range.basis.size());
      range.q(*backend, ref(Q));
      lanes->drain();
      EXPECT_EQ(backend->pinned().bytes() > 0,
                buffers == DeviceBuffers::staged && world_size() > 1);
      const Dense whole_q = side == Side::rows ? stacked(download(Q)) : download(Q);
      const Dense whole_b =
          side == Side::rows ? download(B) : adjoint(stacked(adjoint(download(B))));
      EXPECT_TRUE(good({A, whole_q, whole_b, relative(1e-8), eps, range.summary.accuracy.status,
                        range.summary.accuracy.error, range.summary.accuracy.kind}));
    }
  }
}
#endif

}  // namespace
}  // namespace rangeholder::test
