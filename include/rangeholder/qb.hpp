#pragma once

#include <rangeholder/context.hpp>
#include <rangeholder/detail/collective.hpp>
#include <rangeholder/detail/range_finder.hpp>
#include <rangeholder/detail/views.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/status.hpp>
#include <rangeholder/target.hpp>
#include <utility>

namespace rangeholder {

/// A ~ Q B, where Q is m x r with orthonormal columns and B = Q^H A is r x n.
///
/// Q is kept as Householder reflectors. No member waits for the context's instance, and a wrong
/// shape throws InvalidArgument. BView differs from its default only after `qb_in_place` on another
/// layout.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace,
          class BView = Matrix<Scalar, Exec>>
class Qb : public detail::SummaryMembers<Qb<Scalar, Exec, BView>> {
 public:
  /// For the library's own use; call `qb` or `qb_in_place`.
  Qb(detail::Range<Scalar> range, BView B) : range_(std::move(range)), B_(std::move(B)) {}

  /// The shape of the whole matrix. If it is sharded, only Q's local rows or B's local columns are
  /// held here.
  Index rows() const { return range_.basis.rows(); }
  Index cols() const { return range_.cols.size; }
  Index rank() const { return range_.basis.size(); }

  /// B itself, not a copy.
  BView b() const { return B_; }

  /// Fills the m x r matrix Q, in about 2 m r^2 operations.
  template <class E, class View>
  void q(Context<E>& ctx, const View& Q) const {
    range_.q(detail::backend_for<Exec>(ctx), detail::output<Scalar, E>(Q));
  }

  template <class E>
  Matrix<Scalar, Exec> q(Context<E>& ctx) const {
    return detail::collectively(ctx.backend(), range_.row_processes(), [&] {
      auto Q = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qb::q",
                                        range_.basis.row_axis().count, rank());
      q(ctx, Q);
      return Q;
    });
  }

  /// Y = Q X, for X of r x p and Y of m x p, in 4 m r p operations. X and Y may overlap.
  template <class E, class In, class Out>
  void apply_q(Context<E>& ctx, const In& X, const Out& Y) const {
    range_.apply_q(detail::backend_for<Exec>(ctx), detail::input<Scalar, E>(X),
                   detail::output<Scalar, E>(Y));
  }

  /// Y = Q^H X, for X of m x p and Y of r x p, at the same cost. They too may overlap.
  template <class E, class In, class Out>
  void apply_qh(Context<E>& ctx, const In& X, const Out& Y) const {
    range_.apply_qh(detail::backend_for<Exec>(ctx), detail::input<Scalar, E>(X),
                    detail::output<Scalar, E>(Y));
  }

  /// Continues to another target for the same A, a View or an operator, reusing the columns of Q
  /// and the rows of B already found. Views handed out earlier keep their values. It waits and
  /// throws as `qb` does, and if it throws, nothing has changed.
  template <class E, class A>
  void refine(Context<E>& ctx, const A& a, const Target& target, const Options& options = {}) {
    static_assert(std::is_same_v<BView, Matrix<Scalar, Exec>>,
                  "rangeholder: to refine this result of qb_in_place, clone it first");
    static_assert(std::is_same_v<detail::Entry<A>, Scalar>,
                  "rangeholder: the matrix's scalar type differs from the factorisation's");
    BView B;
    const auto make_b = [&](Index r) {
      B = {};
      B = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qb::b", r, range_.cols.count);
      return detail::output<Scalar, E>(B);
    };
    const Distribution& distribution = range_.distribution;
    const detail::QbCall<Scalar> call{
        {distribution, detail::operand(ctx, distribution.processes(), a), target, options},
        make_b,
        false,
        &range_,
        detail::input<Scalar, E>(B_)};
    range_ = call.run(detail::backend_for<Exec>(ctx));
    B_ = B;
  }

