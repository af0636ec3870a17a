// Trains a 784-256-256-10 network on Fashion-MNIST with full Adam, with GaLore at a fixed rank, and
// with the rank chosen by a tolerance. The two large layers use the optimizer under test; the last
// layer and the biases always use full Adam, and count towards the memory.
//
//     fashion_training [SEEDS [EPOCHS]]

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <optional>

#include "fashion_mnist.hpp"
#include "network.hpp"

namespace rh = rangeholder;
using network::Labels;
using network::Matrix;

namespace {

constexpr int batch = 250;

/// Hands out a set's images in batches.
class Batches {
 public:
  Batches(const std::string& set, int count)
      : images_(fashion_mnist::images(set, count)),
        labels_(fashion_mnist::labels(set, count)),
        order_(count) {}

  int size() const { return static_cast<int>(order_.size()) / batch; }
  void shuffle(std::mt19937& random) {
    std::iota(order_.begin(), order_.end(), 0);
    std::shuffle(order_.begin(), order_.end(), random);
  }

  void load(int number) {
    const auto x = Kokkos::create_mirror_view(X);
    const auto y = Kokkos::create_mirror_view(labels);
    for (int j = 0; j < batch; ++j) {
      const int image = order_[number * batch + j];
      y(j) = labels_[image];
      std::transform(&images_[image * fashion_mnist::pixels],
                     &images_[image * fashion_mnist::pixels] + fashion_mnist::pixels, &x(0, j),
                     [](float pixel) { return (pixel - 73) / 90; });  // The mean and the spread.
    }
    Kokkos::deep_copy(X, x);
    Kokkos::deep_copy(labels, y);
  }

  Matrix X{"X", fashion_mnist::pixels, batch};
  Labels labels{"labels", batch};

 private:
  std::vector<unsigned char> images_;
  std::vector<unsigned char> labels_;
  std::vector<int> order_;
};

struct Arm {
  const char* name;
  std::optional<rh::Target> target;  ///< None for full Adam.
  rh::Moments moments;
};

constexpr rh::Index refresh_interval = 200;

/// GaLore's refresh: the leading vectors of a full SVD, with the moments left as they are. No layer
/// has more outputs than inputs, so the basis is on the left.
void galore_refresh(rh::Context<>& ctx, rh::LowRankAdam<float>& adam, const Matrix& G, int rank) {
  const Matrix U = rh::svd(ctx, G, rh::rank(G.extent_int(0))).u();
  rh::AdamState<float> state = adam.state(ctx);
  state.rows = G.extent_int(0);
  state.cols = G.extent_int(1);
  state.basis = Kokkos::subview(U, Kokkos::ALL, std::pair(0, rank));
  adam.restore(ctx, state);
}

struct Run {
  double accuracy = 0;
  std::size_t peak_bytes = 0;
  std::size_t last_bytes = 0;
  double refresh_seconds = 0;
  double seconds = 0;
  std::vector<std::vector<rh::Index>> ranks{2};  ///< Of each large layer, after each refresh.
};

class Optimizers {
 public:
  Optimizers(const network::Network& net, const Arm& arm, int seed) {
    rh::AdamSettings settings;
    settings.weight_decay = 0.01;
    if (arm.target && arm.target->kind == rh::Target::Kind::rank)
      fixed_rank_ = static_cast<int>(arm.target->rank);
    settings.refresh_interval = fixed_rank_ > 0 ? 0 : refresh_interval;
    settings.max_rank = 80;
    settings.scale = 2;
    settings.moments = arm.moments;
    settings.seed = seed;
    shared_ = settings;
    for (const network::Layer& layer : net.layers) {
      full_.push_back({layer.b, layer.db, network::FullAdam(layer.b)});
      if (arm.target && &layer != &net.layers.back()) {
        low_rank_.emplace_back(*arm.target, settings);
      } else {
        full_.push_back({layer.W, layer.dW, network::FullAdam(layer.W)});
      }
    }
  }

