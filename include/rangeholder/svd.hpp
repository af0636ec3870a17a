#pragma once

#include <functional>
#include <rangeholder/detail/request.hpp>
#include <rangeholder/detail/summary.hpp>
#include <utility>

namespace rangeholder {
namespace detail {

template <class Scalar>
struct SvdStorage {
  Ref<Scalar> U;
  Ref<Real<Scalar>> S;
  Ref<Scalar> V;
};

/// Returns this process's storage for a result, replacing any earlier storage.
template <class Scalar>
using MakeSvdStorage = std::function<SvdStorage<Scalar>(Index u_rows, Index v_rows, Index rank)>;

struct SvdSummary : Summary {
  Index rows;
  Index cols;
  double norm;
  Distribution distribution;
  bool hermitian = false;
};

/// One call of `svd` or `eigh`.
template <class Scalar>
struct SvdCall {
  Request<Scalar> request;
  MakeSvdStorage<Scalar> make_storage;

  /// Defined in src/factorizations/svd.cpp.
  SvdSummary run(Backend& backend) const;

  static void residuals(Backend& backend, const SvdSummary& summary, const Operand<Scalar>& shard,
                        const SvdStorage<Scalar>& factors, Ref<Real<Scalar>> norms);
};

}  // namespace detail

template <class Scalar, class Exec>
class Eigh;

/// A ~ U diag(S) V^H, where U (m x r) and V (n x r) have orthonormal columns. The singular values
/// S are in descending order.
///
/// In each column of U, the entry of largest modulus is real and positive.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class Svd : public detail::SummaryMembers<Svd<Scalar, Exec>> {
 public:
  using Values =
      Kokkos::View<detail::Real<Scalar>*, Kokkos::LayoutLeft, typename Exec::memory_space>;

  /// For the library's own use; call `svd`.
  Svd(Matrix<Scalar, Exec> U, Values S, Matrix<Scalar, Exec> V, detail::SvdSummary summary)
      : U_(std::move(U)), S_(std::move(S)), V_(std::move(V)), summary_(std::move(summary)) {}
  Svd(const Svd&) = delete;
  Svd& operator=(const Svd&) = delete;
  Svd(Svd&&) noexcept = default;
  Svd& operator=(Svd&&) noexcept = default;
  ~Svd() = default;

  /// The shape of the whole matrix. If it is sharded, U or V has only this process's rows.
  Index rows() const { return summary_.rows; }
  Index cols() const { return summary_.cols; }
  Index rank() const { return static_cast<Index>(S_.extent(0)); }

  /// |A|_F, so that s^2 / norm^2 is each component's share. If an operator does not state its norm,
  /// this is an estimate, which is close only where `error` is a small Frobenius error.
  double norm() const { return summary_.norm; }

  /// The factors themselves, not copies.
  Matrix<Scalar, Exec> u() const { return U_; }
  Values s() const { return S_; }
  Matrix<Scalar, Exec> v() const { return V_; }

  /// For each triplet, the larger of |A v - s u| and |A^H u - s v|. A is the matrix that was
  /// factored. It takes 4 m n r operations, and waits.
  template <class E, class A>
  Values residuals(Context<E>& ctx, const A& a) const {
    using Real = detail::Real<Scalar>;
    detail::Backend& backend = detail::backend_for<Exec>(ctx);
    return detail::collectively(backend, summary_.distribution.processes(), [&] {
      auto norms = detail::allocate_vector<Real>(ctx.exec(), "rangeholder::svd::residuals", rank());
      detail::SvdCall<Scalar>::residuals(
          backend, summary_, detail::operand(ctx, a),
          {detail::output<Scalar, E>(U_), detail::output<Real, E>(S_),
           detail::output<Scalar, E>(V_)},
          detail::output<Real, E>(norms));
      return norms;
    });
  }

  /// A copy that shares nothing with this result. It does not wait.
  template <class E>
  Svd clone(Context<E>& ctx) const {
    const auto copied = [&](const auto& from, auto to) {
      using T = detail::ScalarOf<decltype(to)>;
      detail::copy_matrix(detail::backend_for<Exec>(ctx), detail::input<T, E>(from),
                          detail::output<T, E>(to));
      return to;
    };
    return {copied(U_, detail::allocate<Scalar>(ctx.exec(), "rangeholder::svd::u", U_.extent(0),
                                                rank())),
            copied(S_, detail::allocate_vector<detail::Real<Scalar>>(
                           ctx.exec(), "rangeholder::svd::s", rank())),
            copied(V_, detail::allocate<Scalar>(ctx.exec(), "rangeholder::svd::v", V_.extent(0),
                                                rank())),
            summary_};
  }

 private:
  friend detail::SummaryMembers<Svd>;
  friend Eigh<Scalar, Exec>;
  const detail::Summary& summary() const { return summary_; }

  Matrix<Scalar, Exec> U_;
  Values S_;
  Matrix<Scalar, Exec> V_;
  detail::SvdSummary summary_;
};

namespace detail {

/// Returns the Svd that run(make_storage) writes. `run` returns its summary.
template <class Scalar, class Exec, class Run>
Svd<Scalar, Exec> make_svd(Context<Exec>& ctx, const Run& run) {
  Matrix<Scalar, Exec> U;
  typename Svd<Scalar, Exec>::Values S;
  Matrix<Scalar, Exec> V;
  const auto make_storage = [&](Index u_rows, Index v_rows, Index r) {
    U = V = {};  // Free any earlier attempt first, so that the two are never held together.
    U = allocate<Scalar>(ctx.exec(), "rangeholder::svd::u", u_rows, r);
    S = allocate_vector<Real<Scalar>>(ctx.exec(), "rangeholder::svd::s", r);
    V = allocate<Scalar>(ctx.exec(), "rangeholder::svd::v", v_rows, r);
    return SvdStorage<Scalar>{output<Scalar, Exec>(U), output<Real<Scalar>, Exec>(S),
                              output<Scalar, Exec>(V)};
  };
  SvdSummary summary = run(MakeSvdStorage<Scalar>(std::cref(make_storage)));
  return {std::move(U), std::move(S), std::move(V), std::move(summary)};
}

}  // namespace detail

/// `svd` of a matrix of which `a` is this process's shard.
template <class Exec, class A>
auto svd(Context<Exec>& ctx, const Distribution& distribution, const A& a, const Target& target,
         const Options& options = {}) {
  using Scalar = detail::Entry<A>;
  const detail::Request<Scalar> request{
      distribution, detail::operand(ctx, distribution.processes(), a), target, options};
  return detail::make_svd<Scalar>(ctx, [&](const auto& make_storage) {
    return detail::SvdCall<Scalar>{request, make_storage}.run(ctx.backend());
  });
}

/// Returns a truncated Svd of A, a View or an operator, that meets the target at nearly the
/// smallest rank possible. A is only read.
///
/// It chooses a method from the shape and from how fast the spectrum decays. It waits, throws and
/// reports a missed target as `qb` does.
template <class Exec, class A>
auto svd(Context<Exec>& ctx, const A& a, const Target& target, const Options& options = {}) {
  return svd(ctx, Distribution(), a, target, options);
}

}  // namespace rangeholder
