#pragma once

// An array of binary numbers, as .npy and safetensors files hold them.

#include <functional>
#include <optional>
#include <vector>

#include "cli/read/matrix_file.hpp"

namespace rangeholder::cli {

struct Dtype {
  /// Writes `count` real numbers, or halves of complex ones, and maybe their remainders.
  void (*decode)(const char* bytes, Index count, double* parts, double* remainders);
  Index part_bytes;
  ElementType type;  ///< One that holds its values.
  bool integers = false;
  bool has_remainders = false;  ///< Whether float64 cannot hold all of its values.

  Index bytes() const { return part_bytes * parts_of(type); }
};

/// A type by NumPy's code for it, such as "f4" or "i8", or by "bf2" for bfloat16.
std::optional<Dtype> dtype_of(std::string_view code);

struct BinaryArray {
  Dtype dtype{};
  bool swapped = false;  ///< Whether its byte order differs from the machine's.
  bool row_major = true;
  std::vector<Index> shape;

  /// The number of entries, or the largest Index if it is more.
  Index entries() const;

  /// Refuses an array that is not a matrix or a vector. A vector is a column.
  MatrixHeader as_matrix() const;

  /// Refuses if there are fewer bytes than that of its values.
  void check_whole(Index bytes) const;

  /// Reads the values in runs, and calls take(parts, entries, remainders) as ValueWriter::append.
  using Take = std::function<void(const double*, Index, const double*)>;
  void decode(Bytes& bytes, const Take& take) const;

  /// Reads the values into a matrix that has none.
  void read_into(Bytes& bytes, StoredMatrix& matrix) const;

  /// Reads the values as a dense matrix.
  StoredMatrix read_matrix(Bytes& bytes, const Precision& precision, const Limits& limits) const;
};

constexpr bool machine_is_little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

}  // namespace rangeholder::cli
