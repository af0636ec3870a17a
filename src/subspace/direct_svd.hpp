#pragma once

#include "subspace/finder.hpp"
#include "subspace/truncation.hpp"

namespace rangeholder::detail {

/// The whole SVD of a dense A, as LAPACK takes it: a copy of the tall form is factored by QR, and
/// the provider takes the SVD of the triangle. Its truncation is the best of every rank.
template <class Scalar>
class DirectSvd final : public Finder<Scalar>, Triplets<Scalar> {
 public:
  explicit DirectSvd(const Problem<Scalar>& problem) : problem_(problem) {
    auto M = problem.take(tall_.X.stored.row_axis(), tall_.X.cols());
    copy_entries(problem.backend, tall_.X, M);
    if (M.rows() > M.cols() || M.sharded()) {
      qr_ = std::make_unique<PanelQr<Scalar>>(problem.backend, M);
      M = qr_->r();
    }
    values_ = relative_svd(problem, M, U_, V_);
    cut_.take(values_, {}, 1);
  }

  Subspace<Scalar> find() override {
    const Index rank = cut_.best_rank(true);
    const double defect = 1 - cut_.tail().squared(0);
    return {problem_.report(rank, cut_.progress(rank)), rank, false, this,
            cut_.evidence(rank, defect)};
  }
  Evidence measure(const Factors<Scalar>& factors) override { return cut_.measure(factors); }
  bool retry(const Evidence& missed) override {
    return missed.rank < problem_.goal.most_rank && cut_.aim_lower(missed);
  }

 private:
  std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) override {
    vectors(tall_.is_a, 0, U);
    vectors(!tall_.is_a, 0, V);
    return values_;
  }
  void left_vectors(Index first, Ref<Scalar> Y) const override { vectors(tall_.is_a, first, Y); }

  void vectors(bool long_side, Index first, Ref<Scalar> Y) const {
    const auto small = (long_side ? U_ : V_).col_range(first, first + Y.cols());
    long_side&& qr_ ? qr_->times(small, Y) : problem_.kernels().copy(small, Y);
    tall_.restore(problem_, Y);
  }

  const Problem<Scalar>& problem_;
  TallForm<Scalar> tall_{problem_};
  Ref<Scalar> U_ = problem_.take(problem_.full_rank(), problem_.full_rank());
  Ref<Scalar> V_ = problem_.take(problem_.full_rank(), problem_.full_rank());
  std::unique_ptr<PanelQr<Scalar>> qr_;
  std::vector<double> values_;
  Truncation<Scalar> cut_{problem_};
};

}  // namespace rangeholder::detail
