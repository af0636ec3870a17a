// What the range finders accept, refuse and hand back.

#include <sys/mman.h>

#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(QbInterface);

using Range = Kokkos::pair<Index, Index>;

TYPED_TEST(QbInterface, WrongValuesAreRefusedBeforeAnythingChanges) {
  const auto A = this->upload(this->random.gaussian(6, 5));
  const Dense before = download(A);
  const auto refused = [&](Target target, const Options& options, const char* text) {
    EXPECT_THAT([&] { qb(this->ctx, A, target, options); }, throws<InvalidArgument>(text));
    EXPECT_THAT([&] { qb_in_place(this->ctx, A, target, options); },
                throws<InvalidArgument>("rangeholder::qb_in_place: "));
  };
  refused(relative(-1), {}, "rangeholder::qb: the tolerance is -1");
  refused(absolute(NAN), {}, "the tolerance is nan");
  refused(rank(-2), {}, "the rank is -2");
  Options options;
  options.max_rank = -3;
  refused(relative(0.1), options, "max_rank is -3");
  options = {};
  options.block_size = -4;
  refused(relative(0.1), options, "block_size is -4");
  EXPECT_EQ(download(A), before);
}

TYPED_TEST(QbInterface, OneNonFiniteEntryIsFoundAndNamed) {
  std::vector<Complex> bad = {NAN, HUGE_VAL, -HUGE_VAL};
  if (this->complex) bad.insert(bad.end(), {{1, NAN}, {1, INFINITY}});
  const Dense clean = this->rounded(this->random.decay(130, 100));
  for (const Complex value : bad) {
    Dense A = clean;
    A(129, 99) = value;
    const auto view = this->template upload<Kokkos::LayoutRight>(A);
    for (const Target target : {relative(0.1), relative(2), rank(0)}) {
      EXPECT_THAT([&] { qb(this->ctx, view, target); }, throws<NonFiniteInput>("A(129, 99)"));
      EXPECT_THAT([&] { qb_in_place(this->ctx, view, target); }, throws<NonFiniteInput>("A(129"));
    }
    Dense after = download(view);
    after(129, 99) = clean(129, 99);
    EXPECT_EQ(after, clean);
  }
  EXPECT_TRUE(good(this->run(Finder::sampling, clean, relative(0.1))));
}

/// Runs both finders on `pick(parent)`, which covers the rows first + step i and the columns from 2
/// of a parent that is NaN elsewhere.
template <class Layout, class Fixture, class Pick>
void check_inside_parent(Fixture& fixture, Index first, Index step, const Pick& pick) {
  const Dense A = fixture.random.decay(140, 120);
  const auto inside = [&](Index i, Index j) {
    return i >= first && (i - first) % step == 0 && (i - first) / step < A.rows && j >= 2 &&
           j < 2 + A.cols;
  };
  for (const Finder finder : every_finder) {
    for (const Sketch sketch : {Sketch::gaussian, Sketch::sparse_sign}) {
      const auto parent =
          Fixture::template upload<Layout>(generate(300, 125, [&](Index i, Index j) {
            return inside(i, j) ? A((i - first) / step, j - 2) : NAN;
          }));
      Options options;
      options.sketch = sketch;
      EXPECT_TRUE(good(fixture.run_view(finder, pick(parent), relative(2e-3), options)));
      const Dense after = download(parent);
      EXPECT_EQ(
          generate(300, 125, [&](Index i, Index j) { return std::isnan(after(i, j).real()); }),
          generate(300, 125, [&](Index i, Index j) { return !inside(i, j); }));
    }
  }
}

TYPED_TEST(QbInterface, SubviewsAndStridesLeaveTheirPaddingAlone) {
  const auto inner = [](const auto& X) { return Kokkos::subview(X, Range(3, 143), Range(2, 122)); };
  check_inside_parent<Kokkos::LayoutLeft>(*this, 3, 1, inner);
  check_inside_parent<Kokkos::LayoutRight>(*this, 3, 1, inner);
  check_inside_parent<Kokkos::LayoutLeft>(*this, 0, 2, [](const auto& X) {
    return typename TestFixture::template ViewIn<Kokkos::LayoutStride>(
        X.data() + 2 * X.stride(1), Kokkos::LayoutStride(140, 2, 120, X.stride(1)));
  });
}