  /// A copy that shares nothing with this result, nor with the matrix of `qb_in_place`.
  template <class E>
  Qb<Scalar, Exec> clone(Context<E>& ctx) const {
    auto range = range_.clone(detail::backend_for<Exec>(ctx));
    auto B = detail::allocate_copy<Exec>(ctx, "rangeholder::qb::b", detail::input<Scalar, E>(B_));
    return {std::move(range), std::move(B)};
  }

 private:
  friend detail::SummaryMembers<Qb>;
  const detail::Summary& summary() const { return range_.summary; }

  detail::Range<Scalar> range_;
  BView B_;
};

/// `qb` of a matrix of which `a` is this process's shard.
template <class Exec, class A>
auto qb(Context<Exec>& ctx, const Distribution& distribution, const A& a, const Target& target,
        const Options& options = {}) {
  using Scalar = detail::Entry<A>;
  const auto shard = detail::operand(ctx, distribution.processes(), a);
  Matrix<Scalar, Exec> B;
  const auto make_b = [&](Index r) {
    B = {};  // Free any earlier attempt first, so that the two are never held together.
    B = detail::allocate<Scalar>(ctx.exec(), "rangeholder::qb::b", r, shard.cols.size);
    return detail::output<Scalar, Exec>(B);
  };
  auto range =
      detail::QbCall<Scalar>{{distribution, shard, target, options}, make_b}.run(ctx.backend());
  return Qb<Scalar, Exec>(std::move(range), std::move(B));
}

/// Returns a Qb of A, an m x n View or operator, that meets the target. A is only read.
///
/// At a rank r well below min(m, n) it costs little more than the 2 m n r operations of Q^H A.
/// Waits for the context's instance. Throws InvalidArgument for a wrong target or option, and
/// NonFiniteInput for a NaN or an infinity. Missing the target does not throw: see `Qb::status`.
template <class Exec, class A>
auto qb(Context<Exec>& ctx, const A& a, const Target& target, const Options& options = {}) {
  return qb(ctx, Distribution(), a, target, options);
}

/// `qb_in_place` of a matrix of which A is this process's shard. When sharded by rows, a shard may
/// be too short to hold B, so every process gets a copy of its own.
template <class Exec, class View>
auto qb_in_place(Context<Exec>& ctx, const Distribution& distribution, const View& A,
                 const Target& target, const Options& options = {}) {
  using Scalar = detail::ScalarOf<View>;
  if constexpr (detail::ViewTraits<View>::rank == 1) {
    return qb(ctx, distribution, A, target, options);
  } else {
    using Layout = typename View::array_layout;
    using BView = Kokkos::View<Scalar**, Layout, typename View::memory_space>;
    using Compact =
        std::conditional_t<std::is_same_v<Layout, Kokkos::LayoutRight>, Layout, Kokkos::LayoutLeft>;
    BView B;
    const auto make_b = [&](Index r) {
      if (distribution.shards_rows()) {
        B = detail::allocate_view<Kokkos::View<Scalar**, Compact, typename View::memory_space>>(
            ctx.exec(), "rangeholder::qb::b", r, A.extent(1));
      } else {
        B = Kokkos::subview(A, Kokkos::pair<Index, Index>(0, r), Kokkos::ALL);
      }
      return detail::output<Scalar, Exec>(B);
    };
    const auto shard = detail::output<Scalar, Exec>(A);
    const detail::QbCall<Scalar> call{
        {distribution, detail::dense_operand(shard), target, options, shard}, make_b, true};
    auto range = call.run(ctx.backend());
    return Qb<Scalar, Exec, BView>(std::move(range), std::move(B));
  }
}

/// As `qb`, but overwrites A, in 4 m n r operations. Q's reflectors take m x r more entries.
///
/// The result's `b()` is the top rows of A, in A's layout; the rows below hold no useful values.
/// Input is checked before A is changed, and the spectral norm is Unsupported. A View of rank 1
/// would save no memory, so it is passed to `qb`.
template <class Exec, class View>
auto qb_in_place(Context<Exec>& ctx, const View& A, const Target& target,
                 const Options& options = {}) {
  return qb_in_place(ctx, Distribution(), A, target, options);
}

}  // namespace rangeholder
