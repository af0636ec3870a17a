#pragma once

// OpenBLAS maps a buffer for each of its threads as it loads, and one more for a caller at the
// first product. It keeps them all in a pool. If a mapping fails it tries again for ever, so the
// room has to be checked for it.

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tpl/openmp.hpp"

namespace rangeholder::tpl::openblas_buffers {

// These are null with any other BLAS. A static OpenBLAS may lack the last two.
#ifdef __ELF__
extern "C" {
__attribute__((weak)) void* blas_memory_alloc(int);
__attribute__((weak)) void blas_memory_free(void*);
__attribute__((weak)) int openblas_get_num_threads();
__attribute__((weak)) int openblas_get_parallel();
__attribute__((weak)) char* openblas_get_config();
}
#else
inline void* (*blas_memory_alloc)(int) = nullptr;
inline void (*blas_memory_free)(void*) = nullptr;
inline int (*openblas_get_num_threads)() = nullptr;
inline int (*openblas_get_parallel)() = nullptr;
inline char* (*openblas_get_config)() = nullptr;
#endif

/// OpenBLAS's BUFFER_SIZE on x86-64. It has no function that tells the size.
constexpr int mib_each = 128;

/// The room for `count` buffers, with a mebibyte each for their alignment.
constexpr std::size_t bytes_for(int count) {
  return static_cast<std::size_t>(count) * (mib_each + 1) << 20;
}

inline bool are_used() {
  return blas_memory_alloc != nullptr && blas_memory_free != nullptr &&
         openblas_get_num_threads != nullptr;
}

/// The values are those of `openblas_get_parallel`.
enum class Threading { none = 0, pthreads = 1, openmp = 2 };

/// Where OpenBLAS does not say, this is the kind that maps the most.
inline Threading threading() {
  return openblas_get_parallel == nullptr ? Threading::openmp
                                          : static_cast<Threading>(openblas_get_parallel());
}

/// OpenBLAS runs no more threads than it was built for.
inline int cap_threads(int threads) {
  constexpr const char* key = "MAX_THREADS=";
  const char* entry =
      openblas_get_config == nullptr ? nullptr : std::strstr(openblas_get_config(), key);
  return entry == nullptr ? threads : std::min(threads, std::atoi(entry + std::strlen(key)));
}

/// The number in a variable of the environment, or 0.
inline int number_in(char* const* environment, const char* name) {
  const std::size_t length = std::strlen(name);
  for (; *environment != nullptr; ++environment) {
    const char* entry = *environment;
    if (std::strncmp(entry, name, length) == 0 && entry[length] == '=')
      return std::atoi(entry + length + 1);
  }
  return 0;
}

/// The most threads that OpenBLAS will map buffers for as it loads. It may be called before then.
inline int threads_at_load(char* const* environment) {
  if (threading() == Threading::none) return 0;
  // The OpenMP build counts even the processors that this process may not run on.
  const int processors = cap_threads(static_cast<int>(sysconf(_SC_NPROCESSORS_CONF)));
  int asked = 0;
  if (threading() == Threading::pthreads) {
    asked = number_in(environment, "OPENBLAS_NUM_THREADS");
    if (asked <= 0) asked = number_in(environment, "GOTO_NUM_THREADS");
  }
  if (asked <= 0) asked = number_in(environment, "OMP_NUM_THREADS");
  return asked > 0 ? std::min(asked, processors) : processors;
}

/// How many buffers OpenBLAS's threads now hold.
inline int held_by_threads() {
  return threading() == Threading::none ? 0 : openblas_get_num_threads();
}

/// How many they will hold after this thread's next large product. The OpenMP build then follows
/// OpenMP's number of threads, even beyond the number of processors.
inline int wanted_by_threads() {
  auto* const max_threads = find_function<int()>("omp_get_max_threads");
  if (threading() != Threading::openmp || max_threads == nullptr) return held_by_threads();
  return std::max(held_by_threads(), cap_threads(max_threads()));
}

/// Leaves at least `count` free buffers in the pool, by taking them and giving them back.
inline void keep_free(int count) {
  std::vector<void*> taken(count);
  for (void*& buffer : taken) buffer = blas_memory_alloc(0);
  for (void* buffer : taken) blas_memory_free(buffer);
}

}  // namespace rangeholder::tpl::openblas_buffers
