#include "cli/matrix_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "cli/npy.hpp"

namespace rangeholder::cli {

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest_quotation = 40;
  std::string start(text.substr(0, longest_quotation));
  std::replace_if(
      start.begin(), start.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + start + "'";
}

const char* to_string(ElementType type) {
  constexpr std::array names = {"float32", "float64", "complex64", "complex128"};
  return names.at(static_cast<std::size_t>(type));
}

std::unique_ptr<MatrixFile> open_matrix(const std::filesystem::path& path) {
  std::error_code error;
  const bool regular = std::filesystem::is_regular_file(path, error);
  if (error) refuse(error.message());
  if (!regular) refuse("is not a regular file");
  std::ifstream in(path, std::ios::binary);
  if (!in) refuse(std::strerror(errno));
  const auto bytes = static_cast<Index>(std::filesystem::file_size(path));
  if (bytes == 0) refuse("is empty");

  std::string start(npy_magic.size(), '\0');
  in.read(start.data(), static_cast<std::streamsize>(start.size()));
  in.clear();
  in.seekg(0);
  const auto starts_with = [&](std::string_view magic) { return start.rfind(magic, 0) == 0; };
  if (starts_with(npy_magic)) return open_npy(std::move(in), bytes);
  if (starts_with("\x1f\x8b") || starts_with("PK\x03\x04")) {
    refuse("is an archive (gzip, zip or .npz); unpack it first");
  }
  if (starts_with("\xff\xfe") || starts_with("\xfe\xff")) refuse("is UTF-16; save it as UTF-8");
  return open_matrix_market(std::move(in), bytes);
}

}  // namespace rangeholder::cli
