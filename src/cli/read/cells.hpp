#pragma once

// The records and cells of delimited text.

#include <string>
#include <string_view>
#include <vector>

#include "cli/element_type.hpp"

namespace rangeholder::cli {

/// As a delimiter, this stands for any run of spaces and tabs.
constexpr char blanks = ' ';

constexpr Index longest_record = Index{64} << 20;

/// Removes the first record from the text, and returns it without its newline. A record is a line,
/// unless a quoted cell goes on over several.
std::string_view take_record(std::string_view& text);

/// Whether a record starts with #, other than as a spreadsheet's error such as #N/A does.
bool is_comment(std::string_view record);

/// Splits records into cells, without their quotes and the blanks around them.
class CellSplitter {
 public:
  /// The cells up to the last that is not empty, and before any comment. They last until the next
  /// call, and while the record does.
  const std::vector<std::string_view>& split(std::string_view record, char delimiter);

  /// Whether the last record had a quote that was not closed, or one that joined two lines.
  bool has_stray_quote() const { return stray_quote_; }

 private:
  void split_plain(std::string_view record, char delimiter);
  void split_quoted(std::string_view record, char delimiter);

  std::vector<std::string_view> cells_;
  std::string unquoted_;
  bool stray_quote_ = false;
};

enum class CellKind {
  empty,
  number,   ///< With either decimal mark.
  missing,  ///< NA, #DIV/0! and the like.
  dressed,  ///< A number with a unit, a currency, thousands separators or the like.
  word,     ///< Anything else, such as a name or a date.
};

CellKind kind_of(std::string_view cell);

}  // namespace rangeholder::cli
