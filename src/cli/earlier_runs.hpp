#pragma once

// Distinguishes the files that earlier runs left in a folder from the user's own.

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "cli/read/npy.hpp"

namespace rangeholder::cli {

/// Whether a file is a complete array with exactly the header of `npy_header`, and not a link.
inline bool looks_like_our_output(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(path))) return false;
  try {
    const SharedBytes bytes = open_bytes(std::filesystem::absolute(path));
    const BinaryArray array = read_npy_array(*bytes);
    const std::string expected = npy_header(
        array.dtype.integers ? npy_descr_of_indices() : npy_descr(array.dtype.type), array.shape);
    bytes->seek(0);
    return bytes->peek(static_cast<Index>(expected.size())) == expected;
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
      {"U.npy", "S.npy", "V.npy", "mean.npy"},
      {"vectors.npy", "values.npy"},
      {"columns.npy", "coefficients.npy"},
      {"components.npy", "mean.npy", "explained_variance_ratio.npy", "scores.npy"},
      {"components.npy", "mean.npy", "explained_variance_ratio.npy", "scores.npy", "scale.npy"},
      {"scores.npy"}};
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
