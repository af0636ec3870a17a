// The .npz files of SciPy's `save_npz`, in the formats CSR, CSC, BSR, COO and DIA.

#include <algorithm>
#include <cstring>

#include "cli/read/members.hpp"
#include "cli/read/npy.hpp"
#include "cli/read/triplets.hpp"

namespace rangeholder::cli {
namespace {

using Positions = Array<std::int32_t>;

class SparseNpzFile final : public MatrixFile {
 public:
  SparseNpzFile(std::shared_ptr<Archive> archive, MemberIndices members, ReadSettings settings)
      : archive_(std::move(archive)), members_(std::move(members)), settings_(std::move(settings)) {
    if (settings_.key) refuse("holds the parts of one sparse matrix; leave out --key");
    format_ = read_format();
    const Positions shape = read_integers<std::int32_t>("shape", unknown_count, 0, max_file_extent);
    if (shape.size() != 2) refuse("holds a ", shape.size(), "-D sparse array, not a matrix");
    data_ = read_npy_array(member("data"));
    header_ = {shape[0], shape[1], data_.dtype.type, true, true, data_.dtype.integers};
  }

  MatrixHeader header() const override { return header_; }

  StoredMatrix read(const Precision& precision) override {
    check_sparse_size(header_, static_cast<double>(data_.entries()), precision.type,
                      settings_.limits);
    StoredMatrix matrix(header_, {header_.type});
    read_npy_array(member("data")).read_into(*archive_, matrix);
    check_npy_end(*archive_);
    Positions rows;
    if (format_ == "csr") {
      read_compressed(header_.rows, header_.cols, data_.entries(), rows, matrix.columns);
    } else if (format_ == "csc") {
      read_compressed(header_.cols, header_.rows, data_.entries(), matrix.columns, rows);
    } else if (format_ == "bsr") {
      read_blocks(rows, matrix.columns);
    } else if (format_ == "coo") {
      read_coordinates(rows, matrix.columns);
    } else if (format_ == "dia") {
      read_diagonals(rows, matrix);
    } else {
      refuse("is a sparse matrix in the unknown format ", in_quotes(format_));
    }
    compress_rows(matrix, std::move(rows), settings_.workers);
    return converted(std::move(matrix), precision);
  }

 private:
  static constexpr Index unknown_count = -1;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    refuse("is not a valid sparse matrix: ", parts...);
  }

  Bytes& member(const std::string& name) {
    const auto found = members_.find(name + ".npy");
    if (found == members_.end()) fail("it has no '", name, "'");
    archive_->go_to(found->second);
    return *archive_;
  }

  /// Three letters, as bytes or in UTF-32.
  std::string read_format() {
    constexpr Index longest = 64;
    read_npy_header(member("format"));
    std::string letters(archive_->peek(longest));
    letters.erase(std::remove(letters.begin(), letters.end(), '\0'), letters.end());
    return letters;
  }

  template <class T>
  Array<T> read_integers(const std::string& name, Index count, Index least, Index most) {
    constexpr Index most_dimensions = 64;
    const BinaryArray array = read_npy_array(member(name));
    const bool fits =
        count == unknown_count ? array.entries() <= most_dimensions : array.entries() == count;
    if (!array.dtype.integers || !fits || (array.shape.size() > 1 && !array.row_major)) {
      fail("its '", name, "' has the wrong type or size");
    }
    Array<T> integers;
    integers.reserve(array.entries());
    array.decode(*archive_, [&](const double* values, Index size, const double* /*remainders*/) {
      const auto [low, high] = std::minmax_element(values, values + size);
      if (*low < static_cast<double>(least) || *high > static_cast<double>(most)) {
        fail("its '", name, "' has a value outside ", least, " to ", most);
      }
      std::transform(values, values + size, integers.extend(size), [](double x) { return T(x); });
    });
    check_npy_end(*archive_);
    return integers;
  }

  /// The positions of compressed rows. Those of compressed columns have the two sides exchanged.
  void read_compressed(Index height, Index width, Index count, Positions& rows,
                       Positions& columns) {
    const Array<Index> offsets = read_integers<Index>("indptr", height + 1, 0, count);
    if (offsets[0] != 0 || offsets[height] != count ||
        !std::is_sorted(offsets.begin(), offsets.end())) {
      fail("its 'indptr' does not rise from 0 to the number of entries");
    }
    columns = read_integers<std::int32_t>("indices", count, 0, width - 1);
    rows = Positions(count);
    for (Index i = 0; i < height; ++i) {
      std::fill(rows.begin() + offsets[i], rows.begin() + offsets[i + 1], i);
    }
  }

