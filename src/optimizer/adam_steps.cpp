#include <limits>
#include <rangeholder/detail/projections.hpp>

#include "dense/checks.hpp"

namespace rangeholder::detail {
namespace {

void check_settings(const char* call, const AdamSettings& s, double tiniest) {
  const auto require = [call](const char* name, double value, double least, double under) {
    if (value >= least && value < under) return;
    throw InvalidArgument(message(call, "settings.", name, " is ", value, ", but must be at least ",
                                  least, " and under ", under));
  };
  constexpr double huge = std::numeric_limits<float>::max();
  require("learning_rate", s.learning_rate, 0, huge);
  require("beta1", s.beta1, 0, 1);
  require("beta2", s.beta2, 0, 1);
  require("epsilon", s.epsilon, tiniest, huge);
  require("weight_decay", s.weight_decay, 0, huge);
  require("scale", s.scale, 0, huge);
  require("learning_rate * scale / (1 - beta1)", s.learning_rate * s.scale / (1 - s.beta1), 0,
          huge);
  require("learning_rate * weight_decay", s.learning_rate * s.weight_decay, 0, huge);
  require("refresh_interval", static_cast<double>(s.refresh_interval), 0, huge);
  require("max_rank", static_cast<double>(s.max_rank), 1, huge);
}

void check_counts(Backend& backend, const char* call, const AdamCounts& counts) {
  check_not_negative(call, "a count of steps",
                     std::min({counts.steps, counts.in_basis, counts.in_moments}));
  backend.require_same(call, {{"counts.steps", static_cast<double>(counts.steps)},
                              {"counts.in_basis", static_cast<double>(counts.in_basis)},
                              {"counts.in_moments", static_cast<double>(counts.in_moments)}});
}

}  // namespace

template <class Real>
bool AdamSteps<Real>::check(Backend& backend, const AdamSettings& s, const GradientShape& shape,
                            In W, In G) {
  constexpr const char* call = "LowRankAdam::step";
  check_settings(call, s, std::numeric_limits<Real>::min());
  checked_part(call, "W", W, shape.rows, shape.cols);
  G = checked_part(call, "G", G, shape.rows, shape.cols);
  backend.require_same(call,
                       {{"settings.learning_rate", s.learning_rate},
                        {"settings.beta1", s.beta1},
                        {"settings.beta2", s.beta2},
                        {"settings.epsilon", s.epsilon},
                        {"settings.weight_decay", s.weight_decay},
                        {"settings.scale", s.scale},
                        {"settings.refresh_interval", static_cast<double>(s.refresh_interval)},
                        {"settings.max_rank", static_cast<double>(s.max_rank)},
                        {"settings.moments", static_cast<double>(static_cast<int>(s.moments))}});
  const Magnitude norm = checked_norm(backend, call, "G", G, 1);
  // No entry of a projection exceeds |G|. The rest is room for carrying moments between bases.
  const double size = std::ldexp(norm.fraction, norm.exponent);
  const double largest = std::sqrt(std::numeric_limits<Real>::max()) / 1024;
  if (size > largest) {
    throw InvalidArgument(message(call, "the norm of G is ", size, ", but past ", largest,
                                  " its second moment could overflow"));
  }
  return size > 0;
}

template <class Real>
void AdamSteps<Real>::check_state(Backend& backend, const AdamCounts& counts,
                                  const GradientShape& shape, Index rank, In M, In V) {
  constexpr const char* call = "LowRankAdam::restore";
  check_counts(backend, call, counts);
  if (everywhere(backend, counts.in_moments == 0 && M.empty() && V.empty())) return;
  M = checked_part(call, "first_moment", M, shape.projected_rows(rank), shape.projected_cols(rank));
  V = checked_part(call, "second_moment", V, M.row_axis(), M.col_axis());
  checked_norm(backend, call, "first_moment", M, 1);
  checked_norm(backend, call, "second_moment", V, 1);
  const Scratch::Frame frame(backend.scratch());
  const auto excess = take_copy(backend, V);  // |V| - V
  backend.moment_kernels<Real>().add_squared(0, V.local(), 1, true, excess.local());
  backend.kernels<Real>().add(-1, V, excess);
  if (frobenius_norm(backend, excess).fraction != 0) {
    throw InvalidArgument(message(call, "second_moment has a negative entry"));
  }
}

template <class Real>
void AdamSteps<Real>::bound_steps(Backend& backend, BiasCorrections corrections, In M, Out V) {
  const auto weight = static_cast<Real>(corrections.second / std::pow(corrections.first, 2));
  backend.moment_kernels<Real>().raise_to_squared(weight, M, V);
}

template <class Real>
void AdamSteps<Real>::resize(Backend& backend, In from, Out to) {
  const Index rows = std::min(from.rows(), to.rows());
  const Index cols = std::min(from.cols(), to.cols());
  backend.kernels<Real>().zero(to);
  backend.kernels<Real>().copy(from.block(0, 0, rows, cols), to.block(0, 0, rows, cols));
}

// W = (1 - lr decay) W - lr scale P (m / (sqrt(v) + epsilon)), for the corrected moments m and v.
template <class Real>
void AdamSteps<Real>::apply(Backend& backend, const AdamSettings& s, BiasCorrections corrections,
                            const GradientShape& shape, In P, In G, Out M, Out V, Out W) {
  const Scratch::Frame frame(backend.scratch());
  const auto R = backend.scratch().take<Real>(M.rows(), M.cols());
  Projections<Real>::project(backend, shape, P, G, R);
  update_in_blas_layout(backend, W, [&](Out weights) {
    backend.roll_call();  // Every process has the memory that it needs, and all go on or none.
    const auto real = [](double x) { return static_cast<Real>(x); };
    backend.moment_kernels<Real>().adam(
        {real(s.beta1), real(1 - s.beta1), real(s.beta2), real(1 - s.beta2),
         real(1 / std::sqrt(corrections.second)), real(s.epsilon)},
        M, V, R);
    Projections<Real>::project_back(backend, shape, P, R, weights,
                                    -s.learning_rate * s.scale / corrections.first,
                                    1 - s.learning_rate * s.weight_decay);
  });
}

template struct AdamSteps<float>;
template struct AdamSteps<double>;

}  // namespace rangeholder::detail
