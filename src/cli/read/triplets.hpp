#pragma once

#include "cli/read/stored_matrix.hpp"

namespace rangeholder::cli {

/// Refuses a sparse matrix of that many entries that would pass the limit on memory.
void check_sparse_size(const MatrixHeader& header, double entries, ElementType type,
                       const Limits& limits);

/// Turns a list of entries into compressed rows, and sums those at the same position. On entry,
/// the matrix has a column and a value for each of `rows`, and all of them lie inside it.
void compress_rows(StoredMatrix& matrix, Array<std::int32_t> rows, const Workers& workers);

}  // namespace rangeholder::cli