  /// Calls visit(position, i, j, k) for each value of a 3-D `data`, in the order that they are
  /// stored. An array of two dimensions has k = 0.
  template <class Visit>
  void for_each_value(const Visit& visit) const {
    const Index a = data_.shape[0];
    const Index b = data_.shape[1];
    const Index c = data_.shape.size() > 2 ? data_.shape[2] : 1;
    for (Index p = 0, count = data_.entries(); p < count; ++p) {
      if (data_.row_major) {
        visit(p, p / c / b, p / c % b, p % c);
      } else {
        visit(p, p % a, p / a % b, p / a / b);
      }
    }
  }

  void read_blocks(Positions& rows, Positions& columns) {
    const std::vector<Index>& shape = data_.shape;
    if (shape.size() != 3 || shape[1] == 0 || shape[2] == 0 || header_.rows % shape[1] != 0 ||
        header_.cols % shape[2] != 0) {
      fail("its blocks do not tile it");
    }
    Positions block_rows;
    Positions block_columns;
    read_compressed(header_.rows / shape[1], header_.cols / shape[2], shape[0], block_rows,
                    block_columns);
    rows = Positions(data_.entries());
    columns = Positions(data_.entries());
    for_each_value([&](Index p, Index block, Index i, Index j) {
      rows[p] = static_cast<std::int32_t>(block_rows[block] * shape[1] + i);
      columns[p] = static_cast<std::int32_t>(block_columns[block] * shape[2] + j);
    });
  }

  void read_coordinates(Positions& rows, Positions& columns) {
    if (members_.count("coords.npy") != 0) {  // The rows and then the columns, in one array.
      const Index count = data_.entries();
      rows = read_integers<std::int32_t>("coords", 2 * count, 0, max_file_extent);
      columns.append(rows.data() + count, count);
      rows.shrink_to(count);
      for (Index p = 0; p < count; ++p) {
        if (rows[p] >= header_.rows || columns[p] >= header_.cols) fail("an entry lies outside it");
      }
      return;
    }
    rows = read_integers<std::int32_t>("row", data_.entries(), 0, header_.rows - 1);
    columns = read_integers<std::int32_t>("col", data_.entries(), 0, header_.cols - 1);
  }

  /// data[d, j] is in column j, on the diagonal offsets[d]. Values outside the matrix are padding.
  void read_diagonals(Positions& rows, StoredMatrix& matrix) {
    if (data_.shape.size() != 2) fail("its diagonals are not a 2-D array");
    settings_.limits.check_memory("its list of diagonals",
                                  static_cast<double>(data_.shape[0]) * sizeof(Index));
    const auto offsets =
        read_integers<Index>("offsets", data_.shape[0], -max_file_extent, max_file_extent);
    const Index size = bytes_of(header_.type);
    for_each_value([&](Index p, Index diagonal, Index j, Index /*k*/) {
      const Index i = j - offsets[diagonal];
      if (i < 0 || i >= header_.rows || j >= header_.cols) return;
      std::memmove(&matrix.values[rows.size() * size], &matrix.values[p * size], size);
      *rows.extend(1) = static_cast<std::int32_t>(i);
      *matrix.columns.extend(1) = static_cast<std::int32_t>(j);
    });
    matrix.values.shrink_to(rows.size() * size);
  }

  std::shared_ptr<Archive> archive_;
  MemberIndices members_;
  ReadSettings settings_;
  std::string format_;
  BinaryArray data_;
  MatrixHeader header_;
};

}  // namespace

bool is_sparse_npz(const MemberIndices& members) {
  const auto has = [&](const char* name) { return members.count(name) != 0; };
  return has("format.npy") && has("shape.npy") && has("data.npy") &&
         (has("indices.npy") || has("row.npy") || has("coords.npy") || has("offsets.npy"));
}

OpenFile open_sparse_npz(std::shared_ptr<Archive> archive, MemberIndices members,
                         const ReadSettings& settings) {
  return std::make_unique<SparseNpzFile>(std::move(archive), std::move(members), settings);
}

}  // namespace rangeholder::cli
