#pragma once

#include <numeric>

#include "dense/hermitian_products.hpp"
#include "dense/panel_qr.hpp"
#include "operators/hermitian.hpp"
#include "residual/projection.hpp"
#include "subspace/growth.hpp"
#include "subspace/triplets.hpp"

namespace rangeholder::detail {

/// The best triplets that a basis Q gives, in the caller's frame.
template <class Scalar>
class Ritz : public Triplets<Scalar> {
 public:
  Index size() const { return static_cast<Index>(values_.size()); }

  /// They are in descending order, and relative to the norm. None exceeds A's own.
  const std::vector<double>& values() const { return values_; }

  /// About the largest value that the basis has missed. The last values of an indefinite matrix
  /// mix both signs, and can be anywhere down to zero.
  double last_value() const {
    return values_[problem_.is_hermitian() ? 3 * size() / 4 : size() - 1];
  }

  /// By what share the squares of the values miss those of the projection. It shows if a vendor's
  /// QR has summed long rows badly.
  double defect() const { return defect_; }

  std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) final {
    fill_in_slices(problem_, U, [&](Index first, Ref<Scalar> Y) { this->left_vectors(first, Y); });
    fill_in_slices(problem_, V, [&](Index first, Ref<Scalar> Y) { right_vectors(first, Y); });
    return signed_values_;
  }

  /// Fills V with the right vectors from `first`.
  virtual void right_vectors(Index first, Ref<Scalar> V) const = 0;
  /// The same times their values.
  virtual void scaled_right_vectors(Index first, Ref<Scalar> V) const = 0;

  /// One step of subspace iteration, to a basis of another size: its leading right vectors, and
  /// random ones if those are too few, go through A. This object is of no use afterwards.
  void iterate(Index new_size, Reflectors<Scalar>& basis) const {
    if (new_size == problem_.cols()) return basis_of_all_columns(problem_, basis);
    const RandomStream stream = problem_.streams.fresh();
    const auto fill = [&](Index first, Ref<Scalar> V) {
      const Index known = std::clamp<Index>(size() - first, 0, V.cols());
      if (known > 0) right_vectors(first, V.col_range(0, known));
      problem_.kernels().gaussian(stream, first + known, V.col_range(known, V.cols()));
    };
    rebuild_basis<Scalar>(problem_, new_size, fill, basis);
  }

 protected:
  explicit Ritz(const Problem<Scalar>& problem) : problem_(problem) {}

  /// `squares` is the squared norm of the projection.
  void take_values(std::vector<double> values, double squares) {
    values_ = moduli(values);
    signed_values_ = std::move(values);
    const long double found =
        std::inner_product(values_.begin(), values_.end(), values_.begin(), 0.0L);
    defect_ = found > 0 ? static_cast<double>(std::abs(squares - found) / found) : 0;
  }

 private:
  const Problem<Scalar>& problem_;
  std::vector<double> signed_values_;
  std::vector<double> values_;
  double defect_ = 0;
};

/// From the SVD of B = Q^H A. With B^H = P R and R = X S W^H, A ~ (Q W) S (P X)^H.
template <class Scalar>
class OneSidedRitz final : public Ritz<Scalar> {
 public:
  /// B is from `take_b`, and is overwritten. `squares` is |B|^2.
  OneSidedRitz(const Problem<Scalar>& problem, const LeftFactor<Scalar>& Q, Ref<Scalar> B,
               double squares)
      : Ritz<Scalar>(problem),
        backend_(problem.backend),
        Q_(Q),
        right_(backend_, adjoint_in_place(backend_, B)),
        X_(problem.take(B.rows(), B.rows())),
        W_(problem.take(B.rows(), B.rows())) {
    const Scratch::Frame frame(problem.scratch());
    this->take_values(relative_svd(problem, take_copy(backend_, right_.r()), X_, W_), squares);
  }

  void left_vectors(Index first, Ref<Scalar> U) const override {
    Q_.times(backend_, W_.col_range(first, first + U.cols()), U);
  }
  void right_vectors(Index first, Ref<Scalar> V) const override {
    right_.times(X_.col_range(first, first + V.cols()), V);
  }
  /// V = B^H W = P R W.
  void scaled_right_vectors(Index first, Ref<Scalar> V) const override {
    const Scratch::Frame frame(backend_.scratch());
    right_.times(take_product(backend_, right_.r(), W_.col_range(first, first + V.cols())), V);
  }

 private:
  static Ref<Scalar> adjoint_in_place(Backend& backend, Ref<Scalar> B) {
    const auto C = B.transposed();
    if (is_complex<Scalar>) backend.kernels<Scalar>().conjugate(C, C);
    return C;
  }

  Backend& backend_;
  LeftFactor<Scalar> Q_;
  PanelQr<Scalar> right_;
  Ref<Scalar> X_;
  Ref<Scalar> W_;
};

