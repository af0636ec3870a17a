#include "support/streaming.hpp"
#include "support/tools.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(StreamCases);

void expect_same_bits(const Outcome& a, const Outcome& b) {
  EXPECT_EQ(a.Q, b.Q);
  EXPECT_EQ(a.S, b.S);
  EXPECT_EQ(a.V, b.V);
  EXPECT_EQ(a.error, b.error);
}

TYPED_TEST(StreamCases, ItGivesAnSvdAtAnyTime) {
  const Target target = relative(1e-3);
  const Dense A = this->rounded(travelling_pulse(90, 150, 300));
  StreamOf<Typed<TypeParam>> stream(target);
  EXPECT_EQ(stream.svd(this->ctx).rank(), 0);
  EXPECT_TRUE(stream.svd(this->ctx).converged());
  for (Index j = 1; j <= A.cols; ++j) {
    feed(RANGEHOLDER_FIXTURE, stream, columns(A, j - 1, j), 1);
    const Outcome o = stream_outcome(RANGEHOLDER_FIXTURE, stream, columns(A, 0, j), target);
    EXPECT_TRUE(good(o));
    EXPECT_LE(10 * (o.rank() - 2), 11 * best_rank(o.A, target));
  }
  EXPECT_EQ(stream.rows(), 90);
  EXPECT_EQ(stream.cols(), 150);
  EXPECT_NEAR(stream.svd(this->ctx).norm(), static_cast<double>(norm(A)), 1e-5 * norm(A));
}

TYPED_TEST(StreamCases, AHundredThousandAppendsStayOrthonormalAndTrue) {
  const Dense some = this->random.with_spectrum(
      24, 1000, 24, [&](Index i) { return std::pow(this->single ? 0.4 : 0.1, i); });
  const Dense A = generate(24, 100000, [&](Index i, Index j) {
    return some(i, j % 1000) + some(i, j % 997) * std::sin(static_cast<double>(j));
  });
  const Outcome o = run_stream(RANGEHOLDER_FIXTURE, A, relative(this->single ? 1e-3 : 1e-11));
  EXPECT_TRUE(good(o));
  EXPECT_EQ(o.kind, ErrorKind::measured);
  EXPECT_LE(orthogonality(o.Q), 1000 * this->eps);
  EXPECT_LE(orthogonality(o.V), 1000 * this->eps);
}

TYPED_TEST(StreamCases, ARestoredStreamGivesTheSameBits) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  const Dense A = this->rounded(travelling_pulse(150, 260, 900) + this->random.decay(150, 260));
  const Target target = relative(1e-4);
  for (const Weighting weighting : {Weighting::none, Weighting::weights, Weighting::mass}) {
    const Dense L = factor_of(weighting, A.rows, this->complex);
    StreamingSettings settings;
    settings.center = weighting != Weighting::weights;
    const auto fresh = [&] {
      StreamOf<Typed<TypeParam>> stream(target, settings);
      set_weighting(fixture, stream, weighting, L);
      return stream;
    };
    auto whole = fresh();
    auto resumed = fresh();
    for (Index j = 0; j < A.cols; j += 26) {
      const auto state = resumed.state(this->ctx);
      feed(fixture, resumed, columns(A, 0, 40), 40);  // This must not reach the state.
      resumed = fresh();
      resumed.restore(this->ctx, state);
      feed(fixture, whole, columns(A, j, j + 26), 2);
      feed(fixture, resumed, columns(A, j, j + 26), 2);
    }
    expect_same_bits(stream_outcome(fixture, resumed, A, target),
                     stream_outcome(fixture, whole, A, target));
  }
}

TYPED_TEST(StreamCases, WithoutVItGivesTheSameModesInMemoryThatDoesNotGrow) {
  const auto A = this->upload(this->random.decay(100, 500));
  const auto run = [&](bool keep_v, int passes, Outcome& o) {
    return watch([&] {
      StreamOf<Typed<TypeParam>> stream(relative(1e-3), {keep_v});
      for (int pass = 0; pass < passes; ++pass) stream.append(this->ctx, A);
      const auto f = stream.svd(this->ctx);
      EXPECT_EQ(f.cols(), 500 * passes);
      EXPECT_EQ(f.v().extent(0), keep_v ? 500 * passes : 0);
      o.Q = download(f.u());
      o.S = download(f.s());
    });
  };
  Outcome with{};
  Outcome without{};
  run(true, 20, with);
  const auto longer = run(false, 20, without).peak_bytes;
  EXPECT_EQ(with.Q, without.Q);
  EXPECT_EQ(with.S, without.S);
  EXPECT_LE(longer, run(false, 2, without).peak_bytes);
}

