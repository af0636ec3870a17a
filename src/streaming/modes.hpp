#pragma once

#include "accuracy/certify.hpp"
#include "dense/panel_qr.hpp"
#include "streaming/basis_svd.hpp"

namespace rangeholder::detail {

/// Fills X's columns from `known` on with orthonormal ones that are orthogonal to the earlier.
template <class Scalar>
void complete_basis(Backend& backend, Index known, Ref<Scalar> X) {
  if (known == X.cols()) return;
  const Scratch::Frame frame(backend.scratch());
  backend.kernels<Scalar>().zero(X.col_range(known, X.cols()));
  const PanelQr<Scalar> qr(backend, take_copy(backend, X));
  backend.kernels<Scalar>().identity(0, qr.r());
  qr.times(qr.r().col_range(known, X.cols()), X.col_range(known, X.cols()));
}

/// Chooses the rank of a stream whose buffer is empty, certifies it, and writes the factors. It
/// keeps its matrices in the caller's frame.
template <class Scalar>
class Modes {
  using Value = Real<Scalar>;

 public:
  Modes(const StreamCall<Scalar>& call, const char* name) : call_(call), name_(name) {
    constexpr double well_conditioned = 16;  // Up to this, U is orthonormal to rounding.
    constexpr int most_tries = 3;
    for (int tries = 1; tally_.basis > 0; ++tries) {
      svd_ = std::make_unique<BasisSvd<Scalar>>(call);
      if (svd_->condition() <= well_conditioned || tries == most_tries) break;
      call.factors.damaged = true;
      std::exchange(svd_, nullptr)->compress();
      backend_.synchronize();
      call.factors.damaged = false;
    }
    if (svd_) tail_ = ErrorCurve(svd_->squares());
    set_goal();
  }

  SvdSummary write(const MakeSvdStorage<Scalar>& make_storage) const {
    Index rank = goal_.fixed_rank() ? goal_.most_rank : 0;
    const Index most = std::min(tail_.size(), goal_.most_rank);
    while (rank < most && !goal_.is_met_by(evidence(rank))) ++rank;
    const Index known = std::min(rank, tail_.size());
    std::vector<Value> values(rank);
    Evidence found = evidence(known);
    found.rank = rank;
    found.loss = scale_back(known, values);
    const bool only_rounding = !goal_.fixed_rank() &&
                               tally_.rank < call_.stream.settings.max_rank &&
                               known == tail_.size();
    const Accuracy accuracy = certify(goal_, {rows_.size, tally_.cols, epsilon<Scalar>}, found,
                                      only_rounding ? Stop::only_rounding : Stop::none);

    const bool keep_v = call_.stream.settings.keep_v;
    const SvdStorage<Scalar> out = make_storage(rows_.count, keep_v ? tally_.cols : 0, rank);
    const auto U = as_fresh_result(backend_, out.U).over(rows_, rank);
    write_u(known, U);
    if (keep_v) write_v(known, out.V);
    fix_signs(backend_, U, out.V);
    upload(backend_, values, out.S);
    return {{accuracy, Method::direct},
            rows_.size,
            tally_.cols,
            goal_.norm.value(),
            call_.stream.distribution};
  }

 private:
  void set_goal() {
    const Target& target = call_.stream.target;
    goal_.most_rank = std::min({rows_.size, tally_.cols, call_.stream.settings.max_rank});
    if (goal_.fixed_rank()) goal_.most_rank = std::min(goal_.most_rank, target.rank);
    goal_.norm = magnitude_of(norm_);
    goal_.norm.exponent += call_.shift();
    goal_.tolerance = target.tolerance;
    if (goal_.absolute() && norm_ > 0)
      goal_.tolerance = std::ldexp(target.tolerance, -call_.shift()) / norm_ * (1 - norm_rounding);
  }

  /// The square of what the stored mean misses of the true one, in all the snapshots. It is
  /// orthogonal to everything else.
  double error_of_mean() const {
    if (!call_.stream.settings.center || tally_.cols == 0) return 0;
    const Scratch::Frame frame(backend_.scratch());
    const auto lost = take_copy(backend_, call_.factors.mean.ref.over(rows_, 2).col_range(1, 2));
    backend_.kernels<Scalar>().rescale(lost, -shift_of<Scalar>(tally_), lost);
    const Magnitude square = frobenius_norm<Wide<Scalar>>(backend_, call_.inner.take_gram(lost));
    return static_cast<double>(tally_.cols) * square.value();
  }

