#include <limits>
#include <rangeholder/detail/collective.hpp>
#include <rangeholder/detail/optimizer.hpp>

#include "backend/phases.hpp"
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

/// Throws unless a step can be taken. Returns whether G has an entry that is not zero.
template <class Real>
bool check_step(Backend& backend, const AdamSettings& s, const GradientShape& shape,
                ConstRef<Real> W, ConstRef<Real> G) {
  constexpr const char* call = "LowRankAdam::step";
  check_settings(call, s, std::numeric_limits<Real>::min());
  checked_part(call, "W", W, shape.rows, shape.cols);
  G = checked_part(call, "G", G, shape.rows, shape.cols);
  backend.require_same(call, {{"settings.learning_rate", s.learning_rate},
                              {"settings.beta1", s.beta1},
                              {"settings.beta2", s.beta2},
                              {"settings.epsilon", s.epsilon},
                              {"settings.weight_decay", s.weight_decay},
                              {"settings.scale", s.scale},
                              {"settings.refresh_interval", s.refresh_interval},
                              {"settings.max_rank", s.max_rank},
                              {"settings.moments", s.moments}});
  const Magnitude norm = checked_norm(backend, call, "G", G, 1);
  // No entry of a projection exceeds |G|. The rest is room for carrying moments between bases.
  const double size = norm.value();
  const double largest = std::sqrt(std::numeric_limits<Real>::max()) / 1024;
  if (size > largest) {
    throw InvalidArgument(message(call, "the norm of G is ", size, ", but past ", largest,
                                  " its second moment could overflow"));
  }
  return size > 0;
}

template <class Real>
void check_state(Backend& backend, const AdamCounts& counts, const GradientShape& shape, Index rank,
                 ConstRef<Real> M, ConstRef<Real> V) {
  constexpr const char* call = "LowRankAdam::restore";
  check_not_negative(call, "a count of steps",
                     std::min({counts.steps, counts.in_basis, counts.in_moments}));
  backend.require_same(call, {{"counts.steps", counts.steps},
                              {"counts.in_basis", counts.in_basis},
                              {"counts.in_moments", counts.in_moments}});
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

BiasCorrections corrections_after(const AdamSettings& s, Index steps) {
  const auto t = static_cast<double>(std::max<Index>(steps, 1));
  return {1 - std::pow(s.beta1, t), 1 - std::pow(s.beta2, t)};
}

/// A new matrix with X's entries where it has them, and zeros elsewhere.
template <class Real>
Owned<Real> resized(Backend& backend, ConstRef<Real> X, Index rows, Index cols) {
  auto to = backend.allocate<Real>("rangeholder::adam::moment", rows, cols);
  const auto shared = X.block(0, 0, std::min(X.rows(), rows), std::min(X.cols(), cols));
  backend.kernels<Real>().zero(to.ref);
  backend.kernels<Real>().copy(shared, to.ref.block(0, 0, shared.rows(), shared.cols()));
  return to;
}

/// Moments of the shape of the projector's projections, from what fits of M and V.
template <class Real>
AdamMoments<Real> moments_for(Backend& backend, const ErasedProjector<Real>& projector,
                              AdamCounts counts, ConstRef<Real> M = {}, ConstRef<Real> V = {}) {
  const Index rows = projector.shape.projected_rows(projector.rank()).count;
  const Index cols = projector.shape.projected_cols(projector.rank()).count;
  return {resized(backend, M, rows, cols), resized(backend, V, rows, cols), counts};
}

/// The moments for a projector whose basis has just changed.
template <class Real>
AdamMoments<Real> carried(Backend& backend, const AdamSettings& s,
                          const ErasedProjector<Real>& projector, const AdamMoments<Real>& old) {
  const AdamCounts counts{old.counts.steps, 0,
                          s.moments == Moments::reset ? 0 : old.counts.in_moments};
  if (s.moments == Moments::keep)
    return moments_for(backend, projector, counts, old.M.ref, old.V.ref);
  AdamMoments<Real> next = moments_for(backend, projector, counts);
  if (s.moments == Moments::reset) return next;
  const BiasCorrections so_far = corrections_after(s, counts.in_moments);
  projector.transfer(backend, old.M.ref, old.V.ref, next.M.ref, next.V.ref, so_far);
  // After a spike, that rule can leave V near zero under a large M, and the next step huge. So the
  // corrected second moment is raised to at least the square of the corrected first.
  const auto weight = static_cast<Real>(so_far.second / std::pow(so_far.first, 2));
  backend.moment_kernels<Real>().raise_to_squared(weight, next.M.ref, next.V.ref);
  return next;
}

/// W = (1 - lr decay) W - lr scale P (m / (sqrt(v) + epsilon)), for the corrected moments m and v.
template <class Real>
void update_weights(Backend& backend, const AdamSettings& s, const ErasedProjector<Real>& projector,
                    const AdamMoments<Real>& moments, ConstRef<Real> G, Ref<Real> W) {
  const BiasCorrections corrections = corrections_after(s, moments.counts.in_moments + 1);
  const Scratch::Frame frame(backend.scratch());
  const auto R = backend.scratch().take<Real>(moments.M.ref.rows(), moments.M.ref.cols());
  projector.project(backend, G, R);
  update_in_blas_layout(backend, W, [&](Ref<Real> weights) {
    backend.synchronize();  // Every process has the memory that it needs, and all go on or none.
    const auto real = [](double x) { return static_cast<Real>(x); };
    backend.moment_kernels<Real>().adam(
        {real(s.beta1), real(1 - s.beta1), real(s.beta2), real(1 - s.beta2),
         real(1 / std::sqrt(corrections.second)), real(s.epsilon)},
        moments.M.ref, moments.V.ref, R);
    projector.project_back(backend, R, weights, -s.learning_rate * s.scale / corrections.first,
                           1 - s.learning_rate * s.weight_decay);
  });
}

}  // namespace