/// From Q^H A Q = W L W^H for a Hermitian A, which is then about U L U^H with U = Q W.
template <class Scalar>
class HermitianRitz final : public Ritz<Scalar> {
 public:
  HermitianRitz(const Problem<Scalar>& problem, const Reflectors<Scalar>& basis, Ref<Scalar> spare)
      : Ritz<Scalar>(problem),
        backend_(problem.backend),
        U_(take_q(problem, basis, basis.size(), spare)),
        right_(take_b(problem, basis.size())) {
    const Scratch::Frame frame(problem.scratch());
    const auto H = take_projection(problem);
    const auto W = take_like(backend_, H);
    squares_ = problem.squares(H);
    std::vector<double> values = relative_eigh(problem, H, W);
    this->take_values(values, squares_);
    multiply_in_place<Scalar>(backend_, U_, W);
    for (double& value : values)
      value = std::ldexp(value * problem.norm.fraction, problem.norm.exponent);
    problem.kernels().conjugate(U_.transposed(), right_);
    scale_rows(backend_, values, right_);
  }

  Factors<Scalar> factors() const { return {{U_}, right_}; }
  double squares() const { return squares_; }

  void left_vectors(Index first, Ref<Scalar> U) const override {
    backend_.kernels<Scalar>().copy(U_.col_range(first, first + U.cols()), U);
  }
  void right_vectors(Index first, Ref<Scalar> V) const override { left_vectors(first, V); }
  void scaled_right_vectors(Index first, Ref<Scalar> V) const override {
    backend_.kernels<Scalar>().conjugate(right_.row_range(first, first + V.cols()).transposed(), V);
  }

 private:
  /// Q^H A Q = M + M^H, where M = Q^H A Q / 2 comes from one triangle of A if that is at hand.
  Ref<Scalar> take_projection(const Problem<Scalar>& problem) const {
    const auto M = problem.take(U_.cols(), U_.cols());
    const Scratch::Frame frame(problem.scratch());
    if (const auto A = whole_stored(problem.A)) {
      multiply_by_lower_half(backend_, *A, U_, right_.transposed());
      multiply(backend_, adjoint(U_), right_.transposed(), M);
    } else {
      problem.in_slices(U_.cols(), [&](Index j, Index width) {
        const auto Y = problem.take(problem.A.rows, width);
        apply_square<Scalar>(backend_, problem.A, U_.col_range(j, j + width), Y);
        multiply_add(backend_, 0.5, adjoint(U_), Y, 0, M.col_range(j, j + width));
      });
    }
    problem.kernels().add(1, take_adjoint(backend_, M), M);
    return M;
  }

  Backend& backend_;
  Ref<Scalar> U_;
  Ref<Scalar> right_;  // L U^H
  double squares_ = 0;
};

/// The triplets of a basis, in the caller's frame. On the way it calls measure(factors, squares)
/// with all that the basis holds of A, and the squared norm of that. `spare` is as for `project`.
template <class Scalar, class Measure>
std::unique_ptr<Ritz<Scalar>> make_ritz(const Problem<Scalar>& problem,
                                        const Reflectors<Scalar>& basis, Ref<Scalar> spare,
                                        const Measure& measure) {
  if (problem.is_hermitian()) {
    auto ritz = std::make_unique<HermitianRitz<Scalar>>(problem, basis, spare);
    measure(ritz->factors(), ritz->squares());
    return ritz;
  }
  const auto B = take_b(problem, basis.size());
  const Factors<Scalar> qb = project(problem, basis, 0, B, spare);
  const double squares = problem.squares(B);
  measure(qb, squares);
  return std::make_unique<OneSidedRitz<Scalar>>(problem, qb.left, B, squares);
}

/// The largest subspace that the goal can need.
template <class Scalar>
Index subspace_limit(const Problem<Scalar>& problem) {
  return std::min(problem.tuning().oversampled(problem.goal.most_rank), problem.full_rank());
}

/// A subspace of most of the columns costs about as much as all of them, which are exact.
template <class Scalar>
Index subspace_size(const Problem<Scalar>& problem, Index wanted) {
  const bool most = 100 * wanted >= problem.tuning().all_columns_percent * problem.full_rank();
  return most ? subspace_limit(problem) : std::min(wanted, subspace_limit(problem));
}

/// Grows a basis to `size` by plain samples.
template <class Scalar>
void start_subspace(const Problem<Scalar>& problem, Index size, Reflectors<Scalar>& basis) {
  if (size == problem.cols()) return basis_of_all_columns(problem, basis);
  RunningEstimate<Scalar> none(problem);
  Growth<Scalar>(problem, {}, size, 0, none, basis).fill();
}

}  // namespace rangeholder::detail
