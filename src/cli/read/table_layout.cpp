// Judges which rows of a table are a title or a header, whether its first column has names, and
// what its decimal mark is.

#include "cli/read/table_layout.hpp"

#include <algorithm>
#include <map>

#include "cli/read/decimal.hpp"
#include "cli/read/text.hpp"

namespace rangeholder::cli {
namespace {

bool is_full(const SampleRow& row) {
  return row.rest_are_numbers() && (row.size > 1 || row.first_kind == CellKind::number);
}

double first_value(const SampleRow& row) {
  return is_bare_integer(row.first) ? parse_decimal(row.first).value_or(Decimal{}).value : NAN;
}

class LayoutFinder {
 public:
  LayoutFinder(const TableSample& sample, const TableSettings& settings)
      : rows_(sample.rows), settings_(settings) {
    layout_.delimiter = sample.delimiter;
  }

  TableLayout find() {
    find_width();
    pass_text_rows();
    if (!settings_.header.value_or(true) && has_header()) --data_;
    if (data_ < rows_.size() && next_row_is_a_header()) ++data_;
    pass_name_of_index();
    if (data_ == rows_.size()) refuse("has no row of numbers after its header");
    find_names();
    if (has_header()) fit_header();
    find_decimal_mark();
    check_pairs_of_integers();
    if (data_ > 0) {
      layout_.lines_before = rows_[data_ - 1].last_line;
      layout_.bytes_before = rows_[data_ - 1].end;
    }
    layout_.first_row_line = rows_[data_].line;
    layout_.bytes_a_row = static_cast<double>(rows_.back().end - layout_.bytes_before) /
                          static_cast<double>(data_rows());
    write_notes();
    return layout_;
  }

 private:
  Index data_rows() const { return static_cast<Index>(rows_.size() - data_); }

  template <class Test>
  Index count_data(const Test& test, std::size_t skipped = 0) const {
    return std::count_if(rows_.begin() + static_cast<Index>(data_ + skipped), rows_.end(), test);
  }

  /// The last row before the data, but for a line that only names the index.
  std::size_t header_row() const { return data_ - (names_index_ ? 2 : 1); }

  /// Whether that row has about one cell for each column.
  bool has_header() const {
    if (data_ == 0) return false;
    const Index size = rows_[header_row()].size;
    return size == layout_.width || (size > 1 && layout_.delimiter != blanks) ||
           (size == layout_.width - 1 && first_column_is_an_index());
  }

  /// The commonest size of the rows of numbers, and whether most of those start with a word.
  void find_width() {
    std::map<Index, Index> sizes;
    const bool has_full_row = std::any_of(rows_.begin(), rows_.end(), is_full);
    const auto counts = [&](const SampleRow& row) {
      return has_full_row ? is_full(row) : row.numbers > 0 || row.first_kind == CellKind::number;
    };
    for (const SampleRow& row : rows_) sizes[row.size] += counts(row) ? 1 : 0;
    Index most = 0;
    for (const auto& [size, count] : sizes) {
      if (count >= most) std::tie(layout_.width, most) = std::pair(size, count);
    }
    if (most == 0) {
      const auto dressed = std::find_if(rows_.begin(), rows_.end(), [](const SampleRow& row) {
        return row.first_kind == CellKind::dressed;
      });
      if (dressed != rows_.end()) {
        refuse("line ", dressed->line, ", column 1: ", in_quotes(dressed->first),
               " is not a number");
      }
      refuse(
          "has no row of real numbers with commas, semicolons, tabs or spaces between them, "
          "and is not .npy or Matrix Market");
    }
    const Index words = count_data([&](const SampleRow& row) {
      return counts(row) && row.size == layout_.width && row.first_kind == CellKind::word;
    });
    starts_with_words_ = settings_.row_names.value_or(2 * words > most);
  }

  /// Passes the rows of words before the data. A title may hold numbers, but not as a row does.
  void pass_text_rows() {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const SampleRow& row = rows_[i];
      const bool first_is_word = row.first_kind == CellKind::word;
      // Under a header, a name alone is a row with no values, or it names pandas' index.
      if (row.size == 1 && layout_.width > 1 && i > 0 && rows_[i - 1].size == layout_.width) return;
      const bool is_text =
          row.numbers == 0 && row.first_kind != CellKind::number &&
          (row.words > 0 || (first_is_word && (row.size == 1 || !starts_with_words_)));
      const bool may_be_title = first_is_word && row.size != layout_.width;
      if (!is_text && !may_be_title) return;
      if (is_text || !starts_with_words_) data_ = i + 1;
    }
  }

  /// Under several rows of headers, pandas gives the name of the index a line of its own.
  void pass_name_of_index() {
    names_index_ = has_header() && rows_[data_ - 1].first.empty() && data_rows() > 1 &&
                   rows_[data_].size == 1 && layout_.width > 1;
    if (names_index_) ++data_;
  }

