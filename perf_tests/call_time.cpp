// Prints the median seconds of a warm svd of an n x n Hilbert matrix to rank k, for peers.py to
// compare the same call from Python with.

#include <algorithm>
#include <cstdio>
#include <rangeholder/svd.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  namespace rh = rangeholder;
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Kokkos::ScopeGuard kokkos(argc, argv);
  if (argc != 4) return std::fputs("usage: rangeholder_call_time N K CALLS\n", stderr), 2;
  const int n = std::stoi(argv[1]);
  const Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace> A("A", n, n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) A(i, j) = 1.0 / (1 + i + j);
  }
  rh::Context<Host> ctx;
  const rh::Target target = rh::rank(std::stoi(argv[2]));
  std::vector<double> seconds(std::stoi(argv[3]));
  for (double& taken : seconds) {
    const Kokkos::Timer timer;
    rh::svd(ctx, A, target);
    taken = timer.seconds();
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%.9f\n", seconds[seconds.size() / 2]);
}
