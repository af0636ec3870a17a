#pragma once

#include <cmath>
#include <optional>
#include <rangeholder/projector.hpp>
#include <utility>

namespace rangeholder {

/// All that a LowRankAdam remembers, but for its target and settings.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
struct AdamState {
  Index rows = 0;  ///< Of the weights that this process passes.
  Index cols = 0;
  BasisSide side = BasisSide::shorter;  ///< `left` or `right` after the first step.
  AdamCounts counts;
  Matrix<Scalar, Exec> basis;
  /// While counts.in_moments is 0, both may be left empty for zeros.
  Matrix<Scalar, Exec> first_moment;
  Matrix<Scalar, Exec> second_moment;
};

/// AdamW for one m x n matrix of weights, with its moments in a subspace of the gradients, as in
/// GaLore (Zhao et al., 2024). The subspace's rank r follows a target, and the state takes
/// r (min(m, n) + 2 max(m, n)) numbers in place of 2 m n.
///
/// With a Distribution, which must be by rows, W and G are this process's rows, and `step` and
/// `restore` are collective.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class LowRankAdam {
  using Work = detail::AdamSteps<Scalar>;

 public:
  using State = AdamState<Scalar, Exec>;

  explicit LowRankAdam(const Target& target, const AdamSettings& settings = {},
                       Distribution distribution = {})
      : target_(target),
        settings_(settings),
        distribution_(std::move(distribution)),
        now_{Projector<Scalar, Exec>(target), {}, {}, {}} {}

  AdamSettings& settings() { return settings_; }
  const AdamSettings& settings() const { return settings_; }
  const Projector<Scalar, Exec>& projector() const { return now_.projector; }
  Index rank() const { return projector().rank(); }
  AdamCounts counts() const { return now_.counts; }

  /// What this process holds for the basis and the moments.
  std::size_t state_bytes() const {
    return (projector().basis().size() + now_.M.size() + now_.V.size()) * sizeof(Scalar);
  }

  /// Whether the next step will look for a new basis. A gradient that is zero, or needs no rank at
  /// all, puts that off to the step after.
  bool refresh_is_due() const {
    return rank() == 0 || rank() > settings_.max_rank ||
           (settings_.refresh_interval > 0 && now_.counts.in_basis >= settings_.refresh_interval);
  }

  /// Updates W from its gradient G, in 4 m n r operations and a `Projector::update` if a refresh is
  /// due. Without one, a warm step allocates no View or scratch. It waits for the context's
  /// instance, to check G.
  ///
  /// Throws NonFiniteInput for a NaN or an infinity in G, and InvalidArgument for a wrong shape or
  /// setting, or a G whose squares would overflow. W and the state are then untouched.
  template <class E, class Weights, class Gradient>
  void step(Context<E>& ctx, const Weights& W, const Gradient& G) {
    detail::Backend& backend = detail::backend_for<Exec>(ctx);
    const auto w = detail::output<Scalar, E>(W);
    const auto g = detail::input<Scalar, E>(G);
    std::optional<Subspace> next;
    together(ctx, [&] {
      if (!projector().shape().known())
        next = start(ctx, w.rows(), w.cols(), settings_.side, Matrix<Scalar, Exec>());
      const Subspace& before = next ? *next : now_;
      const bool moves = Work::check(backend, settings_, before.projector.shape(), w, g);
      if (moves && refresh_is_due()) {
        if (auto fresh = refreshed(ctx, before, G)) next = std::move(fresh);
      }
      const Subspace& use = next ? *next : now_;
      Work::apply(backend, settings_, corrections(use.counts.in_moments + 1), use.projector.shape(),
                  detail::input<Scalar, E>(use.projector.basis()), g,
                  detail::output<Scalar, E>(use.M), detail::output<Scalar, E>(use.V), w);
    });
    if (next) now_ = std::move(*next);
    now_.counts = {now_.counts.steps + 1, now_.counts.in_basis + 1, now_.counts.in_moments + 1};
  }

  /// A copy of the state, which later steps do not change. It does not wait.
  template <class E>
  State state(Context<E>& ctx) const {
    const detail::GradientShape& shape = projector().shape();
    return {shape.rows.count,
            shape.cols.count,
            shape.side,
            now_.counts,
            copied(ctx, projector().basis()),
            copied(ctx, now_.M),
            copied(ctx, now_.V)};
  }

