#pragma once

// Detects whether a text file with no final newline was truncated inside its last number.
//
// A short last number proves nothing alone, since many writers drop the digits that they do not
// need. It shows a cut only if the other lines show a writer that would not have dropped them.

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string_view>

namespace rangeholder::cli {

/// The parts of a decimal number as it is written: -12.340e+05 has 12, 340 and 05.
struct NumberForm {
  explicit NumberForm(std::string_view text) {
    const auto take = [&text](std::string_view any_of) {
      const bool found = !text.empty() && any_of.find(text[0]) != std::string_view::npos;
      if (found) text.remove_prefix(1);
      return found;
    };
    const auto take_digits = [&text] {
      std::size_t count = 0;
      while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
      const std::string_view digits = text.substr(0, count);
      text.remove_prefix(count);
      return digits;
    };
    take("+-");
    whole = take_digits();
    has_point = take(".,");
    fraction = take_digits();
    has_exponent = take("eEdD");
    take("+-");
    exponent = take_digits();
  }

  bool ends_in_point() const { return has_point && fraction.empty() && !has_exponent; }

  /// Whether it has digits that only a fixed format writes: 1.50 or 1.5e+00.
  bool has_needless_digits() const {
    // Some writers of shortest numbers give 1.0e-7, and some give 1e-04, but none gives 1e-03.
    const bool last_zero = !fraction.empty() && fraction.back() == '0';
    return (last_zero && (fraction.size() > 1 || !has_exponent)) ||
           (exponent.size() == 2 && exponent < "04");
  }

  std::string_view whole;
  std::string_view fraction;
  std::string_view exponent;
  bool has_point = false;
  bool has_exponent = false;
};

/// What the numbers that end a file's lines have in common. Each line is given with no blanks at
/// its end, and `word` is its last word.
class NumberForms {
 public:
  void add(std::string_view line, std::string_view word) {
    line_length_.add(line.size());
    word_length_.add(word.size());
    const std::string_view before = line.substr(0, line.size() - word.size());
    padded_line_ = padded_line_ || (before.size() >= 2 && before.substr(before.size() - 2) == "  ");
    if (word == "0") {  // Some fixed formats make an exception of zero.
      plain_zero_ = true;
      return;
    }
    const NumberForm form(word);
    fraction_.add(form.fraction.size());
    exponent_.add(form.exponent.size());
    fraction_digits_ += form.fraction.size();
    if (!form.fraction.empty() && form.fraction.back() != last_digit_) {
      last_digit_ = form.fraction.back();
      ++changes_of_value_;
    }
    needless_digits_ = needless_digits_ || form.has_needless_digits();
    bare_point_ = bare_point_ || form.ends_in_point();
    const bool leading_zero = form.exponent.size() > 1 && form.exponent[0] == '0';
    padded_exponent_ = padded_exponent_ || leading_zero;
    short_exponent_ = short_exponent_ || form.exponent.size() == 1;
  }

  /// Whether the file's last line looks like a truncated form of the lines that were added.
  bool shows_cut(std::string_view line, std::string_view word) const {
    if (right_aligned() && line.size() < line_length_.least) return true;
    if (fraction_digits_ < least_fraction_digits || (word == "0" && plain_zero_)) return false;
    const NumberForm last(word);
    if (last.ends_in_point() && !bare_point_) return true;
    if (last.exponent.size() == 1 && padded_exponent_ && !short_exponent_) return true;
    if (!fraction_.constant()) return false;
    if (exponent_.most == 0) {
      return needless_digits_ && !last.has_exponent && last.fraction.size() < fraction_.least;
    }
    return starts_scientific_form(last);
  }

 private:
  struct Range {
    void add(std::size_t value) {
      least = std::min(least, value);
      most = std::max(most, value);
      ++count;
    }
    bool constant() const { return least == most; }

    std::size_t least = std::numeric_limits<std::size_t>::max();
    std::size_t most = 0;
    std::size_t count = 0;
  };

  /// A few short numbers, as people type them, agree in form by chance.
  static constexpr std::size_t least_fraction_digits = 6;
  static constexpr std::size_t least_aligned_lines = 3;

  /// Fractions of these lengths suggest a fixed format even with no needless digits: C's %g stops
  /// at 5, and the shortest form of a double mostly has 14 to 16.
  static constexpr std::size_t shortest_telling_fraction = 6;
  static constexpr std::size_t longest_telling_fraction = 13;

  /// The shortest forms of this many different numbers seldom all have one length.
  static constexpr std::size_t many_values = 8;

  /// Whether numbers of different lengths were padded so as to end in one column.
  bool right_aligned() const {
    return line_length_.count >= least_aligned_lines && line_length_.constant() && padded_line_ &&
           !word_length_.constant();
  }

  /// For fractions of one length: whether every number has an exponent, and `last` lacks some of
  /// it.
  bool starts_scientific_form(const NumberForm& last) const {
    const std::size_t digits = fraction_.least;
    if (last.whole.size() > 1 || last.exponent.size() >= exponent_.least) return false;
    const bool cut_in_exponent = last.fraction.size() == digits;
    const bool cut_in_fraction = last.fraction.size() < digits && !last.has_exponent;
    if (needless_digits_) return cut_in_exponent || cut_in_fraction;
    if (digits < shortest_telling_fraction || digits > longest_telling_fraction) return false;
    return exponent_.least > 1 && last.whole != "0" &&
           (cut_in_exponent || (cut_in_fraction && changes_of_value_ >= many_values));
  }

  Range line_length_;
  Range word_length_;
  Range fraction_;
  Range exponent_;
  std::size_t fraction_digits_ = 0;   ///< Over all of the lines.
  std::size_t changes_of_value_ = 0;  ///< From line to line, as the last digit shows them.
  char last_digit_ = 0;
  bool padded_line_ = false;
  bool plain_zero_ = false;
  bool needless_digits_ = false;
  bool bare_point_ = false;
  bool padded_exponent_ = false;
  bool short_exponent_ = false;
};

}  // namespace rangeholder::cli
