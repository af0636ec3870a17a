#pragma once

#include <cstdlib>
#include <fstream>

#include "cli/read/npy.hpp"
#include "harness.hpp"

namespace rangeholder::bench {

/// Writes A to the .npy file that RANGEHOLDER_BENCH_SAVE names, if it is set, for a peer in Python.
template <class View>
void save_for_peer(const View& A) {
  const char* path = std::getenv("RANGEHOLDER_BENCH_SAVE");
  if (path == nullptr) return;
  const auto on_host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), A);
  std::ofstream file(path, std::ios::binary);
  file << cli::npy_header(cli::npy_descr(cli::ElementType::float64),
                          {static_cast<Index>(A.extent(0)), static_cast<Index>(A.extent(1))});
  file.write(reinterpret_cast<const char*>(on_host.data()),
             static_cast<std::streamsize>(A.size() * sizeof(double)));
}

}  // namespace rangeholder::bench
