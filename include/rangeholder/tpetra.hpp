#pragma once

// Low-rank forms of Tpetra objects, as Tpetra objects. Link rangeholder::tpetra.
//
// The calls here are collective over the maps' communicator, and otherwise cost and throw what
// the plain ones do. They wait for all of Kokkos's work, since Tpetra does not name its instance.

#include <Teuchos_CommHelpers.hpp>
#include <Teuchos_DefaultMpiComm.hpp>
#include <Tpetra_CrsMatrix.hpp>
#include <Tpetra_MultiVector.hpp>
#include <Tpetra_Operator.hpp>
#include <rangeholder/mpi.hpp>
#include <string>
#include <vector>

namespace rangeholder::tpetra {

/// The Distribution of a map's vectors. It is collective, and throws InvalidArgument for a map that
/// overlaps. If it is locally replicated, each process works alone.
template <class LO, class GO, class Node>
Distribution distribution(const Tpetra::Map<LO, GO, Node>& map) {
  if (!map.isDistributed()) return {};
  if (!map.isOneToOne()) {
    throw InvalidArgument("rangeholder::tpetra: a map gives some rows to several processes");
  }
  return by_rows(Teuchos::getRawMpiComm(*map.getComm()));
}

/// This process's rows of A, ready for any call that reads a View. They are copied only if A is a
/// view of columns that are not evenly spaced. On a GPU, the host cannot read A while the View
/// lives.
template <class Scalar, class LO, class GO, class Node>
auto local_rows(const Tpetra::MultiVector<Scalar, LO, GO, Node>& A) {
  auto view = A.isConstantStride()
                  ? A.getLocalViewDevice(Tpetra::Access::ReadOnly)
                  : Tpetra::createCopy(A).getLocalViewDevice(Tpetra::Access::ReadOnly);
  Kokkos::fence();
  return view;
}

namespace adapt {

/// Whether a MultiVector can be put over a View of ours. On a GPU it cannot: Tpetra refuses access
/// to one side while anyone else holds the View of the other, or if that View is unmanaged.
template <class Vectors>
constexpr bool shares_views =
    std::is_same_v<typename Vectors::dual_view_type::t_dev::memory_space, Kokkos::HostSpace>;

/// Tpetra's own View lives only during the copy, so the host may read `to` afterwards.
template <class Vectors, class View>
void copy_into(Vectors& to, const View& X) {
  Kokkos::deep_copy(to.getLocalViewDevice(Tpetra::Access::OverwriteAll), X);
}

}  // namespace adapt

/// A MultiVector whose rows on this process are the Matrix X. On a host it shares X's entries, and
/// on a GPU it has a copy of them.
template <class Vectors, class View, bool shares = adapt::shares_views<Vectors>>
Teuchos::RCP<Vectors> multi_vector(const Teuchos::RCP<const typename Vectors::map_type>& map,
                                   const View& X) {
  Kokkos::fence();
  if constexpr (shares) {
    return Teuchos::rcp(new Vectors(map, typename Vectors::dual_view_type::t_dev(X)));
  } else {
    auto copy = Teuchos::rcp(new Vectors(map, X.extent(1), /*zeroOut=*/false));
    adapt::copy_into(*copy, X);
    return copy;
  }
}

/// How a factorisation ended.
struct Result {
  bool converged() const { return status == Status::converged; }

  Index rank;
  Status status;
  double error;
  ErrorKind error_kind;
  Method method;
  Index needed_rank;
  std::size_t needed_memory;
};

/// A ~ Q B. Of a MultiVector, Q has its map and every process has all of B^H. Of an Operator, Q has
/// its range map and B^H its domain map.
template <class Vectors>
struct Qb : Result {
  Teuchos::RCP<Vectors> q;
  Teuchos::RCP<Vectors> b_adjoint;
};

/// A ~ U diag(S) V^H, where U and V have the maps of Q and B^H. Every process has S, on the host.
template <class Vectors>
struct Svd : Result {
  Teuchos::RCP<Vectors> u;
  Kokkos::View<typename Vectors::mag_type*, Kokkos::HostSpace> s;
  Teuchos::RCP<Vectors> v;
};

namespace adapt {

template <class Vectors>
using MapOf = Teuchos::RCP<const typename Vectors::map_type>;

template <class Vectors>
using OperatorOn =
    Tpetra::Operator<typename Vectors::scalar_type, typename Vectors::local_ordinal_type,
                     typename Vectors::global_ordinal_type, typename Vectors::node_type>;

/// A Tpetra::Operator as an operator of ours.
template <class Vectors, bool shares = shares_views<Vectors>>
struct Products {
  using scalar_type = typename Vectors::impl_scalar_type;

