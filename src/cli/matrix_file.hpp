#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "backend/interface.hpp"

namespace rangeholder::cli {

using Index = std::int64_t;

/// The user's file or request is at fault: exit status 2.
class BadInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  throw BadInput(text.str());
}

/// Some of a file's text, in quotes, as it can safely be shown on a terminal.
std::string in_quotes(std::string_view text);

enum class ElementType { float32, float64, complex64, complex128 };

const char* to_string(ElementType type);

constexpr ElementType type_with(bool complex, bool double_precision) {
  if (complex) return double_precision ? ElementType::complex128 : ElementType::complex64;
  return double_precision ? ElementType::float64 : ElementType::float32;
}

inline bool is_complex(ElementType type) {
  return type == ElementType::complex64 || type == ElementType::complex128;
}

/// A finite value to add at a position, which counts from zero and lies inside the matrix.
struct Entry {
  Index row;
  Index col;
  double real;
  double imag;
  double remainder = 0;  ///< An integer above 2^53 is real + remainder.
};

/// Gathers entries, and hands them on in batches.
class EntrySink {
 public:
  using Consumer = std::function<void(const std::vector<Entry>&)>;
  explicit EntrySink(Consumer consumer) : consumer_(std::move(consumer)) {}

  void add(const Entry& entry) {
    batch_.push_back(entry);
    if (batch_.size() == batch_size) flush();
  }
  void flush() {
    consumer_(batch_);
    batch_.clear();
  }

 private:
  static constexpr std::size_t batch_size = 1024;  // It makes the indirect call negligible.
  Consumer consumer_;
  std::vector<Entry> batch_;
};

struct MatrixHeader {
  Index rows = 0;
  Index cols = 0;
  ElementType type = ElementType::float64;  ///< A type that holds the file's values.
  bool row_major = false;                   ///< The order in which the entries come.
  bool sparse = false;                      ///< Whether the file leaves out its zeros.
  Index listed = 0;                         ///< If sparse, a bound on the number of entries.
  int integer_bits = 0;  ///< The width of its values if they are integers, and otherwise zero.
};

/// An open file whose header has been read and checked. Its errors do not name the file.
class MatrixFile : public detail::Interface {
 public:
  virtual MatrixHeader header() const = 0;

  /// Gives the entries from the first on, each time that it is called. A file that is not sparse
  /// gives every position once.
  virtual void read(EntrySink& sink) = 0;

  /// Reads the whole file, and calls visit(entry) for each entry.
  template <class Visit>
  void for_each_entry(const Visit& visit) {
    EntrySink sink([&](const std::vector<Entry>& entries) {
      for (const Entry& entry : entries) visit(entry);
    });
    read(sink);
    sink.flush();
  }
};

/// The most rows or columns that a file may have.
constexpr Index max_file_extent = 2147483647;

/// Opens a file in NIST's Matrix Market format, array or coordinate. `bytes` is its size.
std::unique_ptr<MatrixFile> open_matrix_market(std::ifstream in, Index bytes);

/// Opens a .npy or Matrix Market file, telling them apart by their first bytes.
std::unique_ptr<MatrixFile> open_matrix(const std::filesystem::path& path);

}  // namespace rangeholder::cli
