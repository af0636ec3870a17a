// Delimited text, as spreadsheets, pandas, R and NumPy's savetxt write it.

#include <algorithm>
#include <array>

#include "cli/read/decimal.hpp"
#include "cli/read/matrix_file.hpp"
#include "cli/read/table_layout.hpp"
#include "cli/read/text.hpp"
#include "tpl/compiler.hpp"

namespace rangeholder::cli {
namespace {

/// Parses rows into a matrix's values.
class RowParser final : public ChunkParser {
 public:
  RowParser(TableLayout layout, StoredMatrix& matrix, const ReadSettings& settings)
      : layout_(std::move(layout)),
        matrix_(&matrix),
        settings_(&settings),
        writer_(matrix),
        lines_(layout_.lines_before),
        chunks_(settings.workers.count) {}

  std::size_t whole_part(std::string_view text) const override {
    const std::size_t lines = text.rfind('\n') + 1;
    std::size_t whole = text.rfind('\n', text.find('"')) + 1;  // No record before this has a quote.
    for (std::string_view rest = text.substr(whole); whole < lines;) {
      take_record(rest);
      if (rest.empty()) break;  // The record may go on.
      whole = text.size() - rest.size();
    }
    return whole;
  }

  void parse(int worker, std::string_view chunk) override {
    parse_after(0, chunk, chunks_[worker]);
  }

  void parse_in_order(int worker, std::string_view chunk) override {
    parse_after(lines_, chunk, chunks_[worker]);
  }

  void merge(int worker, std::string_view /*chunk*/) override {
    Chunk& own = chunks_[worker];
    MatrixHeader& header = matrix_->header;
    lines_ += own.lines;
    empty_rows_ += own.empty_rows;
    if (own.numbers.size() > 0) last_name_ = own.last_name;
    header.rows += own.numbers.size() / header.cols;
    if (header.rows > max_file_extent) refuse("has over ", max_file_extent, " rows");
    settings_->limits.check_memory(
        joined("the matrix of its first ", header.rows, " rows"),
        static_cast<double>(header.rows * header.cols * bytes_of(matrix_->precision.type)));
    own.numbers.write(writer_);
  }

  Index lines() const override { return lines_; }
  Index numbers() const override { return matrix_->entries(); }

  std::string_view last_number(std::string_view line) const override {
    line = trimmed(line);
    const std::string ends = {layout_.delimiter, ' ', '\t'};
    const std::string_view last = line.substr(line.find_last_of(ends) + 1);
    const bool is_data =
        line.find('#') == std::string_view::npos && kind_of(last) == CellKind::number;
    return is_data ? last : std::string_view();
  }

  void finish() {
    writer_.finish();
    matrix_->values.shrink_to(matrix_->values.size());
    if (empty_rows_ > 0)
      settings_->note(joined(empty_rows_, " row(s) of empty cells were left out"));
    constexpr std::array totals = {"total", "totals", "grand total", "sum"};
    if (!settings_->table.row_names &&
        std::find(totals.begin(), totals.end(), lower_case(last_name_)) != totals.end()) {
      refuse("its last row is called ", in_quotes(last_name_),
             "; remove the row if it sums the others, or pass --row-names if it is data");
    }
  }

 private:
  struct alignas(128) Chunk {  // Workers must not share a cache line.
    Decimals numbers;
    CellSplitter splitter;
    Index lines = 0;
    Index empty_rows = 0;
    std::string last_name;
  };

  void parse_after(Index lines_before, std::string_view text, Chunk& chunk) const {
    chunk.numbers.clear();
    chunk.lines = chunk.empty_rows = 0;
    while (!text.empty()) {
      const std::string_view record = take_record(text);
      ++chunk.lines;
      const Index size = chunk.numbers.size();
      if (scan_plain_row(record, chunk)) continue;
      chunk.numbers.shrink_to(size);
      parse_row(record, lines_before + chunk.lines, chunk);
      chunk.lines += std::count(record.begin(), record.end(), '\n');
    }
  }

