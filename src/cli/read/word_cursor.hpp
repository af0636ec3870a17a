#pragma once

#include <charconv>
#include <string_view>

#include "cli/read/decimal.hpp"
#include "cli/read/text.hpp"
#include "tpl/compiler.hpp"

namespace rangeholder::cli {

/// Walks through lines of words that have blanks between them. Its errors name the line.
class WordCursor {
 public:
  WordCursor(std::string_view text, Index lines_before)
      : at_(text.data()), end_(text.data() + text.size()), line_start_(at_), line_(lines_before) {}

  /// Moves to the next line that has a word and is not a comment. That line must have `words`
  /// words, which make up `what`. Returns false at the end of the text.
  bool next_line(const char* what, std::size_t words, bool skip_comments = true) {
    what_ = what;
    words_ = words;
    while (at_ != end_) {
      line_start_ = at_;
      ++line_;
      skip_blanks();
      if (!at_line_end() && !(skip_comments && *at_ == '%')) return true;
      const std::string_view skipped = whole_line();
      check_line_end(line_, skipped);
      at_ = std::min(line_start_ + skipped.size() + 1, end_);
    }
    return false;
  }

  /// Call it after the line's last word.
  void end_line() {
    skip_blanks();
    if (!at_line_end()) fail("has too many words");
    if (at_ != end_) ++at_;
  }

  std::string_view word() {
    skip_blanks();
    const char* const start = at_;
    while (!at_word_end(at_)) ++at_;
    if (at_ == start) fail("has too few words");
    return {start, static_cast<std::size_t>(at_ - start)};
  }

  /// A word that must be a whole number from `least` to `most`. R writes 100000 as 1e+05.
  Index integer(const char* what, Index least, Index most) {
    skip_blanks();
    std::uint32_t value = 0;  // This type parses fastest, and holds every index.
    const auto [end, error] = std::from_chars(at_, end_, value);
    if (error == std::errc() && at_word_end(end) && value >= least && value <= most) {
      at_ = end;
      return value;
    }
    return unusual_integer(what, least, most);
  }

  /// Adds a word that must be a finite number. Only an `integer` keeps its remainder.
  void number(Decimals& numbers, bool integer) {
    skip_blanks();
    double value = 0;
    if (const char* const end = scan_plain_decimal(at_, end_, '.', value);
        end != nullptr && at_word_end(end)) {
      at_ = end;
      numbers.add(value);
      return;
    }
    Decimal number = unusual_number();
    if (!integer) number.remainder = 0;
    numbers.add(number);
  }

  Index line() const { return line_; }

  /// Refuses the line. A wrong number of words explains most faults best, and so comes first.
  template <class... Parts>
  [[noreturn]] RANGEHOLDER_NEVER_INLINE void fail(const Parts&... parts) const {
    check_words();
    refuse_line(line_, parts...);
  }

 private:
  void skip_blanks() {
    while (at_ != end_ && is_blank(*at_)) ++at_;
  }
  bool at_line_end() const { return at_ == end_ || *at_ == '\n'; }
  bool at_word_end(const char* at) const { return at == end_ || *at == '\n' || is_blank(*at); }

  std::string_view whole_line() const {
    std::string_view rest(line_start_, end_ - line_start_);
    return take_line(rest);
  }

  void check_words() const {
    const std::string_view line = trimmed(whole_line());
    check_line_end(line_, line);
    std::size_t count = line.empty() ? 0 : 1;
    for (std::size_t i = 1; i < line.size(); ++i) {
      if (is_blank(line[i - 1]) && !is_blank(line[i])) ++count;
    }
    if (count == words_) return;
    refuse_line(line_, what_, " takes ", words_, " word(s) with spaces between, but this line has ",
                count, ", from ", in_quotes(line.substr(0, line.find_first_of(" \t"))));
  }

  RANGEHOLDER_NEVER_INLINE Index unusual_integer(const char* what, Index least, Index most) {
    const std::string_view text = word();
    const double value = parse_decimal(text).value_or(Decimal{NAN}).value;
    if (!(value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
          value < least_inexact_integer && value == std::floor(value))) {
      fail(what, " is ", in_quotes(text), ", but must be a whole number from ", least, " to ",
           most);
    }
    return static_cast<Index>(value);
  }

  RANGEHOLDER_NEVER_INLINE Decimal unusual_number() {
    const std::string_view text = word();
    const std::optional<Decimal> number = parse_decimal(text);
    if (!number) fail(in_quotes(text), " is not a number");
    if (!std::isfinite(number->value)) {
      fail(in_quotes(text), " is NaN, infinite or too large for float64");
    }
    return *number;
  }

  const char* at_;
  const char* end_;
  const char* line_start_;
  Index line_;
  const char* what_ = "";
  std::size_t words_ = 0;
};

}  // namespace rangeholder::cli