  /// Takes a copy of a state. With the same target and settings, the steps that follow have the
  /// very bits of an unbroken run. It waits, and throws as `step` does for a state that cannot be
  /// right.
  template <class E>
  void restore(Context<E>& ctx, const State& state) {
    now_ = together(ctx, [&] {
      if (state.side == BasisSide::shorter && state.counts.steps == 0 &&
          state.basis.extent(1) == 0) {
        return Subspace{Projector<Scalar, Exec>(target_), {}, {}, {}};
      }
      Subspace restored = start(ctx, state.rows, state.cols, state.side, state.basis);
      Work::check_state(detail::backend_for<Exec>(ctx), state.counts, restored.projector.shape(),
                        restored.projector.rank(), detail::input<Scalar, E>(state.first_moment),
                        detail::input<Scalar, E>(state.second_moment));
      fill(ctx, restored, state.first_moment, state.second_moment);
      restored.counts = state.counts;
      return restored;
    });
  }

  /// A copy that steps on its own. It does not wait.
  template <class E>
  LowRankAdam clone(Context<E>& ctx) const {
    LowRankAdam copy(target_, settings_, distribution_);
    copy.now_ = {projector().clone(ctx), copied(ctx, now_.M), copied(ctx, now_.V), now_.counts};
    return copy;
  }

 private:
  struct Subspace {
    Projector<Scalar, Exec> projector;
    Matrix<Scalar, Exec> M;
    Matrix<Scalar, Exec> V;
    AdamCounts counts;
  };

  template <class E, class Body>
  auto together(Context<E>& ctx, const Body& body) const {
    return detail::collectively(ctx.backend(), distribution_.processes(), body);
  }

  template <class E>
  static Matrix<Scalar, Exec> copied(Context<E>& ctx, const Matrix<Scalar, Exec>& from) {
    auto to = detail::allocate<Scalar>(ctx.exec(), "rangeholder::adam::state", from.extent(0),
                                       from.extent(1));
    detail::copy_matrix(detail::backend_for<Exec>(ctx), detail::input<Scalar, E>(from),
                        detail::output<Scalar, E>(to));
    return to;
  }

  BiasCorrections corrections(Index steps) const {
    const auto t = static_cast<double>(std::max<Index>(steps, 1));
    return {1 - std::pow(settings_.beta1, t), 1 - std::pow(settings_.beta2, t)};
  }

  /// The subspace of a given basis, with moments that are yet to be filled.
  template <class E>
  Subspace start(Context<E>& ctx, Index rows, Index cols, BasisSide side,
                 const Matrix<Scalar, Exec>& basis) const {
    Projector<Scalar, Exec> first(target_, side, distribution_);
    first.set_basis(ctx, rows, cols, basis);
    return unfilled(ctx, std::move(first), {});
  }

  template <class E>
  static Subspace unfilled(Context<E>& ctx, Projector<Scalar, Exec> basis, AdamCounts counts) {
    auto M = basis.new_projection(ctx);
    auto V = basis.new_projection(ctx);
    return {std::move(basis), M, V, counts};
  }

  /// Copies what fits of some moments, and sets the rest to zero.
  template <class E>
  static void fill(Context<E>& ctx, const Subspace& to, const Matrix<Scalar, Exec>& M,
                   const Matrix<Scalar, Exec>& V) {
    Work::resize(ctx.backend(), detail::input<Scalar, E>(M), detail::output<Scalar, E>(to.M));
    Work::resize(ctx.backend(), detail::input<Scalar, E>(V), detail::output<Scalar, E>(to.V));
  }

  /// Nothing, if G needs no rank: an empty basis would only lose the moments.
  template <class E, class Gradient>
  std::optional<Subspace> refreshed(Context<E>& ctx, const Subspace& old, const Gradient& G) const {
    Options options;
    options.max_rank = settings_.max_rank;
    options.seed = settings_.seed * 0x9E3779B97F4A7C15 + old.counts.steps;
    auto basis = old.projector.clone(ctx);
    basis.update(ctx, G, options);
    if (basis.rank() == 0) return std::nullopt;

    const bool resets = settings_.moments == Moments::reset;
    Subspace next =
        unfilled(ctx, std::move(basis), {old.counts.steps, 0, resets ? 0 : old.counts.in_moments});
    if (settings_.moments == Moments::carry) {
      const BiasCorrections so_far = corrections(old.counts.in_moments);
      next.projector.transfer_moments(ctx, old.M, old.V, next.M, next.V, so_far);
      // After a spike, that rule can leave V near zero under a large M, and the next step huge.
      Work::bound_steps(ctx.backend(), so_far, detail::input<Scalar, E>(next.M),
                        detail::output<Scalar, E>(next.V));
    } else {
      fill(ctx, next, resets ? Matrix<Scalar, Exec>() : old.M,
           resets ? Matrix<Scalar, Exec>() : old.V);
    }
    return next;
  }

  Target target_;
  AdamSettings settings_;
  Distribution distribution_;
  Subspace now_;
};

}  // namespace rangeholder
