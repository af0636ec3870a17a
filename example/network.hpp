#pragma once

// A multilayer perceptron with ReLU and a softmax loss. Each sample is a column.

#include <algorithm>
#include <cmath>
#include <random>
#include <rangeholder/rangeholder.hpp>
#include <vector>

namespace network {

namespace rh = rangeholder;
using Matrix = rh::Matrix<float>;
using Labels = Kokkos::View<int*>;
using Range = Kokkos::RangePolicy<Kokkos::IndexType<int>>;

inline Kokkos::View<float**, Kokkos::LayoutRight> transposed(const Matrix& X) {
  return Kokkos::View<float**, Kokkos::LayoutRight>(X.data(), X.extent(1), X.extent(0));
}

/// Y = A X, by the product that every operator has.
template <class Left, class Right>
void multiply(rh::Context<>& ctx, const Left& A, const Right& X, const Matrix& Y) {
  rh::adjoint(ctx, A).apply_adjoint(ctx, X, Y);
}

struct Layer {
  Layer(int inputs, int outputs, int batch, std::mt19937& random)
      : W("W", outputs, inputs),
        dW("dW", outputs, inputs),
        b("b", outputs, 1),
        db("db", outputs, 1),
        out("out", outputs, batch),
        delta("delta", outputs, batch) {
    std::normal_distribution<float> normal(0, std::sqrt(2.0F / static_cast<float>(inputs)));
    const auto host = Kokkos::create_mirror_view(W);
    std::generate_n(host.data(), host.size(), [&] { return normal(random); });
    Kokkos::deep_copy(W, host);
  }

  Matrix W, dW, b, db;
  Matrix out;
  Matrix delta;  ///< The loss's gradient before the ReLU.
};

inline void forward(rh::Context<>& ctx, const Layer& layer, const Matrix& in, bool rectify) {
  multiply(ctx, layer.W, in, layer.out);
  Kokkos::parallel_for(
      Range(0, layer.out.extent_int(1)), KOKKOS_LAMBDA(int j) {
        for (int i = 0; i < layer.out.extent_int(0); ++i) {
          const float z = layer.out(i, j) + layer.b(i, 0);
          layer.out(i, j) = rectify && z < 0 ? 0 : z;
        }
      });
}

/// Sets the last layer's delta, and returns how many samples it gets right.
inline int softmax_loss(const Layer& last, const Labels& labels) {
  const int batch = last.out.extent_int(1);
  int right = 0;
  Kokkos::parallel_reduce(
      Range(0, batch),
      KOKKOS_LAMBDA(int j, int& count) {
        const int classes = last.out.extent_int(0);
        int best = 0;
        for (int i = 1; i < classes; ++i) best = last.out(i, j) > last.out(best, j) ? i : best;
        float sum = 0;
        for (int i = 0; i < classes; ++i)
          sum += last.delta(i, j) = expf(last.out(i, j) - last.out(best, j));
        for (int i = 0; i < classes; ++i) {
          last.delta(i, j) =
              (last.delta(i, j) / sum - (i == labels(j) ? 1.0F : 0.0F)) / static_cast<float>(batch);
        }
        count += best == labels(j) ? 1 : 0;
      },
      right);
  return right;
}

/// Passes the gradient from a layer to the one below it.
inline void backward(rh::Context<>& ctx, const Layer& layer, const Layer& below) {
  multiply(ctx, transposed(layer.W), layer.delta, below.delta);
  Kokkos::parallel_for(
      Range(0, below.out.extent_int(1)), KOKKOS_LAMBDA(int j) {
        for (int i = 0; i < below.out.extent_int(0); ++i)
          below.delta(i, j) *= below.out(i, j) > 0 ? 1.0F : 0.0F;
      });
}

class Network {
 public:
  Network(const std::vector<int>& widths, int batch, std::mt19937& random)
      : ones_("ones", batch, 1) {
    Kokkos::deep_copy(ones_, 1);
    for (std::size_t l = 1; l < widths.size(); ++l)
      layers.emplace_back(widths[l - 1], widths[l], batch, random);
  }

  /// Returns how many samples it gets right.
  int classify(rh::Context<>& ctx, const Matrix& X, const Labels& labels) const {
    for (std::size_t l = 0; l < layers.size(); ++l)
      forward(ctx, layers[l], input(l, X), l + 1 < layers.size());
    return softmax_loss(layers.back(), labels);
  }

  void find_gradients(rh::Context<>& ctx, const Matrix& X, const Labels& labels) const {
    classify(ctx, X, labels);
    for (std::size_t l = layers.size(); l-- > 0;) {
      multiply(ctx, layers[l].delta, transposed(input(l, X)), layers[l].dW);
      multiply(ctx, layers[l].delta, ones_, layers[l].db);
      if (l > 0) backward(ctx, layers[l], layers[l - 1]);
    }
  }

  std::vector<Layer> layers;

 private:
  const Matrix& input(std::size_t l, const Matrix& X) const {
    return l == 0 ? X : layers[l - 1].out;
  }

  Matrix ones_;
};

/// Plain AdamW.
struct FullAdam {
  explicit FullAdam(const Matrix& W)
      : M("M", W.extent(0), W.extent(1)), V("V", W.extent(0), W.extent(1)) {}

  void step(const rh::AdamSettings& s, const Matrix& W, const Matrix& G) {
    ++steps;
    const auto beta1 = static_cast<float>(s.beta1);
    const auto beta2 = static_cast<float>(s.beta2);
    const auto epsilon = static_cast<float>(s.epsilon);
    const auto shrink = static_cast<float>(1 - s.learning_rate * s.weight_decay);
    const auto rate = static_cast<float>(s.learning_rate / (1 - std::pow(s.beta1, steps)));
    const auto unbias = static_cast<float>(1 / (1 - std::pow(s.beta2, steps)));
    const float* const gradient = G.data();
    float* const w = W.data();
    float* const m = M.data();
    float* const v = V.data();
    Kokkos::parallel_for(
        Range(0, static_cast<int>(W.size())), KOKKOS_LAMBDA(int i) {
          const float g = gradient[i];
          m[i] = beta1 * m[i] + (1 - beta1) * g;
          v[i] = beta2 * v[i] + (1 - beta2) * g * g;
          w[i] = shrink * w[i] - rate * m[i] / (sqrtf(unbias * v[i]) + epsilon);
        });
  }

  std::size_t bytes() const { return 2 * M.size() * sizeof(float); }

  Matrix M, V;
  int steps = 0;
};

}  // namespace network
