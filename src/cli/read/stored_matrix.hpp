#pragma once

// A file's matrix in the host's memory, and the rounding of its values to a scalar type.

#include <cstdint>
#include <string>

#include "cli/read/array.hpp"
#include "cli/read/settings.hpp"

namespace rangeholder::cli {

struct MatrixHeader {
  static constexpr Index unknown = -1;

  Index rows = 0;  ///< Of a table, `unknown` until it has been read.
  Index cols = 0;
  ElementType type = ElementType::float64;  ///< A type that holds the file's values.
  bool row_major = false;                   ///< The order of a dense matrix's values.
  bool sparse = false;                      ///< Whether the file leaves out its zeros.
  bool integers = false;

  /// Such as "3 x 4".
  std::string shape() const;
};

/// How a file's values are to be held.
struct Precision {
  ElementType type;
  /// Whether to keep what rounding drops from a dense matrix's integers, for centring them.
  bool exact_integers = false;
};

struct StoredMatrix {
  StoredMatrix(const MatrixHeader& of_file, const Precision& held_in)
      : header(of_file), precision(held_in) {}

  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(values.data());
  }
  Index entries() const { return values.size() / bytes_of(precision.type); }

  MatrixHeader header;
  Precision precision;
  Array<char> values;  ///< All are finite.
  /// For each entry, what its real part lacks of the file's integer. It is empty if none lacks any.
  Array<double> remainders;
  double loss = 0;  ///< The Frobenius norm of what rounding has changed, other than `remainders`.

  /// The compressed rows of a sparse matrix. Within a row, the columns rise strictly.
  Array<Index> offsets;
  Array<std::int32_t> columns;
};

/// Refuses a dense matrix that would pass the limit on memory.
void check_dense_size(const MatrixHeader& header, ElementType type, const Limits& limits);

/// Appends values to a matrix in their stored order, and refuses those that its type cannot hold.
class ValueWriter {
 public:
  explicit ValueWriter(StoredMatrix& matrix) : matrix_(&matrix) {}

  /// Takes the real and any imaginary part of each entry. An integer above 2^53 is its real part
  /// plus its remainder. `remainders` may be null if all are zero.
  void append(const double* parts, Index entries, const double* remainders = nullptr);

  /// Checks the last `entries` values, which the caller has appended in the matrix's own type.
  void check_last(Index entries) const;

  /// Notes that a number of the file was too small for float64, and was taken as zero.
  void note_underflow() { underflow_ = true; }

  /// Call it after the last entry.
  void finish();

 private:
  template <class Real>
  void round(const double* parts, Index entries, const double* remainders);
  std::string name_of_entry(Index position) const;

  StoredMatrix* matrix_;
  double squared_loss_ = 0;
  double largest_narrowed_ = 0;
  bool underflow_ = false;
};

/// The matrix in another precision. It must be held in its file's type.
StoredMatrix converted(StoredMatrix matrix, const Precision& precision);

/// The matrix with its zeros written out, if it is sparse.
StoredMatrix made_dense(StoredMatrix matrix, const Limits& limits);

}  // namespace rangeholder::cli
