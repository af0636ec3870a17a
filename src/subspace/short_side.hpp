#pragma once

#include "dense/gram.hpp"
#include "dense/hermitian_products.hpp"
#include "operators/hermitian.hpp"
#include "residual/qb_error.hpp"
#include "subspace/costs.hpp"
#include "subspace/spectral_cut.hpp"
#include "subspace/truncation.hpp"

namespace rangeholder::detail {

/// What the methods share that find eigenvectors V of X^H X, where X is A if that is tall, and
/// otherwise A^H.
///
/// X^H X rounds at eps s_1^2, so it only proposes V. The other vectors are those of the QR
/// factorisation X V = U R, the values are R's diagonal, and the squared error is |X|^2 - |X V|^2
/// plus the squares of what else is in R. A Hermitian A needs no squaring: V has its own
/// eigenvectors.
template <class Scalar>
class ShortSide : public Finder<Scalar>, Triplets<Scalar> {
 public:
  std::optional<Evidence> known_error() const override {
    const Rounding& rounding = problem_.rounding;
    if (goal_.spectral()) {
      if (!problem_.A.dense || !has_all_values_) return std::nullopt;
      const double next = rank_ < problem_.full_rank() ? squares_[rank_] : 0;
      return spectral_cut(values_[0])
          .if_met(rank_, std::sqrt(next + rounding.gram_slack()) + std::sqrt(dropped_) + slack_ +
                             allowance_);
    }
    if (!problem_.has_own_products()) return std::nullopt;
    return if_decisive(Interval::around(rest_ + dropped_, slack_));
  }

  Evidence measure(const Factors<Scalar>& factors) override {
    if (goal_.spectral()) {
      const double largest = std::sqrt(problem_.squares(factors.right.row_range(0, 1)));
      return spectral_cut(largest).measure(factors, false);
    }
    if (plan_.task != Task::svd) return qb_error(problem_, factors, stop_);
    const ErrorMeter<Scalar> meter(problem_, factors);
    if (!problem_.has_own_products() && problem_.rounding.norm_is_known) {
      if (const auto evidence = if_decisive(meter.subtracted(rest_ + dropped_, slack_)))
        return *evidence;
    }
    const double kept = ErrorCurve(squared(values_)).squared(0);
    const Interval e =
        svd_error(problem_, meter, goal_.tolerance * problem_.unit(kept, meter.probed()));
    return {rank_, e, problem_.unit(kept, e)};
  }

  /// Whether rounding in X^H X has mixed the vectors enough to show in the values.
  bool is_rough() const override {
    if (problem_.is_hermitian()) return false;
    const double eps = has_all_values_ ? problem_.rounding.eps : epsilon<double>;
    return mixing_shows(problem_, values_, off_, descending_roots(squares_), eps);
  }

 protected:
  ShortSide(const Problem<Scalar>& problem, const Plan<Scalar>& plan)
      : problem_(problem), plan_(plan) {
    check_adjoint(problem, problem.rounding.adjoint_gap);
  }

  const Problem<Scalar>& problem() const { return problem_; }
  const Plan<Scalar>& plan() const { return plan_; }
  Index rank() const { return rank_; }
  const std::vector<double>& squares() const { return squares_; }

  /// Fills W with the columns of V from `first`.
  virtual void short_vectors(Index first, Ref<Scalar> W) const = 0;

  /// W = X^H X W / 4^shift(), or for a Hermitian problem A W / 2^shift().
  void square(Ref<Scalar> W) const {
    auto& kernels = problem_.kernels();
    if (shift_ != 0) kernels.rescale(W, -shift_, W);
    if (problem_.is_hermitian()) return apply_once(W);
    if (problem_.A.dense && !problem_.short_side().sharded) {
      apply_gram(problem_.backend, TallForm<Scalar>(problem_).X, !problem_.is_tall(), W);
    } else {
      problem_.in_slices(W.cols(), [&](Index j, Index width) {
        const auto Y = problem_.take(problem_.long_side(), width);
        to_long_side(problem_, W.col_range(j, j + width), Y);
        Operands<Scalar>::apply(problem_.backend, problem_.A, problem_.is_tall(), Y,
                                W.col_range(j, j + width));
      });
    }
    if (shift_ != 0) kernels.rescale(W, -shift_, W);
  }
  int shift() const { return shift_; }

  /// Takes eigenvalues of the matrix that `square` applies, in descending order of modulus. `all`
  /// says that they are those of the whole Gram matrix.
  void take_eigenvalues(std::vector<double> eigenvalues, bool all) {
    if (problem_.is_hermitian()) eigenvalues = squared(signed_ = std::move(eigenvalues));
    squares_ = std::move(eigenvalues);
    for (double& value : squares_) value = relative(std::max(value, 0.0));
    has_all_values_ = all;
  }
  double relative(double eigenvalue) const {
    const double unit = std::ldexp(problem_.norm.fraction, problem_.norm.exponent - shift_);
    return eigenvalue / unit / unit;
  }

