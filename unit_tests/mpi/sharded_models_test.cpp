// Streams, eigh, interpolative and deim on shards that are often empty or tiny.

#include "mpi/world.hpp"
#include "support/problems.hpp"
#include "support/streaming.hpp"
#include "support/structured.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_WORLD_SUITE(ShardedModels);

constexpr int few_trials = 10;

template <class Result>
Outcome gathered_svd(const Dense& A, const Result& f, Target target, double eps) {
  replicated(Dense(1, 1, f.error()));
  return from_svd(A, stacked(download(f.u())), replicated(download(f.s())),
                  replicated(download(f.v())),
                  {{}, {}, {}, target, eps, f.status(), f.error(), f.error_kind()});
}

TYPED_TEST(ShardedModels, AStreamKeepsThePromiseAndResumesExactly) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  for (int trial = 0; trial < few_trials; ++trial) {
    Generator draw(this->complex, 11 + trial);
    // The first is tall enough for its rows to be sampled.
    const Index m = trial == 0 ? 3000 : draw.integer(1, 150);
    const Dense A =
        this->rounded(in_some_order(draw, trial == 0 ? draw.of_rank(m, 100, 9)
                                                     : draw.decay(m, draw.integer(2, 150)))
                          .A);
    const auto weighting = static_cast<Weighting>(trial % 3);
    const Dense L = trial % 3 == 0 ? Dense() : factor_of(weighting, m, this->complex);
    const Split split = Split::ragged(draw, m);
    const Target target =
        trial % 4 == 3 ? rank(70) : relative(std::pow(300 * this->eps, draw.uniform()));
    const auto fresh = [&] {
      StreamOf<Typed<TypeParam>> stream(target, {true, trial % 2 == 1}, this->rows);
      const auto set = [&](const auto& M) { stream.set_inner_product(this->ctx, M); };
      if (trial == 5) {
        set(Communicating<Typed<TypeParam>>{adjoint(L) * L, split, split});
      } else if (weighting != Weighting::none) {
        with_inner_product(fixture, weighting, L, split.first(), split.last(), set);
      }
      return stream;
    };
    SCOPED_TRACE("trial " + std::to_string(trial));
    auto stream = fresh();
    auto resumed = fresh();
    const Dense own = split.rows_of(A);
    feed(fixture, stream, columns(own, 0, A.cols / 2), 1 + trial);
    resumed.restore(this->ctx, stream.state(this->ctx));
    for (auto* each : {&stream, &resumed})
      feed(fixture, *each, columns(own, A.cols / 2, A.cols), 4);
    const Dense mean = stacked(download(stream.mean(this->ctx)));
    const Outcome o = gathered_svd(mean.rows > 0 ? A - mean * Dense(1, A.cols, 1) : A,
                                   stream.svd(this->ctx), target, this->eps);
    EXPECT_EQ(stacked(download(resumed.svd(this->ctx).u())), o.Q);
    if (is_judge()) {
      EXPECT_TRUE(good(weighting == Weighting::none ? o : in_norm_of(L, o)));
    }
  }
}

TYPED_TEST(ShardedModels, PodTakesShardsOfEveryForm) {
  const Dense A = this->rounded(this->random.decay(70, 50));
  const Dense L = factor_of(Weighting::mass, 70, this->complex);
  for (const Form form : every_form) {
    const Split split = Split::ragged(this->random, 70);
    const auto M = this->upload(split.rows_of(adjoint(L) * L));
    const Outcome o = in_form(RANGEHOLDER_FIXTURE, form, split.rows_of(A), [&](const auto& a) {
      return gathered_svd(A, pod(this->ctx, this->rows, a, M, relative(1e-4)), relative(1e-4),
                          this->eps);
    });
    EXPECT_TRUE(good(in_norm_of(L, o)));
  }
}

TYPED_TEST(ShardedModels, EighKeepsThePromiseByEveryMethod) {
  for (int trial = 0; trial < 2 * few_trials; ++trial) {
    Generator draw(this->complex, 31 + trial);
    const Index n = draw.integer(2, 200);
    const Dense A =
        this->rounded(with_eigenvalues(draw, n, [](Index i) { return std::pow(-0.8, i); }));
    const Split split = Split::ragged(draw, n);
    const Form form = every_form.at(trial % 4);
    Options options;
    options.method = std::array{Method::automatic, Method::sampling, Method::krylov, Method::direct,
                                Method::automatic}
                         .at(trial % 5);
    if (options.method == Method::direct && form == Form::with_norm)
      options.method = Method::automatic;
    const Target target =
        std::array{relative(0.05), rank(9), relative(0.05, Norm::spectral)}.at(trial % 3);
    SCOPED_TRACE("trial " + std::to_string(trial));
    const auto check = [&](const Distribution& where, const auto& a) {
      const auto f = eigh(this->ctx, where, a, target, options);
      replicated(download(f.values()));
      EXPECT_LE(norm(replicated(download(f.residuals(this->ctx, a)))), 0.1);
      const Outcome o = eigh_outcome(A, stacked(download(f.vectors())), f, target, this->eps);
      if (is_judge()) {
        EXPECT_TRUE(good(o));
      }
    };
    if (trial % 5 == 4) {
      check(by_rows_and_columns(MPI_COMM_WORLD), Communicating<Typed<TypeParam>>{A, split, split});
    } else {
      in_form(RANGEHOLDER_FIXTURE, form, split.rows_of(A),
              [&](const auto& a) { check(this->rows, a); });
    }
  }
}

TYPED_TEST(ShardedModels, InterpolativeKeepsThePromise) {
  for (int trial = 0; trial < few_trials; ++trial) {
    Generator draw(this->complex, 51 + trial);
    const Problem p = random_problem(draw, this->eps);
    const Dense A = this->rounded(p.A);
    const Split split = Split::ragged(draw, A.rows);
    SCOPED_TRACE("trial " + std::to_string(trial) + ", " + p.kind);
    in_form(RANGEHOLDER_FIXTURE, every_form.at(trial % 5), split.rows_of(A), [&](const auto& a) {
      const Outcome o =
          id_outcome(A, interpolative(this->ctx, this->rows, a, p.target), p.target, this->eps);
      replicated(o.Q);
      replicated(o.B);
      if (is_judge()) {
        EXPECT_TRUE(p.must_converge ? good(o) : truthful(o));
      }
    });
  }
}

TYPED_TEST(ShardedModels, DeimNumbersThePointsInTheWhole) {
  for (const double last : {1.0, std::pow(this->eps, 0.6)}) {
    const Dense U = this->rounded(this->random.with_spectrum(
        90, 12, 12, [&](Index i) { return std::pow(last, static_cast<double>(i) / 12); }));
    const auto points =
        deim(this->ctx, this->rows, this->upload(Split::ragged(this->random, 90).rows_of(U)));
    EXPECT_EQ(download_indices(points), pivots_of_rows(U));
  }
}

}  // namespace
}  // namespace rangeholder::test