TYPED_TEST(QbInterface, HugeStridesGiveTheResultOfACompactCopy) {
  using T = typename TestFixture::Scalar;
  if constexpr (std::is_same_v<typename TestFixture::Memory, Kokkos::HostSpace>) {
    const Dense A = this->random.gaussian(4, 3);
    for (const std::size_t stride : {std::size_t{1} << 30, std::size_t{1} << 31}) {
      const std::size_t bytes = (2 * stride + 4) * sizeof(T);
      void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (memory == MAP_FAILED) GTEST_SKIP() << "cannot reserve the address space";
      const typename TestFixture::template ViewIn<Kokkos::LayoutStride> view(
          static_cast<T*>(memory), Kokkos::LayoutStride(4, 1, 3, stride));
      for (Index k = 0; k < 12; ++k) view(k % 4, k / 4) = to_scalar<T>(A.entries[k]);
      const Outcome compact = this->run(Finder::automatic, A, relative(1e-3));
      const auto f = qb(this->ctx, view, relative(1e-3));
      EXPECT_EQ(download(f.b()), compact.B);
      const auto g = qb_in_place(this->ctx, view, relative(1e-3)).clone(this->ctx);
      EXPECT_EQ(download(g.b()), compact.B);
      EXPECT_EQ(download(g.q(this->ctx)), compact.Q);
      munmap(memory, bytes);
    }
  } else {
    GTEST_SKIP() << "needs address space that is not memory";
  }
}

TYPED_TEST(QbInterface, ConstUnmanagedAndOneDimensionalViews) {
  using T = typename TestFixture::Scalar;
  using Space = typename TestFixture::Memory;
  const auto A = this->upload(this->random.decay(40, 30));
  const Kokkos::View<const T**, Kokkos::LayoutLeft, Space, Kokkos::MemoryUnmanaged> plain = A;
  const Qb<T, typename TestFixture::Exec> f = qb(this->ctx, plain, relative(1e-2));
  EXPECT_TRUE(good(this->outcome(download(A), f, relative(1e-2))));
  for (const Finder finder : every_finder) {
    EXPECT_TRUE(good(this->run_view(finder, Kokkos::subview(A, Kokkos::ALL, 3), relative(1e-4))));
    EXPECT_TRUE(good(this->run_view(finder, Kokkos::subview(A, 3, Kokkos::ALL), relative(1e-4))));
  }
}

TYPED_TEST(QbInterface, InPlaceBIsTheTopOfAAndKeepsItAlive) {
  auto A = this->template upload<Kokkos::LayoutRight>(this->random.decay(60, 50));
  const Dense before = download(A);
  const auto f = qb_in_place(this->ctx, A, absolute(1e-3));
  EXPECT_EQ(f.b().data(), A.data());
  const auto copy = f.clone(this->ctx);
  EXPECT_NE(copy.b().data(), A.data());
  A = {};
  EXPECT_EQ(f.b().use_count(), 2);
  EXPECT_TRUE(good(this->outcome(before, f, absolute(1e-3))));
  EXPECT_TRUE(good(this->outcome(before, copy, absolute(1e-3))));
}

TYPED_TEST(QbInterface, AFixedRankIsExactAndReportsItsError) {
  const Dense A = this->random.decay(300, 200);
  for (const Finder finder : every_finder) {
    for (const Index k : {0, 1, 10, 60, 129, 200}) {
      const Outcome o = this->run(finder, A, rank(k));
      EXPECT_TRUE(good(o));
      EXPECT_EQ(o.rank(), k);
      EXPECT_LE(o.true_error(), std::pow(10, 2 - static_cast<double>(k) / 8) + 30 * this->eps);
    }
    Options options;
    options.max_rank = 5;
    const Outcome cut = this->run(finder, A, rank(10), options);
    EXPECT_TRUE(truthful(cut));
    EXPECT_EQ(cut.status, Status::max_rank);
    EXPECT_EQ(cut.rank(), 5);
  }
}

TYPED_TEST(QbInterface, ALooseToleranceNeedsNoColumns) {
  for (const Finder finder : every_finder) {
    for (const Target target : {relative(1), absolute(7), relative(INFINITY)}) {
      const Outcome o = this->run(finder, Dense(6, 6, 1), target);
      EXPECT_TRUE(good(o));
      EXPECT_EQ(o.rank(), 0);
    }
  }
}

