#pragma once

#include <numeric>

#include "dense/panel_qr.hpp"
#include "dense/triangular.hpp"
#include "streaming/row_sample.hpp"
#include "streaming/step.hpp"

namespace rangeholder::detail {

/// Takes a stream's buffer into its basis F. It keeps its matrices in the caller's frame.
///
/// The snapshots are always [F E] core, where E is the buffer at first. It subtracts from E what F
/// can express, and moves the large directions of the rest into F. Then it drops only the part of E
/// that is orthogonal to the rows that F has in the core, and corrects F by the other part. So what
/// it drops is orthogonal to all that is kept and to every other drop, and their squares add up.
template <class Scalar>
class Absorption {
  using Small = Ref<Wide<Scalar>>;

 public:
  explicit Absorption(const StreamCall<Scalar>& call) : call_(call) {
    call.small().identity(0, core_);
    call.small().copy(call.factors.core.ref, core_.block(0, 0, settled_, settled_));
  }

  /// Returns whether the basis must now be compressed.
  bool run() {
    constexpr int most_rounds = 16;  // Each resolves two more digits at least.
    for (int round = 0;; ++round) {
      const Scratch::Frame frame(backend_.scratch());
      const Directions rest = separate(round == 0);
      const ErrorCurve tail(rest.squares);
      const Budget budget = call_.budget(rounding_);
      const Index wanted = budget.keep_of_block(rest.squares, block_);
      const Index kept = std::min({wanted, rest.trusted, all_.rows() - settled_});
      const bool is_clear = kept == wanted && (kept == tail.size() ||
                                               budget.can_doubt(rest.doubt, tail.squared(kept)));
      const bool is_last = round == most_rounds;
      if (kept > 0 || is_clear || is_last) turn_core(rest, kept);
      if ((is_clear || is_last) && finish(rest, kept)) return has_grown();
      if (is_last || (is_clear && kept == 0)) return keep_all(rest, kept);
      if (kept > 0) settle(rest, kept);
      before_ = tail.squared(kept) + rest.doubt;
    }
  }

 private:
  /// E^H M E = W diag(squares) W^H.
  struct Directions {
    Small W;
    std::vector<double> squares;
    double doubt;   ///< Each square may be this far off.
    Index trusted;  ///< The first so many are clear of that, and of what rounding left of F in E.
  };

  Ref<Scalar> basis() const { return all_.col_range(0, settled_); }
  Ref<Scalar> rest() const { return all_.col_range(settled_, all_.cols()); }
  Small core_of_basis() const { return core_.row_range(0, settled_); }
  Small core_of_rest() const { return core_.row_range(settled_, core_.rows()); }

  /// Subtracts F's part from E, and finds the directions of what is left, in the caller's frame.
  Directions separate(bool is_first) {
    const std::optional<double> shown = is_first ? subtract_by_sample() : std::nullopt;
    const double inside = shown ? 0 : subtract_basis();
    Directions found{call_.take(rest().cols(), rest().cols()), {}, 0, 0};
    found.squares = call_.inner.eigh(call_.inner.take_gram(rest()), found.W, slack_);
    const double outside = ErrorCurve(found.squares).squared(0);
    if (is_first) {
      if (!call_.inner.is_plain()) block_ = inside + outside;
      tally_.total += before_ = block_;
    }
    tally_.rounding += std::pow(rounding_.of_product(), 2) * std::max(before_, coefficients_);
    if (shown && !(outside <= backend_.tuning().sampled_excess * *shown)) {
      pause_sampling();
      before_ = outside;
      return separate(false);
    }
    found.doubt = slack_ * outside;
    const double least = std::max(Rounding::allowance_for(found.doubt),
                                  std::pow(Rounding::allowance_for(slack_), 2) * before_);
    found.trusted = std::count_if(found.squares.begin(), found.squares.end(),
                                  [&](double square) { return square > least; });
    return found;
  }

  /// The K that minimises |E - F K| on these rows of [F E], in the caller's frame, and |F K|^2
  /// there.
  std::pair<Small, double> take_least_squares(ConstRef<Scalar> rows) {
    const auto [gram, products] = call_.inner.take_gram_and_products(rows, settled_);
    const auto X = call_.take(settled_, settled_);
    std::vector<double> values = call_.inner.eigh(gram, X, slack_);
    // Directions in which the columns of F cancel are left out.
    const double least = slack_ * values[0];
    for (double& value : values) value = value > least ? 1 / std::sqrt(value) : 0;
    scale_rows(backend_, values, X.transposed());
    const auto C = take_product(backend_, adjoint(X), products);
    const auto K = take_product(backend_, X, C);
    Squares inside(backend_, DenseRef(C), false, 1);
    coefficients_ = sum_squares(backend_, K, 1);
    return {K, inside.total()};
  }

