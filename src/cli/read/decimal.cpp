#include "cli/read/decimal.hpp"

#include <cstdio>
#include <string>

namespace rangeholder::cli {
namespace {

/// A word of decimal digits less `rounded`, the double nearest to it. Any
/// other word gives zero.
double remainder_of(std::string_view word, double rounded) {
  std::string exact(word.substr(word.find_first_not_of("+-")));
  if (exact.find_first_not_of("0123456789") != std::string::npos) return 0;
  std::string near(exact.size() + 1, '0');  // Rounding up may add a digit.
  std::snprintf(near.data(), near.size() + 1, "%0*.0f", static_cast<int>(near.size()),
                std::abs(rounded));
  exact.insert(0, "0");
  double difference = 0;
  for (std::size_t i = 0; i < exact.size(); ++i)
    difference = 10 * difference + (exact[i] - near[i]);
  return rounded < 0 ? -difference : difference;
}

}  // namespace

std::optional<Decimal> parse_decimal(std::string_view word, char mark) {
  if (word.size() > 1 && word[0] == '+' && word[1] != '-') word.remove_prefix(1);
  Decimal number;
  const char* const last = word.data() + word.size();
  const auto [end, error] = fast_float::from_chars_advanced(
      last - word.size(), last, number.value,
      fast_float::parse_options(fast_float::chars_format::general, mark));
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (end != last) {
    if (*end != 'd' && *end != 'D') return std::nullopt;
    std::string with_e(word);
    with_e[end - word.data()] = 'e';
    return parse_decimal(with_e, mark);
  }
  if (number.value == 0) {
    const std::string_view digits = word.substr(0, word.find_first_of("eE"));
    number.underflow = std::any_of(digits.begin(), digits.end(), is_nonzero_digit);
  } else if (std::isfinite(number.value) && std::abs(number.value) >= least_inexact_integer) {
    number.remainder = remainder_of(word, number.value);
  }
  return number;
}

}  // namespace rangeholder::cli
