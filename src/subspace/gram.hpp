#pragma once

#include "dense/gram.hpp"
#include "residual/qb_error.hpp"
#include "subspace/costs.hpp"
#include "subspace/truncation.hpp"

namespace rangeholder::detail {

/// The singular triplets of a dense A, from the eigenvectors V of X^H X for its tall form X.
///
/// The Gram matrix rounds at eps s_1^2, so it only proposes V, and no claim rests on it. The other
/// vectors are those of the QR factorisation X V = U R, the values are R's diagonal, and the
/// squared error is |X|^2 - |X V|^2 plus the squares of what else is in R.
template <class Scalar>
class Gram final : public Finder<Scalar>, Triplets<Scalar> {
 public:
  Gram(const Problem<Scalar>& problem, const Plan<Scalar>& plan) : problem_(problem), plan_(plan) {
    if (plan.automatic && !gram_can_reach(problem, goal_.tolerance)) return;
    const Index n = problem.full_rank();
    V_ = problem.take(n, n);
    const Scratch::Frame frame(problem.scratch());
    const auto G = take_gram(problem.backend, tall_.X, shift_);
    const auto L = problem.scratch().template take<Real<Scalar>>(n, 1);
    problem.backend.template provider<Scalar>().eigh(G, V_, L, problem.take(n, n));
    squares_ = download_reals(problem.backend, L);
    const double unit = std::ldexp(problem.norm.fraction, problem.norm.exponent - shift_);
    for (double& square : squares_) square = std::max(square, 0.0) / unit / unit;
    curve_ = ErrorCurve(squares_);
    const double tolerance = goal_.tolerance * goal_.tolerance;
    const double reserve = std::min(2 * slack_, problem.tuning().exact_precision * tolerance);
    const double aim = std::sqrt(std::max(tolerance - reserve, problem.rounding.eps));
    rank_ = goal_.fixed_rank() ? goal_.most_rank : std::clamp<Index>(curve_.rank_for(aim), 1, n);
  }

  Subspace<Scalar> find() override {
    if (squares_.empty()) return hand_over(problem_, plan_, {});
    const bool exhausted = rank_ > problem_.full_rank();
    rank_ = std::clamp(rank_, goal_.least_rank, goal_.most_rank);
    const bool resolved = squares_[rank_ - 1] >= gram_margin * problem_.rounding.eps * squares_[0];
    if (plan_.automatic && (exhausted || !resolved))
      return hand_over(problem_, plan_, {rank_, false});
    stop_ = problem_.report(rank_, curve_.error(rank_));
    return {stop_, rank_, false, this};
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    if (plan_.task != Task::svd) return qb_error(problem_, factors, stop_);
    if (subtracted_ && is_decisive(goal_, problem_.rounding, {rank_, *subtracted_}))
      return {rank_, *subtracted_};
    return {rank_, svd_error(problem_, {problem_, factors}, goal_.tolerance)};
  }

  /// A near miss needs one more column. Rounding in the Gram matrix may call for many.
  bool retry(const Evidence& missed) override {
    rank_ += failures_++ == 0 ? 1 : 1 + rank_ / problem_.tuning().growth_divisor;
    if (plan_.automatic && missed.rank == problem_.full_rank()) return !goal_.fixed_rank();
    return missed.rank < goal_.most_rank && goal_.tolerance > problem_.rounding.noise_level();
  }

 private:
  std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) override {
    const auto Y = tall_.is_a ? U : V;
    const auto W = tall_.is_a ? V : U;
    const Scratch::Frame frame(problem_.scratch());
    problem_.kernels().copy(V_.col_range(0, W.cols()), W);
    problem_.apply(dense_operand(tall_.X), W, Y);
    subtracted_.reset();
    std::vector<double> values = by_cholesky(Y);
    if (values.empty()) values = by_householder(Y);
    tall_.restore(problem_, U);
    tall_.restore(problem_, V);
    return values;
  }

  void left_vectors(Index first, Ref<Scalar> Y) const override {
    const auto W = V_.col_range(first, first + Y.cols());
    tall_.is_a ? problem_.apply(problem_.A, W, Y) : problem_.kernels().conjugate(W, Y);
  }

  /// Orthonormalises Y by Cholesky QR, and finds the error. Returns nothing, and leaves Y alone,
  /// unless its columns are so nearly orthogonal that this is as accurate as Householder's QR.
  std::vector<double> by_cholesky(Ref<Scalar> Y) {
    if (!problem_.backend.template provider<Scalar>().has_cholesky()) return {};
    const auto R = take_gram(problem_.backend, DenseRef(Y), shift_);
    if (!problem_.backend.template provider<Scalar>().cholesky(R)) return {};
    problem_.kernels().copy_upper(R, 0, R);
    problem_.kernels().rescale(R, shift_, R);
    const auto above = take_like(problem_.backend, R);
    problem_.kernels().copy_upper(R, -1, above);
    const std::vector<double> off = problem_.squares_by_row(above.transposed());
    const std::vector<double> on = problem_.squares_by_row(diagonal(R));
    if (!problem_.rounding.suits_cholesky(on, off)) return {};

    const std::vector<double> values = descending_roots(on);
    double squares = 1 - problem_.squares(Y);
    for (Index i = 0; i < Y.cols(); ++i)
      squares += off[i] + std::pow(std::sqrt(on[i]) - values[i], 2);
    subtracted_ = Interval::around(squares, slack_).widened(problem_.rounding.of_short_side());
    divide_by_triangle(problem_.backend, R, Y);
    return values;
  }

  std::vector<double> by_householder(Ref<Scalar> Y) const {
    const PanelQr<Scalar> qr(problem_.backend, take_copy(problem_.backend, Y));
    const auto phases = problem_.take(Y.cols(), Y.cols());
    problem_.kernels().identity(0, phases);
    problem_.kernels().apply_phases(diagonal(qr.r()), false, phases);
    qr.times(phases, Y);
    return descending_roots(problem_.squares_by_row(diagonal(qr.r())));
  }

  /// Rounding can put values that are all but equal out of order, and then the later is lowered.
  static std::vector<double> descending_roots(std::vector<double> squares) {
    double least = HUGE_VAL;
    for (double& value : squares) value = least = std::min(least, std::sqrt(value));
    return squares;
  }

  const Problem<Scalar>& problem_;
  const Plan<Scalar>& plan_;
  const Goal& goal_ = problem_.goal;
  TallForm<Scalar> tall_{problem_};
  int shift_ = shift_for_squares<Real<Scalar>>(problem_.norm);
  double slack_ = problem_.rounding.short_side_slack();
  Scratch::Frame frame_{problem_.scratch()};
  Ref<Scalar> V_;
  std::vector<double> squares_;  // The eigenvalues, in descending order.
  ErrorCurve curve_{0};
  Index rank_ = 0;
  int failures_ = 0;
  Stop stop_ = Stop::none;
  std::optional<Interval> subtracted_;  // The error of the factors last written.
};

}  // namespace rangeholder::detail
