#pragma once

#include <rangeholder/svd.hpp>
#include <utility>

namespace rangeholder {

/// A ~ U diag(values) U^H for a Hermitian A, where U (n x r) has orthonormal columns. The values
/// are real, and in descending order of modulus.
///
/// In each column of U, the entry of largest modulus is real and positive.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class Eigh : public detail::SummaryMembers<Eigh<Scalar, Exec>> {
 public:
  using Values = typename Svd<Scalar, Exec>::Values;

  /// For the library's own use; call `eigh`.
  explicit Eigh(Svd<Scalar, Exec> factors) : factors_(std::move(factors)) {
    factors_.V_ = Matrix<Scalar, Exec>(nullptr, 0, factors_.rank());
  }

  /// The size of the whole matrix. If it is sharded, U has only this process's rows.
  Index rows() const { return factors_.rows(); }
  Index cols() const { return factors_.cols(); }
  Index rank() const { return factors_.rank(); }

  /// |A|_F, as for Svd::norm.
  double norm() const { return factors_.norm(); }

  /// The factors themselves, not copies.
  Matrix<Scalar, Exec> vectors() const { return factors_.u(); }
  Values values() const { return factors_.s(); }

  /// |A u - value u| for each pair. A is the matrix that was factored. It waits.
  template <class E, class A>
  Values residuals(Context<E>& ctx, const A& a) const {
    return factors_.residuals(ctx, a);
  }

  /// A copy that shares nothing with this result. It does not wait.
  template <class E>
  Eigh clone(Context<E>& ctx) const {
    return Eigh(factors_.clone(ctx));
  }

 private:
  friend detail::SummaryMembers<Eigh>;
  const detail::Summary& summary() const { return factors_.summary(); }

  Svd<Scalar, Exec> factors_;
};

/// `eigh` of a matrix of which `a` is this process's rows, or of an operator that communicates.
template <class Exec, class A>
auto eigh(Context<Exec>& ctx, const Distribution& distribution, const A& a, const Target& target,
          const Options& options = {}) {
  using Scalar = detail::Entry<A>;
  const detail::Request<Scalar> request{
      distribution, detail::operand(ctx, distribution.processes(), a),
      target,       options,
      {},           detail::Structure::hermitian};
  return Eigh<Scalar, Exec>(detail::make_svd<Scalar>(ctx, [&](const auto& make_storage) {
    return detail::SvdCall<Scalar>{request, make_storage}.run(ctx.backend());
  }));
}

/// Returns the eigenpairs of largest modulus of a Hermitian View or operator, as many as meet the
/// target. A may be indefinite. It is only read, and both of its triangles must be there.
///
/// It chooses its method, waits, throws and reports a missed target as `svd` does, in less time. It
/// also throws InvalidArgument if A is not square, or shows itself not to be Hermitian.
template <class Exec, class A>
auto eigh(Context<Exec>& ctx, const A& a, const Target& target, const Options& options = {}) {
  return eigh(ctx, Distribution(), a, target, options);
}

}  // namespace rangeholder