  /// The squared error at each rank, relative to |A|^2.
  ErrorCurve curve() const {
    ErrorCurve curve(squares_);
    const double rest = 1 - curve.squared(0);
    const bool only_rounding =
        rest <= slack_ && squares_.back() <= problem_.rounding.eps * squares_[0];
    if (curve.size() < problem_.full_rank() && !only_rounding) curve.set_rest(rest);
    return curve;
  }

  /// The rank that the eigenvalues call for. If there are too few of them, it is only a forecast.
  Index needed_rank() const {
    if (goal_.fixed_rank()) return goal_.most_rank;
    Index rank = 0;
    if (goal_.spectral()) {
      const std::vector<double> values = descending_roots(squares_);
      const SpectralCut<Scalar> cut = spectral_cut(values[0]);
      rank = cut.rank_for(values, false);
      if (rank == static_cast<Index>(values.size()) && rank < problem_.full_rank())
        rank = std::max(rank + 1, spectral_forecast(problem_, values, cut.aim()).rank);
    } else {
      rank = rank_for_frobenius();
    }
    return std::min(std::max({rank, goal_.least_rank, least_rank_, Index{1}}), goal_.most_rank);
  }

  /// The error at that rank, as the eigenvalues have it.
  double expected_error(Index rank) const {
    const Index known = std::min(rank, static_cast<Index>(squares_.size()));
    if (!goal_.spectral()) return curve().error(known) / problem_.unit(curve().squared(0), {});
    const double next =
        known < static_cast<Index>(squares_.size()) ? squares_[known] : squares_.back();
    return std::sqrt(next) / spectral_cut(std::sqrt(squares_[0])).unit();
  }

  Subspace<Scalar> deliver(Index rank, Stop stop) {
    return {stop_ = stop, rank_ = rank, false, this};
  }

  /// A near miss needs one more column. Rounding in X^H X may call for many.
  bool raise_rank() {
    least_rank_ = rank_ + 1 + (failures_++ == 0 ? 0 : rank_ / problem_.tuning().growth_divisor);
    return rank_ < goal_.most_rank && goal_.tolerance > problem_.rounding.noise_level();
  }

  /// Rounding can put values that are all but equal out of order, and then the later is lowered.
  static std::vector<double> descending_roots(std::vector<double> squares) {
    double least = HUGE_VAL;
    for (double& value : squares) value = least = std::min(least, std::sqrt(value));
    return squares;
  }

 private:
  void apply_once(Ref<Scalar> W) const {
    if (const auto A = whole_stored(problem_.A)) return apply_hermitian(problem_.backend, *A, W);
    const Scratch::Frame frame(problem_.scratch());
    const auto Y = problem_.take(problem_.A.rows, W.cols());
    problem_.apply(problem_.A, W, Y);
    problem_.kernels().copy(Y, W);
  }

  std::vector<double> write_eigenpairs(Ref<Scalar> U, Ref<Scalar> V) {
    short_vectors(0, V);
    problem_.kernels().copy(V, U);
    values_ = descending_roots({squares_.begin(), squares_.begin() + V.cols()});
    rest_ = 1 - ErrorCurve(squared(values_)).squared(0);
    allowance_ = problem_.rounding.of_short_side();
    std::vector<double> values = values_;
    for (Index i = 0; i < V.cols(); ++i) values[i] = std::copysign(values[i], signed_[i]);
    return values;
  }

  Index rank_for_frobenius() const {
    const ErrorCurve errors = curve();
    const double tolerance = std::pow(goal_.tolerance * problem_.unit(errors.squared(0), {}), 2);
    // Where the residual itself can be measured, the reserve for subtraction need not cost rank.
    const double most = ErrorMeter<Scalar>::can_be_exact(problem_.A)
                            ? problem_.tuning().exact_precision * tolerance
                            : tolerance / 2;
    const double aim = std::max(tolerance - std::min(2 * slack_, most), problem_.rounding.eps);
    if (errors.rest() <= aim) return errors.rank_for(std::sqrt(aim));
    // The first half of the values is roughly right, and later columns take less than its last.
    const double more = (errors.rest() - aim) / squares_[squares_.size() / 2];
    return errors.size() + 1 +
           static_cast<Index>(std::min(static_cast<double>(goal_.most_rank), more));
  }

  SpectralCut<Scalar> spectral_cut(double largest) const {
    return {problem_, largest, slack_ + problem_.rounding.of_svd()};
  }