  /// Reads a row of plain numbers without splitting it first, which is over twice as fast. For any
  /// other row it returns false, and `parse_row` decides.
  RANGEHOLDER_FLATTEN bool scan_plain_row(std::string_view record, Chunk& chunk) const {
    const char delimiter = layout_.delimiter;
    const char* at = record.data();
    const char* const end = at + record.size();
    const auto skip_padding = [&] {
      while (at != end && is_blank(*at) && (*at != delimiter || delimiter == blanks)) ++at;
    };
    if (delimiter == layout_.decimal_mark) return false;
    if (layout_.names != RowNames::none) {
      skip_padding();
      const std::string_view rest(at, end - at);
      const std::string_view name = rest.substr(0, rest.find(delimiter));
      if (name.size() == rest.size() || !take_plain_name(name, chunk)) return false;
      at += name.size() + 1;
    }
    for (Index left = matrix_cols(); left > 0; --left) {
      skip_padding();
      double value = 0;
      at = scan_plain_decimal(at, end, layout_.decimal_mark, value);
      if (at == nullptr) return false;
      chunk.numbers.add(value);
      if (left == 1) break;
      if (at == end || (*at != delimiter && !(delimiter == blanks && *at == '\t'))) return false;
      ++at;
    }
    return trimmed({at, static_cast<std::size_t>(end - at)}).empty();
  }

  bool take_plain_name(std::string_view name, Chunk& chunk) const {
    if (name.size() >= 2 && name.front() == '"' && name.back() == '"') {
      name = name.substr(1, name.size() - 2);
    }
    if (name.find_first_of("\"#\t\r\n") != std::string_view::npos || !may_be_name(trimmed(name)))
      return false;
    chunk.last_name = trimmed(name);
    return true;
  }

  bool may_be_name(std::string_view cell) const {
    if (layout_.names == RowNames::declared) return true;
    const CellKind kind = kind_of(cell);
    return kind != CellKind::number && kind != CellKind::dressed;
  }

  Index matrix_cols() const { return layout_.width - layout_.first_value(); }

  void parse_row(std::string_view record, Index line, Chunk& chunk) const {
    if (trimmed(record).empty()) return;
    if (is_comment(record)) return check_comment(record, line, chunk);
    if (record.find('"') == std::string_view::npos) check_line_end(line, record);
    const auto& cells = chunk.splitter.split(record, layout_.delimiter);
    if (chunk.splitter.has_stray_quote()) refuse_line(line, "has a quote that is not closed");
    // With one column, pandas writes a missing value as "".
    if (cells.empty() && (layout_.width > 1 || trimmed(record) != "\"\"")) {
      ++chunk.empty_rows;
      return;
    }
    const auto size = static_cast<Index>(cells.size());
    if (size > layout_.width) {
      refuse("line ", line, ", column ", layout_.width + 1, ": the row has ", size,
             " cells, but the others have ", layout_.width);
    }
    if (layout_.names != RowNames::none) {
      if (!may_be_name(cells[0])) {
        refuse("line ", line, ", column 1: ", in_quotes(cells[0]),
               " looks like a number, but others in that column are words; if all are the rows' "
               "names, pass --row-names");
      }
      chunk.last_name = cells[0];
    }
    for (Index j = layout_.first_value(); j < layout_.width; ++j) {
      const std::string_view cell = j < size ? cells[j] : std::string_view();
      const std::optional<Decimal> number = parse_decimal(cell, layout_.decimal_mark);
      if (!number || !std::isfinite(number->value)) refuse_cell(cell, line, j);
      chunk.numbers.add(*number);
    }
  }

