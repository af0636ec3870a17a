// Options::memory_limit.

#include <fstream>

#include "accuracy/error_curve.hpp"
#include "support/problems.hpp"
#include "support/structured.hpp"
#include "support/tools.hpp"
#include "tpl/memory.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(MemoryLimit);

/// A limit with room for that many entries, beside what any call needs.
template <class Fixture>
std::size_t room_for(Fixture& fixture, double entries) {
  Options none;
  none.memory_limit = 0;
  const auto f = qb(fixture.ctx, Fixture::upload(Dense(1, 1, 1)), rank(1), none);
  return f.needed_memory() + static_cast<std::size_t>(entries) * sizeof(typename Fixture::Scalar);
}

/// Returns call(), and checks that a cold context stays under the limit for it.
template <class Fixture, class Body>
auto within(Fixture& fixture, std::size_t limit, const Body& call) {
  auto& backend = fixture.ctx.backend();
  fixture.ctx.release_scratch();
  std::optional<decltype(call())> result;
  const Events events = watch([&] { result.emplace(call()); });
  // Kokkos Tools do not see what the workers allocate.
  const std::size_t workers = backend.scratch_bytes() - backend.scratch().bytes() -
                              backend.held().bytes() - backend.pinned().bytes();
  if (result->rank() > 0) {  // NOLINT(bugprone-unchecked-optional-access)
    EXPECT_LE(events.peak_bytes + workers, limit);
  }
  return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access)
}

TYPED_TEST(MemoryLimit, NoCallExceedsIt) {
  int stopped = 0;
  const int count = trials() / 4;
  for (int trial = 0; trial < count; ++trial) {
    Generator draw(this->complex, 77 + trial);
    const Index n = draw.integer(30, 200);
    const double rate = 2 * draw.uniform();
    const Dense G = draw.gaussian(draw.integer(1000, 3000), n);
    Dense A = this->rounded(
        generate(G.rows, n, [&](Index i, Index j) { return G(i, j) * std::pow(1 + j, -rate); }));
    if (draw.integer(0, 2) == 0) A = adjoint(A);
    const Form form = every_form.at(draw.integer(0, 4));
    const Index call = draw.integer(0, 2);
    Target target = draw.integer(0, 5) == 0 ? rank(draw.integer(1, n))
                                            : relative(std::pow(1e-3, draw.uniform()));
    if (call < 2 && target.rank == 0 && draw.integer(0, 3) == 0) target.norm = Norm::spectral;
    Options options;
    if (draw.integer(0, 3) == 0) options.power_iterations = 1;
    const double columns = (target.norm == Norm::spectral ? 1500 : 100) + 1200 * draw.uniform();
    const std::size_t limit = room_for(*this, columns * static_cast<double>(G.rows));
    options.memory_limit = limit;
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", call " << call << ", form "
                                    << static_cast<int>(form) << ", " << A.rows << " x " << A.cols);
    const auto run = [&](const auto& a) {
      if (call == 0)
        return this->outcome(
            A, within(*this, limit, [&] { return qb(this->ctx, a, target, options); }), target);
      return svd_outcome(A,
                         within(*this, limit, [&] { return svd(this->ctx, a, target, options); }),
                         target, this->eps);
    };
    const auto X = this->upload(A);
    const Outcome o =
        call < 2 ? in_form(RANGEHOLDER_FIXTURE, form, A, run)
                 : this->outcome(A,
                                 within(
                                     *this, limit,
                                     [&] { return qb_in_place(this->ctx, X, target, options); }),
                                 target);
    EXPECT_TRUE(truthful(o));
    EXPECT_THAT(o.status, testing::AnyOf(Status::converged, Status::memory_limit));
    if (o.status == Status::memory_limit) ++stopped;
  }
  EXPECT_GT(stopped, 0);
  EXPECT_LT(stopped, count);
}

