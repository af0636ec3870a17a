#include "backend/backend.hpp"
#include "support/adam_model.hpp"
#include "support/tools.hpp"
#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_SUITE_OVER(Adam, RealConfigurations);

template <class Fixture>
using AdamFor = LowRankAdam<typename Fixture::Scalar, typename Fixture::Exec>;

AdamSettings brisk() {
  AdamSettings s;
  s.learning_rate = 0.05;
  s.beta2 = 0.95;
  s.weight_decay = 0.2;
  s.refresh_interval = 3;
  return s;
}

// A copy would share the moments, which a step changes in place.
static_assert(!std::is_copy_constructible_v<LowRankAdam<float>>);

TYPED_TEST(Adam, MovingItLeavesNoReferenceToItsMatricesBehind) {
  AdamFor<TestFixture> adam(relative(0.1));
  adam.step(this->ctx, this->upload(Dense(20, 30)), this->upload(this->random.decay(20, 30)));
  const auto moved = std::move(adam);
  EXPECT_GT(moved.state_bytes(), 0);
  EXPECT_EQ(adam.state_bytes(), 0);  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(adam.rank(), 0);
}

/// Whether two states have the same bits.
template <class State>
bool same_state(const State& a, const State& b) {
  const auto all = [](const State& s) {
    return std::tuple(s.rows, s.cols, s.side, s.counts.steps, s.counts.in_basis,
                      s.counts.in_moments, download(s.basis), download(s.first_moment),
                      download(s.second_moment));
  };
  return all(a) == all(b);
}

TYPED_TEST(Adam, WithTheIdentityAsItsBasisItIsAdamW) {
  for (const BasisSide side : {BasisSide::left, BasisSide::right}) {
    AdamFor<TestFixture> adam(relative(0.5), brisk());
    adam.settings().refresh_interval = 0;
    adam.restore(
        this->ctx,
        {23, 31, side, {}, this->upload(identity(side == BasisSide::left ? 23 : 31)), {}, {}});
    Dense expected = this->rounded(this->random.gaussian(23, 31));
    const auto W = this->template upload<Kokkos::LayoutRight>(expected);
    AdamModel model{Dense(23, 31), Dense(23, 31)};
    for (int step = 0; step < 20; ++step) {
      const Dense G = step == 7 ? Dense(23, 31) : this->rounded(this->random.gaussian(23, 31));
      const double rate = adam.settings().learning_rate *= 0.9;
      adam.step(this->ctx, W, this->template upload<Kokkos::LayoutRight>(G));
      expected = (1 - rate * 0.2) * expected - rate * model.advance(brisk(), G);
    }
    EXPECT_TRUE(close(download(W), expected, 10 * this->eps));
  }
}

TYPED_TEST(Adam, EachChoiceForTheMomentsFollowsItsRuleAsTheRankChanges) {
  for (const Moments moments : {Moments::carry, Moments::keep, Moments::reset}) {
    AdamSettings s = brisk();
    s.moments = moments;
    s.scale = 0.25;
    s.max_rank = 7;
    AdamFor<TestFixture> adam(relative(1e-3), s);
    Dense expected = this->rounded(this->random.gaussian(20, 30));
    const auto W = this->upload(expected);
    AdamModel model{Dense(0, 30), Dense(0, 30)};
    Dense P(20, 0);
    for (const Index r : {4, 1, 1, 9, 1, 1, 2, 1, 1}) {
      const Dense G = this->rounded(this->random.of_rank(20, 30, r));
      EXPECT_EQ(adam.refresh_is_due(), r > 1);
      adam.step(this->ctx, W, this->upload(G));
      if (r > 1) {
        const Dense old = std::exchange(P, download(adam.projector().basis()));
        EXPECT_EQ(P.cols, std::min<Index>(r, 7));
        const Dense leading = block(identity(7), 0, 0, P.cols, old.cols);
        if (moments == Moments::carry && old.cols > 0) {
          const BiasCorrections c = model.corrections(s);
          model.carry(adjoint(P) * old, c);
          model.V = entrywise(model.M, model.V, [&](double m, double v) {
            return std::max(v, c.second * std::pow(m / c.first, 2));
          });
        } else {
          model = {leading * model.M, leading * model.V, model.steps};
        }
        if (moments == Moments::reset) model = {0.0 * model.M, 0.0 * model.V};
      }
      expected = 0.99 * expected - 0.0125 * (P * model.advance(s, adjoint(P) * G));
      EXPECT_TRUE(close(download(W), expected, 200 * this->eps));
    }
    EXPECT_EQ(adam.state_bytes(), 2 * (20 + 2 * 30) * sizeof(typename TestFixture::Scalar));
  }
}

