// What goes wrong on one process ends the call on all. A hang would run into ctest's time-out.

#include <functional>
#include <typeinfo>

#include "mpi/world.hpp"

namespace rangeholder::test {
namespace {

class Failures : public World<On<double, Device>> {
 public:
  void SetUp() override {
    if (world_size() == 1) GTEST_SKIP() << "it takes two processes";
  }

  /// Makes each process fail in turn. call(fails_here) must throw the same E on every process.
  template <class E>
  void expect_shared(const char* text, const std::function<void(bool)>& call) {
    for (int failing = 0; failing < world_size(); ++failing) {
      std::string what = "nothing";
      try {
        call(failing == world_rank());
      } catch (const Error& error) {
        EXPECT_EQ(typeid(error), typeid(E));
        what = error.what();
      }
      EXPECT_THAT(what, testing::HasSubstr(text));
      replicated(
          generate(static_cast<Index>(what.size()), 1, [&](Index i, Index) { return what[i]; }));
    }
    EXPECT_TRUE(good(run_split(Route::qb, Side::rows, Form::dense, split, A, relative(1e-3))));
  }

  Dense with_nan(Dense X, bool spoil) const {
    if (spoil) X(X.rows - 1, X.cols - 1) = NAN;
    return X;
  }

  Dense A = rounded(random.decay(120, 120));
  Split split = Split::even(120);
  Dense own = split.rows_of(A);
};

TEST_F(Failures, ANanIsNamedByItsPlaceInTheWholeMatrix) {
  for (const Side side : both_sides) {
    for (const Route route : every_route) {
      expect_shared<NonFiniteInput>("is NaN or infinite (on process", [&](bool fails_here) {
        run_shard(route, side, upload(with_nan(shard(side, split, A), fails_here)), A,
                  relative(0.1));
      });
    }
    const auto X = upload(with_nan(shard(side, split, A), world_rank() == world_size() - 1));
    EXPECT_THAT([&] { qb_in_place(ctx, distribution(side), X, relative(0.1)); },
                throws<NonFiniteInput>("A(119, 119)"));
    EXPECT_EQ(download(X)(0, 0), shard(side, split, A)(0, 0));
  }
}

TEST_F(Failures, AStreamGoesOnAfterABadSnapshot) {
  StreamingSvd<double> stream(relative(1e-3), rows);
  StreamingSvd<double> clean(relative(1e-3), rows);
  for (auto* each : {&stream, &clean}) each->append(ctx, upload(columns(own, 0, 50)));
  expect_shared<NonFiniteInput>("is NaN or infinite (on process", [&](bool fails_here) {
    stream.append(ctx, upload(with_nan(own, fails_here)));
  });
  expect_shared<InvalidArgument>("but must be", [&](bool fails_here) {
    stream.append(ctx, upload(Dense(own.rows + (fails_here ? 1 : 0), 1)));
  });
  expect_shared<InvalidArgument>("the number of columns is", [&](bool fails_here) {
    stream.append(ctx, upload(Dense(own.rows, fails_here ? 2 : 1)));
  });
  expect_shared<InvalidArgument>("core is 0 x 0", [&](bool fails_here) {
    auto state = stream.state(ctx);
    if (fails_here) state.core = {};
    stream.restore(ctx, state);
  });
  for (auto* each : {&stream, &clean}) each->append(ctx, upload(columns(own, 50, 120)));
  EXPECT_EQ(download(stream.svd(ctx).u()), download(clean.svd(ctx).u()));
}

TEST_F(Failures, OneProcessCanSpoilAnInnerProductOrAHermitianMatrix) {
  const auto spoiled = [&](bool fails_here, Index shift, double value) {
    Dense M = split.rows_of(identity(120));
    if (fails_here) M(0, split.first() + shift) = value;
    return upload(M);
  };
  StreamingSvd<double> stream(relative(1e-3), rows);
  expect_shared<InvalidArgument>("is -1", [&](bool c) {
    stream.set_inner_product(
        ctx, Kokkos::subview(upload(Dense(own.rows, 1, c ? -1 : 1)), Kokkos::ALL, 0));
  });
  expect_shared<InvalidArgument>("not positive",
                                 [&](bool c) { stream.set_inner_product(ctx, spoiled(c, 0, -1)); });
  expect_shared<InvalidArgument>("not Hermitian",
                                 [&](bool c) { stream.set_inner_product(ctx, spoiled(c, 1, 1)); });
  expect_shared<InvalidArgument>("not Hermitian",
                                 [&](bool c) { eigh(ctx, rows, spoiled(c, 1, 1), rank(2)); });
}

TEST_F(Failures, ArgumentsMustAgree) {
  for (const Route route : every_route) {
    const auto call = [&](const Dense& X, Target target, const Options& options = {}) {
      run_shard(route, Side::rows, upload(X), A, target, options);
    };
    expect_shared<InvalidArgument>("columns is 119 on one process and 120 on another", [&](bool c) {
      call(columns(own, 0, c ? 119 : 120), relative(0.1));
    });
    expect_shared<InvalidArgument>("the tolerance is 0.01 on one process and 0.1 on another",
                                   [&](bool c) { call(own, relative(c ? 0.01 : 0.1)); });
    expect_shared<InvalidArgument>("the tolerance is nan",
                                   [&](bool c) { call(own, relative(c ? NAN : 0.1)); });
    expect_shared<InvalidArgument>("kind of target",
                                   [&](bool c) { call(own, c ? absolute(0.1) : relative(0.1)); });
    expect_shared<InvalidArgument>("options.seed", [&](bool c) {
      Options options;
      options.seed = c ? std::uint64_t{1} << 63 : 0;
      call(own, relative(0.1), options);
    });
    expect_shared<Unsupported>("options.panel", [&](bool c) {
      Options options;
      options.panel = c ? Panel::host : Panel::device;
      call(own, relative(0.1), options);
    });
  }
  expect_shared<InvalidArgument>(
      "rows is 119", [&](bool c) { qb(ctx, cols, upload(Dense(c ? 119 : 120, 3)), rank(1)); });
}

TEST_F(Failures, CallsMustAgree) {
  expect_shared<InvalidArgument>("out of step", [&](bool c) {
    run_shard(c ? Route::svd : Route::qb, Side::rows, upload(own), A, rank(3));
  });
  expect_shared<InvalidArgument>("size of a scalar", [&](bool c) {
    if (c) qb(ctx, rows, Matrix<float>("A", 5, 120), rank(3));
    qb(ctx, rows, upload(own), rank(3));
  });
  expect_shared<InvalidArgument>(
      "different sides", [&](bool c) { c ? by_rows(MPI_COMM_WORLD) : by_columns(MPI_COMM_WORLD); });
  EXPECT_THAT([] { by_rows(MPI_COMM_NULL); }, throws<InvalidArgument>("MPI_COMM_NULL"));
  EXPECT_THAT([&] { householder_qr(ctx, cols, upload(A)); }, throws<Unsupported>("only by rows"));
  EXPECT_THAT([&] { qb(ctx, by_rows_and_columns(MPI_COMM_WORLD), upload(A), rank(1)); },
              throws<InvalidArgument>("only an operator"));
}

TEST_F(Failures, AFactorisationIsUnchangedAndUsable) {
  auto qr = householder_qr(ctx, rows, upload(columns(own, 0, 4)));
  const Dense R = download(qr.r(ctx));
  const Dense more = columns(own, 4, 7);
  expect_shared<NonFiniteInput>("block(",
                                [&](bool c) { qr.append_columns(ctx, upload(with_nan(more, c))); });
  expect_shared<InvalidArgument>(
      "block is", [&](bool c) { qr.append_columns(ctx, upload(c ? Dense(1, 3) : more)); });
  expect_shared<InvalidArgument>("columns is 2 on one", [&](bool c) {
    qr.append_columns(ctx, upload(columns(more, 0, c ? 2 : 3)));
  });
  expect_shared<InvalidArgument>("end = 9", [&](bool c) { qr.q_columns(ctx, 0, c ? 9 : 4); });
  expect_shared<InvalidArgument>("factorisation's number",
                                 [&](bool c) { qr.leading(c ? 3 : 4).solve(ctx, upload(more)); });
  expect_shared<NonFiniteInput>(
      "Rbar(3, 3)", [&](bool c) { qr.vjp(ctx, upload(more), upload(with_nan(R, c)), 0, 3); });
  EXPECT_EQ(download(qr.r(ctx)), R);
  qr.append_columns(ctx, upload(more));
  EXPECT_TRUE(close(stacked(download(qr.q_columns(ctx, 0, 7))) * download(qr.r(ctx)),
                    columns(A, 0, 7), 20 * eps));

  auto f = qb(ctx, rows, upload(own), rank(5));
  expect_shared<InvalidArgument>("Q is", [&](bool c) { f.q(ctx, poisoned(c ? 1 : own.rows, 5)); });
  expect_shared<InvalidArgument>(
      "A is", [&](bool c) { f.refine(ctx, upload(c ? Dense(1, 120) : own), rank(9)); });
  EXPECT_EQ(f.rank(), 5);
}

TEST_F(Failures, OneProcessCanStopAllOrThrowFromItsCallback) {
  for (const Route route : every_route) {
    Options options;
    options.block_size = 4;
    if (world_rank() == 1) options.on_block = [](Progress) { return false; };
    const Outcome o = run_split(route, Side::rows, Form::dense, split, A, relative(1e-14), options);
    EXPECT_EQ(o.status, Status::stopped);
    EXPECT_TRUE(truthful(o));

    if (world_rank() == 1)
      options.on_block = [](Progress) -> bool { throw std::logic_error("mine"); };
    const auto call = [&] {
      run_shard(route, Side::rows, upload(own), A, relative(1e-9), options);
    };
    if (world_rank() == 1) {
      EXPECT_THAT(call, throws<std::logic_error>("mine"));
    } else {
      EXPECT_THAT(call, throws<Error>("mine (on process 1)"));
    }
  }
}

TEST_F(Failures, AnOperatorMayFailAtAnyMoment) {
  struct Failing : Opaque<Failures> {
    using Opaque::Opaque;
    void apply(Context<Exec>& context, const Block& X, const Block& Y) const {
      if (products_left == 0) throw ProviderError("the disk is gone");
      if (products_left > 0) --products_left;
      Opaque::apply(context, X, Y);
    }
    Index rows() const {
      if (products_left < -1) throw ProviderError("the disk is gone");
      return Opaque::rows();
    }
    mutable int products_left = -1;
  };
  for (const int products : {-2, 0, 1, 2, 3, 4}) {
    expect_shared<ProviderError>("the disk is gone", [&](bool fails_here) {
      Failing a(own);
      if (fails_here) a.products_left = products;
      svd(ctx, rows, a, relative(1e-6));
    });
  }
}

TEST_F(Failures, ABadGradientOrRateLeavesEveryProcessUntouched) {
  LowRankAdam<double> adam(relative(0.1), {}, rows);
  const auto W = upload(own);
  for (Index steps = 0; steps < 2; ++steps) {
    const Dense before = download(W);
    expect_shared<NonFiniteInput>("G(",
                                  [&](bool c) { adam.step(ctx, W, upload(with_nan(own, c))); });
    expect_shared<InvalidArgument>("learning_rate is 0.001 on one", [&](bool c) {
      auto other = adam.clone(ctx);
      other.settings().learning_rate *= c ? 2 : 1;
      other.step(ctx, W, upload(own));
    });
    EXPECT_EQ(download(W), before);
    EXPECT_EQ(adam.counts().steps, steps);
    adam.step(ctx, W, upload(own));
  }
}

TEST_F(Failures, AUsersMessagesNeverMixWithOurs) {
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  qb(ctx, rows, upload(own), relative(1e-6));
  const int sent = 77;
  MPI_Send(&sent, 1, MPI_INT, world_rank(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, sent);
  MPI_Barrier(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace rangeholder::test
