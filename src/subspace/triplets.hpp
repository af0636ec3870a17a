#pragma once

#include "accuracy/error_curve.hpp"
#include "dense/small_eigh.hpp"
#include "residual/problem.hpp"

namespace rangeholder::detail {

/// Approximations to the leading singular values and vectors of A, in descending order.
template <class Scalar>
class Triplets {
 public:
  virtual ~Triplets() = default;

  /// Fills U and V with as many vectors as they have columns. Returns at least as many values,
  /// which are relative to the problem's norm. Those of a Hermitian problem have signs, and V = U.
  virtual std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) = 0;

  /// Fills Y with multiples of the left vectors from `first`.
  virtual void left_vectors(Index first, Ref<Scalar> Y) const = 0;
};

/// Calls fill(first, slice) on slices of X's columns, which keeps an operator's scratch small.
template <class Scalar, class Fill>
void fill_in_slices(const Problem<Scalar>& problem, Ref<Scalar> X, const Fill& fill) {
  const Tuning& t = problem.tuning();
  const Index slice = std::max(t.slice_step, t.vector_entries / (problem.rows() + problem.cols()));
  for (Index first = 0; first < X.cols(); first += slice) {
    fill(first, X.col_range(first, std::min(first + slice, X.cols())));
  }
}

/// M = U S V^H for a square M at A's scale, which it overwrites. Returns S relative to the norm.
template <class Scalar>
std::vector<double> relative_svd(const Problem<Scalar>& problem, Ref<Scalar> M, Ref<Scalar> U,
                                 Ref<Scalar> V) {
  problem.kernels().rescale(M, -problem.norm.exponent, M);
  std::vector<double> values = small_svd(problem.backend, M, U, V);
  for (double& value : values) value /= problem.norm.fraction;
  problem.kernels().conjugate(V.transposed(), M);
  problem.kernels().copy(M, V);
  return values;
}

/// The same for H = V L V^H, with the values in descending order of modulus.
template <class Scalar>
std::vector<double> relative_eigh(const Problem<Scalar>& problem, Ref<Scalar> H, Ref<Scalar> V) {
  problem.kernels().rescale(H, -problem.norm.exponent, H);
  std::vector<double> values = eigh_by_modulus(problem.backend, H, V);
  for (double& value : values) value /= problem.norm.fraction;
  return values;
}

inline std::vector<double> moduli(std::vector<double> values) {
  for (double& value : values) value = std::abs(value);
  return values;
}

/// Y = A W if A is tall, and otherwise A^H W.
template <class Scalar>
void to_long_side(const Problem<Scalar>& problem, ConstRef<Scalar> W, Ref<Scalar> Y) {
  const auto product = [&](ConstRef<Scalar> from, Ref<Scalar> to) {
    Operands<Scalar>::apply(problem.backend, problem.A, !problem.is_tall(), from, to);
  };
  if (problem.A.dense) return product(W, Y);
  problem.in_slices(W.cols(), [&](Index j, Index width) {
    product(W.col_range(j, j + width), Y.col_range(j, j + width));
  });
}

/// A dense A as a tall matrix X, which is A itself or else its transpose. If X = U S V^H is the
/// transpose, then A = conj(V) S conj(U)^H.
template <class Scalar>
struct TallForm {
  explicit TallForm(const Problem<Scalar>& problem)
      : is_a(problem.is_tall()),
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only a dense A has this form.
        X(is_a ? *problem.A.dense : problem.A.dense->transposed()) {}

  /// Turns singular vectors of X into those of A.
  void restore(const Problem<Scalar>& problem, Ref<Scalar> vectors) const {
    if (!is_a && is_complex<Scalar>) problem.kernels().conjugate(vectors, vectors);
  }

  bool is_a;
  DenseRef<Scalar> X;
};

}  // namespace rangeholder::detail