  bool next_row_is_a_header() const {
    if (!has_header()) return settings_.header.value_or(starts_with_numeric_header());
    // A further level of pandas' columns, like the first, has nothing above the index.
    return data_rows() > 1 && rows_[data_ - 1].first.empty() && rows_[data_].first.empty() &&
           !rows_[data_ + 1].first.empty();
  }

  /// Programs that write 2.0 for a whole number in their data write a column's name as 2.
  bool later_rows_have_no_integers() const {
    const auto has_integer = [](const SampleRow& row) {
      return row.size > 1 ? row.integers > 0 : is_bare_integer(row.first);
    };
    return count_data(has_integer, 1) == 0;
  }

  /// Whether the first row of numbers names the columns, as 0, 1, 2 does from pandas.
  bool starts_with_numeric_header() const {
    if (settings_.header || data_rows() < 2) return false;
    const SampleRow& row = rows_[data_];
    const SampleRow& next = rows_[data_ + 1];
    if (row.size != layout_.width || !is_full(row)) return false;
    const bool from_zero = row.counts_up && row.second == 0;
    if (row.first_kind == CellKind::empty && next.first_kind != CellKind::empty) {
      return from_zero || starts_with_words_ || first_column_is_an_index(1);
    }
    const bool has_name = row.first_kind == CellKind::word;
    const Index labels = row.size - (has_name ? 1 : 0);
    const double first = has_name ? row.second : first_value(row);
    const bool counts_up = row.counts_up && (has_name || row.size == 1 || row.second == first + 1);
    const bool rises = row.rises && (has_name || row.second > first);
    const bool whole = row.integers == row.size - 1;
    const bool form_differs = later_rows_have_no_integers();
    constexpr Index least_labels = 3;  // Fewer are often the start of real data.
    constexpr Index least_rows = 4;
    if (counts_up && first == 0 && form_differs && labels >= least_labels) return true;
    const bool next_counts_up = next.counts_up && next.size > 2;
    const bool like_labels =
        counts_up && first == 0 && (labels >= least_labels ? !next_counts_up : form_differs);
    const bool many = labels >= least_labels && data_rows() >= least_rows;
    const bool differs = rises && whole && form_differs && (many || (has_name && labels > 1));
    if (like_labels || differs || is_an_axis(row, has_name)) {
      refuse_line(row.line, in_quotes(row.start),
                  " could be data or the columns' names; say which with --no-header or --header");
    }
    return false;
  }

  /// Whether a first row rises as years or wavelengths do, while the others do not.
  bool is_an_axis(const SampleRow& row, bool has_name) const {
    constexpr Index least_years = 3;
    constexpr Index least_points = 8;  // One in 5,000 rows of so many random numbers rises.
    constexpr double earliest_year = 1800;
    constexpr double latest_year = 2200;
    const Index labels = row.size - (has_name ? 1 : 0);
    const bool years = labels >= least_years && row.integers == row.size - 1 &&
                       row.second > earliest_year && row.second < latest_year;
    // A matrix of distances starts at zero, and its first row may well rise.
    const bool points = labels >= least_points && row.second > 0 &&
                        parse_decimal(row.first).value_or(Decimal{1}).value > 0;
    const Index rising = count_data([](const SampleRow& other) { return other.rises; }, 1);
    return row.rises && (years || points) && 2 * rising < data_rows() - 1;
  }

  /// Whether the first column counts the rows, or is quoted where the others are not.
  bool first_column_is_an_index(std::size_t skipped = 0) const {
    const std::size_t start = data_ + skipped;
    if (start >= rows_.size()) return false;
    const double origin = first_value(rows_[start]);
    bool counts = origin == 0 || origin == 1;
    bool quoted = true;
    for (std::size_t i = start; i < rows_.size(); ++i) {
      counts = counts && first_value(rows_[i]) == origin + static_cast<double>(i - start);
      quoted = quoted && rows_[i].only_first_is_quoted;
    }
    // Over two columns, one word is more likely a title than a header.
    const bool has_one_name = data_ > 0 && rows_[data_ - 1].size == 1;
    return (counts && !has_one_name) || quoted || starts_with_words_;
  }

  /// Whether the header leaves the first column without a name, as pandas and R do for an index.
  bool header_skips_first_column() const {
    if (!has_header()) return false;
    const SampleRow& header = rows_[header_row()];
    if (header.size == layout_.width - 1) return first_column_is_an_index();
    // A second header, of units or groups, often has gaps.
    const auto names_it = [&](const SampleRow& row) {
      return row.size == header.size && !row.first.empty() && row.first != "Unnamed: 0";
    };
    return std::none_of(rows_.begin(), rows_.begin() + static_cast<Index>(data_), names_it);
  }

