// What a warm call asks of a GPU, counted on an imitated one. docs/gpu.md has the budgets.

#include "support/imitated_gpu.hpp"
#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

template <class Configuration>
class Budgets : public Typed<Configuration> {
 public:
  Budgets() { this->ctx = rangeholder::Context<Host>(Host(), make_imitated_gpu(lanes)); }

  template <class Work>
  Counts count(const Work& work) {
    lanes->counts() = {};
    work();
    return lanes->counts();
  }

  /// The counts of the second of two calls.
  template <class Work>
  Counts warm(const Work& work) {
    work();
    const Counts counts = count(work);
    EXPECT_EQ(counts.allocations, 0);
    return counts;
  }

  /// Its columns are so long that every sum down them is cut into runs, with a few terms over.
  Dense tall(Index cols, Index rank, double tolerance) {
    return this->random.with_spectrum(4203, cols, std::min(cols, 2 * rank), [=](Index i) {
      return std::pow(tolerance, static_cast<double>(i) / static_cast<double>(rank));
    });
  }

  struct Call {
    Counts counts;
    int blocks;
  };

  Call find_range(bool in_place, const Dense& A, Target target, Index block_size) {
    Options options;
    options.block_size = block_size;
    int blocks = 0;
    options.on_block = [&](Progress) { return ++blocks > 0; };
    const Counts counts = warm([&] {
      blocks = 0;
      const auto X = this->upload(A);
      EXPECT_TRUE((in_place ? qb_in_place(this->ctx, X, target, options)
                            : qb(this->ctx, X, target, options))
                      .converged());
    });
    return {counts, blocks};
  }

  std::shared_ptr<Lanes> lanes = std::make_shared<Lanes>();
};
TYPED_TEST_SUITE(Budgets, RealConfigurations, ConfigurationName);

TYPED_TEST(Budgets, ARangeFinderWaitsOnceABlockAndSendsOnlyNorms) {
  const double tolerance = this->single ? 1e-3 : 1e-6;
  const Dense A = this->tall(600, 140, tolerance);
  for (const bool in_place : {false, true}) {
    for (const Target target : {relative(tolerance), rank(192)}) {
      for (const Index block_size : {0, 64}) {
        SCOPED_TRACE(testing::Message() << in_place << ", " << target.rank << ", " << block_size);
        const auto [counts, blocks] = this->find_range(in_place, A, target, block_size);
        EXPECT_LE(blocks, 4);
        EXPECT_LE(counts.waits, blocks + 4);
        EXPECT_LE(counts.launches, (in_place ? 16 : 20) * blocks + 30);
        EXPECT_LE(counts.bytes_to_host, 24 * 192);
      }
    }
  }
}

// With many blocks, the 30 launches that a call has to spare hide nothing.
TYPED_TEST(Budgets, EachFurtherBlockKeepsToItsShare) {
  struct Budget {
    bool in_place;
    Index rows;
    Index width;
    int launches;
  };
  for (const Budget& budget :
       {Budget{false, 4203, 16, 20}, Budget{true, 4203, 16, 17}, Budget{true, 1000, 64, 16}}) {
    const Dense A = this->random.gaussian(budget.rows, 800);
    const auto counts = [&](Index blocks) {
      return this->find_range(budget.in_place, A, rank(blocks * budget.width), budget.width).counts;
    };
    const Counts few = counts(4);
    const Counts many = counts(12);
    EXPECT_LE(many.waits - few.waits, 8);
    EXPECT_LE(many.launches - few.launches, budget.launches * 8);
  }
}

TYPED_TEST(Budgets, AnOverlappedPanelTakesNoMoreWaitsAndRunsOnTheSecondStream) {
  detail::Tuning tuning = detail::gpu_tuning();
  tuning.overlap_entries = 1;
  this->ctx.backend().set_tuning(tuning);
  const Counts counts =
      this->find_range(true, this->random.gaussian(4203, 300), rank(256), 32).counts;
  EXPECT_LE(counts.waits, 8 + 4);
  EXPECT_LE(counts.launches - counts.side_launches, 16 * 8 + 30);
  EXPECT_GE(counts.side_launches, 7 * 7);
  EXPECT_LE(counts.launches, 20 * 8 + 30);
}

TYPED_TEST(Budgets, AnAppendWaitsOnce) {
  auto qr = householder_qr(this->ctx, this->upload(this->random.gaussian(4203, 300)));
  qr.reserve(this->ctx, 400);
  for (const Index width : {1, 3, 32}) {
    const auto X = this->upload(this->random.gaussian(4203, width));
    const Counts counts = this->count([&] { qr.append_columns(this->ctx, X); });
    EXPECT_EQ(counts.waits, 1);
    EXPECT_LE(counts.launches, 20);
    EXPECT_LE(counts.bytes_to_host, 12);  // A norm, and the status of geqrf.
    EXPECT_EQ(counts.allocations, 0);
  }
}

TYPED_TEST(Budgets, EachMethodOfSvdKeepsToItsOwn) {
  struct Budget {
    Method method;
    int waits;
    int launches;
    std::size_t bytes;
  };
  const auto A = this->upload(this->tall(400, 60, 0.05));
  for (const Budget& budget :
       {Budget{Method::direct, 8, 70, 6500}, Budget{Method::gram, 7, 27, 4200},
        Budget{Method::krylov, 16, 200, 4700}, Budget{Method::sampling, 10, 112, 2600}}) {
    Options options;
    options.method = budget.method;
    const Counts counts =
        this->warm([&] { EXPECT_TRUE(svd(this->ctx, A, relative(0.05), options).converged()); });
    SCOPED_TRACE(to_string(budget.method));
    EXPECT_LE(counts.waits, budget.waits);
    EXPECT_LE(counts.launches, budget.launches);
    EXPECT_LE(counts.bytes_to_host, budget.bytes);
  }
}

TYPED_TEST(Budgets, AnAdamStepWaitsOnceUnlessItRefreshesItsBasis) {
  const auto G = this->upload(this->tall(400, 30, 0.05));
  const auto W = this->upload(Dense(4203, 400));
  AdamSettings settings;
  settings.refresh_interval = 2;
  LowRankAdam<typename TestFixture::Scalar, Host> adam(relative(0.05), settings);
  const auto step = [&] { adam.step(this->ctx, W, G); };
  for (int i = 0; i < 6; ++i) step();
  const Counts refreshing = this->count(step);
  const Counts plain = this->count(step);
  EXPECT_EQ(plain.waits, 1);
  EXPECT_LE(plain.launches, 5);
  EXPECT_EQ(plain.bytes_to_host, 8);
  EXPECT_EQ(plain.allocations, 0);
  EXPECT_LE(refreshing.waits, 4);
  EXPECT_LE(refreshing.launches, 97);
  EXPECT_LE(refreshing.bytes_to_host, 900);
}

}  // namespace
}  // namespace rangeholder::test
