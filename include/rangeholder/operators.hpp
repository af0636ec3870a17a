#pragma once

// The low-rank calls take an operator where they take a View: any type with `scalar_type`,
// `rows()`, `cols()`, and const members `apply(ctx, X, Y)` and `apply_adjoint(ctx, X, Y)` that
// overwrite Y. X and Y are compact Matrix Views, ordered on ctx.exec(). `frobenius_norm()` is
// optional. If it is provided, it must be as accurate as a plain loop over the entries.

#include <rangeholder/detail/centering.hpp>
#include <rangeholder/detail/collective.hpp>
#include <rangeholder/detail/operand.hpp>
#include <utility>

namespace rangeholder {

/// A^H, for a View or an operator A. It keeps a copy of A, which for a View shares the entries.
template <class A>
class Adjoint : public detail::OperatorBase<Adjoint<A>, detail::Entry<A>> {
 public:
  /// For the library's own use; call `adjoint`.
  Adjoint(A a, Index rows, Index cols) : Adjoint::OperatorBase(rows, cols), a_(std::move(a)) {}

  template <class Exec>
  auto operand(Context<Exec>& ctx) const {
    return detail::Operands<detail::Entry<A>>::adjoint(ctx.backend(), detail::operand(ctx, a_));
  }

 private:
  A a_;
};

/// The n x m operator A^H. It copies no entries, and does not wait.
template <class Exec, class A>
Adjoint<A> adjoint(Context<Exec>& ctx, A a) {
  const auto shape = detail::operand(ctx, a);
  return {std::move(a), shape.cols.size, shape.rows.size};
}

/// A with each column's mean subtracted, never formed. It keeps a copy of A, as Adjoint does.
template <class A, class Exec>
class Centered : public detail::OperatorBase<Centered<A, Exec>, detail::Entry<A>> {
  using Scalar = detail::Entry<A>;

 public:
  using Vector = Kokkos::View<Scalar*, Kokkos::LayoutLeft, typename Exec::memory_space>;

  /// For the library's own use; call `centered`.
  Centered(Context<Exec>& ctx, A a, Index rows, Index cols)
      : Centered::OperatorBase(rows, cols),
        a_(std::move(a)),
        mean_(detail::allocate_vector<Scalar>(ctx.exec(), "rangeholder::centered::mean", cols)),
        centering_(ctx.backend(), detail::operand(ctx, a_), detail::output<Scalar, Exec>(mean_)) {}

  /// The mean of each column, as it was when this was made.
  Vector mean() const { return mean_; }

  template <class E>
  auto operand(Context<E>& ctx) const {
    return centering_.operand(ctx.backend(), detail::operand(ctx, a_),
                              detail::input<Scalar, E>(mean_));
  }

 private:
  A a_;
  Vector mean_;
  detail::Centering<Scalar> centering_;
};

/// Centres this process's shard of a matrix by the means of the whole. By rows, it is collective.
template <class Exec, class A>
Centered<A, Exec> centered(Context<Exec>& ctx, const Distribution& distribution, A a) {
  if (distribution.shards_rows() && distribution.shards_columns()) {
    throw Unsupported("rangeholder::centered: A is sharded by both rows and columns");
  }
  const auto make = [&] {
    const auto shape = detail::operand(ctx, a);
    return Centered<A, Exec>(ctx, std::move(a), shape.rows.size, shape.cols.size);
  };
  return detail::collectively(
      ctx.backend(), distribution.shards_rows() ? distribution.processes() : nullptr, make);
}

/// Returns A with its column means subtracted. A View or a sparse matrix loses no digits, however
/// large the means are. For any other operator the rounding error scales with the norm before
/// centring, so large means raise the tightest tolerance that can be met. This waits for the
/// context's instance.
template <class Exec, class A>
Centered<A, Exec> centered(Context<Exec>& ctx, A a) {
  return centered(ctx, Distribution(), std::move(a));
}

}  // namespace rangeholder
