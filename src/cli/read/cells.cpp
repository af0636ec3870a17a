#include "cli/read/cells.hpp"

#include <csv.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "cli/read/decimal.hpp"
#include "cli/read/text.hpp"

namespace rangeholder::cli {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

/// Such as #N/A and #DIV/0!, which other languages spell as #NV or #WERT!.
bool is_spreadsheet_error(std::string_view text) {
  if (!starts_with(text, "#")) return false;
  const std::string_view word = text.substr(0, text.find_first_of(",;\t "));
  return word == "#NV" || starts_with(word, "#N/") ||
         (word.size() > 2 && (ends_with(word, "!") || ends_with(word, "?")));
}

/// Such as 31.12.2026, which differs from 1.234.567 in its middle group.
bool is_dotted_date(std::string_view cell) {
  const std::size_t first = cell.find('.');
  const std::size_t second = cell.find('.', first + 1);
  return second != std::string_view::npos && second - first <= 3;
}

bool is_dressed_number(std::string_view cell) {
  constexpr std::size_t longest_unit = 10;
  // The last bytes are those of the signs for euro, pound and yen, and of a typographer's minus.
  constexpr std::string_view before = " ($+-<>~'=.\xe2\x82\xac\xc2\xa3\xa5\x88\x92";
  // Here they are those of a space that does not break, and of a narrow one.
  constexpr std::string_view within = "0123456789.,' _\xc2\xa0\xe2\x80\xaf";
  const std::size_t start = cell.find_first_not_of(before);
  if (start == std::string_view::npos || start != cell.find_first_of(decimal_digits)) return false;
  cell.remove_prefix(start);
  double value = 0;
  const char* const end = fast_float::from_chars(cell.data(), cell.data() + cell.size(), value).ptr;
  const std::string_view unit =
      cell.substr(std::min(cell.find_first_not_of(within, end - cell.data()), cell.size()));
  return unit.size() <= longest_unit &&
         unit.find_first_of(decimal_digits) == std::string_view::npos && !is_dotted_date(cell);
}

}  // namespace

std::string_view take_record(std::string_view& text) {
  const std::string_view all = text;
  std::string_view record = take_line(text);
  const std::size_t quote = record.find('"');
  // A quote inside a cell, as in 5" disk, opens nothing.
  if (quote == std::string_view::npos || is_comment(record) ||
      (quote > 0 && std::string_view(",;\t ").find(record[quote - 1]) == std::string_view::npos)) {
    return record;
  }
  auto quotes = std::count(record.begin(), record.end(), '"');
  while (quotes % 2 == 1 && !text.empty()) {
    const std::string_view line = take_line(text);
    quotes += std::count(line.begin(), line.end(), '"');
    record = all.substr(0, line.data() + line.size() - all.data());
  }
  return record;
}

bool is_comment(std::string_view record) {
  record = trimmed(record);
  return starts_with(record, "#") && !is_spreadsheet_error(record);
}

const std::vector<std::string_view>& CellSplitter::split(std::string_view record, char delimiter) {
  cells_.clear();
  stray_quote_ = false;
  if (record.find('"') == std::string_view::npos) {
    // After a number, # starts a comment. In a name, such as "Run #4", it does not.
    const std::size_t mark = record.find(" #");
    const std::string_view before = trimmed(record.substr(0, mark));
    if (mark != std::string_view::npos && before.find(delimiter) != std::string_view::npos &&
        decimal_digits.find(before.back()) != std::string_view::npos &&
        is_comment(record.substr(mark))) {
      record = before;
    }
    split_plain(record, delimiter);
  } else {
    split_quoted(record, delimiter);
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  return cells_;
}

void CellSplitter::split_plain(std::string_view record, char delimiter) {
  while (!record.empty()) {
    if (delimiter == blanks) record = trimmed(record);
    const std::size_t end =
        delimiter == blanks ? record.find_first_of(" \t") : record.find(delimiter);
    cells_.push_back(trimmed(record.substr(0, end)));
    record.remove_prefix(std::min(end, record.size() - 1) + 1);
  }
}

void CellSplitter::split_quoted(std::string_view record, char delimiter) {
  struct Sink {
    CellSplitter* splitter;
    bool keep_empty;
    int rows = 0;
  } sink{this, delimiter != blanks};
  // With this room, the callbacks allocate nothing, and so throw nothing through libcsv.
  std::string text(record);
  if (delimiter == blanks) std::replace(text.begin(), text.end(), '\t', ' ');
  unquoted_.clear();
  unquoted_.reserve(text.size());
  cells_.reserve(std::count_if(text.begin(), text.end(),
                               [&](char c) { return c == delimiter || c == '\n' || c == '\r'; }) +
                 1);
  const auto on_cell = [](void* cell, std::size_t size, void* to) {
    const Sink& own = *static_cast<Sink*>(to);
    if (cell == nullptr && !own.keep_empty) return;
    std::string& store = own.splitter->unquoted_;
    if (size > 0) store.append(static_cast<const char*>(cell), size);
    own.splitter->cells_.push_back(trimmed(std::string_view(store).substr(store.size() - size)));
  };
  const auto on_row = [](int /*terminator*/, void* to) { ++static_cast<Sink*>(to)->rows; };

  csv_parser parser{};
  csv_init(&parser, CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> guard(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, text.size() + 1);
  // By default it would take a tab or a space for padding even where that is the delimiter.
  if (delimiter == '\t')
    csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  if (delimiter == blanks) csv_set_space_func(&parser, [](unsigned char) { return 0; });
  text += '\n';
  if (csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &sink) < text.size()) {
    throw std::bad_alloc();
  }
  stray_quote_ = sink.rows != 1;
}

CellKind kind_of(std::string_view cell) {
  constexpr std::array missing = {"na", "n/a", "<na>", "null", "none", "-", "--", "?", "."};
  if (cell.empty()) return CellKind::empty;
  const auto number = parse_decimal(cell, cell.find(',') < cell.size() - 1 ? ',' : '.');
  if (number) {  // The digits of 1e999 make it a number, although no double holds it.
    return cell.find_first_of(decimal_digits) == std::string_view::npos ? CellKind::missing
                                                                        : CellKind::number;
  }
  constexpr std::size_t longest_missing = 4;
  if (is_spreadsheet_error(cell) ||
      (cell.size() <= longest_missing &&
       std::find(missing.begin(), missing.end(), lower_case(cell)) != missing.end())) {
    return CellKind::missing;
  }
  return is_dressed_number(cell) ? CellKind::dressed : CellKind::word;
}

}  // namespace rangeholder::cli
