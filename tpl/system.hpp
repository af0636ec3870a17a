#pragma once

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "tpl/memory.hpp"

namespace rangeholder::tpl {

/// Fresh memory costs a page fault for each page. Where Linux gives huge pages on request, that is
/// 512 times fewer. It is only advice, so a refusal does not matter.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (std::align(huge_page, huge_page, data, bytes) != nullptr) {
    madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

/// The same for a block from malloc. The advice covers its first and last pages too: advice on a
/// part would split the block's mapping, and realloc would then have to copy it.
inline void prefer_huge_pages_for_block([[maybe_unused]] void* block) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t least_bytes = std::size_t{4} << 20;  // It is sure to span a huge page.
  const std::size_t bytes = malloc_usable_size(block);
  const std::size_t before = reinterpret_cast<std::uintptr_t>(block) % sysconf(_SC_PAGESIZE);
  if (bytes >= least_bytes)
    madvise(static_cast<char*>(block) - before, before + bytes, MADV_HUGEPAGE);
#endif
}

/// The least of the machine's memory, the process's limits and the room in its container, in bytes.
inline double memory_allowed() {
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return std::min({physical, address_space::limit(),
                   room_in_control_groups("/proc/self/cgroup", "/sys/fs/cgroup")});
}

/// A file in the folder that has no name yet, and so vanishes with the process. Returns -1 where
/// the file system has no such thing, as on NFS.
inline int open_unnamed([[maybe_unused]] const char* folder) {
#ifdef O_TMPFILE
  return open(folder, O_TMPFILE | O_WRONLY, 0666);
#else
  return -1;
#endif
}

/// Links a file from `open_unnamed` to a path, and returns whether that worked.
inline bool give_name(int unnamed, const char* path) {
  const std::string self = "/proc/self/fd/" + std::to_string(unnamed);
  return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace rangeholder::tpl
