#include <Tpetra_CrsMatrix.hpp>
#include <numeric>
#include <rangeholder/tpetra.hpp>

#include "mpi/world.hpp"
#include "support/streams.hpp"
#include "support/structured.hpp"

namespace rangeholder::test {
namespace {

using Map = Tpetra::Map<>;
using MapPointer = Teuchos::RCP<const Map>;
using Vectors = Tpetra::MultiVector<double>;
using Sparse = Tpetra::CrsMatrix<double>;
using Global = Map::global_ordinal_type;

/// Hides that an operator is a matrix.
class OnlyProducts : public Tpetra::Operator<double> {
 public:
  OnlyProducts(const Sparse& A, bool transposes) : A_(A), transposes_(transposes) {}
  MapPointer getDomainMap() const override { return A_.getDomainMap(); }
  MapPointer getRangeMap() const override { return A_.getRangeMap(); }
  bool hasTransposeApply() const override { return transposes_; }
  void apply(const Vectors& X, Vectors& Y, Teuchos::ETransp mode, double alpha,
             double beta) const override {
    A_.apply(X, Y, mode, alpha, beta);
  }

 private:
  const Sparse& A_;
  bool transposes_;
};

class Adapters : public World<On<double, Device>> {
 public:
  MapPointer of_indices(const std::vector<Global>& own) const {
    const auto unknown = Teuchos::OrdinalTraits<Tpetra::global_size_t>::invalid();
    return Teuchos::rcp(new Map(unknown, own.data(), static_cast<int>(own.size()), 0, comm));
  }

  /// Rows are dealt in turn to all processes but the last, which gets none if there are several.
  MapPointer dealt(Index size) const {
    std::vector<Global> own;
    const int takers = std::max(world_size() - 1, 1);
    for (Global i = world_rank(); world_rank() < takers && i < size; i += takers) own.push_back(i);
    return of_indices(own);
  }

  static Vectors on(const MapPointer& map, const Dense& A) {
    Vectors X(map, A.cols);
    for (int i = 0; i < static_cast<int>(X.getLocalLength()); ++i) {
      for (Index j = 0; j < A.cols; ++j)
        X.replaceLocalValue(i, j, A(map->getGlobalElement(i), j).real());
    }
    return X;
  }

  /// With `shared_rows`, every process holds an equal share of every entry.
  Teuchos::RCP<Sparse> as_crs(const Dense& A, bool shared_rows = false) const {
    std::vector<Global> all(A.rows);
    std::iota(all.begin(), all.end(), 0);
    const MapPointer map = shared_rows ? of_indices(all) : dealt(A.rows);
    auto M = Teuchos::rcp(new Sparse(map, A.cols));
    for (const Global i : all) {
      for (Global j = 0; map->isNodeGlobalElement(i) && j < A.cols; ++j) {
        const double value = A(i, j).real() / (shared_rows ? world_size() : 1);
        M->insertGlobalValues(i, 1, &value, &j);
      }
    }
    M->fillComplete(Teuchos::rcp(new Map(A.cols, 0, comm)), dealt(A.rows));
    return M;
  }

  /// In the order of the global indices.
  static Dense whole(const Vectors& X) {
    const Dense own = download(X.getLocalViewHost(Tpetra::Access::ReadOnly));
    if (!X.isDistributed()) return replicated(own);
    const Dense place = stacked(generate(own.rows, 1, [&](Index i, Index) {
      return static_cast<double>(X.getMap()->getGlobalElement(static_cast<int>(i)));
    }));
    const Dense by_rank = stacked(own);
    Dense all = by_rank;
    for (Index i = 0; i < all.rows; ++i) {
      for (Index j = 0; j < all.cols; ++j)
        all(static_cast<Index>(place(i, 0).real()), j) = by_rank(i, j);
    }
    return all;
  }