TYPED_TEST(Adam, CarryingMomentsAfterASpikeMakesNoLargerStepThanKeepingThem) {
  const auto largest_step = [&](Moments moments) {
    AdamSettings s;
    s.moments = moments;
    AdamFor<TestFixture> adam(relative(0.02), s);
    Generator gradients(false, 2);
    double largest = 0;
    for (int step = 0; step < 203; ++step) {
      const auto W = this->upload(Dense(16, 1000));
      adam.step(this->ctx, W,
                this->upload((step == 198 ? 100.0 : 1.0) * gradients.gaussian(16, 1000)));
      if (step < 200) continue;
      for (const Complex w : download(W).entries) largest = std::max(largest, std::abs(w));
    }
    return largest;
  };
  EXPECT_LE(largest_step(Moments::carry), 1.5 * largest_step(Moments::keep));
}

TYPED_TEST(Adam, ARestoredRunMatchesAnUninterruptedOneBitForBit) {
  for (const auto& [m, n] : {std::pair(130, 170), std::pair(170, 130)}) {
    std::vector<Dense> gradients(8);
    for (Dense& G : gradients) G = this->random.decay(m, n);
    AdamFor<TestFixture> unbroken(relative(0.05), brisk());
    const auto W = this->upload(this->random.gaussian(m, n));
    std::vector<std::pair<typename AdamFor<TestFixture>::State, Dense>> saved;
    for (const Dense& G : gradients) {
      saved.emplace_back(unbroken.state(this->ctx), download(W));
      unbroken.step(this->ctx, W, this->upload(G));
    }
    for (std::size_t from = 0; from < saved.size(); ++from) {
      auto other = this->make_context(imitation_under_test());
      AdamFor<TestFixture> restored(relative(0.05), brisk());
      restored.restore(other, saved[from].first);
      auto resumed = restored.clone(other);
      const auto X = this->upload(saved[from].second);
      for (std::size_t at = from; at < gradients.size(); ++at)
        resumed.step(other, X, this->upload(gradients[at]));
      EXPECT_TRUE(same_state(resumed.state(other), unbroken.state(other)));
      EXPECT_TRUE(same_state(restored.state(other), saved[from].first));
      EXPECT_EQ(download(X), download(W));
    }
  }
}

TYPED_TEST(Adam, AZeroGradientPostponesTheRefreshAndKeepsTheMoments) {
  for (const Target target : {relative(1e-3), rank(4), absolute(1e-3)}) {
    AdamFor<TestFixture> adam(target, brisk());
    const Dense start = this->rounded(this->random.gaussian(12, 9));
    const auto W = this->upload(start);
    const auto zero = this->upload(Dense(12, 9));
    adam.step(this->ctx, W, zero);
    EXPECT_TRUE(close(download(W), 0.99 * start, 2 * this->eps));
    adam.step(this->ctx, W, this->upload(this->random.of_rank(12, 9, 4)));
    EXPECT_EQ(adam.rank(), 4);
    const auto before = adam.state(this->ctx);
    for (int step = 0; step < 5; ++step) adam.step(this->ctx, W, zero);
    const auto after = adam.state(this->ctx);
    EXPECT_EQ(download(after.basis), download(before.basis));
    EXPECT_TRUE(close(download(after.first_moment),
                      std::pow(0.9, 5) * download(before.first_moment), 10 * this->eps));
    EXPECT_TRUE(adam.refresh_is_due());
  }
}