// The tall basis has its coefficients from a sample of the rows, which can miss a local feature.
TYPED_TEST(StreamCases, TallSnapshotsWithLocalFeaturesTakeLittleMemory) {
  const Index m = 6000;
  const Dense smooth = this->random.of_rank(m, 300, 6);
  const Dense spikes = this->random.gaussian(8, 300);
  const Dense A = this->rounded(generate(m, 300, [&](Index i, Index j) {
    return smooth(i, j) + (i > 0 && i < 8 && j > 30 * i ? spikes(i, j) : 0);
  }));
  const Target target = relative(this->single ? 1e-4 : 1e-12);
  const Outcome o = run_stream(RANGEHOLDER_FIXTURE, A, target);
  EXPECT_TRUE(good(o));
  EXPECT_EQ(o.rank(), 13);
  const auto X = this->upload(A);
  const Events events = watch([&] {
    StreamOf<Typed<TypeParam>> stream(target);
    stream.append(this->ctx, X);
    stream.svd(this->ctx);
  });
  EXPECT_LE(events.peak_bytes, 4 * m * 32 * sizeof(typename TestFixture::Scalar));
}

TYPED_TEST(StreamCases, SampledRowsThatSeeOnlyTheTailOfTheBasisDoNoHarm) {
  for (const double width : {10.0, 20.0, 40.0}) {
    const Dense A = generate(6000, 70, [&](Index i, Index j) {
      return j < 32 ? std::exp(-std::pow(static_cast<double>(i - 93) / width, 2)) : 1;
    });
    const Outcome o = run_stream(RANGEHOLDER_FIXTURE, A, relative(2000 * this->eps), 32);
    EXPECT_TRUE(good(o));
    EXPECT_EQ(o.rank(), 2);
  }
}

TYPED_TEST(StreamCases, AMovedStreamGoesOnAndLeavesAnEmptyOne) {
  const Dense A = this->rounded(this->random.decay(30, 50));
  StreamOf<Typed<TypeParam>> first(relative(1e-3));
  feed(RANGEHOLDER_FIXTURE, first, A, 1);
  auto second = std::move(first);
  EXPECT_TRUE(good(stream_outcome(RANGEHOLDER_FIXTURE, second, A, relative(1e-3))));
  EXPECT_EQ(first.svd(this->ctx).cols(), 0);  // NOLINT(bugprone-use-after-move)
}

TYPED_TEST(StreamCases, NoiseUnderTheToleranceIsNotKept) {
  const Dense signal = this->random.of_rank(400, 900, 10);
  const Dense noise = this->random.gaussian(400, 900);
  const auto size = static_cast<double>(norm(signal));
  const Dense A = this->rounded(signal + 0.007 * size / static_cast<double>(norm(noise)) * noise);
  for (const Target target : {relative(0.01), absolute(0.01 * size), rank(10)}) {
    StreamOf<Typed<TypeParam>> stream(target);
    feed(RANGEHOLDER_FIXTURE, stream, A, 10);
    EXPECT_LE(stream.state(this->ctx).basis.extent(1),
              target.kind == Target::Kind::absolute ? 128 : 64);
    const Outcome o = stream_outcome(RANGEHOLDER_FIXTURE, stream, A, target);
    EXPECT_TRUE(good(o));
    EXPECT_EQ(o.kind, ErrorKind::measured);
    EXPECT_EQ(o.rank(), 10);
  }
}

TYPED_TEST(StreamCases, AMeanFarFromZeroCostsNoDigits) {
  const double offset = this->single ? 1e3 : 1e9;
  const Dense spread = 100 * this->random.decay(60, 700);
  const Dense A = this->rounded(spread + Dense(60, 700, offset));
  StreamingSettings settings;
  settings.center = true;
  StreamOf<Typed<TypeParam>> stream(relative(1e-3), settings);
  feed(RANGEHOLDER_FIXTURE, stream, A, 1);
  const Dense mean = (A - Dense(60, 700, offset)) * Dense(700, 1, 1.0 / 700) + Dense(60, 1, offset);
  EXPECT_TRUE(close(download(stream.mean(this->ctx)), mean, this->eps));
  const Outcome o = stream_outcome(RANGEHOLDER_FIXTURE, stream, A, relative(1e-3));
  EXPECT_TRUE(good(o));
  EXPECT_LE(o.rank(), best_rank(o.A, relative(1e-3)) + 2);
}

TYPED_TEST(StreamCases, TheScaleMayChangeByMostOfTheRange) {
  const Dense some = this->random.decay(50, 70);
  const int reach = this->single ? 90 : 900;
  for (const int exponent : {-reach, reach}) {
    const Dense A = beside(times_power_of_two(some, exponent), times_power_of_two(some, -exponent));
    EXPECT_TRUE(good(run_stream(RANGEHOLDER_FIXTURE, A, relative(1e-4))));
  }
}