TYPED_TEST(QbInterface, TheCallbackSeesEachBlockAndCanStop) {
  const Dense A = 8.0 * this->random.decay(200, 150);
  for (const Finder finder : every_finder) {
    std::vector<Index> ranks;
    double last_error = 0;
    Options options;
    options.block_size = 5;
    options.on_block = [&](Progress progress) {
      ranks.push_back(progress.rank);
      last_error = progress.error;
      return progress.rank < 15;
    };
    const Outcome o = this->run(finder, A, absolute(1e-2), options);
    EXPECT_TRUE(truthful(o));
    EXPECT_EQ(o.status, Status::stopped);
    EXPECT_EQ(o.rank(), 15);
    EXPECT_THAT(ranks, testing::ElementsAre(5, 10, 15));
    EXPECT_NEAR(last_error, o.true_error(), 0.5 * o.true_error());
    EXPECT_EQ(this->run(finder, A, rank(40), options).status, Status::stopped);
    EXPECT_EQ(this->run(finder, A, rank(15), options).status, Status::converged);

    options.on_block = [](Progress) -> bool { throw std::range_error("mine"); };
    EXPECT_THROW(this->run(finder, A, relative(1e-3), options), std::range_error);
    EXPECT_TRUE(good(this->run(finder, A, relative(1e-3))));
  }
}

TYPED_TEST(QbInterface, TheSameSeedGivesTheSameBits) {
  const Dense A = this->random.decay(300, 260);
  for (const Finder finder : every_finder) {
    for (const Sketch sketch : {Sketch::gaussian, Sketch::sparse_sign}) {
      Options options;
      options.sketch = sketch;
      const Outcome first = this->run(finder, A, relative(1e-3), options);
      this->ctx.release_scratch();
      const Outcome second = this->run(finder, A, relative(1e-3), options);
      EXPECT_EQ(first.Q, second.Q);
      EXPECT_EQ(first.B, second.B);
      EXPECT_EQ(first.error, second.error);
      options.seed = std::uint64_t{1} << 40;
      EXPECT_FALSE(this->run(finder, A, relative(1e-3), options).Q == first.Q);
    }
  }
}

TYPED_TEST(QbInterface, EveryPanelChoiceMeetsTheTarget) {
  const Dense steep = this->random.decay(150, 120);
  const Dense tall = this->random.gaussian(150, 70);
  Options options;
  for (const Panel panel : {Panel::device, Panel::host, Panel::host_overlapped}) {
    for (const Index block_size : {0, 7}) {
      options.panel = panel;
      options.block_size = block_size;
      for (const Target target : {relative(1e-3), relative(100 * this->eps), rank(70)}) {
        EXPECT_TRUE(good(this->run(Finder::in_place, steep, target, options)));
        EXPECT_TRUE(good(this->run(Finder::sampling, tall, target, options)));
      }
    }
  }
}

TYPED_TEST(QbInterface, QIsAppliedWithoutBeingFormed) {
  const auto f = qb(this->ctx, this->upload(this->random.gaussian(180, 160)), rank(140));
  const Dense Q = download(f.q(this->ctx));
  const auto by_rows = this->template poisoned<Kokkos::LayoutRight>(180, 140);
  f.q(this->ctx, by_rows);
  EXPECT_TRUE(close(download(by_rows), Q, 20 * this->eps));

  const auto X = this->upload(this->random.gaussian(140, 3));
  const auto Y = this->template poisoned<Kokkos::LayoutRight>(180, 3);
  f.apply_q(this->ctx, X, Y);
  EXPECT_TRUE(close(download(Y), Q * download(X), 30 * this->eps));

  const auto top = Kokkos::subview(Y, Range(0, 140), Kokkos::ALL);
  f.apply_qh(this->ctx, Y, top);
  EXPECT_TRUE(close(download(top), download(X), 30 * this->eps));
  f.apply_q(this->ctx, top, Y);
  EXPECT_TRUE(close(download(Y), Q * download(X), 50 * this->eps));

  EXPECT_THAT([&] { f.apply_q(this->ctx, Y, Y); },
              throws<InvalidArgument>("Qb::apply_q: X is 180 x 3, but must be 140 x 3"));
  EXPECT_THAT([&] { f.apply_qh(this->ctx, Y, Y); }, throws<InvalidArgument>("Y is 180 x 3"));
  EXPECT_THAT([&] { f.q(this->ctx, Y); }, throws<InvalidArgument>("must be 180 x 140"));
}

}  // namespace
}  // namespace rangeholder::test
