

#include <initializer_list>
#include <limits>

#include "cli/line_reader.hpp"
#include "cli/matrix_file.hpp"
#include "cli/number_forms.hpp"

namespace rangeholder::cli {
namespace {

enum class Field { real, integer, complex, pattern };
enum class Symmetry { general, symmetric, skew, hermitian };

class MatrixMarketFile final : public MatrixFile {
 public:
  MatrixMarketFile(std::ifstream in, Index bytes) : lines_(std::move(in)) {
    read_banner();
    read_size();
    if (entries_ > bytes) {
      lines_.fail("the file is cut short: it has ", bytes, " bytes, for ", entries_, " entries");
    }
    header_.listed = symmetry_ == Symmetry::general ? entries_ : 2 * entries_;
    lines_.mark();
  }

  MatrixHeader header() const override { return header_; }

  void read(EntrySink& sink) override {
    lines_.rewind();
    const std::size_t words = first_value() + values_per_entry();
    NumberForms forms;
    Entry entry{first_stored_row(0), 0, 1, 0};
    for (Index done = 0; done < entries_; ++done) {
      if (!next_data_line()) {
        lines_.fail("the file ends after ", done, " of its ", entries_, " entries");
      }
      expect_words(words, "an entry");
      check_last_number(forms);
      parse(entry);
      sink.add(entry);
      if (symmetry_ != Symmetry::general) mirror(entry, sink);
      if (!header_.sparse && ++entry.row == header_.rows) entry.row = first_stored_row(++entry.col);
    }
    if (next_data_line()) lines_.fail("more than the ", entries_, " entries that were declared");
    if (!header_.sparse && symmetry_ == Symmetry::skew) {
      for (Index i = 0; i < header_.rows; ++i) sink.add({i, i, 0, 0});
    }
  }

 private:
  /// Refuses a line whose last number was cut, and otherwise notes that number's form.
  void check_last_number(NumberForms& forms) const {
    const std::string_view word = lines_.words().back();
    if (lines_.ends_the_file() && forms.shows_cut(lines_.text(), word)) {
      lines_.fail("the file is cut short: it ends in ", in_quotes(word),
                  ", which lacks digits that the other lines have; if it is whole, end it with a "
                  "newline");
    }
    forms.add(lines_.text(), word);
  }

  /// Sets those parts of an entry that the current line gives.
  void parse(Entry& entry) const {
    if (header_.sparse) {
      entry.row = lines_.integer(0, "the row", 1, header_.rows) - 1;
      entry.col = lines_.integer(1, "the column", 1, header_.cols) - 1;
    }
    if (field_ != Field::pattern) entry.real = lines_.real(first_value());
    if (field_ == Field::integer) entry.remainder = lines_.remainder(first_value(), entry.real);
    if (field_ == Field::complex) entry.imag = lines_.real(first_value() + 1);
  }

  std::size_t first_value() const { return header_.sparse ? 2 : 0; }

  std::size_t values_per_entry() const {
    if (field_ == Field::pattern) return 0;
    return field_ == Field::complex ? 2 : 1;
  }

  /// An array stores each column from this row down.
  Index first_stored_row(Index col) const {
    if (symmetry_ == Symmetry::general) return 0;
    return symmetry_ == Symmetry::skew ? col + 1 : col;
  }

  bool next_data_line() {
    while (lines_.next()) {
      if (lines_.words()[0][0] != '%') return true;
    }
    return false;
  }

  void expect_words(std::size_t count, const char* what) const {
    if (lines_.words().size() != count) {
      lines_.fail(what, " takes ", count, " number(s) with spaces between, but this line has ",
                  lines_.words().size(), " word(s), from ", lines_.quoted(0));
    }
  }

  /// The meaning of a word of the banner.
  template <class T>
  T choose(std::size_t word, std::initializer_list<std::pair<const char*, T>> choices) const {
    std::string names;
    for (const auto& [name, meaning] : choices) {
      if (lines_.lower_case(word) == name) return meaning;
      names += std::string(" ") + name;
    }
    lines_.fail(lines_.quoted(word), " in the banner is none of:", names);
  }

  void read_banner() {
    if (!lines_.next() || lines_.lower_case(0) != "%%matrixmarket") {
      refuse("is neither .npy nor Matrix Market, which starts with %%MatrixMarket");
    }
    if (lines_.words().size() != 5 || lines_.lower_case(1) != "matrix") {
      lines_.fail("the banner must read %%MatrixMarket matrix FORMAT FIELD SYMMETRY");
    }
    header_.sparse = choose<bool>(2, {{"coordinate", true}, {"array", false}});
    field_ = choose<Field>(3, {{"real", Field::real},
                               {"double", Field::real},
                               {"integer", Field::integer},
                               {"unsigned-integer", Field::integer},
                               {"complex", Field::complex},
                               {"pattern", Field::pattern}});
    symmetry_ = choose<Symmetry>(4, {{"general", Symmetry::general},
                                     {"symmetric", Symmetry::symmetric},
                                     {"skew-symmetric", Symmetry::skew},
                                     {"hermitian", Symmetry::hermitian}});
    if (field_ == Field::pattern && !header_.sparse) lines_.fail("an array cannot be a pattern");
    header_.type = field_ == Field::complex ? ElementType::complex128 : ElementType::float64;
    if (field_ == Field::integer) header_.integer_bits = std::numeric_limits<double>::max_exponent;
  }

  void read_size() {
    if (!next_data_line()) lines_.fail("the file ends before the line that gives its size");
    expect_words(header_.sparse ? 3 : 2, "the size");
    const Index m = header_.rows = lines_.integer(0, "the number of rows", 0, max_file_extent);
    const Index n = header_.cols = lines_.integer(1, "the number of columns", 0, max_file_extent);
    if (symmetry_ != Symmetry::general && m != n) {
      lines_.fail("a matrix with a symmetry must be square, but this is ", m, " x ", n);
    }
    if (header_.sparse) {
      entries_ = lines_.integer(2, "the number of entries", 0, std::numeric_limits<Index>::max());
    } else if (symmetry_ == Symmetry::general) {
      entries_ = m * n;
    } else {
      entries_ = m * (symmetry_ == Symmetry::skew ? m - 1 : m + 1) / 2;
    }
  }

  void mirror(const Entry& entry, EntrySink& sink) {
    const bool skew = symmetry_ == Symmetry::skew;
    const Entry image{entry.col, entry.row, skew ? -entry.real : entry.real,
                      symmetry_ == Symmetry::symmetric ? entry.imag : -entry.imag,
                      skew ? -entry.remainder : entry.remainder};
    if (entry.row == entry.col) {
      if (image.real != entry.real || image.imag != entry.imag) {
        lines_.fail("the diagonal of a ",
                    skew ? "skew-symmetric matrix must be zero" : "Hermitian matrix must be real");
      }
      return;
    }
    // A full matrix under a symmetric banner would silently count every pair twice.
    const int side = entry.row > entry.col ? 1 : -1;
    if (side == -side_) {
      lines_.fail(
          "entries lie on both sides of the diagonal, but a file with a symmetry stores "
          "one triangle; if it holds the whole matrix, write 'general' in the banner");
    }
    side_ = side;
    sink.add(image);
  }

  LineReader lines_;
  MatrixHeader header_;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  Index entries_ = 0;
  int side_ = 0;
};

}  // namespace

std::unique_ptr<MatrixFile> open_matrix_market(std::ifstream in, Index bytes) {
  return std::make_unique<MatrixMarketFile>(std::move(in), bytes);
}

}  // namespace rangeholder::cli
