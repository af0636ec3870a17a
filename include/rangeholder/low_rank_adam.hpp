#pragma once

#include <rangeholder/projector.hpp>
#include <utility>

namespace rangeholder {

/// The complete state of a LowRankAdam, apart from its target and settings.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
struct AdamState {
  Index rows = 0;  ///< The shape of the weights that this process passes.
  Index cols = 0;
  BasisSide side = BasisSide::shorter;  ///< `left` or `right` after the first step.
  AdamCounts counts;
  Matrix<Scalar, Exec> basis;
  /// While counts.in_moments is 0, both may be left empty for zeros.
  Matrix<Scalar, Exec> first_moment;
  Matrix<Scalar, Exec> second_moment;
};

/// AdamW for one m x n matrix of weights, with its moments in a subspace of the gradients, as in
/// GaLore (Zhao et al., 2024). The subspace's rank r is chosen to meet a target, and the state
/// takes r (min(m, n) + 2 max(m, n)) numbers in place of 2 m n.
///
/// With a Distribution, which must be by rows, W and G are this process's rows, and `step` and
/// `restore` are collective.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class LowRankAdam {
 public:
  using State = AdamState<Scalar, Exec>;

  explicit LowRankAdam(const Target& target, const AdamSettings& settings = {},
                       Distribution distribution = {})
      : settings_(settings), projector_(target, BasisSide::shorter, std::move(distribution)) {}
  LowRankAdam(const LowRankAdam&) = delete;
  LowRankAdam& operator=(const LowRankAdam&) = delete;
  LowRankAdam(LowRankAdam&&) noexcept = default;
  LowRankAdam& operator=(LowRankAdam&&) noexcept = default;
  ~LowRankAdam() = default;

  AdamSettings& settings() { return settings_; }
  const AdamSettings& settings() const { return settings_; }
  const Projector<Scalar, Exec>& projector() const { return projector_; }
  Index rank() const { return projector().rank(); }
  AdamCounts counts() const { return moments_.counts; }

  /// The bytes that this process holds for the basis and the moments.
  std::size_t state_bytes() const {
    return (projector().basis().size() + 2 * moments_.M.ref.rows() * moments_.M.ref.cols()) *
           sizeof(Scalar);
  }

  /// Whether the next step will look for a new basis. A gradient that is zero, or needs no rank at
  /// all, postpones that by one step.
  bool refresh_is_due() const { return moments_.refresh_is_due(settings_, rank()); }

  /// Updates W from its gradient G, in 4 m n r operations and a `Projector::update` if a refresh is
  /// due. Without one, a warm step allocates no View or scratch. It waits for the context's
  /// instance, to check G.
  ///
  /// Throws NonFiniteInput for a NaN or an infinity in G, and InvalidArgument for a wrong shape or
  /// setting, or a G whose squares would overflow. W and the state are then untouched.
  template <class E, class Weights, class Gradient>
  void step(Context<E>& ctx, const Weights& W, const Gradient& G) {
    moments_.step(detail::backend_for<Exec>(ctx), projector_.basis_maker(ctx), settings_,
                  projector_.erased_, detail::output<Scalar, E>(W), detail::input<Scalar, E>(G));
  }

  /// A copy of the state, which later steps do not change. It does not wait.
  template <class E>
  State state(Context<E>& ctx) const {
    const auto copied = [&](detail::ConstRef<Scalar> from) {
      return detail::allocate_copy<Exec>(ctx, "rangeholder::adam::state", from);
    };
    const detail::GradientShape& shape = projector_.erased_.shape;
    return {shape.rows.count,
            shape.cols.count,
            shape.side,
            moments_.counts,
            copied(projector_.erased_.P.ref),
            copied(moments_.M.ref),
            copied(moments_.V.ref)};
  }

  /// Takes a copy of a state. With the same target and settings, the steps that follow match an
  /// uninterrupted run bit for bit. It waits, and throws as `step` does if the state is invalid.
  template <class E>
  void restore(Context<E>& ctx, const State& state) {
    moments_.restore(detail::backend_for<Exec>(ctx), projector_.basis_maker(ctx),
                     projector_.erased_, {state.rows, state.cols, state.side}, state.counts,
                     detail::input<Scalar, E>(state.basis),
                     detail::input<Scalar, E>(state.first_moment),
                     detail::input<Scalar, E>(state.second_moment));
  }

  /// An independent copy. It does not wait.
  template <class E>
  LowRankAdam clone(Context<E>& ctx) const {
    LowRankAdam copy(projector_.erased_.target, settings_);
    copy.projector_ = projector_.clone(ctx);
    copy.moments_ = moments_.clone(ctx.backend());
    return copy;
  }

 private:
  AdamSettings settings_;
  Projector<Scalar, Exec> projector_;
  detail::AdamMoments<Scalar> moments_;
};

}  // namespace rangeholder
