#pragma once

// The first rows of delimited text, from which its layout is judged.

#include <string>
#include <vector>

#include "cli/read/bytes.hpp"
#include "cli/read/cells.hpp"

namespace rangeholder::cli {

/// How many numbers have one decimal mark.
struct MarkCount {
  Index all = 0;
  Index certain = 0;    ///< Those in which it cannot separate thousands.
  std::string example;  ///< The first that is not certain.

  MarkCount& operator+=(const MarkCount& other);
};

/// What a row of the sample holds. Its first cell may be a name, so the counts are of the others.
struct SampleRow {
  Index line;
  Index last_line;
  Index end;          ///< The position after its newline, in the sample.
  Index size;         ///< The number of its cells, which is at least one.
  std::string start;  ///< Of its text, for messages.
  std::string first;
  CellKind first_kind;
  bool only_first_is_quoted;

  Index numbers = 0;
  Index words = 0;
  Index integers = 0;  ///< Numbers that are written with digits alone.
  Index zero_led = 0;  ///< Integers such as 05.
  Index negatives = 0;
  MarkCount points{};  ///< These two count the first cell too.
  MarkCount commas{};

  double second = 0;  ///< The value of the second cell.
  bool second_is_empty = false;
  bool second_is_a_group = false;  ///< Whether the row starts as 1,234.5 does.
  bool rises = true;               ///< Whether the cells from the second on are numbers that rise.
  bool counts_up = true;           ///< Whether they are integers that rise by one each time.

  bool rest_are_numbers() const { return numbers == size - 1; }
};

struct TableSample {
  char delimiter;
  std::vector<SampleRow> rows;  ///< Without comments and empty rows.
};

/// Looks at the text without moving past it. A comma that is the decimal mark is no delimiter.
TableSample sample_table(Bytes& bytes, const TableSettings& settings);

bool is_bare_integer(std::string_view cell);

}  // namespace rangeholder::cli
