#pragma once

// The limits on what a process may map. Nothing here allocates, so it can run before `main`.

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace rangeholder::tpl::address_space {

/// The limit on RLIMIT_AS (`ulimit -v`) or RLIMIT_DATA (`ulimit -d`) in bytes, or infinity if there
/// is none. Both count private writable mappings, whether or not their pages are ever touched.
template <class Resource>
double limit_on(Resource resource) {
  rlimit bounds{};
  const bool limited = getrlimit(resource, &bounds) == 0 && bounds.rlim_cur != RLIM_INFINITY;
  return limited ? static_cast<double>(bounds.rlim_cur) : HUGE_VAL;
}

/// The lower of the two limits.
inline double limit() { return std::min(limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA)); }

inline bool is_limited() { return limit() != HUGE_VAL; }

/// The lower limit in whole mebibytes, for a message. There must be a limit.
inline unsigned long long limit_in_mib() {
  return static_cast<unsigned long long>(limit() / (1 << 20));
}

/// Whether the limits leave room for this many more bytes, which it finds by mapping them.
inline bool has_room_for(std::size_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  return true;
}

}  // namespace rangeholder::tpl::address_space