TYPED_TEST(MemoryLimit, EighAndInterpolativeKeepToItToo) {
  int stopped = 0;
  for (int trial = 0; trial < 20; ++trial) {
    Generator draw(this->complex, 177 + trial);
    const Index n = draw.integer(300, 600);
    const Dense G = draw.gaussian(n, n);
    const double rate = draw.uniform();
    const Dense A = this->rounded(generate(n, n, [&](Index i, Index j) {
      return (G(i, j) + std::conj(G(j, i))) * std::pow((1 + i) * (1 + j), -rate);
    }));
    const Target target = relative(std::pow(1e-3, draw.uniform()));
    const std::size_t limit =
        room_for(*this, (300 + 3000 * draw.uniform()) * static_cast<double>(n));
    Options options;
    options.memory_limit = limit;
    SCOPED_TRACE("trial " + std::to_string(trial));
    const Outcome o = in_form(RANGEHOLDER_FIXTURE, every_form.at(trial % 5), A, [&](const auto& a) {
      if (trial % 2 == 0) {
        return id_outcome(
            A, within(*this, limit, [&] { return interpolative(this->ctx, a, target, options); }),
            target, this->eps);
      }
      const auto f = within(*this, limit, [&] { return eigh(this->ctx, a, target, options); });
      return eigh_outcome(A, download(f.vectors()), f, target, this->eps);
    });
    EXPECT_TRUE(truthful(o));
    stopped += static_cast<int>(o.status == Status::memory_limit && o.rank() > 0);
  }
  EXPECT_GE(stopped, 3);
}

TYPED_TEST(MemoryLimit, AResultReportsTheRankAndMemoryNeeded) {
  const Dense G = this->random.gaussian(20000, 1);
  const auto A = as_sparse(RANGEHOLDER_FIXTURE, generate(20000, 200, [&](Index i, Index j) {
                             return i % 200 == j ? G(i, 0) * std::pow(0.96, j) : 0;
                           }));
  Options options;
  options.memory_limit = room_for(*this, 450 * 20000);
  const auto first = svd(this->ctx, A, relative(0.01), options);
  EXPECT_EQ(first.status(), Status::memory_limit);
  EXPECT_GT(first.rank(), 16);
  EXPECT_GT(first.needed_memory(), *options.memory_limit);

  options.memory_limit = first.needed_memory() * 5 / 4;
  const auto second = svd(this->ctx, A, relative(0.01), options);
  EXPECT_TRUE(second.converged());
  EXPECT_NEAR(first.needed_rank(), second.rank(), 0.25 * second.rank());
  EXPECT_EQ(second.needed_rank(), 0);

  options.memory_limit = 0;
  const auto none = qb(this->ctx, A, rank(7), options);
  EXPECT_EQ(none.status(), Status::memory_limit);
  EXPECT_EQ(none.rank(), 0);
  EXPECT_EQ(none.error(), 1);
  EXPECT_EQ(none.needed_rank(), 7);
  options.memory_limit = none.needed_memory();
  EXPECT_TRUE(qb(this->ctx, A, rank(7), options).converged());
  options.max_rank = 3;
  EXPECT_EQ(qb(this->ctx, A, rank(7), options).status(), Status::max_rank);
}

// A call starts only if its estimate of memory fits the limit, so that must be near its real use.
TYPED_TEST(MemoryLimit, ALowRankOfALongTableAsksForAboutWhatItUses) {
  for (const Index n : {6, 70, 100}) {
    const auto A = this->upload(this->random.of_rank(20000, n, 2));
    const auto check = [&](const auto& call) {
      Options options;
      options.on_block = [](Progress) { return true; };
      options.memory_limit = 0;
      const std::size_t limit = call(options).needed_memory();
      options.memory_limit = limit;
      EXPECT_TRUE(within(*this, limit, [&] { return call(options); }).converged());
      const detail::Backend& backend = this->ctx.backend();
      const Index tiles =
          std::min<Index>(backend.tuning().tile_entries * backend.workers(), 20000 * 100);
      EXPECT_LE(limit, room_for(*this, 20000 * 120 + 2 * tiles));
    };
    check([&](const Options& options) { return qb(this->ctx, A, rank(2), options); });
    check([&](const Options& options) { return svd(this->ctx, A, rank(2), options); });
    check([&](const Options& options) { return qb_in_place(this->ctx, A, rank(2), options); });
  }
}

