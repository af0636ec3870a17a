#pragma once

#include <functional>
#include <rangeholder/detail/operand.hpp>
#include <rangeholder/distribution.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/status.hpp>
#include <rangeholder/target.hpp>
#include <utility>

namespace rangeholder {
namespace detail {

template <class Scalar>
struct SvdStorage {
  Ref<Scalar> U;
  Ref<Real<Scalar>> S;
  Ref<Scalar> V;
};

/// Gives the storage for a result of some rank, in place of any that it gave before.
template <class Scalar>
using MakeSvd = std::function<SvdStorage<Scalar>(Index rank)>;

struct Ending {
  Index rows;
  Index cols;
  Status status;
  double error;
  ErrorKind error_kind;
};

template <class Scalar>
Ending find_svd(Backend& backend, const Distribution& distribution, const Operand<Scalar>& shard,
                const Target& target, const Options& options, const MakeSvd<Scalar>& make);

}  // namespace detail

/// A ~ U diag(S) V^H, where U (m x r) and V (n x r) have orthonormal columns and S falls.
///
/// In each column of U, the entry of largest modulus is real and positive.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class Svd {
 public:
  using Values =
      Kokkos::View<detail::Real<Scalar>*, Kokkos::LayoutLeft, typename Exec::memory_space>;

  /// For the library's own use; call `svd`.
  Svd(Matrix<Scalar, Exec> U, Values S, Matrix<Scalar, Exec> V, detail::Ending ending)
      : U_(std::move(U)), S_(std::move(S)), V_(std::move(V)), ending_(ending) {}
  Svd(const Svd&) = delete;
  Svd& operator=(const Svd&) = delete;
  Svd(Svd&&) noexcept = default;
  Svd& operator=(Svd&&) noexcept = default;
  ~Svd() = default;

  /// Of the whole matrix. If it is sharded, U or V has only this process's rows.
  Index rows() const { return ending_.rows; }
  Index cols() const { return ending_.cols; }
  Index rank() const { return static_cast<Index>(S_.extent(0)); }

  /// True only if the true error of these factors meets the target.
  bool converged() const { return ending_.status == Status::converged; }
  Status status() const { return ending_.status; }

  /// In the target's norm and units.
  double error() const { return ending_.error; }
  ErrorKind error_kind() const { return ending_.error_kind; }

  /// The factors themselves, not copies.
  Matrix<Scalar, Exec> u() const { return U_; }
  Values s() const { return S_; }
  Matrix<Scalar, Exec> v() const { return V_; }

  /// A copy that shares nothing with this result. It does not wait.
  template <class E>
  Svd clone(Context<E>& ctx) const {
    const auto copied = [&](const auto& from, auto to) {
      Kokkos::deep_copy(ctx.exec(), to, from);
      return to;
    };
    detail::backend_for<Exec>(ctx);
    return {copied(U_, detail::allocate<Scalar>(ctx.exec(), "rangeholder::svd::u", U_.extent(0),
                                                rank())),
            copied(S_, detail::allocate_vector<detail::Real<Scalar>>(
                           ctx.exec(), "rangeholder::svd::s", rank())),
            copied(V_, detail::allocate<Scalar>(ctx.exec(), "rangeholder::svd::v", V_.extent(0),
                                                rank())),
            ending_};
  }

 private:
  Matrix<Scalar, Exec> U_;
  Values S_;
  Matrix<Scalar, Exec> V_;
  detail::Ending ending_;
};

/// `svd` of a matrix of which `a` is this process's shard.
template <class Exec, class A>
auto svd(Context<Exec>& ctx, const Distribution& distribution, const A& a, const Target& target,
         const Options& options = {}) {
  using Scalar = detail::Entry<A>;
  using Real = detail::Real<Scalar>;
  const auto matrix = detail::operand(ctx, distribution.processes(), a);
  Matrix<Scalar, Exec> U;
  typename Svd<Scalar, Exec>::Values S;
  Matrix<Scalar, Exec> V;
  const auto ending =
      detail::find_svd<Scalar>(ctx.backend(), distribution, matrix, target, options, [&](Index r) {
        U = detail::allocate<Scalar>(ctx.exec(), "rangeholder::svd::u", matrix.rows.size, r);
        S = detail::allocate_vector<Real>(ctx.exec(), "rangeholder::svd::s", r);
        V = detail::allocate<Scalar>(ctx.exec(), "rangeholder::svd::v", matrix.cols.size, r);
        return detail::SvdStorage<Scalar>{detail::output<Scalar, Exec>(U),
                                          detail::output<Real, Exec>(S),
                                          detail::output<Scalar, Exec>(V)};
      });
  return Svd<Scalar, Exec>(std::move(U), std::move(S), std::move(V), ending);
}

/// Returns a truncated Svd of A, a View or an operator, that meets the target at nearly the
/// smallest rank possible. A is only read.
///
/// Where the spectrum falls fast it costs `qb` and O((m + n) r^2) more. Elsewhere it iterates, for
/// 5 m n r operations each time. It waits, throws and misses its target as `qb` does.
template <class Exec, class A>
auto svd(Context<Exec>& ctx, const A& a, const Target& target, const Options& options = {}) {
  return svd(ctx, Distribution(), a, target, options);
}

}  // namespace rangeholder