  Index rows() const { return Index{A.getRangeMap()->getMaxLocalIndex()} + 1; }
  Index cols() const { return Index{A.getDomainMap()->getMaxLocalIndex()} + 1; }

  template <class Ctx, class Block>
  void apply(Ctx& /*ctx*/, const Block& X, const Block& Y) const {
    fit(of_domain, A.getDomainMap(), X);
    fit(of_range, A.getRangeMap(), Y);
    product(Teuchos::NO_TRANS, X, *of_domain, Y, of_range);
  }

  template <class Ctx, class Block>
  void apply_adjoint(Ctx& /*ctx*/, const Block& X, const Block& Y) const {
    fit(of_range, A.getRangeMap(), X);
    fit(of_domain, A.getDomainMap(), Y);
    product(Teuchos::CONJ_TRANS, X, *of_range, Y, of_domain);
  }

  /// Makes `kept` a MultiVector over the block, or else one of its width that Tpetra owns.
  template <class Block>
  static void fit(Teuchos::RCP<Vectors>& kept, const MapOf<Vectors>& map, const Block& X) {
    if constexpr (shares) {
      kept = multi_vector<Vectors>(map, X);
    } else if (kept.is_null() || kept->getNumVectors() != X.extent(1)) {
      kept = Teuchos::rcp(new Vectors(map, X.extent(1), /*zeroOut=*/false));
    }
  }

  template <class Block>
  void product(Teuchos::ETransp mode, const Block& X, Vectors& in, const Block& Y,
               const Teuchos::RCP<Vectors>& kept) const {
    if constexpr (!shares) copy_into(in, X);
    Vectors out = *kept;  // A may give this shallow copy other storage, which we must not keep.
    out.putScalar(0);     // Not every operator ignores what Y held.
    A.apply(in, out, mode);
    Kokkos::deep_copy(Y, local_rows(out));  // It moves nothing if `out` is still over Y.
  }

  const OperatorOn<Vectors>& A;
  mutable Teuchos::RCP<Vectors> of_domain{};
  mutable Teuchos::RCP<Vectors> of_range{};
};

template <class Vectors>
struct ProductsWithNorm : Products<Vectors>, rangeholder::detail::ExactNorm {
  double frobenius_norm() const { return norm; }
  double norm;
};

/// Tpetra's own norm may be stale, and underflows. This finds it as the error at rank 0.
template <class Ctx, class Crs>
double norm_of(Ctx& ctx, const Crs& A) {
  const auto values = A.getLocalMatrixDevice().values;
  Kokkos::fence();
  try {
    return rangeholder::qb(ctx, distribution(*A.getRowMap()), values, absolute(HUGE_VAL)).error();
  } catch (const NonFiniteInput&) {
    throw NonFiniteInput("rangeholder::tpetra: an entry of the CrsMatrix is NaN or infinite");
  }
}

/// A map on the same processes, each of which has all of `size` rows.
template <class LO, class GO, class Node>
auto replicated(const Tpetra::Map<LO, GO, Node>& like, std::size_t size) {
  return Tpetra::createLocalMapWithNode<LO, GO, Node>(size, like.getComm());
}

/// Returns factor(distribution, shard, left map, a function that gives the right map). That map is
/// made only once the processes are known to agree on its size.
template <class Ctx, class Scalar, class LO, class GO, class Node, class Factor>
auto with_shard(Ctx& /*ctx*/, const Tpetra::MultiVector<Scalar, LO, GO, Node>& A,
                const Factor& factor) {
  const auto right = [&] { return replicated(*A.getMap(), A.getNumVectors()); };
  return factor(distribution(*A.getMap()), local_rows(A), A.getMap(), right);
}

template <class Ctx, class Scalar, class LO, class GO, class Node, class Factor>
auto with_shard(Ctx& ctx, const Tpetra::Operator<Scalar, LO, GO, Node>& A, const Factor& factor) {
  using Vectors = Tpetra::MultiVector<Scalar, LO, GO, Node>;
  const bool sharded = distribution(*A.getRangeMap()).shards_rows();
  if (sharded != distribution(*A.getDomainMap()).shards_rows()) {
    throw Unsupported("rangeholder::tpetra: only one of the operator's maps is distributed");
  }
  if (!A.hasTransposeApply()) {
    throw InvalidArgument("rangeholder::tpetra: the operator's hasTransposeApply() is false");
  }
  const Distribution both =
      sharded ? by_rows_and_columns(Teuchos::getRawMpiComm(*A.getRangeMap()->getComm()))
              : Distribution();
  const auto right = [&] { return A.getDomainMap(); };
  // Where rows are shared, a matrix's entries are summed, and their squares do not give its norm.
  const auto* const matrix = dynamic_cast<const Tpetra::CrsMatrix<Scalar, LO, GO, Node>*>(&A);
  if (matrix != nullptr && matrix->isFillComplete() && matrix->getRowMap()->isOneToOne()) {
    const ProductsWithNorm<Vectors> products{{A}, {}, norm_of(ctx, *matrix)};
    return factor(both, products, A.getRangeMap(), right);
  }
  return factor(both, Products<Vectors>{A}, A.getRangeMap(), right);
}

template <class Real>
KOKKOS_INLINE_FUNCTION Real conjugate(Real x) {
  return x;
}
template <class Real>
KOKKOS_INLINE_FUNCTION Kokkos::complex<Real> conjugate(Kokkos::complex<Real> x) {
  return Kokkos::conj(x);
}

template <class A>
using VectorsOf = Tpetra::MultiVector<typename A::scalar_type, typename A::local_ordinal_type,
                                      typename A::global_ordinal_type, typename A::node_type>;

template <class Exec, class Scalar>
Matrix<Scalar, Exec> adjoint_of(
    const Exec& exec,
    const Kokkos::View<Scalar**, Kokkos::LayoutLeft, typename Exec::memory_space>& B) {
  const Matrix<Scalar, Exec> Bh(
      Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, "rangeholder::tpetra::b"), B.extent(1),
      B.extent(0));
  Kokkos::parallel_for(
      "rangeholder::tpetra::adjoint",
      Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>>(exec, 0, B.extent(1)),
      KOKKOS_LAMBDA(std::size_t j) {
        for (std::size_t i = 0; i < B.extent(0); ++i) Bh(j, i) = conjugate(B(i, j));
      });
  return Bh;
}

template <class Factors>
Result result_of(const Factors& f) {
  return {f.rank(),   f.status(),      f.error(),        f.error_kind(),
          f.method(), f.needed_rank(), f.needed_memory()};
}

/// `right` gives the map of V.
template <class Vectors, class Factors, class RightMap>
Svd<Vectors> svd_on(const Factors& f, const MapOf<Vectors>& left, const RightMap& right) {
  const auto U = multi_vector<Vectors>(left, f.u());
  return {result_of(f), U, Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), f.s()),
          multi_vector<Vectors>(right(), f.v())};
}

}  // namespace adapt

