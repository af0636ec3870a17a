#pragma once

#include <limits>
#include <rangeholder/detail/matrix_ref.hpp>
#include <string>

#include "accuracy/rounding_model.hpp"
#include "backend/interface.hpp"
#include "backend/tuning.hpp"

namespace rangeholder::detail {

/// The largest extent or leading dimension that a provider is given.
constexpr Index max_extent = std::numeric_limits<int>::max();

enum class Op { none, transpose, adjoint };
enum class Side { left, right };

/// What a provider may do to make a product faster. Only a GPU's gains by any of it. The promise
/// rests on the first two kinds alone.
enum class Products {
  strict,   ///< Nothing.
  careful,  ///< It may sum a wide product in runs of `wide_gpu_plain_sum`.
  plain,    ///< It may add up any number of terms in one run.
  rough,    ///< It may also round floats to 10 bits, as TF32 does.
};

/// The product alpha op_a(A) op_b(B).
template <class Scalar>
struct Gemm {
  Op op_a;
  Op op_b;
  double alpha;
  ConstRef<Scalar> A;
  ConstRef<Scalar> B;

  /// The number of terms in each entry.
  Index terms() const { return op_a == Op::none ? A.cols() : A.rows(); }

  /// The shape of the product.
  Index height() const { return op_a == Op::none ? A.rows() : A.cols(); }
  Index width() const { return op_b == Op::none ? B.cols() : B.rows(); }

  /// The product with only the terms, the rows or the columns from `first` up to `last`.
  Gemm part(Index first, Index last) const {
    return {op_a, op_b, alpha, cut(A, op_a != Op::none, first, last),
            cut(B, op_b == Op::none, first, last)};
  }
  Gemm rows(Index first, Index last) const {
    return {op_a, op_b, alpha, cut(A, op_a == Op::none, first, last), B};
  }
  Gemm cols(Index first, Index last) const {
    return {op_a, op_b, alpha, A, cut(B, op_b != Op::none, first, last)};
  }

 private:
  static ConstRef<Scalar> cut(const ConstRef<Scalar>& X, bool by_rows, Index first, Index last) {
    return by_rows ? X.row_range(first, last) : X.col_range(first, last);
  }
};

/// How many of a product's terms a BLAS may be given at once.
template <class Scalar>
Index usual_longest_sum(const Gemm<Scalar>& product) {
  return product.height() * product.width() <= compiled::small_result ? short_plain_sum
                                                                      : longest_plain_sum;
}

/// The dense linear algebra that a vendor library does best. Every matrix here is column-major, not
/// empty, and has a valid leading dimension: `multiply` and `Reflectors` ensure that.
template <class Scalar>
class DenseProvider : public Interface {
 public:
  virtual std::string description() const = 0;

  /// C = product + beta C. beta is 1, or else 0 and C is not read. The terms may be added in any
  /// order, so `gemm_in_runs` passes no more of them than `longest_sum` allows.
  virtual void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) = 0;
  virtual Index longest_sum(const Gemm<Scalar>& product) const {
    return usual_longest_sum(product);
  }

  /// Y = (I - V T V^H) R for a panel with no more columns than rows. Y is left as LAPACK leaves
  /// it, R on and above the diagonal and V below. T is written whole, with its zeros.
  virtual void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) = 0;

  /// X = op(R)^-1 X on the left or X op(R)^-1 on the right, for R's upper triangle. op is `none` or
  /// `adjoint`.
  virtual void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) = 0;

  /// M = U diag(S) Vh for a finite square M, which it overwrites, with S in descending order. If U
  /// and Vh are empty, it finds only S. It may wait for the queue.
  virtual void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<Real<Scalar>> S, Ref<Scalar> Vh) = 0;

  // The next three pass a Hermitian matrix on to each other. A provider that overrides all of them
  // may keep to its upper triangle.

  /// C = product, whose two factors are the same matrix, and one of them its adjoint.
  virtual void herk(const Gemm<Scalar>& product, Ref<Scalar> C) { gemm(product, 0, C); }

  /// G = V diag(L) V^H for a finite, positive semidefinite G, with L in descending order. It
  /// overwrites G and `spare`, which has G's shape, and it may wait.
  virtual void eigh(Ref<Scalar> G, Ref<Scalar> V, Ref<Real<Scalar>> L, Ref<Scalar> spare) {
    svd(G, V, L, spare);
  }
  /// Whether `eigh` also takes a G that has negative eigenvalues.
  virtual bool has_indefinite_eigh() const { return false; }

  /// Overwrites G's upper triangle with the R of G = R^H R. Returns false if G is not positive
  /// definite. Where a provider has no such routine, callers use Householder's QR.
  virtual bool has_cholesky() const { return false; }
  virtual bool cholesky(Ref<Scalar> /*G*/) { return false; }
};

}  // namespace rangeholder::detail