  void step(rh::Context<>& ctx, const network::Network& net, double rate, Run& run) {
    std::size_t bytes = 0;
    shared_.learning_rate = rate;
    for (Full& full : full_) {
      full.adam.step(shared_, full.W, full.G);
      bytes += full.adam.bytes();
    }
    for (std::size_t l = 0; l < low_rank_.size(); ++l) {
      rh::LowRankAdam<float>& adam = low_rank_[l];
      const network::Layer& layer = net.layers[l];
      const bool refreshes = adam.counts().steps % refresh_interval == 0;
      const Kokkos::Timer timer;
      if (refreshes && fixed_rank_ > 0) galore_refresh(ctx, adam, layer.dW, fixed_rank_);
      adam.settings().learning_rate = rate;
      adam.step(ctx, layer.W, layer.dW);
      bytes += adam.state_bytes();
      if (!refreshes) continue;
      run.refresh_seconds += timer.seconds();
      run.ranks[l].push_back(adam.rank());
    }
    run.last_bytes = bytes;
    run.peak_bytes = std::max(run.peak_bytes, bytes);
  }

 private:
  struct Full {
    Matrix W, G;
    network::FullAdam adam;
  };
  int fixed_rank_ = 0;
  rh::AdamSettings shared_;
  std::vector<Full> full_;
  std::vector<rh::LowRankAdam<float>> low_rank_;
};

Run train(rh::Context<>& ctx, Batches& training, Batches& test, const Arm& arm, int seed,
          int epochs) {
  std::mt19937 random(seed);
  const network::Network net({fashion_mnist::pixels, 256, 256, fashion_mnist::classes}, batch,
                             random);
  Optimizers optimizers(net, arm, seed);
  Run run;
  const Kokkos::Timer timer;
  const int steps = epochs * training.size();
  for (int step = 0; step < steps; ++step) {
    if (step % training.size() == 0) training.shuffle(random);
    training.load(step % training.size());
    net.find_gradients(ctx, training.X, training.labels);
    optimizers.step(ctx, net, 2e-3 * (steps - step) / steps, run);
  }
  run.seconds = timer.seconds();
  test.shuffle(random);
  for (int number = 0; number < test.size(); ++number) {
    test.load(number);
    run.accuracy += 100.0 * net.classify(ctx, test.X, test.labels) / fashion_mnist::test_images;
  }
  return run;
}

/// Returns whether every run learned.
bool compare(int seeds, int epochs) {
  rh::Context<> ctx;
  Batches training("train", fashion_mnist::training_images);
  Batches test("t10k", fashion_mnist::test_images);
  const rh::Target tolerance = rh::relative(0.02);
  const std::vector<Arm> arms = {{"full Adam", std::nullopt, rh::Moments::keep},
                                 {"GaLore, rank 64", rh::rank(64), rh::Moments::keep},
                                 {"tolerance, moments carried", tolerance, rh::Moments::carry},
                                 {"tolerance, moments kept", tolerance, rh::Moments::keep},
                                 {"tolerance, moments reset", tolerance, rh::Moments::reset}};
  std::printf("%-27s seed  accuracy, %%  peak kB  last kB  refreshes, s  in all, s\n", "");
  bool learned = true;
  Run shown;
  for (const Arm& arm : arms) {
    for (int seed = 1; seed <= seeds; ++seed) {
      const Run run = train(ctx, training, test, arm, seed, epochs);
      std::printf("%-27s %4d  %11.2f  %7zu  %7zu  %12.2f  %9.1f\n", arm.name, seed, run.accuracy,
                  run.peak_bytes / 1000, run.last_bytes / 1000, run.refresh_seconds, run.seconds);
      learned = learned && run.accuracy > 80;
      if (arm.moments == rh::Moments::carry && seed == 1) shown = run;
    }
  }
  for (std::size_t l = 0; l < shown.ranks.size(); ++l) {
    std::printf("ranks of layer %zu:", l + 1);
    for (const rh::Index rank : shown.ranks[l]) std::printf(" %ld", static_cast<long>(rank));
    std::printf("\n");
  }
  return learned;
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return compare(argc > 1 ? std::stoi(argv[1]) : 1, argc > 2 ? std::stoi(argv[2]) : 10) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