  /// A row whose first cell starts with # cannot be told from a row that is commented out.
  void check_comment(std::string_view record, Index line, Chunk& chunk) const {
    if (layout_.width == 1) return;
    const auto& cells = chunk.splitter.split(record, layout_.delimiter);
    const auto is_number = [](std::string_view cell) { return kind_of(cell) == CellKind::number; };
    if (static_cast<Index>(cells.size()) != layout_.width || cells[0].size() < 2 ||
        is_blank(cells[0][1]) || !std::all_of(cells.begin() + 1, cells.end(), is_number)) {
      return;
    }
    if (layout_.names == RowNames::none && is_number(cells[0].substr(1))) return;  // #1,2,3
    refuse_line(line, in_quotes(cells[0]),
                " could start a comment or be a cell; put a space after the # of a comment, or put "
                "a name in quotes");
  }

  [[noreturn]] void refuse_cell(std::string_view cell, Index line, Index column) const {
    const std::string place = joined("line ", line, ", column ", column + 1, ": ");
    const CellKind kind = kind_of(cell);
    const bool may_be_header = line == layout_.first_row_line && layout_.lines_before == 0;
    const char* const if_header = may_be_header ? "; if that line is a header, pass --header" : "";
    if (kind == CellKind::empty) refuse(place, "the value is missing", if_header);
    if (kind == CellKind::missing)
      refuse(place, in_quotes(cell), " is a missing or infinite value");
    if (parse_decimal(cell, layout_.decimal_mark)) {
      refuse(place, in_quotes(cell), " is too large for float64");
    }
    if (kind == CellKind::number) {
      refuse(place, in_quotes(cell), " is not a number, as the decimal mark is taken to be a ",
             layout_.decimal_mark == '.' ? "point" : "comma",
             "; pass --decimal, or save the file without thousands separators");
    }
    refuse(place, in_quotes(cell), " is not a number", if_header,
           kind == CellKind::dressed ? "; save it without units or thousands separators" : "",
           column == 0 ? "; if that column names the rows, pass --row-names" : "");
  }

  TableLayout layout_;
  StoredMatrix* matrix_;
  const ReadSettings* settings_;
  ValueWriter writer_;
  Index lines_;
  Index empty_rows_ = 0;
  std::string last_name_;
  std::vector<Chunk> chunks_;
};

class TableFile final : public MatrixFile {
 public:
  TableFile(SharedBytes bytes, ReadSettings settings)
      : bytes_(std::move(bytes)),
        settings_(std::move(settings)),
        layout_(find_layout(sample_table(*bytes_, settings_.table), settings_.table)) {
    if (header().cols == 0) refuse("has no column of numbers beside the rows' names");
  }

  MatrixHeader header() const override {
    return {MatrixHeader::unknown, layout_.width - layout_.first_value(), ElementType::float64,
            true};
  }

  StoredMatrix read(const Precision& precision) override {
    for (const std::string& note : layout_.notes) settings_.note(note);
    StoredMatrix matrix(header(), precision);
    matrix.header.rows = 0;
    reserve_for_likely_rows(matrix);
    bytes_->seek(bytes_->position() + layout_.bytes_before);
    RowParser parser(layout_, matrix, settings_);
    read_chunks(*bytes_, parser, longest_record, settings_);
    parser.finish();
    return matrix;
  }

 private:
  /// An array that need not move keeps its huge pages.
  void reserve_for_likely_rows(StoredMatrix& matrix) const {
    constexpr double margin = 1.125;
    const double rows =
        margin * static_cast<double>(bytes_->size().value_or(0)) / layout_.bytes_a_row;
    const double size =
        rows * static_cast<double>(matrix.header.cols * bytes_of(matrix.precision.type));
    matrix.values.reserve(static_cast<Index>(std::min(size, settings_.limits.memory)));
  }

  SharedBytes bytes_;
  ReadSettings settings_;
  TableLayout layout_;
};

}  // namespace

OpenFile open_table(SharedBytes bytes, const ReadSettings& settings) {
  return std::make_unique<TableFile>(std::move(bytes), settings);
}

}  // namespace rangeholder::cli
