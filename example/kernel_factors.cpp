// Two low-rank forms of a Gaussian kernel matrix: its leading eigenpairs, and some of its own
// columns.

#include <cstdio>
#include <rangeholder/rangeholder.hpp>

namespace rh = rangeholder;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  constexpr int n = 2000;
  const Kokkos::View<double**> K("K", n, n);
  Kokkos::parallel_for(
      n, KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < n; ++j) K(i, j) = ::exp(-1e-4 * (i - j) * (i - j));
      });

  rh::Context<> ctx;
  const auto e = rh::eigh(ctx, K, rh::relative(1e-6));  // K ~ U diag(values) U^H
  std::printf("%ld eigenpairs, error %.1e\n", static_cast<long>(e.rank()), e.error());

  const auto id = rh::interpolative(ctx, K, rh::relative(1e-6));  // K ~ K[:, columns] coefficients
  std::printf("%ld columns, error %.1e\n", static_cast<long>(id.rank()), id.error());
  return e.converged() && id.converged() ? 0 : 1;
}
