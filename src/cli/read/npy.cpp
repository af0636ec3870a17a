#include "cli/read/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace rangeholder::cli {
namespace {

constexpr char native_order = machine_is_little_endian ? '<' : '>';

/// The header is a Python literal: {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderText {
 public:
  explicit HeaderText(std::string text) : text_(std::move(text)) {
    std::replace(text_.begin(), text_.end(), '"', '\'');
    text_.erase(std::remove(text_.begin(), text_.end(), ' '), text_.end());
  }

  std::string descr() const {
    const auto value = value_of("descr");
    if (value[0] != '\'') refuse("holds records with named fields, not a matrix");
    return std::string(value.substr(1, std::min<std::size_t>(value.find('\'', 1) - 1, 32)));
  }

  bool fortran_order() const {
    const auto value = value_of("fortran_order");
    if (value.rfind("True", 0) == 0) return true;
    if (value.rfind("False", 0) == 0) return false;
    refuse("has a .npy header whose 'fortran_order' is neither True nor False");
  }

  std::vector<Index> shape() const {
    auto rest = value_of("shape");
    const auto take = [&rest](char c) {
      const bool found = !rest.empty() && rest[0] == c;
      if (found) rest.remove_prefix(1);
      return found;
    };
    if (!take('(')) refuse("has a .npy header whose 'shape' is not a tuple");
    constexpr std::size_t most_dimensions = 64;  // NumPy's own limit.
    std::vector<Index> shape;
    while (!take(')')) {
      Index extent = -1;
      const auto* const end = std::from_chars(rest.data(), rest.data() + rest.size(), extent).ptr;
      if (extent < 0 || shape.size() == most_dimensions) {
        refuse("has a .npy header whose 'shape' is not a few whole numbers");
      }
      shape.push_back(extent);
      rest.remove_prefix(end - rest.data());
      take('L');  // Python 2 wrote long integers with this suffix.
      take(',');
    }
    return shape;
  }

 private:
  /// The text from the start of a key's value on. It is not empty.
  std::string_view value_of(const std::string& key) const {
    const std::string label = "'" + key + "':";
    const auto at = text_.find(label);
    if (at == std::string::npos || at + label.size() == text_.size()) {
      refuse("has a .npy header with no '", key, "'");
    }
    return std::string_view(text_).substr(at + label.size());
  }

  std::string text_;
};

[[noreturn]] void refuse_more_bytes() {
  refuse("has more bytes after its array; was more than one array saved in it?");
}

class NpyFile final : public MatrixFile {
 public:
  NpyFile(SharedBytes bytes, const Limits& limits)
      : bytes_(std::move(bytes)),
        limits_(limits),
        array_(read_npy_array(*bytes_)),
        header_(array_.as_matrix()) {}

  MatrixHeader header() const override { return header_; }

  StoredMatrix read(const Precision& precision) override {
    StoredMatrix matrix = array_.read_matrix(*bytes_, precision, limits_);
    check_npy_end(*bytes_);
    return matrix;
  }

 private:
  SharedBytes bytes_;
  Limits limits_;
  BinaryArray array_;
  MatrixHeader header_;
};

}  // namespace

NpyHeader read_npy_header(Bytes& bytes) {
  constexpr Index longest_header = 1 << 20;
  const std::string start = bytes.take(npy_magic.size() + 2);
  if (!starts_with(start, npy_magic)) refuse("is not a .npy file");
  const int version = static_cast<unsigned char>(start[npy_magic.size()]);
  if (version < 1 || version > 3) refuse("is .npy version ", version, "; 1 to 3 can be read");
  const Index length = bytes.take_little_endian(version == 1 ? 2 : 4);
  if (length > longest_header) refuse("has a .npy header of ", length, " bytes, over 1 MiB");
  const HeaderText text(bytes.take(length));
  return {text.descr(), text.fortran_order(), text.shape()};
}

BinaryArray read_npy_array(Bytes& bytes) {
  const auto [descr, fortran_order, shape] = read_npy_header(bytes);
  const bool has_order = descr.find_first_of("<>|=") == 0;
  const std::optional<Dtype> dtype = dtype_of(descr.substr(has_order ? 1 : 0));
  if (!dtype) {
    refuse("has dtype ", in_quotes(descr),
           "; only float, complex, integer and bool types can be read");
  }
  const bool swapped = (descr[0] == '<' || descr[0] == '>') && descr[0] != native_order;
  BinaryArray array{*dtype, swapped, !fortran_order, shape};
  if (const auto size = bytes.size()) {
    const Index left = *size - bytes.position();
    array.check_whole(left);
    if (array.entries() * dtype->bytes() < left) refuse_more_bytes();
  }
  return array;
}

void check_npy_end(Bytes& bytes) {
  if (!bytes.peek(1).empty()) refuse_more_bytes();
}

OpenFile open_npy(SharedBytes bytes, const ReadSettings& settings) {
  return std::make_unique<NpyFile>(std::move(bytes), settings.limits);
}

std::string npy_descr(ElementType type) {
  return joined(native_order, is_complex(type) ? 'c' : 'f', bytes_of(type));
}

std::string npy_descr_of_indices() { return joined(native_order, 'i', sizeof(Index)); }

std::string npy_header(const std::string& descr, const std::vector<Index>& shape) {
  std::string text = "{'descr': '" + descr + "', 'fortran_order': True, 'shape': (";
  for (const Index extent : shape) text += std::to_string(extent) + ", ";
  text += "), }";
  // With the magic, the version and the length, the header fills a multiple of 64 bytes.
  text.resize((text.size() + 11 + 63) / 64 * 64 - 11, ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()), 0};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace rangeholder::cli