/// `rh::qb` of a MultiVector, which is not copied, or of an Operator that can apply its transpose.
template <class Exec, class A, class Vectors = adapt::VectorsOf<A>>
Qb<Vectors> qb(Context<Exec>& ctx, const A& a, const Target& target, const Options& options = {}) {
  return adapt::with_shard(
      ctx, a,
      [&](const Distribution& where, const auto& shard, const auto& left, const auto& right) {
        const auto f = rangeholder::qb(ctx, where, shard, target, options);
        const auto Q = f.q(ctx);
        return Qb<Vectors>{adapt::result_of(f), multi_vector<Vectors>(left, Q),
                           multi_vector<Vectors>(right(), adapt::adjoint_of(ctx.exec(), f.b()))};
      });
}

/// `rh::svd` of a MultiVector or an Operator, as for `qb` above.
template <class Exec, class A, class Vectors = adapt::VectorsOf<A>>
Svd<Vectors> svd(Context<Exec>& ctx, const A& a, const Target& target,
                 const Options& options = {}) {
  return adapt::with_shard(
      ctx, a,
      [&](const Distribution& where, const auto& shard, const auto& left, const auto& right) {
        return adapt::svd_on<Vectors>(rangeholder::svd(ctx, where, shard, target, options), left,
                                      right);
      });
}

/// `rh::StreamingSvd` for snapshots on one map. `Vectors` is their MultiVector.
template <class Vectors, class Exec = typename Vectors::execution_space>
class StreamingSvd {
  using Plain = rangeholder::StreamingSvd<typename Vectors::impl_scalar_type, Exec>;

 public:
  using State = typename Plain::State;

  StreamingSvd(const adapt::MapOf<Vectors>& map, const Target& target,
               const StreamingSettings& settings = {})
      : map_(map), stream_(target, settings, distribution(*map)) {}

  Index rows() const { return static_cast<Index>(map_->getGlobalNumElements()); }
  Index cols() const { return stream_.cols(); }

