// Fits a matrix to a target by low-rank Adam, and resumes from a checkpoint on the way.

#include <cstdio>
#include <rangeholder/rangeholder.hpp>

namespace rh = rangeholder;

namespace {

/// Sets G to the gradient of |W - T|^2 / 2 for a smooth T, and returns that loss.
double gradient(const rh::Matrix<float>& W, const rh::Matrix<float>& G) {
  double loss = 0;
  Kokkos::parallel_reduce(
      "gradient", W.extent(1),
      KOKKOS_LAMBDA(int j, double& sum) {
        for (int i = 0; i < W.extent_int(0); ++i) {
          G(i, j) = W(i, j) - 20.0F / static_cast<float>(20 + i + j);
          sum += G(i, j) * G(i, j) / 2;
        }
      },
      loss);
  return loss;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  rh::Context<> ctx;
  const rh::Matrix<float> W("W", 200, 300);
  const rh::Matrix<float> G("G", 200, 300);
  const double at_first = gradient(W, G);

  rh::LowRankAdam<float> adam(rh::relative(0.02));
  for (int step = 0; step < 600; ++step) {
    gradient(W, G);
    adam.settings().learning_rate = 0.05 * (1 - step / 600.0);
    adam.step(ctx, W, G);
  }

  const rh::AdamState<float> checkpoint = adam.state(ctx);
  rh::LowRankAdam<float> resumed(rh::relative(0.02), adam.settings());
  resumed.restore(ctx, checkpoint);
  resumed.step(ctx, W, G);

  const double at_last = gradient(W, G);
  std::printf("the loss fell from %.1e to %.1e, and the rank is now %ld\n", at_first, at_last,
              static_cast<long>(resumed.rank()));
  return at_last < 1e-3 * at_first ? 0 : 1;
}
