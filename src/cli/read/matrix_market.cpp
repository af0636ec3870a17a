// NIST's Matrix Market format, array or coordinate.

#include <initializer_list>

#include "cli/read/matrix_file.hpp"
#include "cli/read/symmetry.hpp"
#include "cli/read/triplets.hpp"
#include "cli/read/word_cursor.hpp"

namespace rangeholder::cli {
namespace {

constexpr Index longest_market_line = 1 << 20;

enum class Field { real, integer, complex, pattern };

/// What the lines before the entries say.
struct Preamble {
  MatrixHeader header;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Index entries = 0;  ///< As the file lists them.
  Index lines = 0;
};

class PreambleReader {
 public:
  explicit PreambleReader(Bytes& bytes) : bytes_(&bytes) {}

  Preamble read() {
    read_banner();
    read_size();
    if (const auto size = bytes_->size(); size && found_.entries > *size) {
      refuse_line(found_.lines, "the file is cut short: it has ", *size, " bytes, for ",
                  found_.entries, " entries");
    }
    return found_;
  }

 private:
  /// Returns a cursor on the next line with words, as WordCursor::next_line finds it.
  WordCursor next_line(const char* what, std::size_t words, bool skip_comments) {
    constexpr Index usual_line = 128;
    for (Index length = usual_line; !bytes_->peek(1).empty();) {
      std::string_view ahead = bytes_->peek(length);
      const bool has_end = ahead.find('\n') != std::string_view::npos;
      if (!has_end && static_cast<Index>(ahead.size()) == length) {
        check_line_end(found_.lines + 1, ahead);
        if (length > longest_market_line) refuse_line(found_.lines + 1, "is longer than 1 MiB");
        length = std::min(2 * length, longest_market_line + 1);
        continue;
      }
      line_ = bytes_->take(static_cast<Index>(take_line(ahead).size()) + (has_end ? 1 : 0));
      length = usual_line;
      check_has_numbers(bytes_->position(), 0);
      WordCursor cursor(line_, found_.lines++);
      if (cursor.next_line(what, words, skip_comments)) return cursor;
    }
    refuse_line(found_.lines, "the file ends before the line that gives its size");
  }

  /// The meaning of the banner's next word.
  template <class T>
  static T choose(WordCursor& line, std::initializer_list<std::pair<const char*, T>> choices) {
    const std::string_view word = line.word();
    std::string names;
    for (const auto& [name, meaning] : choices) {
      if (lower_case(word) == name) return meaning;
      names += std::string(" ") + name;
    }
    line.fail(in_quotes(word), " in the banner is none of:", names);
  }

  void read_banner() {
    WordCursor line = next_line("the banner %%MatrixMarket matrix FORMAT FIELD SYMMETRY", 5, false);
    if (const std::string first = lower_case(line.word());
        first != "%%matrixmarket" && first != "%matrixmarket") {
      refuse_line(line.line(), "a Matrix Market file must start with %%MatrixMarket");
    }
    choose<bool>(line, {{"matrix", true}});
    MatrixHeader& header = found_.header;
    header.sparse = choose<bool>(line, {{"coordinate", true}, {"array", false}});
    found_.field = choose<Field>(line, {{"real", Field::real},
                                        {"double", Field::real},
                                        {"integer", Field::integer},
                                        {"unsigned-integer", Field::integer},
                                        {"complex", Field::complex},
                                        {"pattern", Field::pattern}});
    found_.symmetry = choose<Symmetry>(line, {{"general", Symmetry::general},
                                              {"symmetric", Symmetry::symmetric},
                                              {"skew-symmetric", Symmetry::skew},
                                              {"hermitian", Symmetry::hermitian}});
    line.end_line();
    if (found_.field == Field::pattern && !header.sparse) line.fail("an array cannot be a pattern");
    header.type = type_with(found_.field == Field::complex, true);
    header.integers = found_.field == Field::integer;
  }

