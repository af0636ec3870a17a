#pragma once

// NumPy's format, versions 1 to 3.

#include <string_view>

#include "cli/read/binary_array.hpp"

namespace rangeholder::cli {

constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  std::string descr;  ///< NumPy's name for the type, such as "<f8".
  bool fortran_order;
  std::vector<Index> shape;
};

NpyHeader read_npy_header(Bytes& bytes);

/// Reads the header of an array of numbers. If the size of the bytes is known, it must fit.
BinaryArray read_npy_array(Bytes& bytes);

/// Refuses if anything follows an array's values.
void check_npy_end(Bytes& bytes);

/// NumPy's name for a type, in the machine's byte order.
std::string npy_descr(ElementType type);
std::string npy_descr_of_indices();

/// The header of a column-major array. NumPy reads a shape written as (2, 3, ) but never writes one
/// that way. That is how we recognise our own files, so do not change a byte of it.
std::string npy_header(const std::string& descr, const std::vector<Index>& shape);

}  // namespace rangeholder::cli
