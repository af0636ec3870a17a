#pragma once

#include "subspace/finder.hpp"
#include "subspace/spectral_cut.hpp"
#include "subspace/truncation.hpp"

namespace rangeholder::detail {

/// The whole SVD of a dense or sparse A, as LAPACK takes it: a dense copy of A or A^H, whichever is
/// tall, is factored by QR, and the provider takes the SVD of the triangle. Its truncation is the
/// best of every rank. A Hermitian A goes to the provider's eigensolver instead.
template <class Scalar>
class DirectSvd final : public Finder<Scalar>, Triplets<Scalar> {
 public:
  explicit DirectSvd(const Problem<Scalar>& problem) : problem_(problem) {
    const auto M = take_tall_copy();
    const double whole = problem.A.dense ? 1 : problem.squares(M);
    const double skew = problem.is_hermitian() ? decompose_hermitian(M) : decompose(M);
    values_ = moduli(signed_values_);
    cut_.take(values_, {skew, skew, skew}, problem.unit(whole, {}));
    defect_ = 1 - cut_.tail().squared(0) / std::max(whole, no_unit);
  }

  Subspace<Scalar> find() override {
    if (!problem_.goal.spectral()) {
      rank_ = cut_.best_rank(true);
      return {problem_.report(rank_, cut_.progress(rank_)), rank_, false, this};
    }
    rank_ = spectral_cut().rank_for(values_, keeps_all_);
    return {problem_.report(rank_, next_value() / spectral_cut().unit()), rank_, false, this};
  }

  std::optional<Evidence> known_error() const override {
    if (!problem_.goal.spectral()) return cut_.evidence(rank_, defect_);
    return spectral_cut().if_met(rank_, next_value() + allowance());
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    return problem_.goal.spectral() ? spectral_cut().measure(factors, false)
                                    : cut_.measure(factors);
  }

  bool retry(const Evidence& missed) override {
    if (missed.rank == problem_.goal.most_rank) return false;
    return problem_.goal.spectral() ? !std::exchange(keeps_all_, true) : cut_.aim_lower(missed);
  }

 private:
  /// These two return the error at full rank.
  double decompose(Ref<Scalar> M) {
    if (M.rows() > M.cols() || M.sharded()) {
      qr_ = std::make_unique<PanelQr<Scalar>>(problem_.backend, M);
      M = qr_->r();
    }
    signed_values_ = relative_svd(problem_, M, U_, V_);
    return 0;
  }
  double decompose_hermitian(Ref<Scalar> M) {
    auto& kernels = problem_.kernels();
    M = unsharded(problem_.backend, M);
    kernels.conjugate(M.transposed(), V_);
    kernels.subtract(M, V_, V_);
    kernels.rescale(V_, -1, V_);
    const double skew = std::sqrt(problem_.squares(V_));
    kernels.add(-1, V_, M);
    signed_values_ = relative_eigh(problem_, M, U_);
    V_ = U_;
    return skew;
  }

  Ref<Scalar> take_tall_copy() const {
    const auto M = problem_.take(problem_.long_side(), problem_.full_rank());
    if (problem_.A.dense) {
      const TallForm<Scalar> tall(problem_);
      copy_entries(problem_.backend, tall.X, M);
      tall.restore(problem_, M);
    } else {
      problem_.kernels().identity(0, V_);
      to_long_side(problem_, V_, M);
    }
    return M;
  }

  double allowance() const {
    return std::max(problem_.rounding.of_svd(), Rounding::allowance_for(defect_));
  }
  double next_value() const { return rank_ < problem_.full_rank() ? values_[rank_] : 0; }
  SpectralCut<Scalar> spectral_cut() const { return {problem_, values_[0], allowance()}; }

  std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) override {
    vectors(problem_.is_tall(), 0, U);
    vectors(!problem_.is_tall(), 0, V);
    return signed_values_;
  }
  void left_vectors(Index first, Ref<Scalar> Y) const override {
    vectors(problem_.is_tall(), first, Y);
  }

  void vectors(bool long_side, Index first, Ref<Scalar> Y) const {
    const auto small = (long_side ? U_ : V_).col_range(first, first + Y.cols());
    if (long_side && qr_) return qr_->times(small, Y);
    problem_.kernels().copy(small, Y);
  }

  const Problem<Scalar>& problem_;
  Ref<Scalar> U_ = problem_.take(problem_.full_rank(), problem_.full_rank());
  Ref<Scalar> V_ = problem_.take(problem_.full_rank(), problem_.full_rank());
  std::unique_ptr<PanelQr<Scalar>> qr_;
  std::vector<double> signed_values_;
  std::vector<double> values_;
  double defect_ = 0;  // The squares of the values miss that of the norm by this share.
  Truncation<Scalar> cut_{problem_};
  Index rank_ = 0;
  bool keeps_all_ = false;
};

}  // namespace rangeholder::detail