// Rounding is rough, and so weighs far more in this norm than the smooth snapshots do.
TYPED_TEST(StreamCases, AStiffnessMatrixNeverGivesAFalseError) {
  const Dense A = travelling_pulse(600, 200, 20);
  for (const double tolerance : {1e-2, 1e4 * this->eps, 100 * this->eps}) {
    Outcome o =
        run_stream(RANGEHOLDER_FIXTURE, A, relative(tolerance), 7, {}, Weighting::stiffness);
    EXPECT_TRUE(tolerance > 1000 * this->eps ? good(o) : truthful(o));
  }
}

TYPED_TEST(StreamCases, TheInnerProductMayBeAViewAnOperatorOrRealWeights) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  const Dense A = this->rounded(this->random.decay(80, 60));
  const Target target = absolute(1e-7);
  const auto check = [&](const Dense& L, const auto& M) {
    const auto f = pod(this->ctx, this->upload(A), M, target);
    EXPECT_TRUE(good(in_norm_of(L, svd_outcome(A, f, target, this->eps))));
  };
  const Dense L = factor_of(Weighting::mass, 80, this->complex);
  for (const Form form : every_form)
    in_form(fixture, form, adjoint(L) * L, [&](const auto& M) { check(L, M); });
  using Real = detail::Real<typename TestFixture::Scalar>;
  check(0x1p-10 * identity(80), upload_vector<Typed<TypeParam>>(std::vector<Real>(80, 0x1p-20)));
}

TYPED_TEST(StreamCases, ABadSnapshotChangesNothing) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  const Dense A = this->rounded(this->random.decay(40, 100));
  const StreamingSettings settings{true, true};
  StreamOf<Typed<TypeParam>> stream(relative(1e-3), settings);
  Dense bad = A;
  bad(7, 99) = NAN;
  EXPECT_THAT([&] { feed(fixture, stream, block(bad, 0, 99, 9, 1), 1); },
              throws<NonFiniteInput>("(7, 0)"));
  feed(fixture, stream, columns(A, 0, 45), 1);
  EXPECT_THAT([&] { feed(fixture, stream, bad, 100); }, throws<NonFiniteInput>("snapshots(7, 99)"));
  EXPECT_THAT([&] { feed(fixture, stream, Dense(41, 1), 1); },
              throws<InvalidArgument>("snapshots is 41 x 1, but must be 40 x 1"));
  const double huge = std::numeric_limits<detail::Real<typename TestFixture::Scalar>>::max() / 200;
  EXPECT_THAT([&] { feed(fixture, stream, Dense(40, 100, huge), 100); },
              throws<InvalidArgument>("overflow"));
  feed(fixture, stream, columns(A, 45, 100), 1);
  expect_same_bits(stream_outcome(fixture, stream, A, relative(1e-3)),
                   run_stream(fixture, A, relative(1e-3), 1, settings));
}

TYPED_TEST(StreamCases, ABadInnerProductIsRefused) {
  StreamOf<Typed<TypeParam>> stream(relative(1e-3));
  const auto set = [&](const Dense& M) {
    return [&, M] {
      M.cols == 1
          ? stream.set_inner_product(this->ctx, Kokkos::subview(this->upload(M), Kokkos::ALL, 0))
          : stream.set_inner_product(this->ctx, this->upload(M));
    };
  };
  const auto with = [](Dense M, Index i, Index j, Complex value) {
    M(i, j) = value;
    return M;
  };
  EXPECT_THAT(set(with(identity(300), 3, 9, 0.5)), throws<InvalidArgument>("M is not Hermitian"));
  EXPECT_THAT(set(with(identity(300), 5, 5, -0.01)),
              throws<InvalidArgument>("not positive definite"));
  EXPECT_THAT(set(Dense(30, 30)), throws<InvalidArgument>("not positive definite"));
  EXPECT_THAT(set(with(identity(30), 2, 1, NAN)), throws<NonFiniteInput>("M(2, 1)"));
  EXPECT_THAT(set(Dense(30, 20)), throws<InvalidArgument>("must be square"));
  EXPECT_THAT(set(with(Dense(30, 1, 1), 4, 0, 0)), throws<InvalidArgument>("weight 4 is 0"));
  EXPECT_THAT(set(with(Dense(30, 1, 1), 4, 0, INFINITY)), throws<NonFiniteInput>("M(4, 0)"));
  if (this->complex) {
    EXPECT_THAT(set(Dense(30, 1, {1, 1})), throws<InvalidArgument>("a weight is not real"));
  }
  const Dense A = this->rounded(this->random.decay(12, 9));
  feed(RANGEHOLDER_FIXTURE, stream, A, 1);
  EXPECT_THAT(set(identity(12)), throws<InvalidArgument>("set M before the first"));
  EXPECT_TRUE(good(stream_outcome(RANGEHOLDER_FIXTURE, stream, A, relative(1e-3))));
  EXPECT_THAT([&] { pod(this->ctx, this->upload(A), this->upload(identity(9)), rank(2)); },
              throws<InvalidArgument>("pod: A is 12 x 9, but must be 9 x 9"));
}