// LAPACK takes a copy of A, and work areas of about six squares on the shorter side.
TYPED_TEST(MemoryLimit, TheDirectSvdHoldsLittleBesideACopy) {
  for (const auto& [m, n] : {std::pair<Index, Index>(1000000, 2), {300, 300}}) {
    const auto A = this->upload(this->random.gaussian(m, n));
    const Target all = rank(n);
    Options options;
    options.method = Method::direct;
    const auto result =
        static_cast<std::size_t>((m + n) * n) * sizeof(typename TestFixture::Scalar);
    const auto lapack =
        static_cast<std::size_t>((m + 6 * n) * n) * sizeof(typename TestFixture::Scalar);
    const auto tiles = static_cast<double>((1 + this->ctx.backend().workers()) << 19);
    const bool by_lapack = this->ctx.description().find("lapack") != std::string::npos;
    const std::size_t limit = room_for(*this, tiles) + result + (by_lapack ? 1 : 4) * lapack;
    EXPECT_EQ(within(*this, limit, [&] { return svd(this->ctx, A, all, options); }).rank(), n);
  }
}

TYPED_TEST(MemoryLimit, RefiningKeepsWhatWasFound) {
  const Dense A = this->rounded(this->random.decay(200, 150));
  const auto X = this->upload(A);
  auto f = qb(this->ctx, X, relative(0.05));
  const Index found = f.rank();
  Options options;
  options.memory_limit = 0;
  f.refine(this->ctx, X, relative(1e-4), options);
  EXPECT_EQ(f.status(), Status::memory_limit);
  EXPECT_EQ(f.rank(), found);
  EXPECT_TRUE(truthful(this->outcome(A, f, relative(1e-4))));
}

TEST(MemoryModel, TheForecastFollowsFlatGeometricAndPowerLawSpectra) {
  const auto forecast = [](const std::function<double(double)>& squared_error, double goal) {
    std::vector<double> seen(201);
    for (std::size_t k = 0; k < seen.size(); ++k) seen[k] = squared_error(static_cast<double>(k));
    return detail::forecast_rank(seen, goal, 10000);
  };
  EXPECT_NEAR(forecast([](double k) { return 1 - k / 10000; }, 0.25), 7500, 100);
  EXPECT_NEAR(forecast([](double k) { return std::exp(-k / 100); }, std::exp(-9)), 900, 10);
  EXPECT_NEAR(forecast([](double k) { return 1 / (1 + k); }, 1e-3), 1000, 50);
  EXPECT_EQ(forecast([](double) { return 1; }, 0.5), 10000);
}

TEST(MemoryModel, TheTightestControlGroupCounts) {
  const auto root =
      std::filesystem::path(testing::TempDir()) / ("groups" + std::to_string(getpid()));
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("unified", "0::/job/step\n");
  write("job/step/memory.max", "max\n");
  write("job/memory.max", "1000\n");
  write("job/memory.current", "700\n");
  write("job/memory.stat", "anon 550\ninactive_file 100\nactive_file 50\n");
  write("legacy", "5:cpu:/other\n4:memory:/job\n");
  write("memory/job/memory.limit_in_bytes", "500\n");
  write("memory/job/memory.usage_in_bytes", "100\n");
  EXPECT_EQ(tpl::room_in_control_groups(root / "unified", root), 450);
  EXPECT_EQ(tpl::room_in_control_groups(root / "legacy", root), 400);
  EXPECT_EQ(tpl::room_in_control_groups(root / "missing", root), HUGE_VAL);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace rangeholder::test
