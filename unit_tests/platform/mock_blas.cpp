// Preloaded, this makes the BLAS of a program look like another. MOCK_BLAS says which.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

namespace {

bool pretends(const char* kind) {
  const char* chosen = std::getenv("MOCK_BLAS");
  return chosen != nullptr && std::strcmp(chosen, kind) == 0;
}

template <class Integer>
int index_of_largest(const void* length, const double* x) {
  Integer n = 0;
  std::memcpy(&n, length, sizeof n);
  int largest = 0;
  for (int i = 1; i <= n; ++i) {
    if (largest == 0 || std::abs(x[i - 1]) > std::abs(x[largest - 1])) largest = i;
  }
  return largest;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int idamax_(const void* length, const double* x, const void* /*stride*/) {
  std::puts("BLAS was called");
  return pretends("wide_blas") ? index_of_largest<std::int64_t>(length, x)
                               : index_of_largest<std::int32_t>(length, x);
}

extern "C" void ilaver_(void* major, void* minor, void* patch) {
  const std::int64_t wide = 3;
  const std::int32_t narrow = 3;
  for (void* part : {major, minor, patch}) {
    if (pretends("wide_lapack")) {
      std::memcpy(part, &wide, sizeof wide);
    } else {
      std::memcpy(part, &narrow, sizeof narrow);
    }
  }
}

/// Returns the layer in use, of which Intel's is 0.
extern "C" int MKL_Set_Threading_Layer(int layer) {
  std::printf("MKL was asked for layer %d\n", layer);
  return pretends("started_mkl") ? 0 : layer;
}
// NOLINTEND(readability-identifier-naming)
