#pragma once

// The OpenMP runtime of this process. BLAS may have one although Kokkos has none, so its routines
// are looked up by name.

#include <dlfcn.h>

#include <limits>

namespace rangeholder::tpl {

/// The function of that name in any library that is loaded, or null.
template <class Signature>
Signature* find_function(const char* name) {
  return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name));
}

struct OpenMp {
  int (*get_dynamic)() = find_function<int()>("omp_get_dynamic");
  void (*set_dynamic)(int) = find_function<void(int)>("omp_set_dynamic");
  int (*get_max_threads)() = find_function<int()>("omp_get_max_threads");
  void (*set_num_threads)(int) = find_function<void(int)>("omp_set_num_threads");
  int (*get_thread_limit)() = find_function<int()>("omp_get_thread_limit");
  int (*get_max_active_levels)() = find_function<int()>("omp_get_max_active_levels");
};

/// Null if the process has no OpenMP.
inline const OpenMp* openmp() {
  static const OpenMp runtime;
  return runtime.get_dynamic != nullptr ? &runtime : nullptr;
}

/// The most threads that OpenMP will give a parallel region.
inline int largest_team() {
  if (openmp() == nullptr) return std::numeric_limits<int>::max();
  return openmp()->get_max_active_levels() == 0 ? 1 : openmp()->get_thread_limit();
}

/// While this lives, a parallel region that this thread starts gets every thread that it asks for.
/// With fewer, OpenBLAS waits for the missing ones for ever, and Kokkos 3 leaves their work undone.
class FullTeams {
 public:
  FullTeams() {
    if (openmp() == nullptr) return;
    was_dynamic_ = openmp()->get_dynamic() != 0;
    if (was_dynamic_) openmp()->set_dynamic(0);
    if (const int asked = openmp()->get_max_threads(); asked > largest_team()) {
      threads_asked_ = asked;
      openmp()->set_num_threads(largest_team());
    }
  }
  FullTeams(const FullTeams&) = delete;
  FullTeams& operator=(const FullTeams&) = delete;
  FullTeams(FullTeams&&) = delete;
  FullTeams& operator=(FullTeams&&) = delete;
  ~FullTeams() {
    if (was_dynamic_) openmp()->set_dynamic(1);
    if (threads_asked_ != 0) openmp()->set_num_threads(threads_asked_);
  }

 private:
  bool was_dynamic_ = false;
  int threads_asked_ = 0;
};

}  // namespace rangeholder::tpl
