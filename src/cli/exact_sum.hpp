#pragma once

// Sums of doubles that keep what rounding drops.

#include <cmath>

namespace rangeholder::cli {

/// The exact a + b minus the rounded one, by Knuth's TwoSum.
inline double rounding_of_sum(double a, double b) {
  const double sum = a + b;
  const double share_of_b = sum - a;
  return (a - (sum - share_of_b)) + (b - share_of_b);
}

/// A sum with about twice the digits of a double.
class CompensatedSum {
 public:
  /// Adds value + remainder, where the remainder is below the value's last digit.
  void add(double value, double remainder) {
    low_ += rounding_of_sum(high_, value) + remainder;
    high_ += value;
  }

  void add(const CompensatedSum& other) { add(other.high_, other.low_); }

  double divided_by(double divisor) const {
    const double quotient = high_ / divisor;
    return quotient + (std::fma(-quotient, divisor, high_) + low_) / divisor;
  }

 private:
  double high_ = 0;
  double low_ = 0;
};

}  // namespace rangeholder::cli
