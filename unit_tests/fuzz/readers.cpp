// libFuzzer's entry to the file readers. Whatever the bytes, a reader must refuse them with a
// message that is safe to print, or give finite entries that lie inside the matrix.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string_view>

#include "cli/matrix_file.hpp"

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void read_all(const std::string& path) {
  namespace cli = rangeholder::cli;
  const auto file = cli::open_matrix(path);
  const cli::MatrixHeader header = file->header();
  cli::Index count = 0;
  cli::EntrySink sink([&](const std::vector<cli::Entry>& entries) {
    for (const cli::Entry& e : entries) {
      require(e.row >= 0 && e.row < header.rows && e.col >= 0 && e.col < header.cols);
      require(std::isfinite(e.real) && std::isfinite(e.imag));
      require(e.imag == 0 || cli::is_complex(header.type));
      ++count;
    }
  });
  file->read(sink);
  sink.flush();
  require(count <= (header.sparse ? header.listed : header.rows * header.cols));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
  static const int memory_file = memfd_create("input", 0);
  require(ftruncate(memory_file, 0) == 0 &&
          pwrite(memory_file, data, size, 0) == static_cast<ssize_t>(size));
  try {
    read_all("/proc/self/fd/" + std::to_string(memory_file));
  } catch (const rangeholder::cli::BadInput& refusal) {
    const std::string_view text = refusal.what();
    require(!text.empty() && text.size() < 400);
    require(std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }));
  }
  return 0;
}
