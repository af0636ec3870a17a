// libFuzzer's entry to the file readers. Whatever the bytes, a reader must refuse them with a
// message that is safe to print, or give finite entries that lie inside the matrix.
//
// The first byte chooses the settings. It can also have the rest packed as an archive's members,
// since random changes to a packed archive seldom get past its checksums.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string_view>

#include "cli/read/matrix_file.hpp"
#include "support/packing.hpp"

namespace {

namespace cli = rangeholder::cli;

void require(bool holds) {
  if (!holds) std::abort();
}

void require_printable(std::string_view text) {
  require(!text.empty() && std::all_of(text.begin(), text.end(),
                                       [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
}

/// Members are written as ===NAME=== and then their bytes.
rangeholder::test::Members members_in(std::string_view text) {
  constexpr std::string_view fence = "===";
  const auto take = [&] {
    const std::string_view part = text.substr(0, text.find(fence));
    text.remove_prefix(std::min(part.size() + fence.size(), text.size()));
    return std::string(part);
  };
  rangeholder::test::Members members;
  for (take(); !text.empty();) {
    const std::string name = "./" + cli::printable(take().substr(0, 64));
    members.emplace_back(name, name.back() == '/' ? "" : take());
  }
  return members;
}

void check_sparse(const cli::StoredMatrix& matrix) {
  const cli::Index rows = matrix.header.rows;
  require(matrix.offsets.size() == rows + 1 && matrix.offsets[0] == 0 &&
          matrix.offsets[rows] == matrix.entries() && matrix.columns.size() == matrix.entries());
  for (cli::Index i = 0; i < rows; ++i) {
    require(matrix.offsets[i] <= matrix.offsets[i + 1]);
    cli::Index previous = -1;
    for (cli::Index p = matrix.offsets[i]; p < matrix.offsets[i + 1]; ++p) {
      require(previous < matrix.columns[p] && matrix.columns[p] < matrix.header.cols);
      previous = matrix.columns[p];
    }
  }
}

void read_all(const std::string& path, unsigned choices) {
  cli::ReadSettings settings;
  settings.limits.memory = 1 << 20;
  settings.note = require_printable;
  if ((choices & 1U) != 0) settings.key = "a";
  if ((choices & 2U) != 0) settings.table = {true, (choices & 4U) != 0, ','};
  const auto file = cli::open_matrix(path, settings);
  const cli::ElementType own = file->header().type;
  const cli::ElementType type = (choices & 8U) != 0 ? cli::ElementType::complex64 : own;
  const cli::StoredMatrix matrix = file->read({type, true});
  if (matrix.header.sparse) {
    check_sparse(matrix);
  } else {
    require(matrix.entries() == matrix.header.rows * matrix.header.cols);
  }
  require(matrix.remainders.size() == 0 || matrix.remainders.size() == matrix.entries());
  cli::with_real(type, [&](auto real) {
    const auto* const parts = matrix.data<decltype(real)>();
    require(std::all_of(parts, parts + matrix.entries() * cli::parts_of(type),
                        [](double x) { return std::isfinite(x); }));
  });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
  if (size == 0) return 0;
  const unsigned choices = data[0];
  std::string bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  if ((choices & 16U) != 0) bytes = rangeholder::test::tar(members_in(bytes));
  static const int memory_file = memfd_create("input", 0);
  require(ftruncate(memory_file, 0) == 0 &&
          pwrite(memory_file, bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size()));
  try {
    read_all("/proc/self/fd/" + std::to_string(memory_file), choices);
  } catch (const cli::BadInput& refusal) {
    require_printable(refusal.what());
  }
  return 0;
}