  void read_size() {
    MatrixHeader& header = found_.header;
    WordCursor line = next_line("the size", header.sparse ? 3 : 2, true);
    const Index m = header.rows = line.integer("the number of rows", 0, max_file_extent);
    const Index n = header.cols = line.integer("the number of columns", 0, max_file_extent);
    if (found_.symmetry != Symmetry::general && m != n) {
      line.fail("a matrix with a symmetry must be square, but this is ", m, " x ", n);
    }
    if (header.sparse) {
      found_.entries = line.integer("the number of entries", 0, INT64_MAX);
    } else if (found_.symmetry == Symmetry::general) {
      found_.entries = m * n;
    } else {
      found_.entries = m * (found_.symmetry == Symmetry::skew ? m - 1 : m + 1) / 2;
    }
    line.end_line();
  }

  Bytes* bytes_;
  std::string line_;
  Preamble found_;
};

/// Parses the entries into a matrix's values and, for a coordinate file, its list of positions.
class EntryParser final : public ChunkParser {
 public:
  EntryParser(const Preamble& preamble, StoredMatrix& matrix, int workers)
      : preamble_(preamble), matrix_(&matrix), writer_(matrix), chunks_(workers) {
    whole_.lines = preamble.lines;
    const Index count = preamble.entries;
    matrix.values.reserve(count * bytes_of(matrix.precision.type));
    if (!preamble.header.sparse) return;
    rows_.reserve(count);
    matrix.columns.reserve(count);
  }

  void parse(int worker, std::string_view chunk) override {
    parse_after({}, chunk, chunks_[worker]);
  }

  void parse_in_order(int worker, std::string_view chunk) override {
    parse_after(whole_, chunk, chunks_[worker]);
  }

  void merge(int worker, std::string_view chunk) override {
    Chunk& own = chunks_[worker];
    if (own.counts.entries > preamble_.entries - whole_.entries ||
        own.counts.side * whole_.side < 0) {
      parse_in_order(worker, chunk);  // It throws.
    }
    whole_.lines += own.counts.lines;
    whole_.entries += own.counts.entries;
    if (own.counts.side != 0) whole_.side = own.counts.side;
    own.numbers.write(writer_, parts_of(preamble_.header.type));
    rows_.append(own.rows.data(), static_cast<Index>(own.rows.size()));
    matrix_->columns.append(own.columns.data(), static_cast<Index>(own.columns.size()));
  }

  Index lines() const override { return whole_.lines; }
  Index numbers() const override { return whole_.entries; }

  std::string_view last_number(std::string_view line) const override {
    line = trimmed(line);
    return starts_with(line, "%") ? std::string_view() : line.substr(line.find_last_of(" \t") + 1);
  }

  /// Returns the row of each entry of a coordinate file.
  Array<std::int32_t> finish() {
    if (whole_.entries < preamble_.entries) {
      refuse_line(whole_.lines, "the file ends after ", whole_.entries, " of its ",
                  preamble_.entries, " entries");
    }
    writer_.finish();
    return std::move(rows_);
  }

 private:
  struct Counts {
    Index lines = 0;
    Index entries = 0;
    int side = 0;  ///< 1 after an entry below the diagonal, and -1 after one above it.
  };

  struct alignas(128) Chunk {  // Workers must not share a cache line.
    Counts counts;
    Decimals numbers;
    std::vector<std::int32_t> rows;
    std::vector<std::int32_t> columns;
  };

