#pragma once

// Distinguishes the files that earlier runs left in a folder from the user's own.

#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "cli/matrix_file.hpp"
#include "cli/npy.hpp"

namespace rangeholder::cli {

/// Whether a file is a complete array with exactly the header of `npy_header`, and not a link.
inline bool looks_like_our_output(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path))) return false;
  const auto starts_with = [&](const std::string& expected) {
    std::string start(expected.size(), '\0');
    std::ifstream(path, std::ios::binary)
        .read(start.data(), static_cast<std::streamsize>(start.size()));
    return start == expected;
  };
  try {
    const MatrixHeader header = open_matrix(path)->header();
    return starts_with(npy_header(header.type, {header.rows, header.cols})) ||
           starts_with(npy_header(header.type, {header.rows}));
  } catch (const BadInput&) {
    return false;
  }
}

struct EarlierRuns {
  std::set<std::string> files;          ///< Files with the name and header of one of our outputs.
  std::set<std::string> in_whole_runs;  ///< Those whose run is still complete.
};

inline EarlierRuns find_earlier_runs(const std::filesystem::path& folder) {
  const std::vector<std::vector<std::string>> outputs_of_runs = {
      {"Q.npy", "B.npy"},
      {"Q.npy", "R.npy"},
      {"U.npy", "S.npy", "V.npy"},
      {"U.npy", "S.npy", "V.npy", "mean.npy"}};
  EarlierRuns found;
  for (const auto& names : outputs_of_runs) {
    bool whole = true;
    for (const std::string& name : names) {
      if (looks_like_our_output(folder / name)) {
        found.files.insert(name);
      } else {
        whole = false;
      }
    }
    if (whole) found.in_whole_runs.insert(names.begin(), names.end());
  }
  return found;
}

}  // namespace rangeholder::cli
