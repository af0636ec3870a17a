// POD of a running simulation, here a pulse that crosses a graded mesh. No snapshot is kept.

#include <cstdio>
#include <rangeholder/rangeholder.hpp>

namespace rh = rangeholder;

namespace {

constexpr int cells = 20000;
constexpr int steps = 1000;

KOKKOS_INLINE_FUNCTION double edge(int i) { return ::pow(static_cast<double>(i) / cells, 2); }

void advance(const Kokkos::View<double*>& u, int step) {
  Kokkos::parallel_for(
      cells, KOKKOS_LAMBDA(int i) {
        const double distance = (edge(i) + edge(i + 1)) / 2 - static_cast<double>(step) / steps;
        u(i) = ::exp(-100 * distance * distance);
      });
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::View<double*> u("u", cells);
  const Kokkos::View<double*> volumes("volumes", cells);
  Kokkos::parallel_for(cells, KOKKOS_LAMBDA(int i) { volumes(i) = edge(i + 1) - edge(i); });

  rh::Context<> ctx;
  rh::StreamingSvd<double> pod(rh::relative(1e-4));
  pod.set_inner_product(ctx, volumes);  // optional: weights, or a matrix
  for (int step = 0; step < steps; ++step) {
    advance(u, step);
    pod.append(ctx, u);  // one column, or a block of them
  }
  const auto modes = pod.svd(ctx);               // U^H M U = I
  const auto points = rh::deim(ctx, modes.u());  // one row for each mode
  std::printf("%ld snapshots, %ld modes, %zu points, error %.1e (%s)\n",
              static_cast<long>(pod.cols()), static_cast<long>(modes.rank()), points.size(),
              modes.error(), rh::to_string(modes.error_kind()));

  const auto saved = pod.state(ctx);
  rh::StreamingSvd<double> resumed(rh::relative(1e-4));
  resumed.set_inner_product(ctx, volumes);
  resumed.restore(ctx, saved);
  return modes.converged() && resumed.svd(ctx).rank() == modes.rank() ? 0 : 1;
}
