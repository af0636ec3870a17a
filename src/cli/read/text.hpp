#pragma once

// What the text formats share: lines, and reading them on several threads.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/read/bytes.hpp"
#include "tpl/compiler.hpp"

namespace rangeholder::cli {

std::string lower_case(std::string_view text);

inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Removes the first line from the text, and returns it without its newline.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

template <class... Parts>
[[noreturn]] RANGEHOLDER_NEVER_INLINE void refuse_line(Index line, const Parts&... parts) {
  refuse("line ", line, ": ", parts...);
}

/// Refuses a line that has old Mac line ends within it.
void check_line_end(Index number, std::string_view line);

/// Refuses text that goes on and on with hardly any numbers, as only a trap does.
void check_has_numbers(Index bytes, Index numbers);

/// A format's way to read runs of whole lines, which are called chunks.
class ChunkParser : public detail::Interface {
 public:
  /// The length of the longest start of the text that can be parsed alone.
  virtual std::size_t whole_part(std::string_view text) const { return text.rfind('\n') + 1; }

  /// Parses a chunk into the worker's own storage, with no knowledge of the chunks before it.
  /// Workers call it at the same time.
  virtual void parse(int worker, std::string_view chunk) = 0;

  /// Parses it again, now that all earlier chunks are merged, so that an error can name its line.
  virtual void parse_in_order(int worker, std::string_view chunk) = 0;

  /// Adds what the worker has parsed to the whole. Chunks come one at a time, in order.
  virtual void merge(int worker, std::string_view chunk) = 0;

  /// Of the chunks that are merged so far.
  virtual Index lines() const = 0;
  virtual Index numbers() const = 0;

  /// The last number on a line of the text, or nothing if the line holds no data.
  virtual std::string_view last_number(std::string_view line) const = 0;
};

/// Reads the rest of the bytes through the parser. It refuses a line of more than `longest_line`
/// bytes, and a last number that the other lines show to be cut.
void read_chunks(Bytes& bytes, ChunkParser& parser, Index longest_line,
                 const ReadSettings& settings);

}  // namespace rangeholder::cli
