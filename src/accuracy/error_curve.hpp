#pragma once

#include <algorithm>
#include <cmath>
#include <rangeholder/types.hpp>
#include <vector>

namespace rangeholder::detail {

/// The error at every rank up to size(). For X = Q^H A, the squared error at rank k is the sum of
/// the squares of X's rows from k on; this holds the first size() of them, and the rest as one.
class ErrorCurve {
 public:
  explicit ErrorCurve(double total) : rest_(total) {}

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
    const Index window = std::min(size(), std::max<Index>(16, size() / 8));
    if (window == 0) return 1;
    const double decay = std::log(squared(size() - window) / rest()) / static_cast<double>(window);
    const double ranks = std::log(rest() / (goal * goal)) / decay;
    return 1 + static_cast<Index>(ranks >= 0 && ranks < unknown ? ranks : unknown);
  }

  std::vector<double> rows_;
  long double rest_;
};

}  // namespace rangeholder::detail
