#pragma once

#include <fstream>
#include <string_view>

#include "cli/matrix_file.hpp"

namespace rangeholder::cli {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy's format, versions 1 to 3. `bytes` is the size of the file.
std::unique_ptr<MatrixFile> open_npy(std::ifstream in, Index bytes);

/// The header of a column-major array. NumPy reads a shape written as (2, 3, ) but never writes one
/// that way. That is how we recognise our own files, so do not change a byte of it.
std::string npy_header(ElementType type, const std::vector<Index>& shape);

}  // namespace rangeholder::cli