TYPED_TEST(Adam, ABadStepLeavesWeightsAndStateUntouched) {
  AdamFor<TestFixture> adam(relative(0.1), brisk());
  const auto W = this->upload(this->random.gaussian(12, 9));
  for (int step = 0; step < 5; ++step) {
    const Dense G = this->random.gaussian(12, 9);
    const auto state = adam.state(this->ctx);
    const Dense weights = download(W);
    const auto with = [&](const Dense& bad) {
      return [&, bad] { adam.step(this->ctx, W, this->upload(bad)); };
    };
    Dense spoiled = G;
    spoiled(11, 8) = step % 2 == 0 ? NAN : INFINITY;
    EXPECT_THAT(with(spoiled), throws<NonFiniteInput>("G(11, 8)"));
    EXPECT_THAT(with(adjoint(G)), throws<InvalidArgument>("G is 9 x 12"));
    EXPECT_THAT(with(times_power_of_two(G, this->single ? 70 : 600)),
                throws<InvalidArgument>("overflow"));
    for (const auto field :
         {&AdamSettings::learning_rate, &AdamSettings::beta1, &AdamSettings::beta2,
          &AdamSettings::epsilon, &AdamSettings::weight_decay, &AdamSettings::scale}) {
      const double good_value = std::exchange(adam.settings().*field, step % 2 == 0 ? NAN : -1);
      EXPECT_THAT(with(G), throws<InvalidArgument>("settings."));
      adam.settings().*field = good_value;
    }
    EXPECT_TRUE(same_state(adam.state(this->ctx), state));
    EXPECT_EQ(download(W), weights);
    with(G)();
  }
}

TYPED_TEST(Adam, AnInvalidStateIsRefused) {
  AdamFor<TestFixture> adam(rank(2));
  adam.step(this->ctx, this->upload(Dense(5, 6)), this->upload(this->random.gaussian(5, 6)));
  const auto good_state = adam.state(this->ctx);
  auto state = good_state;
  const auto restore = [&] { adam.restore(this->ctx, std::exchange(state, good_state)); };
  state.second_moment = this->upload(Dense(2, 6, -1e-30));
  EXPECT_THAT(restore, throws<InvalidArgument>("negative"));
  state.first_moment = this->poisoned(2, 6);
  EXPECT_THAT(restore, throws<NonFiniteInput>("first_moment(0, 0)"));
  state.side = BasisSide::right;
  EXPECT_THAT(restore, throws<InvalidArgument>("must be 6 x 2"));
  state.counts.in_moments = -1;
  EXPECT_THAT(restore, throws<InvalidArgument>("is -1"));
  EXPECT_TRUE(same_state(adam.state(this->ctx), good_state));
}

TYPED_TEST(Adam, BetweenRefreshesAStepAllocatesNothing) {
  for (const auto& [m, n] : {std::pair(300, 500), std::pair(40, 30)}) {
    const auto W = this->template upload<Kokkos::LayoutRight>(this->random.gaussian(m, n));
    const auto G = this->template upload<Kokkos::LayoutRight>(this->random.decay(m, n));
    AdamFor<TestFixture> adam(relative(1e-3), brisk());
    for (int step = 0; step < 6; ++step) {
      const bool refreshes = adam.refresh_is_due();
      const Events events = watch([&] { adam.step(this->ctx, W, G); });
      EXPECT_EQ(events.allocations.empty(), !refreshes);
      EXPECT_TRUE(refreshes || events.copied_bytes <= sizeof(double));
    }
    // Kokkos makes a string of each parallel kernel's label, so only a small step can show this.
    if (m > 100 || !this->ctx.backend().queue().on_host()) continue;
    adam.step(this->ctx, W, G);
    const long before = heap_allocations();
    adam.step(this->ctx, W, G);
    EXPECT_EQ(heap_allocations(), before);
  }
}

}  // namespace
}  // namespace rangeholder::test