  /// E = E - F K.
  void subtract(Ref<Scalar> K) const {
    subtract_product(backend_, basis(), K, rest());
    multiply_add(backend_, 1, in_precision<Wide<Scalar>>(backend_, K), core_of_rest(), 1,
                 core_of_basis());
  }

  /// Makes E orthogonal to F, and returns the square of what that takes from it.
  double subtract_basis() {
    if (settled_ == 0) return 0;
    const Scratch::Frame frame(backend_.scratch());
    const auto [K, inside] = take_least_squares(all_);
    subtract(take_narrow<Scalar>(backend_, K));
    return inside;
  }

  /// Any K keeps the error exact, and one from evenly spaced rows saves a third of the products. It
  /// leaves a little more to drop, so it is not used where the tolerance is being spent freely. If
  /// it is used, this returns what those rows show of the new |E|^2.
  std::optional<double> subtract_by_sample() {
    if (!call_.inner.is_plain() || settled_ == 0 || tally_.threshold > 0) return std::nullopt;
    constexpr Index least_stride = 4;  // With more rows than that, a sample saves too little.
    const Index stride = sample_stride(all_.rows(), backend_.tuning().sampled_rows * settled_);
    if (tally_.sampling_pause > 0) --tally_.sampling_pause;
    if (stride < least_stride || tally_.sampling_pause > 0) return std::nullopt;
    const Scratch::Frame frame(backend_.scratch());
    const auto rows = take_row_sample<Scalar>(backend_, all_, stride);
    const auto wide = take_least_squares(rows).first;
    // Rows that see only the tails of F give a huge K, whose rounding would swamp the snapshots.
    if (!(coefficients_ <= largest_sampled_gain * block_)) {
      pause_sampling();
      return std::nullopt;
    }
    const auto K = take_narrow<Scalar>(backend_, wide);
    subtract(K);
    const auto left = rows.col_range(settled_, rows.cols());
    subtract_product(backend_, rows.col_range(0, settled_), K, left);
    return static_cast<double>(stride) * sum_squares(backend_, left, 1);
  }

  void pause_sampling() const {
    constexpr Index blocks = 8;  // Samples that fail then waste under a tenth of the time.
    tally_.sampling_pause = blocks;
  }

  /// Turns E's rows of the core to match the columns of W, and scales the first `count` of those to
  /// give vectors of unit norm.
  void turn_core(const Directions& d, Index count) const {
    const Scratch::Frame frame(backend_.scratch());
    call_.small().copy(take_product(backend_, adjoint(d.W), core_of_rest()), core_of_rest());
    rescale(d, 0, count);
  }

  void rescale(const Directions& d, Index first, Index last) const {
    std::vector<double> squares(d.squares.begin() + first, d.squares.begin() + last);
    for (double& square : squares) square = std::max(square, d.doubt);
    scale_rows_by_power(backend_, squares, 0.5, core_of_rest().row_range(first, last));
    scale_rows_by_power(backend_, squares, -0.5, d.W.col_range(first, last).transposed());
  }

  /// Moves `count` directions into F, and leaves the others in E.
  void settle(const Directions& d, Index count) {
    multiply_in_place<Scalar>(backend_, rest(), take_narrow<Scalar>(backend_, d.W));
    settled_ += count;
  }

