#include "cli/read/binary_array.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "cli/read/named_arrays.hpp"

namespace rangeholder::cli {
namespace {

/// A run of this many entries stays in the cache between its passes.
constexpr Index entries_a_run = 1 << 14;

template <class To, class From>
To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
double plain_value(T value) {
  return static_cast<double>(value);
}

double bool_value(std::uint8_t byte) { return byte == 0 ? 0 : 1; }

/// bfloat16 is the upper half of a float.
double bfloat16_value(std::uint16_t bits) { return same_bits<float>(std::uint32_t{bits} << 16); }

/// IEEE binary16: a sign, five bits of exponent and ten of fraction.
double half_value(std::uint16_t bits) {
  const std::uint32_t size = bits & 0x7fffU;
  if (size >= 0x7c00) return HUGE_VAL;
  // In a float's fields it is right but for the exponent's bias, which is 127 there and 15 here.
  return same_bits<float>((bits & 0x8000U) << 16 | size << 13) * 0x1p112;
}

template <class T>
constexpr bool is_too_wide = std::numeric_limits<T>::digits > std::numeric_limits<double>::digits;

template <class T, double (*value_of)(T) = plain_value<T>>
void decode_all(const char* bytes, Index count, double* parts,
                [[maybe_unused]] double* remainders) {
  for (Index i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, bytes + i * sizeof value, sizeof value);
    parts[i] = value_of(value);
    if constexpr (is_too_wide<T>) {  // Each half of the integer is exact in a double.
      const T low = value % (T{1} << 32);
      remainders[i] = (static_cast<double>(value - low) - parts[i]) + static_cast<double>(low);
    }
  }
}

template <class T>
Dtype integer_dtype() {
  return {decode_all<T>, sizeof(T), ElementType::float64, true, is_too_wide<T>};
}

}  // namespace

std::optional<Dtype> dtype_of(std::string_view code) {
  using E = ElementType;
  static const std::map<std::string_view, Dtype> known = {
      {"f2", {decode_all<std::uint16_t, half_value>, 2, E::float32}},
      {"bf2", {decode_all<std::uint16_t, bfloat16_value>, 2, E::float32}},
      {"f4", {decode_all<float>, 4, E::float32}},
      {"f8", {decode_all<double>, 8, E::float64}},
      {"c8", {decode_all<float>, 4, E::complex64}},
      {"c16", {decode_all<double>, 8, E::complex128}},
      {"b1", {decode_all<std::uint8_t, bool_value>, 1, E::float64}},
      {"i1", integer_dtype<std::int8_t>()},
      {"i2", integer_dtype<std::int16_t>()},
      {"i4", integer_dtype<std::int32_t>()},
      {"i8", integer_dtype<std::int64_t>()},
      {"u1", integer_dtype<std::uint8_t>()},
      {"u2", integer_dtype<std::uint16_t>()},
      {"u4", integer_dtype<std::uint32_t>()},
      {"u8", integer_dtype<std::uint64_t>()}};
  const auto found = known.find(code);
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

Index BinaryArray::entries() const {
  Index product = 1;
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(product, extent, &product)) product = INT64_MAX;
  }
  return product;
}

MatrixHeader BinaryArray::as_matrix() const {
  if (shape.empty() || shape.size() > 2) refuse("holds a ", shape.size(), "-D array, not a matrix");
  if (*std::max_element(shape.begin(), shape.end()) > max_file_extent) {
    refuse("has the shape ", shape_text(shape), ", and the most rows or columns is ",
           max_file_extent);
  }
  return {shape[0], shape.size() == 2 ? shape[1] : 1, dtype.type, row_major, false, dtype.integers};
}

void BinaryArray::check_whole(Index bytes) const {
  if (entries() <= bytes / dtype.bytes()) return;
  refuse("is cut short: its array has ", entries(), " entries, but the file holds ",
         bytes / dtype.bytes());
}

void BinaryArray::decode(Bytes& bytes, const Take& take) const {
  const Index run = std::min(entries_a_run, entries());
  std::vector<char> raw(run * dtype.bytes());
  std::vector<double> parts(run * parts_of(dtype.type));
  std::vector<double> remainders(dtype.has_remainders ? run : 0);
  for (Index done = 0; done < entries(); done += run) {
    const Index count = std::min(run, entries() - done);
    const Index size = bytes.read(raw.data(), count * dtype.bytes());
    if (size < count * dtype.bytes()) check_whole(done * dtype.bytes() + size);
    for (Index at = 0; swapped && at < size; at += dtype.part_bytes) {
      std::reverse(raw.data() + at, raw.data() + at + dtype.part_bytes);
    }
    dtype.decode(raw.data(), count * parts_of(dtype.type), parts.data(), remainders.data());
    take(parts.data(), count, dtype.has_remainders ? remainders.data() : nullptr);
  }
}

void BinaryArray::read_into(Bytes& bytes, StoredMatrix& matrix) const {
  const ElementType type = matrix.precision.type;
  matrix.values.reserve(entries() * bytes_of(type));
  ValueWriter writer(matrix);
  if (dtype.type == type && dtype.bytes() == bytes_of(type) && !dtype.integers && !swapped) {
    for (Index done = 0; done < entries(); done += entries_a_run) {
      const Index count = std::min(entries_a_run, entries() - done);
      const Index wanted = count * dtype.bytes();
      const Index size = bytes.read(matrix.values.extend(wanted), wanted);
      if (size < wanted) check_whole(done * dtype.bytes() + size);
      writer.check_last(count);
    }
  } else {
    decode(bytes, [&](const double* parts, Index count, const double* remainders) {
      writer.append(parts, count, remainders);
    });
  }
  writer.finish();
}

StoredMatrix BinaryArray::read_matrix(Bytes& bytes, const Precision& precision,
                                      const Limits& limits) const {
  StoredMatrix matrix(as_matrix(), precision);
  check_dense_size(matrix.header, precision.type, limits);
  read_into(bytes, matrix);
  return matrix;
}

}  // namespace rangeholder::cli
