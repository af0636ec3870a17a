#include "cli/read/table_sample.hpp"

#include <algorithm>

#include "cli/read/decimal.hpp"
#include "cli/read/text.hpp"

namespace rangeholder::cli {
namespace {

struct Record {
  std::string_view text;
  Index line;
  Index last_line;
  Index end;
};

/// The first records that are neither blank nor comments.
std::vector<Record> first_records(Bytes& bytes) {
  constexpr std::size_t enough_records = 8;  // A title, a header and some data.
  constexpr std::size_t most_records = 2000;
  for (Index length = Index{1} << 17;; length *= 2) {
    const std::string_view sample = bytes.peek(length);
    const bool whole = static_cast<Index>(sample.size()) < length;
    std::vector<Record> records;
    std::string_view rest = sample;
    Index line = 1;
    while (!rest.empty() && records.size() < most_records) {
      const std::string_view text = take_record(rest);
      if (text.find('"') == std::string_view::npos) check_line_end(line, text);
      if (rest.empty() && !whole) break;
      const Index last_line = line + std::count(text.begin(), text.end(), '\n');
      const auto end = static_cast<Index>(sample.size() - rest.size());
      if (!trimmed(text).empty() && !is_comment(text))
        records.push_back({text, line, last_line, end});
      line = last_line + 1;
    }
    if (whole || records.size() >= enough_records ||
        (length >= 2 * longest_record && !records.empty())) {
      return records;
    }
    if (length >= 2 * longest_record) {
      refuse("has no whole row of data in its first ", length >> 20, " MiB");
    }
  }
}

/// The first of the delimiters that splits most of the last records into a name or a number, and
/// then numbers. If none does, the first that splits them at all will give the best message.
char find_delimiter(const std::vector<Record>& records, const TableSettings& settings) {
  constexpr std::size_t most_records = 16;
  const std::size_t count = std::min(most_records, (records.size() + 1) / 2);
  CellSplitter splitter;
  std::optional<char> first_that_splits;
  for (const char delimiter : {';', '\t', ',', blanks}) {
    if (delimiter == settings.decimal_mark) continue;
    std::size_t split = 0;
    std::size_t good = 0;
    for (auto record = records.end() - static_cast<Index>(count); record != records.end();
         ++record) {
      const auto& cells = splitter.split(record->text, delimiter);
      // A row of delimiters alone, with no cells, counts.
      if (cells.size() == 1 || splitter.has_stray_quote()) continue;
      ++split;
      if (cells.empty() || std::all_of(cells.begin() + 1, cells.end(), [](std::string_view cell) {
            return kind_of(cell) == CellKind::number;
          })) {
        ++good;
      }
    }
    if (2 * good >= count && good > 0) return delimiter;
    if (2 * split >= count && split > 0 && !first_that_splits) first_that_splits = delimiter;
  }
  if (first_that_splits) return *first_that_splits;
  // There is one column. Each number may still have a delimiter after it.
  const std::string_view last = trimmed(records.back().text);
  if (ends_with(last, ",")) return ',';
  return ';';
}

/// Whether the mark in a number could separate thousands, as in 12,345.
bool may_group_digits(std::string_view cell, std::size_t mark) {
  const std::size_t start = cell.find_first_not_of("+-");
  return mark > start && mark - start <= 3 && cell[start] != '0' && cell.size() - mark == 4 &&
         is_bare_integer(cell.substr(mark + 1));
}

void count_marks(std::string_view cell, SampleRow& row) {
  const std::size_t mark = cell.find_first_of(".,");
  if (mark == std::string_view::npos) return;
  MarkCount& count = cell[mark] == '.' ? row.points : row.commas;
  ++count.all;
  if (!may_group_digits(cell, mark)) {
    ++count.certain;
  } else if (count.example.empty()) {
    count.example = cell;
  }
}

SampleRow summarise(const Record& record, const std::vector<std::string_view>& cells) {
  constexpr std::size_t longest_start = 64;
  SampleRow row{record.line,
                record.last_line,
                record.end,
                static_cast<Index>(cells.size()),
                std::string(trimmed(record.text).substr(0, longest_start)),
                std::string(cells[0]),
                kind_of(cells[0]),
                starts_with(trimmed(record.text), "\"") && !ends_with(trimmed(record.text), "\"")};
  if (row.first_kind == CellKind::number) count_marks(cells[0], row);
  double previous = 0;
  for (std::size_t j = 1; j < cells.size(); ++j) {
    const std::string_view cell = cells[j];
    const CellKind kind = kind_of(cell);
    const bool integer = is_bare_integer(cell);
    const double value = parse_decimal(cell).value_or(Decimal{NAN}).value;
    row.words += kind == CellKind::word ? 1 : 0;
    row.rises = row.rises && kind == CellKind::number && (j == 1 || value > previous);
    row.counts_up = row.counts_up && integer && (j == 1 || value == previous + 1);
    previous = value;
    if (j == 1) {
      row.second = value;
      row.second_is_empty = cell.empty();
      row.second_is_a_group =
          is_bare_integer(row.first) && cell.find_first_not_of("0123456789") == 3;
    }
    if (kind != CellKind::number) continue;
    ++row.numbers;
    row.integers += integer ? 1 : 0;
    row.zero_led += integer && cell.size() > 1 && cell[0] == '0' ? 1 : 0;
    row.negatives += cell[0] == '-' ? 1 : 0;
    count_marks(cell, row);
  }
  return row;
}

}  // namespace

MarkCount& MarkCount::operator+=(const MarkCount& other) {
  all += other.all;
  certain += other.certain;
  if (example.empty()) example = other.example;
  return *this;
}

bool is_bare_integer(std::string_view cell) {
  if (starts_with(cell, "-")) cell.remove_prefix(1);
  return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

TableSample sample_table(Bytes& bytes, const TableSettings& settings) {
  TableSample sample{';', {}};
  const std::vector<Record> records = first_records(bytes);
  if (records.empty()) return sample;
  sample.delimiter = find_delimiter(records, settings);
  CellSplitter splitter;
  for (const Record& record : records) {
    const auto& cells = splitter.split(record.text, sample.delimiter);
    if (splitter.has_stray_quote()) refuse_line(record.line, "has a quote that is not closed");
    if (!cells.empty()) sample.rows.push_back(summarise(record, cells));
  }
  return sample;
}

}  // namespace rangeholder::cli