template <class Real>
bool AdamMoments<Real>::refresh_is_due(const AdamSettings& settings, Index rank) const {
  return rank == 0 || rank > settings.max_rank ||
         (settings.refresh_interval > 0 && counts.in_basis >= settings.refresh_interval);
}

template <class Real>
AdamMoments<Real> AdamMoments<Real>::clone(Backend& backend) const {
  return {resized(backend, M.ref, M.ref.rows(), M.ref.cols()),
          resized(backend, V.ref, V.ref.rows(), V.ref.cols()), counts};
}

template <class Real>
void AdamMoments<Real>::step(Backend& backend, const MakeBasis<Real>& make,
                             const AdamSettings& settings, ErasedProjector<Real>& projector,
                             Ref<Real> W, In G) {
  ErasedProjector<Real> basis = projector;
  AdamMoments moments = *this;
  collectively(backend, projector.distribution.processes(), [&] {
    Phases phases("adam");
    phases.enter("prepare");
    if (!basis.shape.known()) {
      basis.side = settings.side;
      basis = basis.with_basis(backend, make, W.rows(), W.cols(), {});
      moments = moments_for(backend, basis, {});
    }
    if (check_step(backend, settings, basis.shape, W, G) &&
        refresh_is_due(settings, basis.rank())) {
      phases.enter("refresh");
      Options options;
      options.max_rank = settings.max_rank;
      options.seed = settings.seed * seed_stride + counts.steps;
      // If G needs no rank, an empty basis would only lose the moments.
      if (const auto fresh = basis.updated(backend, make, G, options); fresh.rank() > 0) {
        basis = fresh;
        moments = carried(backend, settings, basis, moments);
      }
    }
    phases.enter("update");
    update_weights(backend, settings, basis, moments, G, W);
  });
  projector = basis;
  *this = moments;
  counts = {counts.steps + 1, counts.in_basis + 1, counts.in_moments + 1};
}

template <class Real>
void AdamMoments<Real>::restore(Backend& backend, const MakeBasis<Real>& make,
                                ErasedProjector<Real>& projector, const GradientShape& shape,
                                AdamCounts saved, In basis, In first, In second) {
  ErasedProjector<Real> restored{projector.target, shape.side, projector.distribution};
  *this = collectively(backend, projector.distribution.processes(), [&] {
    if (!shape.known() && saved.steps == 0 && basis.cols() == 0) return AdamMoments();
    restored = restored.with_basis(backend, make, shape.rows.size, shape.cols.size, basis);
    check_state(backend, saved, restored.shape, restored.rank(), first, second);
    return moments_for(backend, restored, saved, first, second);
  });
  projector = restored;
}

template struct AdamMoments<float>;
template struct AdamMoments<double>;

}  // namespace rangeholder::detail