  Evidence evidence(Index rank) const {
    if (norm_ == 0) return {rank, {}};
    const double whole = norm_ * norm_;
    // In an inner product, the norm itself comes from Gram matrices.
    const double slack = call_.inner.is_plain() ? norm_rounding : gram_slack();
    if (rank == 0) return {0, Interval{1, 1, 1}.widened(goal_.absolute() ? slack : 0)};
    const double squares = tally_.from_blocks + tally_.from_basis + of_mean_ + tail_.squared(rank);
    return {rank,
            Interval::around(squares / whole, (tally_.doubt + svd_->doubt(rank)) / whole)
                .widened(stream_margin * std::sqrt((tally_.rounding + svd_->rounded()) / whole)),
            goal_.absolute() ? 1 : 1 - slack};
  }

  double gram_slack() const {
    return (svd_ ? svd_->rounding() : StreamRounding{rows_.size, epsilon<Scalar>}).gram_slack();
  }

  /// Writes the first values at the user's scale, and returns what underflow takes from them.
  double scale_back(Index known, std::vector<Value>& values) const {
    double squares = 0;
    for (Index i = 0; i < known; ++i) {
      const auto value = static_cast<Value>(svd_->values()[i]);
      values[i] = std::ldexp(value, call_.shift());
      squares += std::pow((std::ldexp(values[i], -call_.shift()) - value) / norm_, 2);
    }
    if (!std::isfinite(squares))
      throw InvalidArgument(message(name_, "the singular values overflow; scale the data down"));
    return std::sqrt(squares);
  }

  void write_u(Index known, Ref<Scalar> U) const {
    const Scratch::Frame frame(backend_.scratch());
    if (known > 0)
      multiply(backend_, call_.factors.basis(), svd_->take_left(known), U.col_range(0, known));
    complete_basis(backend_, known, U);
    if (call_.inner.is_plain()) return;
    // The second round removes what the inner product's condition number has left of the first.
    for (int round = 0; round < 2 && known < U.cols(); ++round) orthonormalise_from(known, U);
    if (call_.inner.shift() != 0) backend_.kernels<Scalar>().rescale(U, -call_.inner.shift(), U);
  }

  void orthonormalise_from(Index known, Ref<Scalar> U) const {
    const Scratch::Frame frame(backend_.scratch());
    const auto first = U.col_range(0, known);
    const auto rest = U.col_range(known, U.cols());
    subtract_product(backend_, first,
                     take_narrow<Scalar>(backend_, call_.inner.take_products(first, rest)), rest);
    const auto W = call_.take(rest.cols(), rest.cols());
    std::vector<double> squares = call_.inner.eigh(call_.inner.take_gram(rest), W, gram_slack());
    if (squares[0] == 0) throw not_positive(name_);
    const double least = epsilon<Scalar> * squares[0];
    for (double& square : squares) square = std::max(square, least);
    scale_rows_by_power(backend_, squares, -0.5, W.transposed());
    multiply_in_place<Scalar>(backend_, rest, take_narrow<Scalar>(backend_, W));
  }

  void write_v(Index known, Ref<Scalar> V) const {
    const Scratch::Frame frame(backend_.scratch());
    const auto first = V.col_range(0, known);
    if (known > 0) apply_history(backend_, call_.stream, svd_->take_right(known), first);
    if (call_.stream.settings.center) backend_.kernels<Scalar>().apply_helmert(first);
    complete_basis(backend_, known, V);
  }

  const StreamCall<Scalar>& call_;
  const char* name_;
  Backend& backend_ = call_.backend;
  const StreamingTally& tally_ = call_.tally;
  Axis rows_ = call_.factors.rows.value_or(0);
  double of_mean_ = error_of_mean();
  double norm_ = std::sqrt(tally_.total + of_mean_);
  Goal goal_{call_.stream.target};
  std::unique_ptr<BasisSvd<Scalar>> svd_;
  ErrorCurve tail_{0};
};

}  // namespace rangeholder::detail
