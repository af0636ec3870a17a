#pragma once

// The limits on what a process may map. Nothing here allocates, so it can run before `main`.

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstddef>

namespace rangeholder::tpl::address_space {

/// The lower of `ulimit -v` and `ulimit -d`, in bytes. Both count private writable mappings,
/// whether or not their pages are ever touched.
inline rlim_t limit() {
  rlim_t lowest = RLIM_INFINITY;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit bounds{};
    if (getrlimit(resource, &bounds) == 0) lowest = std::min(lowest, bounds.rlim_cur);
  }
  return lowest;
}

inline bool is_limited() { return limit() != RLIM_INFINITY; }

/// Whether the limits leave room for this many more bytes, which it finds by mapping them.
inline bool has_room_for(std::size_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  return true;
}

}  // namespace rangeholder::tpl::address_space
