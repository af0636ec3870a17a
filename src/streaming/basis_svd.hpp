#pragma once

#include "streaming/step.hpp"

namespace rangeholder::detail {

/// The SVD of a stream's F core, in the caller's frame. F must have a column.
///
/// With F^H M F = L^H L and L core = U S W^H, the left vectors are F L^-1 U. F is well conditioned
/// and all the grading is in the core, so the Gram matrix costs the small values no digits.
template <class Scalar>
class BasisSvd {
  using Small = Ref<Wide<Scalar>>;

 public:
  explicit BasisSvd(const StreamCall<Scalar>& call) : call_(call) {
    const Index k = F_.cols();
    const Scratch::Frame frame(backend_.scratch());
    const auto X = call.take(k, k);
    std::vector<double> gram = call.inner.eigh(call.inner.take_gram(F_), X, rounding_.gram_slack());
    largest_ = gram[0] > 0 ? gram[0] : 1;
    for (double& value : gram) value = std::max(value, rounding_.gram_slack() * largest_);
    condition_ = largest_ / gram.back();
    const auto L = take_adjoint(backend_, X);
    scale_rows_by_power(backend_, gram, 0.5, L);
    scale_rows_by_power(backend_, gram, -0.5, X.transposed());
    const auto U = call.take(k, k);
    values_ = small_svd(backend_, take_product(backend_, L, core_), U, Wh_);
    multiply(backend_, X, U, T_);

    const auto scaled = take_copy(backend_, Wh_);
    const auto residual = take_copy(backend_, core_);
    scale_rows(backend_, values_, scaled);
    subtract_product(backend_, T_, scaled, residual);
    Squares lost(backend_, DenseRef(take_product(backend_, L, residual)), false, 1);
    multiply(backend_, core_, adjoint(Wh_), residual);
    parts_ = row_squares(backend_, residual.transposed(), 1);
    rounded_ = lost.total() + std::pow(rounding_.of_product(), 2) * call.tally.total;
  }

  const StreamRounding& rounding() const { return rounding_; }
  const std::vector<double>& values() const { return values_; }
  std::vector<double> squares() const { return squared(values_); }

  /// The condition number of F^H M F, by which the left vectors lose orthogonality.
  double condition() const { return condition_; }
  /// The square of what this SVD and forming its vectors add to the error.
  double rounded() const { return rounded_; }
  /// How far the sum of the squares from `rank` on may be off.
  double doubt(Index rank) const {
    return Rounding::allowance_for(rounding_.gram_slack()) * largest_ *
           ErrorCurve(parts_).squared(rank);
  }

  /// The first left vectors are F times this, which is in the caller's frame.
  Ref<Scalar> take_left(Index rank) const {
    return take_narrow<Scalar>(backend_, T_.col_range(0, rank));
  }
  Small take_right(Index rank) const { return take_adjoint(backend_, Wh_.row_range(0, rank)); }

  /// Makes the leading left vectors the basis, and drops the rest.
  void compress() const {
    StreamingTally& tally = call_.tally;
    const Scratch::Frame frame(backend_.scratch());
    tally.rounding += rounded_;
    const Index kept = std::min(call_.budget(rounding_).keep_of_basis(squares()), F_.rows());
    tally.from_basis += ErrorCurve(squares()).squared(kept);
    tally.doubt += doubt(kept);
    tally.compressed = kept;
    tally.drift = 0;
    multiply_in_place<Scalar>(backend_, F_, take_left(kept));
    const auto core = call_.take(kept, kept);
    call_.small().identity(0, core);
    scale_rows_by_power(backend_, values_, 1, core);
    call_.commit(core, take_right(kept));
  }

 private:
  const StreamCall<Scalar>& call_;
  Backend& backend_ = call_.backend;
  Ref<Scalar> F_ = call_.factors.basis();
  Small core_ = call_.factors.core.ref;
  StreamRounding rounding_ = call_.inner.rounding_of(F_);
  Small T_ = call_.take(F_.cols(), F_.cols());
  Small Wh_ = call_.take(F_.cols(), F_.cols());
  std::vector<double> values_;
  std::vector<double> parts_;  // The squared norms of the columns of core W.
  double largest_ = 0;
  double condition_ = 0;
  double rounded_ = 0;
};

}  // namespace rangeholder::detail
