// Makes a Context on a platform that the test has altered, and prints what happened.
//
//   first_context               only makes it
//   first_context libgomp       the same, but is skipped with any other OpenMP runtime
//   first_context no_room       first leaves too little address space for a buffer of OpenBLAS
//   first_context room_at_first takes that space away after the Context is made, and multiplies

#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <rangeholder/rangeholder.hpp>
#include <string>
#include <vector>

#include "tpl/lapack.hpp"
#include "tpl/mkl.hpp"
#include "tpl/openblas_buffers.hpp"

namespace rangeholder {
namespace {

using HostContext = Context<Kokkos::DefaultHostExecutionSpace>;

constexpr rlim_t half_a_buffer = rlim_t{tpl::openblas_buffers::mib_each / 2} << 20;
constexpr rlim_t plenty = rlim_t{1} << 40;

/// Limits the address space to what is mapped now, and `bytes` more.
void leave_room_for(rlim_t bytes) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::min(pages * sysconf(_SC_PAGESIZE) + bytes, limit.rlim_max);
  setrlimit(RLIMIT_AS, &limit);
}

void multiply() {
  constexpr int n = 300;  // OpenBLAS takes no buffer, and no threads, for small matrices.
  const std::vector<double> A(std::size_t{n} * n, 1);
  std::vector<double> C(A.size());
  tpl::gemm('N', 'N', n, n, n, 1, A.data(), n, A.data(), n, 0, C.data(), n);
}

const char* run(const std::string& mode) {
  const bool limits = mode == "no_room" || mode == "room_at_first";
  if (limits && !tpl::openblas_buffers::are_used()) return "Skipped: the BLAS is not OpenBLAS";
  if (mode == "libgomp" && !tpl::openmp_is_libgomp()) return "Skipped: OpenMP is not libgomp";
  if (limits) leave_room_for(mode == "no_room" ? half_a_buffer : plenty);
  const HostContext first;
  if (limits) {
    leave_room_for(half_a_buffer);
    const HostContext second;
    multiply();
  }
  return "The Context works";
}

}  // namespace
}  // namespace rangeholder

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  try {
    std::puts(rangeholder::run(argc > 1 ? argv[1] : ""));
  } catch (const rangeholder::Unsupported& error) {
    std::printf("Unsupported: %s\n", error.what());
  } catch (const rangeholder::ProviderError& error) {
    std::printf("ProviderError: %s\n", error.what());
  }
}
