#pragma once

#include <fstream>
#include <string_view>

#include "cli/matrix_file.hpp"

namespace rangeholder::cli {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy's format, versions 1 to 3. `bytes` is the size of the file.
std::unique_ptr<MatrixFile> open_npy(std::ifstream in, Index bytes);

/// All that precedes the entries of an array in column-major order. NumPy reads its shape,
/// (2, 3, ), but never writes one so. We know our files by that, so keep every byte as it is.
std::string npy_header(ElementType type, const std::vector<Index>& shape);

}  // namespace rangeholder::cli
