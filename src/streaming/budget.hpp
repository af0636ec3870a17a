#pragma once

#include <rangeholder/streaming_settings.hpp>
#include <rangeholder/target.hpp>

#include "accuracy/error_curve.hpp"
#include "accuracy/rounding_model.hpp"
#include "backend/tuning.hpp"

namespace rangeholder::detail {

/// A stream of a lower rank takes as much memory as one of this rank, since narrower blocks are
/// slow.
constexpr Index least_stream_rank = 32;

/// Decides what a stream may drop. All its numbers are squares, at the stream's scale.
///
/// What is dropped is lost for good, so a stream spends only a small share of its tolerance, and
/// leaves the rest for `svd`. On a slow spectrum, or with noise, that would keep many times the
/// rank that is needed. It then spends more, on values that are well under the last one needed.
class Budget {
 public:
  /// An absolute tolerance is divided by 2^shift.
  Budget(StreamingTally& tally, const Target& target, Index max_rank, int shift,
         const Tuning& tuning, const StreamRounding& rounding)
      : tally_(tally), tuning_(tuning), rounding_(rounding), max_rank_(max_rank) {
    absolute_ = target.kind == Target::Kind::absolute;
    fixed_rank_ = target.kind == Target::Kind::rank;
    if (fixed_rank_) max_rank_ = std::min(max_rank, target.rank);
    tolerance_ = absolute_ ? std::ldexp(target.tolerance, -shift) : target.tolerance;
  }

  /// How many directions to keep of what the basis misses of a block, whose own square is `block`.
  Index keep_of_block(const std::vector<double>& squares, double block) const {
    const ErrorCurve curve(squares);
    const Index by_share = keep_for_share(curve, tally_.from_blocks, block);
    if (tally_.threshold == 0) return by_share;
    return std::min(by_share,
                    std::max(count_over(squares, tally_.threshold), least_to_keep(curve)));
  }

  /// How many singular values of the basis to keep. It notes the rank and the threshold.
  Index keep_of_basis(const std::vector<double>& squares) {
    const ErrorCurve curve(squares);
    const Index by_share = keep_for_share(curve, tally_.from_basis, tally_.total);
    tally_.rank = std::min({keep_within(curve, usable() - dropped()), by_share, max_rank_});
    const double last = squares[std::max<Index>(tally_.rank, 1) - 1] / tuning_.stream_gap;
    const auto width = [&](double factor) {
      const auto rank = static_cast<double>(std::max(tally_.rank, least_stream_rank));
      return static_cast<Index>(rank * factor * (absolute_ ? tuning_.stream_absolute : 1));
    };
    const Index by_gap = std::min(count_over(squares, last), width(tuning_.stream_most));
    const Index kept =
        std::max({by_gap, width(tuning_.stream_least), tally_.rank, least_to_keep(curve)});
    tally_.threshold = kept < by_share ? std::min(tuning_.stream_gap * squares[kept], last) : 0;
    // Where the spectrum is flat, new directions are as good as the last that are kept.
    if (by_gap > width(tuning_.stream_least)) tally_.threshold /= tuning_.stream_gap;
    return std::min(kept, by_share);
  }

  /// Whether a new drop may be as uncertain as this.
  bool can_doubt(double doubt, double drop) const {
    return tally_.doubt + doubt <= negligible_share * (dropped() + drop) ||
           doubt <= negligible_share * (drop + unnoticed());
  }

  /// Whether so much more rounding would not show beside all that is dropped.
  bool can_round(double square, double drop) const {
    return tally_.rounding + square <= std::pow(negligible_share / 4, 2) * (dropped() + drop);
  }

 private:
  /// Later rounding may pass what has been seen so far, so it keeps some of the tolerance back.
  double usable() const {
    const double whole = absolute_ ? tolerance_ : tolerance_ * std::sqrt(tally_.total);
    return std::pow(std::max((1 - negligible_share / 2) * whole -
                                 2 * stream_margin * std::sqrt(tally_.rounding),
                             0.0),
                    2);
  }
  double dropped() const { return tally_.from_blocks + tally_.from_basis; }
  double remaining() const { return usable() - dropped() - tally_.doubt; }
  /// Every step rounds by about this much.
  double unnoticed() const { return std::pow(rounding_.eps / 2, 2) * tally_.total; }

  /// A share that rises for ever, and is a half after `e_folds` of growth in the snapshots. A
  /// tolerance that has stopped growing is then never used up.
  double ramp(double e_folds) const {
    const double so_far =
        std::log1p(static_cast<double>(tally_.cols) / static_cast<double>(least_stream_rank));
    return so_far / (so_far + e_folds);
  }

  Index keep_for_share(const ErrorCurve& curve, double spent, double source) const {
    constexpr double e_folds = 4;  // The ramp is at a half after about 2000 snapshots.
    const double share = tuning_.stream_share * ramp(e_folds) * usable() - spent;
    const double noise = std::pow(rounding_.noise_level(), 2) * source + unnoticed();
    return keep_within(curve, std::max(std::min(share, remaining()), noise));
  }

  /// The fewest that leave the tolerance in reach, unless the rank is limited already.
  Index least_to_keep(const ErrorCurve& curve) const {
    if (fixed_rank_ || tally_.rank == max_rank_) return 0;
    constexpr double e_folds = 1;  // Most of an absolute tolerance is then free for noise.
    return keep_within(curve, remaining() - (absolute_ ? (1 - ramp(e_folds)) * usable() : 0));
  }

  static Index keep_within(const ErrorCurve& curve, double squares) {
    return curve.rank_for(std::sqrt(std::max(squares, 0.0)));
  }
  static Index count_over(const std::vector<double>& squares, double level) {
    return std::count_if(squares.begin(), squares.end(), [&](double s) { return s > level; });
  }

  StreamingTally& tally_;
  const Tuning& tuning_;
  const StreamRounding& rounding_;
  Index max_rank_;
  bool absolute_;
  bool fixed_rank_;
  double tolerance_;
};

}  // namespace rangeholder::detail
