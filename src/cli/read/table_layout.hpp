#pragma once

#include <string>
#include <vector>

#include "cli/read/table_sample.hpp"

namespace rangeholder::cli {

enum class RowNames {
  none,
  declared,  ///< The user or the header says that the first column is not data.
  inferred,  ///< Its first cells are words. A number among them would be ambiguous.
};

/// Where the numbers of a table are, and how they are written.
struct TableLayout {
  char delimiter = ',';
  char decimal_mark = '.';
  RowNames names = RowNames::none;
  Index width = 0;  ///< The cells in a row, with its name.
  Index lines_before = 0;
  Index bytes_before = 0;
  Index first_row_line = 0;
  double bytes_a_row = 1;          ///< On average, in the sample.
  std::vector<std::string> notes;  ///< What the user should be told of these choices.

  Index first_value() const { return names == RowNames::none ? 0 : 1; }
};

/// Refuses where two readings are likely, and names the option that chooses between them.
TableLayout find_layout(const TableSample& sample, const TableSettings& settings);

}  // namespace rangeholder::cli