  /// M is kept, and must not change. It need not be able to apply its transpose.
  void set_inner_product(Context<Exec>& ctx,
                         const Teuchos::RCP<const adapt::OperatorOn<Vectors>>& M) {
    check_map(*M->getDomainMap(), "the inner product's domain");
    check_map(*M->getRangeMap(), "the inner product's range");
    stream_.set_inner_product(ctx, adapt::Products<Vectors>{*M});
    inner_product_ = M;
  }

  /// The one column of `weights` is the diagonal of M, such as a lumped mass matrix. It is copied.
  void set_inner_product(Context<Exec>& ctx, const Vectors& weights) {
    check_map(*weights.getMap(), "the weights");
    if (weights.getNumVectors() != 1)
      throw InvalidArgument("rangeholder::tpetra: the weights must be a single vector");
    stream_.set_inner_product(ctx, Kokkos::subview(local_rows(weights), Kokkos::ALL, 0));
    inner_product_ = Teuchos::null;
  }

  /// Adds a Vector, or the columns of a MultiVector.
  void append(Context<Exec>& ctx, const Vectors& snapshots) {
    check_map(*snapshots.getMap(), "the snapshots");
    stream_.append(ctx, local_rows(snapshots));
  }

  /// U has the snapshots' map, and V is locally replicated.
  Svd<Vectors> svd(Context<Exec>& ctx) {
    const auto f = stream_.svd(ctx);
    return adapt::svd_on<Vectors>(f, map_,
                                  [&] { return adapt::replicated(*map_, f.v().extent(0)); });
  }

  /// It is zero without StreamingSettings::center.
  Teuchos::RCP<Vectors> mean(Context<Exec>& ctx) const {
    auto result = Teuchos::rcp(new Vectors(map_, 1));
    const auto own = stream_.mean(ctx);
    Kokkos::fence();
    if (own.extent(0) == 0) return result;
    adapt::copy_into(
        *result, Matrix<typename Vectors::impl_scalar_type, Exec>(own.data(), own.extent(0), 1));
    return result;
  }

  State state(Context<Exec>& ctx) const { return stream_.state(ctx); }
  void restore(Context<Exec>& ctx, const State& state) { stream_.restore(ctx, state); }

 private:
  void check_map(const typename Vectors::map_type& map, const std::string& name) const {
    if (map_->isSameAs(map)) return;
    throw InvalidArgument("rangeholder::tpetra: the map of " + name + " differs from the stream's");
  }

  adapt::MapOf<Vectors> map_;
  Teuchos::RCP<const adapt::OperatorOn<Vectors>> inner_product_;
  Plain stream_;
};

/// `rh::pod` of a MultiVector. M is an Operator on its map, or a Vector of weights.
template <class Exec, class A, class Inner, class Vectors = adapt::VectorsOf<A>>
Svd<Vectors> pod(Context<Exec>& ctx, const A& snapshots, const Inner& M, const Target& target,
                 const StreamingSettings& settings = {}) {
  StreamingSvd<Vectors, Exec> stream(snapshots.getMap(), target, settings);
  if constexpr (std::is_base_of_v<Vectors, Inner>) {
    stream.set_inner_product(ctx, M);
  } else {
    stream.set_inner_product(ctx, Teuchos::rcpFromRef<const adapt::OperatorOn<Vectors>>(M));
  }
  stream.append(ctx, snapshots);
  return stream.svd(ctx);
}

/// `rh::deim` of a MultiVector. Every process gets all the points, as global indices of its map.
template <class Exec, class Scalar, class LO, class GO, class Node>
std::vector<GO> deim(Context<Exec>& ctx, const Tpetra::MultiVector<Scalar, LO, GO, Node>& U) {
  const auto& map = *U.getMap();
  const auto rows = Kokkos::create_mirror_view_and_copy(
      Kokkos::HostSpace(), rangeholder::deim(ctx, distribution(map), local_rows(U)));
  const auto count = static_cast<GO>(U.getLocalLength());
  GO end = count;
  if (map.isDistributed()) Teuchos::scan(*map.getComm(), Teuchos::REDUCE_SUM, 1, &count, &end);
  std::vector<GO> own(rows.extent(0));
  for (std::size_t i = 0; i < own.size(); ++i) {
    const auto row = static_cast<GO>(rows(i)) - (end - count);
    if (row >= 0 && row < count) own[i] = map.getGlobalElement(static_cast<LO>(row));
  }
  std::vector<GO> points = own;
  if (map.isDistributed()) {
    Teuchos::reduceAll(*map.getComm(), Teuchos::REDUCE_SUM, static_cast<int>(own.size()),
                       own.data(), points.data());
  }
  return points;
}

}  // namespace rangeholder::tpetra
