#pragma once

// Compressed files, archives and safetensors, made in memory.

#include <string>
#include <utility>
#include <vector>

namespace rangeholder::test {

/// Each file's name and bytes.
using Members = std::vector<std::pair<std::string, std::string>>;

/// The filter is libarchive's name: gzip, bzip2, xz or zstd.
std::string compressed(const std::string& bytes, const char* filter);

std::string tar(const Members& members);
std::string zip(const Members& members, bool deflated = true);

/// The bytes of a file with this header and data.
std::string safetensors(const std::string& header, const std::string& data);

}  // namespace rangeholder::test
