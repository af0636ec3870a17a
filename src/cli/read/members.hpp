#pragma once

#include <map>

#include "cli/read/matrix_file.hpp"
#include "cli/read/unpack.hpp"

namespace rangeholder::cli {

/// Opens the matrix in a tar or zip archive of that name.
OpenFile open_member(SharedBytes bytes, Packing packing, const std::string& name,
                     const ReadSettings& settings, int depth);

/// The index of each member of an archive, by its name.
using MemberIndices = std::map<std::string, Index>;

/// Whether the members are those that SciPy's `save_npz` writes.
bool is_sparse_npz(const MemberIndices& members);

OpenFile open_sparse_npz(std::shared_ptr<Archive> archive, MemberIndices members,
                         const ReadSettings& settings);

}  // namespace rangeholder::cli
