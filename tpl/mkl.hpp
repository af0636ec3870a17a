#pragma once

// MKL's single dynamic library, mkl_rt, chooses an OpenMP runtime at its first call. Its documented
// default is Intel's, which must not run beside libgomp.

#include <dlfcn.h>
#include <strings.h>

#include <cstdlib>
#include <cstring>

#include "tpl/openmp.hpp"

namespace rangeholder::tpl {

/// The runtimes of Intel and LLVM have libgomp's symbols too, so this checks the file's name.
inline bool openmp_is_libgomp() {
  auto* const entry = find_function<void()>("GOMP_parallel");
  Dl_info info{};
  return entry != nullptr && dladdr(reinterpret_cast<void*>(entry), &info) != 0 &&
         std::strstr(info.dli_fname, "libgomp") != nullptr;
}

/// Where mkl_rt would start Intel's OpenMP beside libgomp, asks it for libgomp. Returns false if
/// it has started Intel's already.
inline bool keep_mkl_on_our_openmp() {
  constexpr int intel_layer = 0;  // MKL_THREADING_INTEL
  constexpr int gnu_layer = 3;    // MKL_THREADING_GNU
  auto* const set_layer = find_function<int(int)>("MKL_Set_Threading_Layer");
  if (set_layer == nullptr || !openmp_is_libgomp()) return true;
  // The call would override the variable, and a user's choice of any other layer is safe.
  const char* chosen = std::getenv("MKL_THREADING_LAYER");
  if (chosen != nullptr && *chosen != '\0' && strcasecmp(chosen, "INTEL") != 0) return true;
  return set_layer(gnu_layer) != intel_layer;
}

}  // namespace rangeholder::tpl