  template <class Object>
  void expect_good(const Object& a, const Dense& A, Target target) {
    const auto f = tpetra::qb(ctx, a, target);
    EXPECT_TRUE(good({A, whole(*f.q), adjoint(whole(*f.b_adjoint)), target, eps, f.status, f.error,
                      f.error_kind}));
    const auto s = tpetra::svd(ctx, a, target);
    Dense U = whole(*s.u);
    EXPECT_EQ(s.rank, U.cols);
    EXPECT_TRUE(good(from_svd(A, U, download(s.s), whole(*s.v),
                              {{}, {}, {}, target, eps, s.status, s.error, s.error_kind})));
  }

  Teuchos::RCP<const Teuchos::Comm<int>> comm =
      Teuchos::rcp(new Teuchos::MpiComm<int>(MPI_COMM_WORLD));
};

TEST_F(Adapters, AMultiVectorOnAnyMap) {
  const Dense A = random.decay(210, 120);
  const MapPointer everywhere = Teuchos::rcp(new Map(210, 0, comm, Tpetra::LocallyReplicated));
  for (const MapPointer& map : {MapPointer(new Map(210, 0, comm)), dealt(210), everywhere}) {
    expect_good(on(map, A), A, relative(1e-11));
    expect_good(on(map, Dense(210, 4)), Dense(210, 4), relative(0.1));
    EXPECT_EQ(tpetra::svd(ctx, on(map, A), rank(2)).u->getMap(), map);
  }
}

TEST_F(Adapters, AMultiVectorIsNotCopiedUnlessItsColumnsAreScattered) {
  const Dense A = random.gaussian(50, 9);
  const Vectors X = on(dealt(50), A);
  EXPECT_EQ(tpetra::local_rows(X).data(), X.getLocalViewDevice(Tpetra::Access::ReadOnly).data());
  expect_good(*X.subView(Teuchos::Range1D(2, 6)), columns(A, 2, 7), relative(1e-9));
  const std::vector<std::size_t> some{7, 1, 2};
  expect_good(*X.subView(some), beside(columns(A, 7, 8), columns(A, 1, 3)), relative(1e-9));
}

TEST_F(Adapters, AnOperatorWithOrWithoutItsNorm) {
  for (const Dense& A : {random.decay(130, 70), random.decay(60, 110)}) {
    for (const Target target : {relative(1e-3), relative(1e-10), relative(1e-2, Norm::spectral)}) {
      expect_good(*as_crs(A), A, target);
      expect_good(*as_crs(A, true), A, target);
      expect_good(OnlyProducts(*as_crs(A), true), A, target);
    }
  }
}

TEST_F(Adapters, AsOnAGpuTheMultiVectorsAreTpetrasOwn) {
  const Dense A = random.decay(130, 70);
  const auto M = as_crs(A);
  const tpetra::adapt::Products<Vectors, false> products{*M};
  const Target target = relative(1e-6);
  const auto f = svd(ctx, by_rows_and_columns(MPI_COMM_WORLD), products, target);
  const auto U = tpetra::multi_vector<Vectors, decltype(f.u()), false>(M->getRangeMap(), f.u());
  const auto V = tpetra::multi_vector<Vectors, decltype(f.v()), false>(M->getDomainMap(), f.v());
  EXPECT_NE(tpetra::local_rows(*V).data(), f.v().data());
  EXPECT_GT(tpetra::local_rows(*products.of_domain).use_count(), 0);
  EXPECT_TRUE(good(from_svd(A, whole(*U), download(f.s()), whole(*V),
                            {{}, {}, {}, target, eps, f.status(), f.error(), f.error_kind()})));
}

TEST_F(Adapters, TheNormOfAMatrixIsNeitherStaleNorLostToUnderflow) {
  const Dense A = random.decay(60, 50);
  const auto M = as_crs(A);
  EXPECT_GT(M->getFrobeniusNorm(), 0);
  Tpetra::Vector<double> factors(M->getRangeMap());
  factors.putScalar(0x1p-560);
  M->leftScale(factors);
  expect_good(*M, times_power_of_two(A, -560), relative(0.02));
}

TEST_F(Adapters, AGrowingQrTakesAndGivesMultiVectors) {
  const Dense A = random.gaussian(40, 7);
  const MapPointer map = dealt(40);
  auto qr = householder_qr(ctx, tpetra::distribution(*map),
                           tpetra::local_rows(on(map, columns(A, 0, 3))));
  qr.append_columns(ctx, tpetra::local_rows(on(map, columns(A, 3, 7))));
  const auto Q = tpetra::multi_vector<Vectors>(map, qr.q_columns(ctx, 0, 7));
  EXPECT_TRUE(close(whole(*Q) * download(qr.r(ctx)), A, 20 * eps));
}

TEST_F(Adapters, BadInputIsRefusedOnEveryProcess) {
  Dense A = random.gaussian(20, 6);
  EXPECT_THAT([&] { tpetra::svd(ctx, OnlyProducts(*as_crs(A), false), rank(2)); },
              throws<InvalidArgument>("hasTransposeApply"));
  A(4, 5) = NAN;
  EXPECT_THROW(tpetra::qb(ctx, on(dealt(20), A), rank(2)), NonFiniteInput);
  EXPECT_THROW(tpetra::qb(ctx, *as_crs(A), rank(2)), NonFiniteInput);
  if (world_size() == 1) return;
  const Vectors overlapping(of_indices({world_rank(), world_rank() + 1}), 2);
  EXPECT_THAT([&] { tpetra::qb(ctx, overlapping, rank(1)); },
              throws<InvalidArgument>("several processes"));
}

TEST_F(Adapters, SnapshotsAreStreamedInAMassMatrix) {
  const Dense A = travelling_pulse(90, 80, 200);
  const MapPointer map = dealt(90);
  const Target target = relative(1e-8);
  const auto check = [&](const Dense& X, const Dense& L, const tpetra::Svd<Vectors>& f) {
    EXPECT_TRUE(f.u->getMap()->isSameAs(*map));
    EXPECT_TRUE(
        good(in_norm_of(L, from_svd(X, whole(*f.u), download(f.s), whole(*f.v),
                                    {{}, {}, {}, target, eps, f.status, f.error, f.error_kind}))));
  };
  const Dense L = factor_of(Weighting::mass, 90, false);
  const Dense mass = adjoint(L) * L;
  const auto M = Teuchos::rcp(new Sparse(map, 3));
  for (Global i = 0; i < 90; ++i) {
    for (Global j = 0; map->isNodeGlobalElement(i) && j < 90; ++j) {
      const double value = mass(i, j).real();
      if (value != 0) M->insertGlobalValues(i, 1, &value, &j);
    }
  }
  M->fillComplete();
  const Vectors snapshots = on(map, A);
  check(A, L, tpetra::pod(ctx, snapshots, *M, target));
  check(A, L, tpetra::pod(ctx, snapshots, OnlyProducts(*M, false), target));
  const Dense D = factor_of(Weighting::weights, 90, false);
  check(A, D, tpetra::pod(ctx, snapshots, on(map, D * D * Dense(90, 1, 1)), target));

  tpetra::StreamingSvd<Vectors> stream(map, target, {true, true});
  stream.set_inner_product(ctx, M);
  for (std::size_t j = 0; j < 80; ++j) {
    stream.append(ctx, *snapshots.getVector(j));
    if (j == 40) stream.restore(ctx, stream.state(ctx));
  }
  EXPECT_THAT([&] { stream.append(ctx, on(dealt(91), Dense(91, 1))); },
              throws<InvalidArgument>("the map of the snapshots differs"));
  const auto f = stream.svd(ctx);
  check(A - whole(*stream.mean(ctx)) * Dense(1, 80, 1), L, f);
}

TEST_F(Adapters, DeimGivesGlobalIndices) {
  const Dense U = random.orthonormal(70, 9);
  const std::vector<Global> points = tpetra::deim(ctx, on(dealt(70), U));
  EXPECT_EQ(std::vector<Index>(points.begin(), points.end()), pivots_of_rows(U));
}

}  // namespace
}  // namespace rangeholder::test
