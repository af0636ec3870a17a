#pragma once

#include <functional>
#include <rangeholder/detail/request.hpp>
#include <rangeholder/detail/summary.hpp>
#include <utility>

namespace rangeholder {

/// The type of every list of rows or columns that the library returns.
template <class Exec = Kokkos::DefaultExecutionSpace>
using Indices = Kokkos::View<Index*, Kokkos::LayoutLeft, typename Exec::memory_space>;

namespace detail {

template <class Scalar>
struct InterpolativeStorage {
  Ref<Index> columns;
  Ref<Scalar> coefficients;
};

struct InterpolativeSummary : Summary {
  Index rows;
};

/// These are defined in src/factorizations/.
template <class Scalar>
struct Interpolation {
  static InterpolativeSummary of_columns(
      Backend& backend, const Request<Scalar>& request,
      const std::function<InterpolativeStorage<Scalar>(Index rank)>& make_storage);
};
template <class Scalar>
struct Deim {
  static void choose(Backend& backend, const Distribution& distribution, ConstRef<Scalar> U,
                     Ref<Index> rows);
};

template <class View>
Ref<Index> indices_ref(const View& view) {
  return {view.data(), static_cast<Index>(view.extent(0)), 1};
}

}  // namespace detail

/// A ~ A[:, columns] coefficients, for r of A's own columns and an r x n matrix. That matrix has
/// the identity in those columns, and no entry of modulus over 2.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class Interpolative : public detail::SummaryMembers<Interpolative<Scalar, Exec>> {
 public:
  /// For the library's own use; call `interpolative`.
  Interpolative(Indices<Exec> columns, Matrix<Scalar, Exec> coefficients,
                const detail::InterpolativeSummary& summary)
      : columns_(std::move(columns)), coefficients_(std::move(coefficients)), summary_(summary) {}
  Interpolative(const Interpolative&) = delete;
  Interpolative& operator=(const Interpolative&) = delete;
  Interpolative(Interpolative&&) noexcept = default;
  Interpolative& operator=(Interpolative&&) noexcept = default;
  ~Interpolative() = default;

  /// The shape of the whole matrix.
  Index rows() const { return summary_.rows; }
  Index cols() const { return static_cast<Index>(coefficients_.extent(1)); }
  Index rank() const { return static_cast<Index>(columns_.extent(0)); }

  /// The factors themselves, not copies. Every process has all of both.
  Indices<Exec> columns() const { return columns_; }
  Matrix<Scalar, Exec> coefficients() const { return coefficients_; }

  /// A copy that shares nothing with this result. It does not wait.
  template <class E>
  Interpolative clone(Context<E>& ctx) const {
    auto J = detail::allocate_vector<Index>(ctx.exec(), "rangeholder::id::columns", rank());
    auto X = detail::allocate_copy<Exec>(ctx, "rangeholder::id::coefficients",
                                         detail::input<Scalar, E>(coefficients_));
    Kokkos::deep_copy(ctx.exec(), J, columns_);
    return {std::move(J), std::move(X), summary_};
  }

 private:
  friend detail::SummaryMembers<Interpolative>;
  const detail::Summary& summary() const { return summary_; }

  Indices<Exec> columns_;
  Matrix<Scalar, Exec> coefficients_;
  detail::InterpolativeSummary summary_;
};

/// `interpolative` of a matrix of which `a` is this process's rows.
template <class Exec, class A>
auto interpolative(Context<Exec>& ctx, const Distribution& distribution, const A& a,
                   const Target& target, const Options& options = {}) {
  using Scalar = detail::Entry<A>;
  const detail::Request<Scalar> request{
      distribution, detail::operand(ctx, distribution.processes(), a),
      target,       options,
      {},           detail::Structure::columns};
  Indices<Exec> J;
  Matrix<Scalar, Exec> X;
  const auto make_storage = [&](Index r) {
    X = {};  // Free any earlier attempt first, so that the two are never held together.
    J = detail::allocate_vector<Index>(ctx.exec(), "rangeholder::id::columns", r);
    X = detail::allocate<Scalar>(ctx.exec(), "rangeholder::id::coefficients", r,
                                 request.shard.cols.size);
    return detail::InterpolativeStorage<Scalar>{detail::indices_ref(J),
                                                detail::output<Scalar, Exec>(X)};
  };
  const auto summary =
      detail::Interpolation<Scalar>::of_columns(ctx.backend(), request, std::cref(make_storage));
  return Interpolative<Scalar, Exec>(std::move(J), std::move(X), summary);
}

/// Returns an interpolative decomposition of A, a View or an operator, that meets the target. A is
/// only read. To choose rows instead, pass `adjoint(ctx, A)`.
///
/// Its cost and its rank are about those of `qb`, and it waits, throws and reports a missed target
/// as `qb` does. The spectral norm and power iterations are Unsupported.
template <class Exec, class A>
auto interpolative(Context<Exec>& ctx, const A& a, const Target& target,
                   const Options& options = {}) {
  return interpolative(ctx, Distribution(), a, target, options);
}

/// `deim` of a matrix of which U is this process's rows. Every process gets all the points,
/// numbered as rows of the whole.
template <class Exec, class View>
Indices<Exec> deim(Context<Exec>& ctx, const Distribution& distribution, const View& U) {
  using Scalar = detail::ScalarOf<View>;
  return detail::collectively(ctx.backend(), distribution.processes(), [&] {
    const auto modes = detail::input<Scalar, Exec>(U);
    auto rows = detail::allocate_vector<Index>(ctx.exec(), "rangeholder::deim", modes.cols());
    detail::Deim<Scalar>::choose(ctx.backend(), distribution, modes, detail::indices_ref(rows));
    return rows;
  });
}

/// Returns r interpolation points for the m x r modes U: rows at which U is well conditioned, so
/// that f ~ U U[rows, :]^-1 f[rows] for any f near its span. They are the pivots of a QR
/// factorisation of U^H, in their order (Drmac and Gugercin's Q-DEIM).
///
/// It takes 2 m r^2 operations and a copy of U, and waits. It throws SingularMatrix if the columns
/// are dependent, and NonFiniteInput for a NaN or an infinity.
template <class Exec, class View>
Indices<Exec> deim(Context<Exec>& ctx, const View& U) {
  return deim(ctx, Distribution(), U);
}

}  // namespace rangeholder
