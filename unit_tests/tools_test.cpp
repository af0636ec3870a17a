// Allocations, instances and transfers, as Kokkos Tools report them.

#include "support/tools.hpp"

#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(Tools);

TYPED_TEST(Tools, AWarmCallAllocatesOnlyItsResults) {
  const Dense A =
      this->random.with_spectrum(600, 500, 200, [](Index i) { return std::pow(0.95, i); });
  for (const Finder finder : every_finder) {
    for (const Panel panel : {Panel::device, Panel::host_overlapped}) {
      Options options;
      options.panel = panel;
      Events events;
      Index r = 0;
      for (int call = 0; call < 2; ++call) {
        const auto X = this->upload(A);
        events = watch([&] {
          r = finder != Finder::in_place
                  ? qb(this->ctx, X, relative(2e-3), options).rank()
                  : qb_in_place(this->ctx, X, relative(2e-3), options).rank();
        });
      }
      EXPECT_THAT(events.allocations,
                  testing::Each(testing::AnyOf("rangeholder::reflectors", "rangeholder::qb::b")));
      // V and T with part of a block to spare, and B.
      const Index entries = (600 + 128) * (r + 64) + (finder != Finder::in_place ? 500 * r : 0);
      EXPECT_LE(events.allocated_bytes, entries * sizeof(typename TestFixture::Scalar));
      // A GPU's reflectors take the memory of the first call's.
      const Index least = this->ctx.backend().queue().on_host() ? 600 * r : 0;
      EXPECT_GE(events.allocated_bytes, least * sizeof(typename TestFixture::Scalar));
    }
  }
}

TYPED_TEST(Tools, OnlyAHostPanelMovesMatrixData) {
  const Dense A = this->random.gaussian(2000, 60);
  const auto column = 2000 * sizeof(typename TestFixture::Scalar);
  const auto copied = [&](Panel panel) {
    Options options;
    options.panel = panel;
    const auto X = this->upload(A);
    return watch([&] { qb_in_place(this->ctx, X, rank(40), options); }).copied_bytes;
  };
  EXPECT_LT(copied(Panel::device), column);
  EXPECT_LT(copied(Panel::automatic), column);
  EXPECT_GE(copied(Panel::host), 2 * 40 * column);

  const auto X = this->upload(A);
  auto qr = householder_qr(this->ctx, X);
  // A norm and a status for each panel.
  EXPECT_LE(watch([&] { qr.append_columns(this->ctx, X); }).copied_bytes, 32);
  const Events reading = watch([&] {
    qr.r(this->ctx, Gauge::positive_diagonal);
    qr.q_columns(this->ctx, 0, 120, Gauge::positive_diagonal);
  });
  EXPECT_EQ(reading.copied_bytes, 0);
}

TYPED_TEST(Tools, EachPhaseIsAProfilingRegionThatEndsEvenIfTheCallThrows) {
  const auto A = this->upload(this->random.decay(300, 200));
  const auto expect_phases = [](const std::string& call, const Events& events) {
    std::vector<std::string> ours;  // Kokkos Kernels has regions too.
    const std::string prefix = "rangeholder::" + call + "::";
    for (const std::string& name : events.regions) {
      if (name.rfind(prefix, 0) == 0) ours.push_back(name.substr(prefix.size()));
    }
    EXPECT_THAT(ours,
                testing::ElementsAre("prepare", "find_subspace", "factor", "certify", "deliver"));
    EXPECT_EQ(events.open_regions, 0);
  };
  expect_phases("qb", watch([&] { qb(this->ctx, A, rank(10)); }));
  expect_phases("svd", watch([&] { svd(this->ctx, A, rank(10)); }));
  const Events refused = watch([&] { EXPECT_THROW(qb(this->ctx, A, rank(-1)), InvalidArgument); });
  EXPECT_THAT(refused.regions, testing::ElementsAre("rangeholder::qb::prepare"));
  EXPECT_EQ(refused.open_regions, 0);
}

template <class Exec>
void expect_all_work_on(const Exec& exec) {
  using Fixture = Typed<On<double, Exec>>;
  const Dense A = Generator(false, 1).decay(700, 400);
  const auto X = Fixture::upload(A);
  const auto Y = Fixture::template upload<Kokkos::LayoutRight>(A);
  const Events reference = watch(
      [&] { Kokkos::parallel_for(Kokkos::RangePolicy<Exec>(exec, 0, 1), KOKKOS_LAMBDA(int){}); });
  const Events events = watch([&] {
    Context<Exec> ctx(exec);
    Options options;
    options.sketch = Sketch::sparse_sign;
    // A device's host panel rightly runs its thin products on the host's own instance.
    if (ctx.backend().queue().on_host()) options.panel = Panel::host_overlapped;
    qb(ctx, X, relative(1e-9), options).clone(ctx).q(ctx);
    svd(ctx, centered(ctx, Y), rank(20)).clone(ctx);
    qb_in_place(ctx, Y, rank(300), options);
    auto qr = householder_qr(ctx, X);
    qr.append_columns(ctx, X);
    qr.apply_full_qh(ctx, X, Gauge::positive_diagonal);
  });
  EXPECT_GT(events.kernels, 20);
  EXPECT_EQ(events.instances, reference.instances);
}

// Kokkos 3.4 numbers only the kind of space, so there this tells spaces apart but not streams.
TEST(Instances, AllKernelsRunOnTheGivenOne) {
  expect_all_work_on(tpl::sibling_of(Device()).exec);
  expect_all_work_on(Host());
#ifdef RANGEHOLDER_HAS_SERIAL
  expect_all_work_on(Kokkos::Serial());
#endif
}

TEST(Instances, AResultServesAnotherOnceTheFirstIsFenced) {
  const auto first = tpl::sibling_of(Device());
  const auto second = tpl::sibling_of(Device());
  Context<> maker(first.exec);
  Context<> reader(second.exec);
  const Dense A = Generator(false, 1).decay(700, 400);
  const auto source = Typed<On<double, Device>>::upload(A);
  const auto X = Typed<On<double, Device>>::poisoned(700, 400);
  Kokkos::deep_copy(first.exec, X, source);  // Ready on that instance, and on no other.
  const auto f = qb(maker, X, relative(1e-6));
  first.exec.fence();
  EXPECT_LE(residual(A, download(f.q(reader)), download(f.b())), 1e-6 * norm(A));
}

}  // namespace
}  // namespace rangeholder::test
