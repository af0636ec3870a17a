// The parts of a GPU's provider and memory that only an imitation can provoke.

#include "support/imitated_gpu.hpp"

#include "backend/kernels/equilibrate.hpp"
#include "backend/kernels/gram_square.hpp"
#include "backend/kernels/squares.hpp"
#include "support/operators.hpp"
#include "support/tools.hpp"

namespace rangeholder::test {

/// The host's threads, in Kokkos's own teams as on a device.
struct InHostTeams {
  using memory_space = InHostTeams;
  operator Host() const { return {}; }  // NOLINT(google-explicit-constructor)
};

}  // namespace rangeholder::test

template <>
struct rangeholder::detail::Launcher<rangeholder::test::InHostTeams> : Launcher<test::Host> {};

namespace rangeholder::test {
namespace {

class ImitatedGpu : public Typed<On<float, Host>> {
 public:
  ImitatedGpu() { ctx = rangeholder::Context<Host>(Host(), make_imitated_gpu(lanes)); }

  Typed<On<float, Host>>& fixture() { return *this; }
  int rough_products() { return std::exchange(lanes->counts().rough_products, 0); }

  std::shared_ptr<Lanes> lanes = std::make_shared<Lanes>();
};

TEST_F(ImitatedGpu, SamplesAreRoughOnlyWhereThatCostsNoRank) {
  const Dense A = random.with_spectrum(700, 600, 300, [](Index i) { return std::pow(0.95, i); });
  for (const Finder finder : {Finder::sampling, Finder::in_place}) {
    const Outcome loose = run(finder, A, relative(6e-3));  // The best rank is 100.
    EXPECT_GT(rough_products(), 0);
    EXPECT_TRUE(good(loose));
    EXPECT_LE(loose.rank(), 135);
    EXPECT_TRUE(good(run(finder, A, rank(200))));
    EXPECT_EQ(rough_products(), 0);
    EXPECT_LE(run(finder, A, relative(1e-4)).rank(), 243);  // The best rank is 180.
    // Deflating samples what is left, so its last blocks may be rough even then.
    EXPECT_TRUE(rough_products() == 0 || finder == Finder::in_place);
  }
}

TEST_F(ImitatedGpu, RoughSamplesCannotBreakThePromiseAtAnyTolerance) {
  detail::Tuning tuning = detail::gpu_tuning();
  tuning.rough_samples = 1e-30;
  ctx.backend().set_tuning(tuning);
  for (const Dense& A :
       {random.decay(400, 300), random.of_rank(400, 300, 20), Dense(400, 300, 0.1)}) {
    for (const Target target : {relative(1e-3), relative(1e-4), relative(100 * eps), rank(20)}) {
      for (const Finder finder : every_finder) EXPECT_TRUE(as_promised(run(finder, A, target)));
      Options options;
      options.method = Method::sampling;
      EXPECT_TRUE(as_promised(run_as(fixture(), Call::svd, Form::by_rows, A, target, options)));
      EXPECT_GT(rough_products(), 0);
    }
  }
}

TEST_F(ImitatedGpu, AnInaccurateFastSvdIsDoneAgainAndAnAccurateOneIsNot) {
  imitate(Imitation::worst_gpu);
  if (provider_under_test() != Provider::automatic) GTEST_SKIP();
  Options options;
  options.method = Method::direct;
  const auto attempts = [&](const Dense& A) {
    const Events events = watch([&] {
      EXPECT_TRUE(
          good(run_as(fixture(), Call::svd, Form::by_rows, A, relative(100 * eps), options)));
    });
    return std::count_if(events.regions.begin(), events.regions.end(), [](const std::string& name) {
      return name.rfind("rangeholder::small_svd::", 0) == 0;
    });
  };
  EXPECT_EQ(attempts(random.gaussian(700, 400)), 1);
  EXPECT_EQ(attempts(random.of_rank(80, 40, 5)), 2);
  EXPECT_EQ(attempts(random.gaussian(80, 7)), 2);
}

TEST_F(ImitatedGpu, AVendorsFailureThrowsAtTheNextWaitAndOnlyThen) {
  detail::Queue& queue = ctx.backend().queue();
  const std::array status{0, 7};
  for (const int& value : status) queue.expect_success("geqrf", &value);
  EXPECT_EQ(lanes->counts().waits, 0);
  EXPECT_THAT([&] { queue.fence("a test"); }, throws<ProviderError>("geqrf returned info = 7"));
  EXPECT_NO_THROW(queue.fence("a test"));
}

TEST_F(ImitatedGpu, AResultsMemoryIsUsedAgainOnlyOnceTheResultHasEnded) {
  detail::Backend& backend = ctx.backend();
  auto first = backend.allocate<float>("first", 1000, 10);
  const float* const address = first.ref.data();
  auto second = backend.allocate<float>("second", 1000, 10);
  EXPECT_NE(second.ref.data(), address);
  first = {};
  EXPECT_EQ(ctx.scratch_bytes(), 40000);
  EXPECT_EQ(backend.allocate<float>("third", 1000, 10).ref.data(), address);
  backend.allocate<char>("too large to keep", 300, 1 << 20);
  EXPECT_EQ(ctx.scratch_bytes(), 40000);
  ctx.release_scratch();
  EXPECT_EQ(ctx.scratch_bytes(), 0);
  imitate(Imitation::none);
  EXPECT_EQ(watch([&] { second = {}; }).live_bytes, -40000);
}

TEST_F(ImitatedGpu, KokkossTeamsGiveWhatATeamOfOneDoes) {
  imitate(Imitation::none);
  const Dense Y = random.gaussian(90, 37);
  const auto results = [&](const auto& exec) {
    const auto X = upload(Y);
    const auto all = poisoned(37, 3 * 37);
    const auto G = Typed<On<double, Host>>::upload(adjoint(Y) * Y);
    const auto numbers = Typed<On<double, Host>>::upload(Dense(90, 3));
    const auto in = detail::output<double, Host>(numbers);
    const auto part = [&](Index i) { return ref(all).col_range(37 * i, 37 * (i + 1)); };
    detail::Scratch& scratch = ctx.backend().scratch();
    detail::kernel::factor_gram_square<std::decay_t<decltype(exec)>, float>(
        exec, scratch, detail::output<double, Host>(G), 1e-6,
        {ref(X).row_range(0, 37), part(0), part(1), in.col_range(0, 1)}, part(2));
    detail::kernel::equilibrate(exec, scratch, ref(X), in.col_range(1, 2));
    detail::kernel::row_squares(exec, scratch, ref(X), 1, in.col_range(2, 3));
    return std::array{download(X), download(all), download(numbers)};
  };
  const auto alone = results(detail::Threads());
  const auto together = results(InHostTeams());
  for (std::size_t i = 0; i < alone.size(); ++i)
    EXPECT_TRUE(close(together.at(i), alone.at(i), 1e-15));
}

}  // namespace
}  // namespace rangeholder::test
