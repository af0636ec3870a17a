#pragma once

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "cli/matrix_file.hpp"

namespace rangeholder::cli {

/// A text file as numbered lines of words. Its errors name the line.
class LineReader {
 public:
  static constexpr std::streamsize longest_line = 1 << 20;

  explicit LineReader(std::ifstream in) : in_(std::move(in)), line_(longest_line + 1, '\0') {}

  /// Moves to the next line that has a word on it. Returns false at the end of the file.
  bool next() {
    words_.clear();
    while (words_.empty() && in_.peek() != std::ifstream::traits_type::eof()) {
      ++number_;
      if (!in_.getline(line_.data(), longest_line + 1)) fail("is longer than 1 MiB");
      length_ = static_cast<std::size_t>(in_.gcount() - (in_.eof() ? 0 : 1));
      split({line_.data(), length_});
    }
    return !words_.empty();
  }

  /// Remembers the end of this line, for `rewind`.
  void mark() {
    in_.clear();
    marked_position_ = in_.tellg();
    marked_number_ = number_;
  }

  void rewind() {
    in_.clear();
    in_.seekg(marked_position_);
    number_ = marked_number_;
  }

  const std::vector<std::string_view>& words() const { return words_; }

  /// The line, up to the end of its last word.
  std::string_view text() const {
    const char* const end = words_.back().data() + words_.back().size();
    return {line_.data(), static_cast<std::size_t>(end - line_.data())};
  }

  /// Whether nothing at all follows the line's last word in the file.
  bool ends_the_file() const { return in_.eof() && text().size() == length_; }

  std::string lower_case(std::size_t word) const {
    std::string text(words_[word]);
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
  }

  /// A word that must be a whole number from `least` to `most`.
  Index integer(std::size_t word, const char* what, Index least, Index most) const {
    const auto text = words_[word].substr(words_[word][0] == '+' ? 1 : 0);
    Index value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
      fail(what, " is ", quoted(word), ", but must be a whole number from ", least, " to ", most);
    }
    return value;
  }

  /// A word that must be a finite number. Fortran's 1D+00 is one.
  double real(std::size_t word) const {
    std::string text = lower_case(word);
    if (text.find('x') == std::string::npos) std::replace(text.begin(), text.end(), 'd', 'e');
    char* end = nullptr;
    errno = 0;
    const double value = std::strtod(text.c_str(), &end);
    if (end != text.c_str() + text.size()) fail(quoted(word), " is not a number");
    if (!std::isfinite(value)) fail(quoted(word), " is NaN, infinite or too large for float64");
    if (value == 0 && errno == ERANGE) fail(quoted(word), " is too small for float64");
    return value;
  }

  /// A word of decimal digits less `rounded`, the double nearest to it. Any other word gives zero.
  double remainder(std::size_t word, double rounded) const {
    constexpr auto least_inexact =
        static_cast<double>(Index{1} << std::numeric_limits<double>::digits);
    if (std::abs(rounded) < least_inexact) return 0;
    std::string exact(words_[word].substr(words_[word].find_first_not_of("+-")));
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

  std::string quoted(std::size_t word) const { return in_quotes(words_[word]); }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    refuse("line ", number_, ": ", parts...);
  }

 private:
  void split(std::string_view line) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    constexpr std::string_view blanks = " \t\r";
    if (number_ == 1 && line.rfind(byte_order_mark, 0) == 0) line.remove_prefix(3);
    const auto content_end = line.find_last_not_of(blanks);
    if (content_end != std::string_view::npos && line.find('\r') < content_end) {
      fail("ends in a bare carriage return; save the file with LF or CRLF line ends");
    }
    for (auto at = line.find_first_not_of(blanks); at != std::string_view::npos;) {
      const auto end = line.find_first_of(blanks, at);
      words_.push_back(line.substr(at, end - at));
      at = line.find_first_not_of(blanks, end);
    }
  }

  std::ifstream in_;
  std::string line_;
  std::size_t length_ = 0;
  std::vector<std::string_view> words_;
  Index number_ = 0;
  std::streampos marked_position_;
  Index marked_number_ = 0;
};

}  // namespace rangeholder::cli
