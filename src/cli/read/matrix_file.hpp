#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "backend/interface.hpp"
#include "cli/read/bytes.hpp"
#include "cli/read/stored_matrix.hpp"

namespace rangeholder::cli {

/// An open file whose header has been read and checked. Its errors do not name the file.
class MatrixFile : public detail::Interface {
 public:
  virtual MatrixHeader header() const = 0;

  /// Reads the values. Call it only once. The type must be complex if the file's is.
  virtual StoredMatrix read(const Precision& precision) = 0;

  /// The name of the array, if it was taken from a file that names its arrays.
  virtual std::string key() const { return {}; }
};

using OpenFile = std::unique_ptr<MatrixFile>;

/// Opens a file, or standard input for "-". Its first bytes tell the format.
OpenFile open_matrix(const std::filesystem::path& path, const ReadSettings& settings = {});

/// The same for bytes of that name, which lie inside `depth` archives or compressed files.
OpenFile open_matrix(const SharedBytes& bytes, const std::string& name,
                     const ReadSettings& settings, int depth);

/// The formats. Each starts at the first byte.
OpenFile open_npy(SharedBytes bytes, const ReadSettings& settings);
OpenFile open_safetensors(SharedBytes bytes, const ReadSettings& settings);
OpenFile open_matrix_market(SharedBytes bytes, const ReadSettings& settings);
OpenFile open_table(SharedBytes bytes, const ReadSettings& settings);

/// Opens Matrix Market or a table, whichever the text or its name shows.
OpenFile open_text(const SharedBytes& bytes, const std::string& name, const ReadSettings& settings);

/// Whether the bytes start as a safetensors file does.
bool is_safetensors(Bytes& bytes);

}  // namespace rangeholder::cli
