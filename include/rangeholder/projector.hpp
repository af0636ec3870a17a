#pragma once

#include <memory>
#include <rangeholder/detail/collective.hpp>
#include <rangeholder/detail/optimizer.hpp>
#include <rangeholder/operators.hpp>
#include <rangeholder/qb.hpp>
#include <utility>

namespace rangeholder {

template <class Scalar, class Exec>
class LowRankAdam;

/// An orthonormal basis P for one side of a stream of m x n gradients, whose rank r is chosen to
/// meet a target. A projection is r x n with the basis on the left, and m x r on the right.
///
/// Gradients are real, and are not copied in either layout. A wrong shape throws InvalidArgument,
/// as does projecting before the first basis, and a call that throws changes nothing. Only `update`
/// and `set_basis` wait for the context's instance. With a Distribution, which must be by rows,
/// every call but `clone` is collective, and every matrix of m rows is this process's shard.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class Projector {
  static_assert(detail::is_one_of<Scalar, float, double>,
                "rangeholder: gradients must be float or double");
  using Result = Matrix<Scalar, Exec>;

 public:
  explicit Projector(const Target& target, BasisSide side = BasisSide::shorter,
                     Distribution distribution = {})
      : erased_{target, side, std::move(distribution)} {}
  Projector& operator=(const Projector&) = delete;
  Projector(Projector&&) noexcept = default;
  Projector& operator=(Projector&&) noexcept = default;
  ~Projector() = default;

  Index rank() const { return erased_.rank(); }
  /// `left` or `right`, once there is a basis. It never changes afterwards.
  BasisSide side() const { return erased_.side; }
  /// P itself, which no later call changes.
  Result basis() const {
    const auto* const view = static_cast<const Result*>(erased_.P.memory.get());
    return view != nullptr ? *view : Result();
  }

  /// How the last `update` ended, as for `qb`.
  bool converged() const { return status() == Status::converged; }
  Status status() const { return erased_.accuracy.status; }
  double error() const { return erased_.accuracy.error; }
  ErrorKind error_kind() const { return erased_.accuracy.kind; }

  /// Nothing writes to a basis once it is made, so the copy shares it.
  template <class E>
  Projector clone(Context<E>& ctx) const {
    detail::backend_for<Exec>(ctx);
    return *this;
  }

  /// Makes P a basis that meets the target for G: the Q of `qb`, on P's side of G. Unless the
  /// options say otherwise it takes one power iteration, and about 6 m n r operations in all. It
  /// throws as `qb` does.
  template <class E, class View>
  void update(Context<E>& ctx, const View& G, const Options& options = {}) {
    erased_ = erased_.updated(detail::backend_for<Exec>(ctx), basis_maker(ctx),
                              detail::input<Scalar, E>(G), options);
  }

  /// Makes P a copy of your own basis, for gradients of rows x cols. Its columns, if it has any,
  /// should be orthonormal. Throws NonFiniteInput for a NaN or an infinity.
  template <class E, class View>
  void set_basis(Context<E>& ctx, Index rows, Index cols, const View& P) {
    erased_ = erased_.with_basis(detail::backend_for<Exec>(ctx), basis_maker(ctx), rows, cols,
                                 detail::input<Scalar, E>(P));
  }

  /// Fills R = P^T G, or G P, in 2 m n r operations. The two may overlap.
  template <class E, class In, class Out>
  void project(Context<E>& ctx, const In& G, const Out& R) const {
    together(ctx, [&] {
      erased_.project(ctx.backend(), detail::input<Scalar, E>(G), detail::output<Scalar, E>(R));
    });
  }

  template <class E, class In>
  Result project(Context<E>& ctx, const In& G) const {
    return together(ctx, [&] {
      auto R = new_projection(ctx);
      project(ctx, G, R);
      return R;
    });
  }

  /// W = beta W + alpha P R, or beta W + alpha R P^T, at the cost of `project`. If beta is 0, W is
  /// not read.
  template <class E, class In, class Out>
  void project_back(Context<E>& ctx, const In& R, const Out& W, double alpha = 1,
                    double beta = 0) const {
    together(ctx, [&] {
      erased_.project_back(ctx.backend(), detail::input<Scalar, E>(R), detail::output<Scalar, E>(W),
                           alpha, beta);
    });
  }

  template <class E, class In>
  Result project_back(Context<E>& ctx, const In& R) const {
    return together(ctx, [&] {
      auto W = detail::allocate<Scalar>(ctx.exec(), "rangeholder::projector::w",
                                        erased_.shape.rows.count, erased_.shape.cols.count);
      project_back(ctx, R, W);
      return W;
    });
  }

  /// Carries Adam's moments from the basis before the last change to this one, by the rule of
  /// Robert et al. (LDAdam, 2025), in 4 r r_old operations for each row or column. With C = P^T
  /// P_old, and m and v the moments divided by their bias corrections,
  ///
  ///     M_new = C M,    V_new = corrections.second |(C o C) (v - m o m) + (C m) o (C m)|.
  ///
  /// Where v < m o m, as after a spike, V_new can cancel to zero. Before dividing by its root,
  /// raise it as LowRankAdam does, so that the new v is at least the new m o m.
  template <class E, class InM, class InV, class OutM, class OutV>
  void transfer_moments(Context<E>& ctx, const InM& M, const InV& V, const OutM& M_new,
                        const OutV& V_new, BiasCorrections corrections = {}) const {
    together(ctx, [&] {
      erased_.transfer(ctx.backend(), detail::input<Scalar, E>(M), detail::input<Scalar, E>(V),
                       detail::output<Scalar, E>(M_new), detail::output<Scalar, E>(V_new),
                       corrections);
    });
  }

  /// Returns (M_new, V_new).
  template <class E, class InM, class InV>
  std::pair<Result, Result> transfer_moments(Context<E>& ctx, const InM& M, const InV& V,
                                             BiasCorrections corrections = {}) const {
    return together(ctx, [&] {
      std::pair<Result, Result> moments(new_projection(ctx), new_projection(ctx));
      transfer_moments(ctx, M, V, moments.first, moments.second, corrections);
      return moments;
    });
  }

  /// An uninitialised matrix with the shape of a projection.
  template <class E>
  Result new_projection(Context<E>& ctx) const {
    return detail::allocate<Scalar>(ctx.exec(), "rangeholder::projector::r",
                                    erased_.shape.projected_rows(rank()).count,
                                    erased_.shape.projected_cols(rank()).count);
  }

 private:
  friend LowRankAdam<Scalar, Exec>;

  Projector(const Projector&) = default;

  template <class E, class Body>
  auto together(Context<E>& ctx, const Body& body) const {
    return detail::collectively(detail::backend_for<Exec>(ctx), erased_.distribution.processes(),
                                body);
  }

  template <class E>
  static detail::MakeBasis<Scalar> basis_maker(Context<E>& ctx) {
    return [&ctx](Index rows, Index cols) {
      const auto P = std::make_shared<Result>(
          detail::allocate<Scalar>(ctx.exec(), "rangeholder::projector::basis", rows, cols));
      return detail::Owned<Scalar>{P, detail::output<Scalar, E>(*P)};
    };
  }

  detail::ErasedProjector<Scalar> erased_;
};

}  // namespace rangeholder