  void find_names() {
    const auto starts_empty = [](const SampleRow& row) { return row.first.empty(); };
    if (settings_.row_names) {
      if (*settings_.row_names) layout_.names = RowNames::declared;
    } else if (header_skips_first_column()) {
      layout_.names = RowNames::declared;
    } else if (starts_with_words_ || (!has_header() && count_data(starts_empty) == data_rows())) {
      layout_.names = RowNames::inferred;
    }
  }

  /// A header with too many cells shows missing values, and one with too few shows split numbers.
  void fit_header() {
    const SampleRow& header = rows_[header_row()];
    if (header.first.empty() && header.second_is_empty && !settings_.row_names) {
      refuse_line(header.line,
                  "the first two columns have no name, as if both were an index; save "
                  "the table with one index, or pass --row-names if column 2 is data");
    }
    if (header.size < layout_.width - layout_.first_value() && !settings_.header) {
      refuse_line(header.line, "has ", header.size, " names, but the rows have ", layout_.width,
                  " cells; do the numbers hold the delimiter? If the line is a title, start it "
                  "with #");
    }
    layout_.width = std::max(layout_.width, header.size);
  }

  void find_decimal_mark() {
    if (settings_.decimal_mark) {
      layout_.decimal_mark = *settings_.decimal_mark;
      return;
    }
    MarkCount points;
    MarkCount commas;
    for (std::size_t i = data_; i < rows_.size(); ++i) {
      points += rows_[i].points;
      commas += rows_[i].commas;
    }
    const bool comma = commas.all > points.all;
    const MarkCount& marks = comma ? commas : points;
    // Semicolons come from the countries where a point separates thousands.
    const bool point_in_doubt =
        layout_.delimiter == ';' && layout_.width > 1 &&
        count_data([](const SampleRow& row) { return row.integers > 0; }) > 0;
    if (marks.all > 0 && marks.certain == 0 && (comma || point_in_doubt)) {
      const auto row =
          std::find_if(rows_.begin() + static_cast<Index>(data_), rows_.end(),
                       [&](const SampleRow& r) { return (comma ? r.commas : r.points).all > 0; });
      refuse_line(row->line, "the ", comma ? "comma" : "point", " in ", in_quotes(marks.example),
                  " could be a decimal mark or separate thousands; pass --decimal ",
                  comma ? "comma" : "point", ", or save the file without thousands separators");
    }
    if (!comma) return;
    layout_.decimal_mark = ',';
    layout_.notes.emplace_back("commas were taken as decimal marks");
  }

  /// Rows such as 3,25 may be two integers or one number.
  void check_pairs_of_integers() {
    const auto is_pair = [](const SampleRow& row) {
      return row.size == 2 && is_bare_integer(row.first) && row.integers == 1 && row.negatives == 0;
    };
    const bool has_two_names = data_ > 0 && rows_[header_row()].size > 1;
    const auto is_grouped = [](const SampleRow& row) {
      return row.size == 2 && row.second_is_a_group;
    };
    if (data_ > 0 && !has_two_names && !settings_.decimal_mark && layout_.delimiter == ',' &&
        count_data(is_grouped) == data_rows()) {
      refuse_line(rows_[data_].line, "the comma in ", in_quotes(rows_[data_].start),
                  " could separate thousands; if it separates columns, pass --decimal point");
    }
    if (settings_.decimal_mark || layout_.delimiter != ',' || has_two_names ||
        count_data(is_pair) < data_rows()) {
      return;
    }
    if (data_ > 0 || count_data([](const SampleRow& row) { return row.zero_led > 0; }) > 0) {
      refuse_line(rows_[data_].line, in_quotes(rows_[data_].start),
                  " could be two integers or one number; say which with --decimal point or "
                  "--decimal comma");
    }
    layout_.notes.emplace_back(
        "each row was read as two integers; if it is one number, pass --decimal comma");
  }

  void write_notes() {
    const std::size_t titles = has_header() ? header_row() : data_;
    if (titles > 0) {
      const std::string lines =
          titles == 1 ? joined("line ", rows_[0].line, " was")
                      : joined("lines ", rows_[0].line, " to ", rows_[titles - 1].line, " were");
      layout_.notes.push_back(lines + " taken as a title: " + in_quotes(rows_[0].start));
    }
    if (has_header()) {
      const SampleRow& header = rows_[header_row()];
      layout_.notes.push_back(
          joined("line ", header.line, " was taken as the header: ", in_quotes(header.start)));
    }
    if (layout_.names != RowNames::none) {
      layout_.notes.push_back("column 1 was taken as the rows' names, from " +
                              in_quotes(rows_[data_].first));
    }
  }

  const std::vector<SampleRow>& rows_;
  const TableSettings& settings_;
  TableLayout layout_;
  std::size_t data_ = 0;  ///< The first of the rows that is data.
  bool starts_with_words_ = false;
  bool names_index_ = false;  ///< Whether a line between the header and the data names the index.
};

}  // namespace

TableLayout find_layout(const TableSample& sample, const TableSettings& settings) {
  return LayoutFinder(sample, settings).find();
}

}  // namespace rangeholder::cli