  std::optional<Evidence> if_decisive(const Interval& subtracted) const {
    const Evidence evidence{rank_, subtracted.widened(allowance_)};
    const bool decisive =
        problem_.rounding.norm_is_known && is_decisive(goal_, problem_.rounding, evidence);
    return decisive ? std::optional(evidence) : std::nullopt;
  }

  std::vector<double> write(Ref<Scalar> U, Ref<Scalar> V) override {
    if (problem_.is_hermitian()) return write_eigenpairs(U, V);
    const auto Y = problem_.is_tall() ? U : V;
    const auto W = problem_.is_tall() ? V : U;
    short_vectors(0, W);
    to_long_side(problem_, W, Y);
    const double captured = problem_.squares(Y);
    rest_ = 1 - captured;
    allowance_ = problem_.rounding.of_short_side();
    if (!by_cholesky(Y)) by_householder(Y, captured);
    return values_;
  }

  void left_vectors(Index first, Ref<Scalar> Y) const override {
    if (!problem_.is_tall()) return short_vectors(first, Y);
    const Scratch::Frame frame(problem_.scratch());
    const auto W = problem_.take(problem_.A.cols, Y.cols());
    short_vectors(first, W);
    to_long_side(problem_, W, Y);
  }

  /// Takes the values from R's diagonal, and sees how much of R that leaves out. Returns the
  /// diagonal's squares.
  std::vector<double> take_values(ConstRef<Scalar> R) {
    const Scratch::Frame frame(problem_.scratch());
    const auto above = take_like(problem_.backend, R);
    problem_.kernels().copy_upper(R, -1, above);
    Squares off = problem_.ask_squares(above.transposed(), true);
    std::vector<double> on = problem_.squares_by_row(diagonal(R));
    off_ = off.by_row();
    values_ = descending_roots(on);
    dropped_ = 0;
    for (Index i = 0; i < R.cols(); ++i)
      dropped_ += off_[i] + std::pow(std::sqrt(on[i]) - values_[i], 2);
    return on;
  }

  /// Orthonormalises Y by Cholesky QR. Returns false, and leaves Y alone, unless its columns are so
  /// nearly orthogonal that this is as accurate as Householder's QR.
  bool by_cholesky(Ref<Scalar> Y) {
    auto& provider = problem_.backend.template provider<Scalar>();
    if (!provider.has_cholesky()) return false;
    const Scratch::Frame frame(problem_.scratch());
    const auto R = take_gram(problem_.backend, DenseRef(Y), shift_);
    if (!provider.cholesky(R)) return false;
    problem_.kernels().copy_upper(R, 0, R);
    if (shift_ != 0) problem_.kernels().rescale(R, shift_, R);
    const std::vector<double> on = take_values(R);
    if (!problem_.rounding.suits_cholesky(on, off_)) return false;
    divide_by_triangle(problem_.backend, R, Y);
    return true;
  }

  void by_householder(Ref<Scalar> Y, double captured) {
    Scratch::Frame frame(problem_.scratch());
    const PanelQr<Scalar> qr(problem_.backend, take_copy(problem_.backend, Y));
    qr.form_for_positive_r(problem_.take(Y.cols(), Y.cols()), Y);
    take_values(qr.r());
    // The defect shows if a vendor's QR has summed the long columns badly.
    allowance_ += std::max(problem_.rounding.of_svd(),
                           Rounding::allowance_for(captured - problem_.squares(qr.r())));
    frame.clear();
    // Many reflectors that are made of rounding alone can lose orthogonality.
    if (values_.back() <= problem_.rounding.of_svd()) reorthogonalise(problem_.backend, Y);
  }

  const Problem<Scalar>& problem_;
  const Plan<Scalar>& plan_;
  const Goal& goal_ = problem_.goal;
  int shift_ = shift_for_squares<Real<Scalar>>(problem_.norm);
  double slack_ = problem_.unchecked_slack();
  std::vector<double> signed_;   // The eigenvalues of a Hermitian problem.
  std::vector<double> squares_;  // The eigenvalues, relative to |A|^2.
  bool has_all_values_ = false;
  Index rank_ = 0;
  Index least_rank_ = 0;  // A lower rank has missed the tolerance.
  int failures_ = 0;
  Stop stop_ = Stop::none;

  // What is known of the factors last written.
  std::vector<double> values_;
  std::vector<double> off_;  // The squares above R's diagonal, in each column.
  double rest_ = 0;          // |X|^2 - |X V|^2
  double dropped_ = 0;       // |R - S|^2
  double allowance_ = 0;     // This is for the rounding of the QR factorisation.
};

}  // namespace rangeholder::detail