TYPED_TEST(StreamCases, ANegativeDirectionThatOnlySnapshotsShowChangesNothing) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  const Dense M = generate(300, 300, [](Index i, Index j) {
    return i == j ? std::pow(static_cast<double>(i) / 300, 2) - 1e-5 : 0;
  });
  Dense A = this->rounded(this->random.decay(300, 120));
  for (Index j = 0; j < A.cols; ++j) A(0, j) = 0;
  Dense bad = A;
  bad(0, 70) = 1e4;
  const auto run = [&](bool tries_bad) {
    StreamOf<Typed<TypeParam>> stream(relative(1e-2), {true, true});
    stream.set_inner_product(this->ctx, this->upload(M));
    feed(fixture, stream, columns(A, 0, 50), 2);
    if (tries_bad) {
      EXPECT_THAT([&] { feed(fixture, stream, bad, 120); },
                  throws<InvalidArgument>("not positive"));
    }
    feed(fixture, stream, columns(A, 50, 120), 2);
    return stream_outcome(fixture, stream, A, relative(1e-2));
  };
  expect_same_bits(run(true), run(false));
}

TYPED_TEST(StreamCases, ABadStateChangesNothing) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  using Stream = StreamOf<Typed<TypeParam>>;
  const Dense A = this->rounded(this->random.decay(40, 70));
  Stream stream(relative(1e-3));
  feed(fixture, stream, A, 1);
  const auto restore = [&](const auto& spoil) {
    return [&, spoil] {
      auto state = stream.state(this->ctx);
      spoil(state);
      stream.restore(this->ctx, state);
    };
  };
  EXPECT_THAT(restore([](auto& s) { --s.tally.basis; }), throws<InvalidArgument>("basis is 40 x"));
  EXPECT_THAT(restore([&](auto& s) { s.pending = this->upload(Dense(39, 6)); }),
              throws<InvalidArgument>("pending is 39 x 6, but must be 40 x 6"));
  EXPECT_THAT(restore([](auto& s) { s.core = {}; }), throws<InvalidArgument>("core is 0 x 0"));
  EXPECT_THAT(restore([](auto& s) { ++s.steps(0); }),
              throws<InvalidArgument>("steps does not fit"));
  EXPECT_THAT(restore([](auto& s) { s.tally.total = NAN; }), throws<InvalidArgument>("tally"));
  EXPECT_THAT(restore([&](auto& s) { s.pending = this->poisoned(40, 6); }),
              throws<NonFiniteInput>("pending"));
  const auto state = stream.state(this->ctx);
  EXPECT_THAT([&] { Stream(rank(2), {false}).restore(this->ctx, state); },
              throws<InvalidArgument>("keep_v"));
  EXPECT_THAT([&] { Stream(rank(2), {true, true}).restore(this->ctx, state); },
              throws<InvalidArgument>("center"));
  Stream weighted(rank(2));
  weighted.set_inner_product(this->ctx, this->upload(identity(40)));
  EXPECT_THAT([&] { weighted.restore(this->ctx, state); },
              throws<InvalidArgument>("no inner product"));
  expect_same_bits(stream_outcome(fixture, stream, A, relative(1e-3)),
                   run_stream(fixture, A, relative(1e-3)));
}

TYPED_TEST(StreamCases, AMissedTargetSaysWhy) {
  using Stream = StreamOf<Typed<TypeParam>>;
  const Dense A = this->random.decay(200, 400);
  const Outcome capped = run_stream(RANGEHOLDER_FIXTURE, A, relative(1e-4), 9, {true, false, 5});
  EXPECT_TRUE(truthful(capped));
  EXPECT_EQ(capped.status, Status::max_rank);
  const Outcome tight = run_stream(RANGEHOLDER_FIXTURE, A, relative(0), 9);
  EXPECT_TRUE(truthful(tight));
  EXPECT_EQ(tight.status, Status::rounding_limit);
  EXPECT_THAT([] { Stream{relative(-1)}; }, throws<InvalidArgument>("the tolerance is -1"));
  EXPECT_THAT([] { Stream{relative(0.1, Norm::spectral)}; }, throws<Unsupported>("Frobenius"));
}

}  // namespace
}  // namespace rangeholder::test
