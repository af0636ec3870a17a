// Tells a file's format, and unpacks it until a matrix is reached.

#include "cli/read/matrix_file.hpp"

#include <algorithm>
#include <limits>

#include "cli/read/members.hpp"
#include "cli/read/npy.hpp"
#include "cli/read/text.hpp"

namespace rangeholder::cli {
namespace {

/// Enough for a compressed file in a compressed archive. A file can unpack to itself.
constexpr int most_layers = 4;

/// Runs a step that reads the bytes. Damage shows first as nonsense in the data, and only later
/// in a checksum, so after any other complaint the checksum has the last word.
template <class Step>
auto blaming_damage(Bytes& bytes, const Step& step) {
  constexpr Index bytes_to_check = Index{256} << 20;  // It keeps a refusal to a second or so.
  try {
    return step();
  } catch (const Damaged&) {
    throw;
  } catch (const BadInput& complaint) {
    try {
      bytes.check_rest(bytes_to_check);
    } catch (const Damaged&) {
      throw;
    } catch (const BadInput&) {
      throw complaint;  // NOLINT(misc-throw-by-value-catch-by-reference): a limit is no better.
    }
    throw;
  }
}

/// A matrix whose values are handed over only if the checksums around them hold.
class CheckedFile final : public MatrixFile {
 public:
  CheckedFile(OpenFile file, SharedBytes bytes)
      : file_(std::move(file)), bytes_(std::move(bytes)) {}

  MatrixHeader header() const override { return file_->header(); }
  std::string key() const override { return file_->key(); }

  StoredMatrix read(const Precision& precision) override {
    StoredMatrix matrix = blaming_damage(*bytes_, [&] { return file_->read(precision); });
    bytes_->check_rest(std::numeric_limits<Index>::max());
    return matrix;
  }

 private:
  OpenFile file_;
  SharedBytes bytes_;
};

OpenFile open_unpacked(const SharedBytes& bytes, const std::string& name,
                       const ReadSettings& settings) {
  if (is_safetensors(*bytes)) return open_safetensors(bytes, settings);
  if (settings.key) refuse("holds one array, which has no name; leave out --key");
  if (starts_with(bytes->peek(npy_magic.size()), npy_magic)) return open_npy(bytes, settings);
  return open_text(bytes, name, settings);
}

}  // namespace

OpenFile open_text(const SharedBytes& bytes, const std::string& name,
                   const ReadSettings& settings) {
  constexpr Index bytes_to_judge = 4096;
  const std::string_view start = bytes->peek(bytes_to_judge);
  if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff")) {
    refuse("is UTF-16; save it as UTF-8");
  }
  // Read as a table, a list of coordinates would give a wrong matrix.
  const std::string lower = lower_case(start);
  const bool matrix_market = lower.find("%matrixmarket") != std::string::npos ||
                             lower.find("% matrixmarket") != std::string::npos ||
                             ends_with(lower_case(name), ".mtx") ||
                             name.find(".mtx.") != std::string::npos;
  if (!matrix_market && start.find('\0') != std::string_view::npos) {
    refuse("is binary, and is not .npy, .npz, safetensors, tar, zip, gzip, bzip2, xz or zstd");
  }
  if (starts_with(start, "\xef\xbb\xbf")) bytes->seek(3);  // A byte-order mark.
  settings.limits.check_unpacked(bytes->size().value_or(0));
  return matrix_market ? open_matrix_market(bytes, settings) : open_table(bytes, settings);
}

OpenFile open_matrix(const SharedBytes& bytes, const std::string& name,
                     const ReadSettings& settings, int depth) {
  return blaming_damage(*bytes, [&]() -> OpenFile {
    if (bytes->peek(1).empty()) refuse("is empty");
    const bool raw_data = starts_with(bytes->peek(npy_magic.size()), npy_magic);
    const Packing packing = raw_data || is_safetensors(*bytes) ? Packing::none : packing_of(*bytes);
    if (packing == Packing::none) {
      return std::make_unique<CheckedFile>(open_unpacked(bytes, name, settings), bytes);
    }
    if (depth == most_layers) refuse("is packed more than ", most_layers, " times over");
    if (has_members(packing)) return open_member(bytes, packing, name, settings, depth + 1);
    return open_matrix(decompressed(bytes, packing, settings.limits), name, settings, depth + 1);
  });
}

OpenFile open_matrix(const std::filesystem::path& path, const ReadSettings& settings) {
  return open_matrix(open_bytes(path), path.filename().string(), settings, 0);
}

}  // namespace rangeholder::cli
