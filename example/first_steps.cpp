#include <cstdio>
#include <rangeholder/rangeholder.hpp>

namespace rh = rangeholder;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::View<double**> A("A", 3000, 2000);
  Kokkos::parallel_for(
      3000, KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < 2000; ++j) A(i, j) = 1.0 / (1 + i + j);
      });

  rh::Context<> ctx;
  const auto f = rh::svd(ctx, A, rh::relative(1e-6));  // A ~ f.u() diag(f.s()) f.v()^T
  std::printf("rank %zu, error %.1e\n", f.s().size(), f.error());
  return f.converged() ? 0 : 1;
}