  RANGEHOLDER_FLATTEN void parse_after(const Counts& before, std::string_view text,
                                       Chunk& chunk) const {
    const MatrixHeader& header = preamble_.header;
    const Index parts = preamble_.field == Field::pattern ? 0 : parts_of(header.type);
    const std::size_t words = parts + (header.sparse ? 2 : 0);
    chunk.counts = {0, 0, before.side};
    chunk.numbers.clear();
    chunk.rows.clear();
    chunk.columns.clear();
    WordCursor line(text, before.lines);
    while (line.next_line("an entry", words)) {
      if (before.entries + ++chunk.counts.entries > preamble_.entries) {
        refuse_line(line.line(), "more than the ", preamble_.entries,
                    " entries that were declared");
      }
      if (header.sparse) {
        chunk.rows.push_back(
            static_cast<std::int32_t>(line.integer("the row", 1, header.rows) - 1));
        chunk.columns.push_back(
            static_cast<std::int32_t>(line.integer("the column", 1, header.cols) - 1));
      }
      if (parts == 0) chunk.numbers.add(1.0);
      for (Index part = 0; part < parts; ++part) line.number(chunk.numbers, header.integers);
      if (header.sparse && preamble_.symmetry != Symmetry::general) check_triangle(line, chunk);
      line.end_line();
    }
    chunk.counts.lines = line.line() - before.lines;
  }

  /// Checks the chunk's last entry against the symmetry.
  void check_triangle(const WordCursor& line, Chunk& chunk) const {
    if (chunk.rows.back() == chunk.columns.back()) {
      const double* const end = chunk.numbers.values().data() + chunk.numbers.size();
      const auto value =
          is_complex(preamble_.header.type) ? std::complex(end[-2], end[-1]) : end[-1];
      if (value != mirror_image(value, preamble_.symmetry)) {
        line.fail(rule_for_diagonal(preamble_.symmetry));
      }
      return;
    }
    // A full matrix under a symmetric banner would silently count every pair twice.
    const int side = chunk.rows.back() > chunk.columns.back() ? 1 : -1;
    if (side == -chunk.counts.side) {
      line.fail(
          "entries lie on both sides of the diagonal, but a file with a symmetry stores "
          "one triangle; if it holds the whole matrix, write 'general' in the banner");
    }
    chunk.counts.side = side;
  }

  Preamble preamble_;
  StoredMatrix* matrix_;
  ValueWriter writer_;
  Array<std::int32_t> rows_;
  Counts whole_;
  std::vector<Chunk> chunks_;
};

class MatrixMarketFile final : public MatrixFile {
 public:
  MatrixMarketFile(SharedBytes bytes, ReadSettings settings)
      : bytes_(std::move(bytes)),
        settings_(std::move(settings)),
        preamble_(PreambleReader(*bytes_).read()) {}

  MatrixHeader header() const override { return preamble_.header; }

  StoredMatrix read(const Precision& precision) override {
    const MatrixHeader& header = preamble_.header;
    const bool general = preamble_.symmetry == Symmetry::general;
    // Values that are yet to be summed or moved are held in the file's own type until then.
    const Precision held =
        general && !header.sparse ? precision : Precision{header.type, precision.exact_integers};
    if (header.sparse) {
      check_sparse_size(header, static_cast<double>(preamble_.entries) * (general ? 1 : 2),
                        precision.type, settings_.limits);
    } else {
      check_dense_size(header, wider(held.type, precision.type), settings_.limits);
    }
    StoredMatrix matrix(header, held);
    EntryParser parser(preamble_, matrix, settings_.workers.count);
    read_chunks(*bytes_, parser, longest_market_line, settings_);
    Array<std::int32_t> rows = parser.finish();
    if (header.sparse) {
      if (!general) complete_list(matrix, rows, preamble_.symmetry);
      compress_rows(matrix, std::move(rows), settings_.workers);
    } else if (!general) {
      complete_dense(matrix, preamble_.symmetry);
    }
    return converted(std::move(matrix), precision);
  }

 private:
  SharedBytes bytes_;
  ReadSettings settings_;
  Preamble preamble_;
};

}  // namespace

OpenFile open_matrix_market(SharedBytes bytes, const ReadSettings& settings) {
  return std::make_unique<MatrixMarketFile>(std::move(bytes), settings);
}

}  // namespace rangeholder::cli
