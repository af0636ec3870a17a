#include "cli/npy.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

namespace rangeholder::cli {
namespace {

constexpr char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

template <class T>
double decode(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<double>(value);
}

/// What `decode` drops from a 64-bit integer. Each half of it is exact in a double.
template <class T>
double decode_remainder(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  const T low = value % (T{1} << 32);
  return (static_cast<double>(value - low) - static_cast<double>(value)) + static_cast<double>(low);
}

double decode_bool(const char* bytes) { return *bytes == 0 ? 0 : 1; }

/// IEEE binary16: a sign, five bits of exponent and ten of fraction.
double decode_half(const char* bytes) {
  const auto bits = static_cast<int>(decode<std::uint16_t>(bytes));
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  if (exponent == 31) return HUGE_VAL;
  const double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 == 0 ? size : -size;
}

struct Dtype {
  double (*decode)(const char*);
  int part_bytes;  ///< Of a real number, or of half a complex one.
  ElementType type;
  int integer_bits = 0;
  double (*decode_remainder)(const char*) = nullptr;
};

template <class T>
Dtype integer_dtype() {
  constexpr int bits = std::numeric_limits<T>::digits;
  Dtype dtype{decode<T>, sizeof(T), ElementType::float64, bits};
  if constexpr (bits > std::numeric_limits<double>::digits) {
    dtype.decode_remainder = decode_remainder<T>;
  }
  return dtype;
}

Dtype find_dtype(const std::string& descr) {
  using E = ElementType;
  const std::map<std::string, Dtype> known = {
      {"f2", {decode_half, 2, E::float32}},        {"f4", {decode<float>, 4, E::float32}},
      {"f8", {decode<double>, 8, E::float64}},     {"c8", {decode<float>, 4, E::complex64}},
      {"c16", {decode<double>, 8, E::complex128}}, {"b1", {decode_bool, 1, E::float64}},
      {"i1", integer_dtype<std::int8_t>()},        {"i2", integer_dtype<std::int16_t>()},
      {"i4", integer_dtype<std::int32_t>()},       {"i8", integer_dtype<std::int64_t>()},
      {"u1", integer_dtype<std::uint8_t>()},       {"u2", integer_dtype<std::uint16_t>()},
      {"u4", integer_dtype<std::uint32_t>()},      {"u8", integer_dtype<std::uint64_t>()}};
  const bool has_order = descr.find_first_of("<>|=") == 0;
  const auto found = known.find(descr.substr(has_order ? 1 : 0));
  if (found == known.end()) {
    refuse("has dtype ", in_quotes(descr),
           "; only float, complex, integer and bool types can be read");
  }
  return found->second;
}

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
    std::vector<Index> shape;
    while (!take(')')) {
      Index extent = -1;
      const auto* const end = std::from_chars(rest.data(), rest.data() + rest.size(), extent).ptr;
      if (extent < 0 || extent > max_file_extent) {
        refuse("has a .npy header whose 'shape' is not whole numbers from 0 to ", max_file_extent);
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

class NpyFile final : public MatrixFile {
 public:
  NpyFile(std::ifstream in, Index bytes) : in_(std::move(in)) {
    const HeaderText text(read_header());
    const std::string descr = text.descr();
    dtype_ = find_dtype(descr);
    swapped_ = (descr[0] == '<' || descr[0] == '>') && descr[0] != native_order;
    const auto shape = text.shape();
    if (shape.empty() || shape.size() > 2) {
      refuse("holds a ", shape.size(), "-D array, not a matrix");
    }
    header_ = {shape[0], shape.size() == 2 ? shape[1] : 1, dtype_.type, !text.fortran_order()};
    header_.integer_bits = dtype_.integer_bits;

    data_start_ = in_.tellg();
    const Index data_bytes = bytes - data_start_;
    const Index entries = header_.rows * header_.cols;
    if (entries > data_bytes / entry_bytes()) {
      refuse("is cut short: a ", header_.rows, " x ", header_.cols, " matrix has ", entries,
             " entries, but the file holds ", data_bytes / entry_bytes());
    }
    if (entries * entry_bytes() < data_bytes) {
      refuse("has ", data_bytes - entries * entry_bytes(), " bytes after its ", header_.rows, " x ",
             header_.cols, " matrix; was more than one array saved in it?");
    }
  }

  MatrixHeader header() const override { return header_; }

  void read(EntrySink& sink) override {
    constexpr Index chunk = 8192;
    in_.seekg(data_start_);
    Entry entry{};
    Index& fast = header_.row_major ? entry.col : entry.row;
    Index& slow = header_.row_major ? entry.row : entry.col;
    const Index run = header_.row_major ? header_.cols : header_.rows;
    for (Index left = header_.rows * header_.cols; left > 0; left -= chunk) {
      std::string bytes = read_bytes(std::min(chunk, left) * entry_bytes());
      for (char* at = bytes.data(); at != bytes.data() + bytes.size(); at += entry_bytes()) {
        decode_value(at, entry);
        if (!std::isfinite(entry.real) || !std::isfinite(entry.imag)) {
          refuse("entry [", entry.row, ", ", entry.col, "] is NaN or infinite");
        }
        sink.add(entry);
        if (++fast == run) {
          fast = 0;
          ++slow;
        }
      }
    }
  }

 private:
  Index entry_bytes() const { return Index{dtype_.part_bytes} * (is_complex(dtype_.type) ? 2 : 1); }

  double decode_part(char* bytes) const {
    if (swapped_) std::reverse(bytes, bytes + dtype_.part_bytes);
    return dtype_.decode(bytes);
  }

  void decode_value(char* bytes, Entry& entry) const {
    entry.real = decode_part(bytes);  // This leaves the bytes in the machine's order.
    if (dtype_.decode_remainder != nullptr) entry.remainder = dtype_.decode_remainder(bytes);
    if (is_complex(dtype_.type)) entry.imag = decode_part(bytes + dtype_.part_bytes);
  }

  std::string read_bytes(Index count) {
    std::string bytes(count, '\0');
    if (!in_.read(bytes.data(), count)) refuse("is cut short");
    return bytes;
  }

  std::string read_header() {
    constexpr Index longest_header = 1 << 20;
    const int version = static_cast<unsigned char>(read_bytes(8)[npy_magic.size()]);
    if (version < 1 || version > 3) refuse("is .npy version ", version, "; 1 to 3 can be read");
    const std::string little_endian = read_bytes(version == 1 ? 2 : 4);
    Index length = 0;
    for (auto byte = little_endian.rbegin(); byte != little_endian.rend(); ++byte) {
      length = length * 256 + static_cast<unsigned char>(*byte);
    }
    if (length > longest_header) refuse("has a .npy header of ", length, " bytes, over 1 MiB");
    return read_bytes(length);
  }

  std::ifstream in_;
  Index data_start_ = 0;
  Dtype dtype_{};
  bool swapped_ = false;
  MatrixHeader header_;
};

}  // namespace

std::unique_ptr<MatrixFile> open_npy(std::ifstream in, Index bytes) {
  return std::make_unique<NpyFile>(std::move(in), bytes);
}

std::string npy_header(ElementType type, const std::vector<Index>& shape) {
  constexpr std::array codes = {"f4", "f8", "c8", "c16"};
  std::string text = std::string("{'descr': '") + native_order + codes.at(static_cast<int>(type)) +
                     "', 'fortran_order': True, 'shape': (";
  for (const Index extent : shape) text += std::to_string(extent) + ", ";
  text += "), }";
  // With the magic, the version and the length, the header fills a multiple of 64 bytes.
  text.resize((text.size() + 11 + 63) / 64 * 64 - 11, ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()), 0};
  return std::string(npy_magic) + version_and_length + text;
}

}  // namespace rangeholder::cli
