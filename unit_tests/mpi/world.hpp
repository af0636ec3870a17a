#pragma once

// Every process makes the same test matrix and passes its own shard. Results are gathered with
// plain MPI, and checked as on one process.

#include <rangeholder/mpi.hpp>
#include <vector>

#include "support/operators.hpp"

namespace rangeholder::test {

int world_rank();
int world_size();

/// Every process's X, in the order of the ranks.
std::vector<Dense> from_each(const Dense& X);
/// The processes' X, each below the last.
Dense stacked(const Dense& X);
/// X, which must have the same bits on every process.
Dense replicated(const Dense& X);

/// Where the shards of `size` rows or columns begin and end.
class Split {
 public:
  static Split even(Index size);
  static Split all_on_first(Index size);
  /// Shards that are often empty or tiny.
  static Split ragged(Generator& random, Index size);

  Index first() const { return edges_.at(world_rank()); }
  Index last() const { return edges_.at(world_rank() + 1); }
  Dense rows_of(const Dense& A) const { return block(A, first(), 0, last() - first(), A.cols); }
  Dense columns_of(const Dense& A) const { return columns(A, first(), last()); }

 private:
  std::vector<Index> edges_;
};

/// An operator on vectors that are sharded on both sides.
template <class Fixture>
struct Communicating {
  using scalar_type = typename Fixture::Scalar;
  using Block = Matrix<scalar_type, typename Fixture::Exec>;

  Index rows() const { return range.last() - range.first(); }
  Index cols() const { return domain.last() - domain.first(); }
  template <class Ctx>
  void apply(Ctx& /*ctx*/, const Block& X, const Block& Y) const {
    Kokkos::deep_copy(Y, Fixture::upload(range.rows_of(A) * stacked(download(X))));
  }
  template <class Ctx>
  void apply_adjoint(Ctx& /*ctx*/, const Block& X, const Block& Y) const {
    Kokkos::deep_copy(Y, Fixture::upload(domain.rows_of(adjoint(A)) * stacked(download(X))));
  }

  Dense A;
  Split range;
  Split domain;
};

enum class Side { rows, columns };
inline constexpr std::array both_sides = {Side::rows, Side::columns};

enum class Route { qb, in_place, svd };
inline constexpr std::array every_route = {Route::qb, Route::in_place, Route::svd};

/// Factors A, forms every factor, and returns only the rank.
template <class Exec, class View>
Index rank_by(Route route, Context<Exec>& ctx, const Distribution& where, const View& A,
              Target target) {
  if (route == Route::svd) return svd(ctx, where, A, target).rank();
  const auto f =
      route == Route::qb ? qb(ctx, where, A, target) : qb_in_place(ctx, where, A, target);
  return static_cast<Index>(f.q(ctx).extent(1));
}

template <class Configuration>
class World : public Typed<Configuration> {
  using Base = Typed<Configuration>;

 public:
  const Distribution& distribution(Side side) const { return side == Side::rows ? rows : cols; }

  static Dense shard(Side side, const Split& split, const Dense& A) {
    return side == Side::rows ? split.rows_of(A) : split.columns_of(A);
  }

  template <class Result>
  Outcome gathered_qb(Side side, const Dense& A, const Result& f, Target target) {
    Outcome o = this->outcome(A, f, target);
    o.Q = side == Side::rows ? stacked(o.Q) : replicated(o.Q);
    o.B = side == Side::rows ? replicated(o.B) : adjoint(stacked(adjoint(o.B)));
    check_scalars(A, f);
    return o;
  }

  /// `a` is this process's shard of A.
  template <class Shard>
  Outcome run_shard(Route route, Side side, const Shard& a, const Dense& A, Target target,
                    const Options& options = {}) {
    const Distribution& where = distribution(side);
    if constexpr (Kokkos::is_view<Shard>::value) {
      if (route == Route::in_place) {
        return gathered_qb(side, A, qb_in_place(this->ctx, where, a, target, options), target);
      }
    }
    if (route != Route::svd) {
      return gathered_qb(side, A, qb(this->ctx, where, a, target, options), target);
    }
    const auto f = svd(this->ctx, where, a, target, options);
    check_scalars(A, f);
    Dense U = side == Side::rows ? stacked(download(f.u())) : replicated(download(f.u()));
    Dense V = side == Side::rows ? replicated(download(f.v())) : stacked(download(f.v()));
    return from_svd(A, std::move(U), replicated(download(f.s())), std::move(V),
                    {{}, {}, {}, target, Base::eps, f.status(), f.error(), f.error_kind()});
  }

  /// `by_rows` gives every second process a row-major shard, and the rest a column-major one.
  Outcome run_split(Route route, Side side, Form form, const Split& split, const Dense& matrix,
                    Target target, const Options& options = {}) {
    const Dense A = Base::rounded(matrix);
    const Dense own = shard(side, split, A);
    const auto go = [&](const auto& a) { return run_shard(route, side, a, A, target, options); };
    if (form == Form::by_rows && world_rank() % 2 == 0) {
      return go(Base::template upload<Kokkos::LayoutRight>(own));
    }
    if (form == Form::sparse) return go(as_sparse(*this, own));
    if (form == Form::with_norm) return go(WithNorm<Base>(own));
    if (form == Form::opaque) return go(Opaque<Base>(own));
    return go(Base::upload(own));
  }

  Distribution rows = by_rows(MPI_COMM_WORLD);
  Distribution cols = by_columns(MPI_COMM_WORLD);

 private:
  template <class Result>
  static void check_scalars(const Dense& A, const Result& f) {
    EXPECT_EQ(f.rows(), A.rows);
    EXPECT_EQ(f.cols(), A.cols);
    replicated(from_rows(
        {{f.error(), static_cast<double>(f.status()), static_cast<double>(f.error_kind())}}));
  }
};

/// The check is slow, and one process is enough for it.
inline bool is_judge() { return world_rank() == 0; }

}  // namespace rangeholder::test

#define RANGEHOLDER_WORLD_SUITE(Suite)          \
  template <class Configuration>                \
  class Suite : public World<Configuration> {}; \
  TYPED_TEST_SUITE(Suite, Configurations, ConfigurationName)
