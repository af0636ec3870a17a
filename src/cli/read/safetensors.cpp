// Hugging Face's safetensors: the length of a header, the header in JSON, and then the data.

#include <map>
#include <nlohmann/json.hpp>

#include "cli/read/binary_array.hpp"
#include "cli/read/named_arrays.hpp"

namespace rangeholder::cli {
namespace {

constexpr int length_bytes = 8;

/// A tensor takes about 100 bytes of the header, and 20 times that once it is parsed.
constexpr Index longest_tensor_list = 16 << 20;

struct Tensor {
  std::string dtype;
  std::vector<Index> shape;
  Index first_byte;
  Index end_byte;
};

std::vector<Index> whole_numbers(const nlohmann::json& list) {
  constexpr std::size_t most_dimensions = 64;       // As in NumPy and PyTorch.
  constexpr std::uint64_t largest = INT64_MAX / 2;  // An offset can then be added to it.
  const auto is_whole = [](const nlohmann::json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= largest;
  };
  if (!list.is_array() || list.size() > most_dimensions ||
      !std::all_of(list.begin(), list.end(), is_whole)) {
    refuse("is corrupt: a shape or an offset in its safetensors header is not whole numbers");
  }
  return list.get<std::vector<Index>>();
}

std::map<std::string, Tensor> read_tensor_list(Bytes& bytes) {
  const Index length = bytes.take_little_endian(length_bytes);
  if (length > longest_tensor_list) {
    refuse("has a safetensors header of ", length, " bytes, over 16 MiB");
  }
  std::map<std::string, Tensor> tensors;
  try {
    const auto header = nlohmann::json::parse(bytes.take(length));
    for (const auto& [name, fields] : header.items()) {
      if (name == "__metadata__") continue;
      const std::vector<Index> offsets = whole_numbers(fields.at("data_offsets"));
      if (offsets.size() != 2) refuse("is corrupt: ", quoted_name(name), " needs two offsets");
      tensors[name] = {fields.at("dtype").get<std::string>(), whole_numbers(fields.at("shape")),
                       offsets[0], offsets[1]};
    }
  } catch (const nlohmann::json::exception& error) {
    constexpr std::size_t longest_cause = 150;
    refuse("is corrupt: its safetensors header cannot be read (",
           printable(std::string_view(error.what()).substr(0, longest_cause)), ")");
  }
  return tensors;
}

std::string chosen_name(const std::map<std::string, Tensor>& tensors,
                        const std::optional<std::string>& key) {
  if (tensors.empty()) refuse("holds no tensor");
  if (key && tensors.count(*key) != 0) return *key;
  if (!key && tensors.size() == 1) return tensors.begin()->first;
  std::vector<NamedArray> arrays;
  arrays.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) arrays.push_back({name, shape_text(tensor.shape)});
  refuse_and_list(
      key ? "has no array " + quoted_name(*key) : joined("holds ", tensors.size(), " arrays"),
      arrays);
}

BinaryArray array_of(const Tensor& tensor) {
  static const std::map<std::string, std::string_view> codes = {
      {"F16", "f2"},  {"BF16", "bf2"}, {"F32", "f4"}, {"F64", "f8"}, {"C64", "c8"},
      {"BOOL", "b1"}, {"I8", "i1"},    {"I16", "i2"}, {"I32", "i4"}, {"I64", "i8"},
      {"U8", "u1"},   {"U16", "u2"},   {"U32", "u4"}, {"U64", "u8"}};
  const auto code = codes.find(tensor.dtype);
  const std::optional<Dtype> dtype = code == codes.end() ? std::nullopt : dtype_of(code->second);
  if (!dtype) {
    refuse("has dtype ", in_quotes(tensor.dtype),
           "; only floats of 16 bits or more, integers and bool can be read");
  }
  BinaryArray array{*dtype, !machine_is_little_endian, true, tensor.shape};
  const Index size = tensor.end_byte - tensor.first_byte;
  if (size % dtype->bytes() != 0 || size / dtype->bytes() != array.entries()) {
    refuse("is corrupt: the tensor's offsets do not fit its shape");
  }
  return array;
}

class SafetensorsFile final : public MatrixFile {
 public:
  SafetensorsFile(SharedBytes bytes, const ReadSettings& settings)
      : bytes_(std::move(bytes)), limits_(settings.limits) {
    const auto tensors = read_tensor_list(*bytes_);
    const Index data_start = bytes_->position();
    for (const auto& named : tensors) end_ = std::max(end_, data_start + named.second.end_byte);
    check_reaches_end(bytes_->size().value_or(end_));
    name_ = chosen_name(tensors, settings.key);
    start_ = data_start + tensors.at(name_).first_byte;
    array_ = array_of(tensors.at(name_));
    header_ = array_.as_matrix();
  }

  MatrixHeader header() const override { return header_; }
  std::string key() const override { return name_; }

  StoredMatrix read(const Precision& precision) override {
    bytes_->seek(start_);
    StoredMatrix matrix = array_.read_matrix(*bytes_, precision, limits_);
    bytes_->seek(end_);
    check_reaches_end(bytes_->position());
    return matrix;
  }

 private:
  void check_reaches_end(Index size) const {
    if (size < end_) refuse("is cut short: it has ", size, " of its ", end_, " bytes");
  }

  SharedBytes bytes_;
  Limits limits_;
  std::string name_;
  BinaryArray array_;
  MatrixHeader header_;
  Index start_ = 0;
  Index end_ = 0;  ///< Of the last tensor in the file.
};

}  // namespace

bool is_safetensors(Bytes& bytes) {
  using namespace std::string_view_literals;
  constexpr std::string_view high_bytes_and_brace = "\0\0\0\0{"sv;
  const std::string_view start = bytes.peek(length_bytes + 1);
  return start.size() > length_bytes && ends_with(start, high_bytes_and_brace);
}

OpenFile open_safetensors(SharedBytes bytes, const ReadSettings& settings) {
  return std::make_unique<SafetensorsFile>(std::move(bytes), settings);
}

}  // namespace rangeholder::cli
