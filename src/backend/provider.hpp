#pragma once

#include <limits>
#include <rangeholder/detail/matrix_ref.hpp>
#include <string>

#include "base/interface.hpp"

namespace rangeholder::detail {

/// The largest extent or leading dimension that a provider is given.
constexpr Index max_extent = std::numeric_limits<int>::max();

enum class Op { none, transpose, adjoint };
enum class Side { left, right };

/// The dense linear algebra that a vendor library does best. Every matrix here is column-major,
/// not empty, and has a valid leading dimension: `multiply` and `Reflectors` see to that.
template <class Scalar>
class DenseProvider : public Interface {
 public:
  virtual std::string description() const = 0;

  /// C = alpha op_a(A) op_b(B) + beta C. beta is 1, or else 0 and C is not read.
  virtual void gemm(Op op_a, Op op_b, double alpha, ConstRef<Scalar> A, ConstRef<Scalar> B,
                    double beta, Ref<Scalar> C) = 0;

  /// Y = (I - V T V^H) R for a panel with no more columns than rows. Y is left as LAPACK leaves
  /// it, R on and above the diagonal and V below. Only T's upper triangle is written.
  virtual void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) = 0;

  /// X = op(R)^-1 X on the left or X op(R)^-1 on the right, for R's upper triangle. op is `none` or
  /// `adjoint`.
  virtual void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) = 0;

  /// M = U diag(S) Vh for a finite square M, which it overwrites, with S falling. If U and Vh are
  /// empty, it finds only S. It may wait.
  virtual void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<Real<Scalar>> S, Ref<Scalar> Vh) = 0;
};

}  // namespace rangeholder::detail
