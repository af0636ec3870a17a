#pragma once

#include <algorithm>
#include <cmath>
#include <rangeholder/types.hpp>
#include <utility>
#include <vector>

namespace rangeholder::detail {

inline std::vector<double> squared(std::vector<double> values) {
  for (double& value : values) value *= value;
  return values;
}

/// The error at every rank up to size(). For X = Q^H A, the squared error at rank k is the sum of
/// the squares of X's rows from k on; this holds the first size() of them, and the rest as one.
class ErrorCurve {
 public:
  explicit ErrorCurve(double total) : rest_(total) {}
  /// The curve of these rows, with nothing after them.
  explicit ErrorCurve(std::vector<double> squares) : rows_(std::move(squares)), rest_(0) {}

  Index size() const { return static_cast<Index>(rows_.size()); }

  /// Adds the next rows, and takes them from the rest. That cancels once the rest is small.
  void add_rows(const std::vector<double>& squares) {
    rows_.insert(rows_.end(), squares.begin(), squares.end());
    for (const double square : squares) rest_ -= square;
  }

  double rest() const { return static_cast<double>(std::max(rest_, 0.0L)); }
  double signed_rest() const { return static_cast<double>(rest_); }
  void set_rest(double squares) { rest_ = squares; }

  double squared(Index rank) const {
    double sum = rest();
    for (Index k = size(); k > rank; --k) sum += rows_[k - 1];
    return sum;
  }
  double error(Index rank) const { return std::sqrt(squared(rank)); }

  /// The smallest rank whose error is at most `goal`. Past size(), a guess from the recent decay.
  Index rank_for(double goal) const {
    double sum = rest();
    if (sum > goal * goal) return size() + ranks_to_go(goal);
    Index rank = size();
    for (; rank > 0 && sum + rows_[rank - 1] <= goal * goal; --rank) sum += rows_[rank - 1];
    return rank;
  }

 private:
  Index ranks_to_go(double goal) const {
    constexpr double unknown = 1 << 30;
    // The window is long enough to average out chance, and short enough to follow the spectrum.
    const Index window = std::min(size(), std::max<Index>(16, size() / 8));
    if (window == 0) return 1;
    const double decay = std::log(squared(size() - window) / rest()) / static_cast<double>(window);
    const double ranks = std::log(rest() / (goal * goal)) / decay;
    return 1 + static_cast<Index>(ranks >= 0 && ranks < unknown ? ranks : unknown);
  }

  std::vector<double> rows_;
  long double rest_;
};

/// About the rank at which the squared error reaches `goal`, given it at the ranks 0, 1, 2 and so
/// on. The ranks that it takes to fall by a factor of e are taken to change at a steady rate. That
/// rate is -1 for a flat spectrum, 0 for a geometric one, and positive for a power law.
inline Index forecast_rank(const std::vector<double>& squared_errors, double goal,
                           Index full_rank) {
  constexpr Index enough_to_start = 8;
  const Index found = static_cast<Index>(squared_errors.size()) - 1;
  const Index window = found / 4;
  if (window == 0) return std::min(2 * std::max<Index>(found, 0) + enough_to_start, full_rank);
  const Index last = found - window;  // The last columns understate the decay, so skip them.
  const auto span = static_cast<double>(window);
  const auto e_folding = [&](Index end) {
    return span / std::log(squared_errors[end - window] / squared_errors[end]);
  };
  const double seen = std::clamp((e_folding(last) - e_folding(last - window)) / span, -1.0, 2.0);
  constexpr double chance = 3;  // A smaller change between the windows may be only scatter.
  const double rate = std::abs(seen) * span < chance ? 0 : seen;
  const double now = e_folding(last) + rate * span / 2;
  const double foldings = std::log(squared_errors[last] / goal);
  const double more = now * (rate == 0 ? foldings : std::expm1(rate * foldings) / rate);
  if (!(more < static_cast<double>(full_rank - last))) return full_rank;
  return last + 1 + static_cast<Index>(std::max(more, 0.0));
}

}  // namespace rangeholder::detail