  /// Keeps `count` directions of E. With the core's rows B for those and F, and D for the rest, it
  /// takes B^H = V R, so that the snapshots times V are (F + E D V R^-H) R^H. Returns false, and
  /// changes nothing, if that correction is not safe.
  bool finish(const Directions& d, Index count) {
    const Index k = settled_ + count;
    const auto D = core_.row_range(k, core_.rows());
    const auto V = call_.take(core_.cols(), k);
    const auto R = call_.take(k, k);
    factor_rows(core_.row_range(0, k), V, R);
    const auto G = take_product(backend_, D, V);
    const auto lost = take_copy(backend_, D);
    subtract_product(backend_, G, adjoint(V), lost);
    solve_upper(backend_, Side::right, Op::adjoint, R, G);
    if (d.doubt == 0) call_.small().zero(G);  // E is zero, and R may be singular.

    const std::vector<double> squares(d.squares.begin() + count, d.squares.end());
    scale_rows_by_power(backend_, squares, 0.5, lost);
    const double drop = sum_squares(backend_, lost, 1);
    if (!is_safe_correction(d, G, R, drop)) return false;
    tally_.from_blocks += drop;
    if (!squares.empty()) tally_.doubt += d.doubt;

    const auto T = take_product(backend_, d.W.col_range(count, d.W.cols()), G);
    call_.small().add(1, d.W.col_range(0, count), T.col_range(settled_, k));
    const auto change = take_narrow<Scalar>(backend_, T);
    if (!squares.empty())
      multiply_add(backend_, 1, rest(), change.col_range(0, settled_), 1, basis());
    multiply_in_place<Scalar>(backend_, rest(), change.col_range(settled_, k));
    call_.commit(take_adjoint(backend_, R), V);
    return true;
  }

  bool has_grown() const {
    const Index k = tally_.basis;
    const Tuning& t = backend_.tuning();
    const Index growth = std::max(tally_.compressed, least_stream_rank) / t.stream_divisor;
    return k > 0 && (tally_.drift > static_cast<double>(k) ||
                     k > std::max(tally_.compressed + growth, least_stream_rank));
  }

  /// B^H = V R.
  void factor_rows(ConstRef<Wide<Scalar>> B, Small V, Small R) const {
    if (B.empty()) return;
    const Scratch::Frame frame(backend_.scratch());
    const PanelQr<Wide<Scalar>> qr(backend_, take_adjoint(backend_, B));
    call_.small().copy(qr.r(), R);
    call_.small().identity(0, qr.r());
    qr.times(qr.r(), V);
  }

  /// Whether F + E G is still well conditioned, and rounds little. If so, it counts both. G acts
  /// only on the small directions of E, but the product rounds at the size of all of them.
  bool is_safe_correction(const Directions& d, Small G, Small R, double drop) const {
    Squares of_rows(backend_, DenseRef(G), true, 1);
    Squares of_core(backend_, DenseRef(R.transposed()), true, 1);
    const std::vector<double> columns = row_squares(backend_, G.transposed(), 1);
    const std::vector<double> rows = of_rows.by_row();
    const std::vector<double> weights = of_core.by_row();
    const double drift =
        std::inner_product(rows.begin(), rows.end(), d.squares.end() - G.rows(), 0.0) +
        d.doubt * ErrorCurve(rows).squared(0);
    const double moved = ErrorCurve(d.squares).squared(0) *
                         std::inner_product(columns.begin(), columns.end(), weights.begin(), 0.0);
    const double rounded = std::pow(rounding_.of_product(), 2) * moved;
    const bool rounds_little =
        moved <= tally_.total || call_.budget(rounding_).can_round(rounded, drop);
    if (!(drift <= 1 / std::sqrt(slack_) && rounds_little)) return false;
    tally_.drift += drift;
    tally_.rounding += std::pow(rounding_.of_correction(), 2) * tally_.total + rounded;
    return true;
  }

  /// Moves all of E into F, of which the first `count` directions are scaled already.
  bool keep_all(const Directions& d, Index count) {
    rescale(d, count, d.W.cols());
    multiply_in_place<Scalar>(backend_, rest(), take_narrow<Scalar>(backend_, d.W));
    const auto V = take_like(backend_, core_);
    call_.small().identity(0, V);
    call_.commit(core_, V);
    return true;
  }

  const StreamCall<Scalar>& call_;
  Backend& backend_ = call_.backend;
  StreamingTally& tally_ = call_.tally;
  Index settled_ = tally_.basis;  // F has this many columns.
  Ref<Scalar> all_ = call_.factors.col_range(0, tally_.basis + tally_.pending);
  Small core_ = call_.take(all_.cols(), all_.cols());
  StreamRounding rounding_ = call_.inner.rounding_of(rest());
  double slack_ = rounding_.gram_slack();
  // These are |E|^2 at first, |E|^2 before the last subtraction, and |K|^2 in it.
  double block_ = std::pow(std::ldexp(tally_.pending_norm, -shift_of<Scalar>(tally_)), 2);
  double before_ = 0;
  double coefficients_ = 0;
};

}  // namespace rangeholder::detail
