// The order of work on a device, checked without one.

#include "support/imitated_gpu.hpp"
#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

using OnHost = Typed<On<Kokkos::complex<double>, Host>>;

class Overlap : public OnHost {
 public:
  /// Deflates in blocks, of which all but the first can overlap an update.
  Outcome deflate(const std::shared_ptr<Lanes>& lanes, Panel panel, Index blocks) {
    const auto gpu = make_imitated_gpu(lanes);
    detail::Backend& backend = *gpu;
    backend.set_tuning(tuning);
    Options options;
    options.block_size = 2;
    options.panel = panel;
    const auto X = upload(A);
    const auto Q = poisoned(A.rows, 2 * blocks);
    const auto top_rows = [&](Index r) { return ref(X).row_range(0, r); };
    const auto range =
        detail::QbCall<Scalar>{
            {{}, detail::dense_operand(ref(X)), rank(2 * blocks), options, ref(X)}, top_rows, true}
            .run(backend);
    range.q(backend, ref(Q));
    backend.queue().fence("the results");
    return {A,
            download(Q),
            block(download(X), 0, 0, 2 * blocks, A.cols),
            rank(2 * blocks),
            eps,
            range.summary.accuracy.status,
            range.summary.accuracy.error,
            range.summary.accuracy.kind};
  }

  struct Tally {
    int orders = 0;
    int wrong = 0;
    std::set<std::string> fences;
  };

  /// Tries every order, or stops at the first that differs from doing all work at once.
  Tally try_every_order(Panel panel, const std::string& skipped, Index blocks = 3) {
    const Outcome expected = deflate(std::make_shared<Lanes>(), panel, blocks);
    EXPECT_TRUE(good(expected));
    Tally tally;
    Choices choices;
    do {
      const auto lanes = std::make_shared<Lanes>(choices, skipped);
      const Outcome o = deflate(lanes, panel, blocks);
      if (!(o.Q == expected.Q && o.B == expected.B && o.error == expected.error)) ++tally.wrong;
      tally.fences = lanes->fences();
      ++tally.orders;
    } while (tally.wrong == 0 && choices.advance());
    return tally;
  }

  void overlap_on_the_device() {
    tuning.overlap_entries = 1;
    tuning.gram_width = 1;
  }

  Dense A = random.gaussian(24, 20);
  detail::Tuning tuning = detail::gpu_tuning();
};

TEST_F(Overlap, EveryOrderThatTheFencesAllowGivesTheSameBits) {
  const Tally tally = try_every_order(Panel::host_overlapped, "");
  EXPECT_EQ(tally.wrong, 0);
  // In each of two steps, three products of the update mix with two copies and two host steps.
  EXPECT_EQ(tally.orders, 35 * 35);
}

TEST_F(Overlap, EveryOrderOfTheDevicesOwnPanelAndUpdateGivesTheSameBits) {
  overlap_on_the_device();
  const Tally tally = try_every_order(Panel::automatic, "", 2);
  EXPECT_EQ(tally.wrong, 0);
  EXPECT_EQ(tally.orders,
            165);  // Three products of the update mix with the panel's eight launches.
}

TEST_F(Overlap, TheSecondStreamNeedsBothItsForkAndItsJoin) {
  overlap_on_the_device();
  for (const char* fence : {"the fork", "the join"})
    EXPECT_EQ(try_every_order(Panel::automatic, fence, 2).wrong, 1) << fence;
}

TEST_F(Overlap, WithoutOverlapThereIsOnlyOneOrder) {
  for (const Panel panel : {Panel::device, Panel::host}) {
    const Tally tally = try_every_order(panel, "");
    EXPECT_EQ(tally.wrong, 0);
    EXPECT_EQ(tally.orders, 1);
  }
}

TEST_F(Overlap, EachFenceOfTheScheduleIsNeeded) {
  std::set<std::string> fences = try_every_order(Panel::host_overlapped, "", 2).fences;
  // These two fences keep memory from being freed before the work on it has run.
  fences.erase("a number for the host");
  fences.erase("the results");
  EXPECT_EQ(fences.size(), 3);
  for (const std::string& fence : fences) {
    EXPECT_EQ(try_every_order(Panel::host_overlapped, fence, 2).wrong, 1) << fence;
  }
}

TEST_F(Overlap, SamplingAndAppendingWaitForAllThatTheyRead) {
  Choices choices;
  const auto lanes = std::make_shared<Lanes>(choices, "");
  const auto backend = make_imitated_gpu(lanes);
  const Dense M = random.decay(300, 280);
  const auto X = upload(M);
  ViewIn<Kokkos::LayoutLeft> B;
  const auto make_b = [&](Index r) { return ref(B = poisoned(r, 280)); };
  const auto range =
      detail::QbCall<Scalar>{{{}, detail::dense_operand(ref(X)), relative(1e-8), {}}, make_b}.run(
          *backend);
  const auto Q = poisoned(300, range.basis.size());
  range.q(*backend, ref(Q));

  detail::CompactQr<Scalar> qr(*backend, {}, ref(X).col_range(0, 3));
  qr.append(*backend, ref(X).col_range(3, 140));
  const auto R = poisoned(140, 140);
  const auto U = poisoned(300, 140);
  qr.r_columns(*backend, 0, 140, ref(R), Gauge::positive_diagonal);
  qr.q_columns(*backend, 0, 140, ref(U), Gauge::positive_diagonal);
  EXPECT_TRUE(std::isnan(R(0, 0).real())) << "reading a factor must not wait";
  lanes->drain();
  EXPECT_TRUE(good({M, download(Q), download(B), relative(1e-8), eps, range.summary.accuracy.status,
                    range.summary.accuracy.error, range.summary.accuracy.kind}));
  EXPECT_TRUE(close(download(U) * download(R), columns(M, 0, 140), 20 * eps));
}

TEST_F(Overlap, EveryMethodOfSvdWaitsForAllThatItReads) {
  const auto X = upload(random.decay(300, 120));
  for (const Method method : {Method::direct, Method::gram, Method::krylov, Method::sampling}) {
    Options options;
    options.method = method;
    const auto left_vectors = [&](const std::shared_ptr<Lanes>& lanes) {
      rangeholder::Context<Host> gpu(Host(), make_imitated_gpu(lanes));
      const auto f = svd(gpu, X, relative(1e-3), options);
      lanes->drain();
      return download(f.u());
    };
    Choices choices;
    EXPECT_EQ(left_vectors(std::make_shared<Lanes>(choices, "")),
              left_vectors(std::make_shared<Lanes>()));
  }
}

}  // namespace
}  // namespace rangeholder::test
