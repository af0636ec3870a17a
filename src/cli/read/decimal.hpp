#pragma once

// Decimal numbers in text, by fast_float.

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "cli/read/stored_matrix.hpp"

namespace rangeholder::cli {

constexpr double least_inexact_integer = 0x1p53;

struct Decimal {
  double value = 0;        ///< It may be NaN or infinite.
  double remainder = 0;    ///< An integer above 2^53 is value + remainder.
  bool underflow = false;  ///< Whether it is zero only because it is too small for float64.
};

/// The number that all of the word spells, if it does. It may have a plus sign, and Fortran's
/// exponent as in 1D+00.
std::optional<Decimal> parse_decimal(std::string_view word, char mark = '.');

inline bool is_nonzero_digit(char c) { return c >= '1' && c <= '9'; }

/// Reads the number at the start of the text, if `parse_decimal` would make nothing more of it.
/// Returns its end, or null. The caller must check that its word ends there.
inline const char* scan_plain_decimal(const char* first, const char* last, char mark,
                                      double& value) {
  const auto [end, error] = fast_float::from_chars_advanced(
      first, last, value, fast_float::parse_options(fast_float::chars_format::general, mark));
  if (error != std::errc() || !(std::abs(value) < least_inexact_integer)) return nullptr;
  return value != 0 || std::none_of(first, end, is_nonzero_digit) ? end : nullptr;
}

/// The numbers of one chunk of text.
class Decimals {
 public:
  void clear() {
    values_.clear();
    remainders_.clear();
    underflow_ = false;
  }
  Index size() const { return static_cast<Index>(values_.size()); }
  const std::vector<double>& values() const { return values_; }

  void add(double value) { values_.push_back(value); }
  void add(const Decimal& number) {
    if (number.remainder != 0) {
      remainders_.resize(values_.size());
      remainders_.push_back(number.remainder);
    }
    underflow_ = underflow_ || number.underflow;
    add(number.value);
  }

  /// Drops the last numbers, none of which may have a remainder.
  void shrink_to(Index size) { values_.resize(size); }

  bool has_remainders() const { return !remainders_.empty(); }

  /// Appends them all, with this many to an entry.
  void write(ValueWriter& writer, Index parts = 1) {
    if (has_remainders()) remainders_.resize(values_.size());
    if (underflow_) writer.note_underflow();
    writer.append(values_.data(), size() / parts, has_remainders() ? remainders_.data() : nullptr);
  }

 private:
  std::vector<double> values_;
  std::vector<double> remainders_;
  bool underflow_ = false;
};

}  // namespace rangeholder::cli
