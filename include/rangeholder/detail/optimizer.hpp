#pragma once

// The compiled part of projector.hpp and low_rank_adam.hpp, which document the operations. Matrices
// come as this process's part of them.

#include <functional>
#include <rangeholder/adam_settings.hpp>
#include <rangeholder/detail/matrix_ref.hpp>
#include <rangeholder/detail/summary.hpp>
#include <rangeholder/distribution.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/target.hpp>

namespace rangeholder::detail {

class Backend;

/// A gradient's shape, and the side of it that the basis is on.
struct GradientShape {
  Axis rows;
  Axis cols;
  BasisSide side = BasisSide::shorter;  ///< `shorter` means that the shape is not known yet.

  bool known() const { return side != BasisSide::shorter; }
  bool left() const { return side == BasisSide::left; }
  Axis basis_rows() const { return left() ? rows : cols; }
  Axis projected_rows(Index rank) const { return left() ? Axis(rank) : rows; }
  Axis projected_cols(Index rank) const { return left() ? cols : Axis(rank); }
};

/// Allocates a basis as a View of the user's type, which the result's `memory` then points to.
template <class Real>
using MakeBasis = std::function<Owned<Real>(Index rows, Index cols)>;

/// The state of a Projector. Nothing writes to its matrices once they are made, so copies share
/// them.
template <class Real>
struct ErasedProjector {
  using In = ConstRef<Real>;
  using Out = Ref<Real>;

  Target target;
  BasisSide side;
  Distribution distribution;
  GradientShape shape{};
  Owned<Real> P{};
  Owned<Real> C{};  ///< P^T P_old.
  Accuracy accuracy{};

  Index rank() const { return P.ref.cols(); }

  ErasedProjector updated(Backend& backend, const MakeBasis<Real>& make, In G,
                          Options options) const;
  ErasedProjector with_basis(Backend& backend, const MakeBasis<Real>& make, Index rows, Index cols,
                             In basis) const;
  void project(Backend& backend, In G, Out R) const;
  void project_back(Backend& backend, In R, Out W, double alpha, double beta) const;
  void transfer(Backend& backend, In M, In V, Out M_new, Out V_new,
                BiasCorrections corrections) const;
};

/// What a LowRankAdam holds beside its projector. A call that throws changes neither.
template <class Real>
struct AdamMoments {
  using In = ConstRef<Real>;

  Owned<Real> M{};
  Owned<Real> V{};
  AdamCounts counts{};

  bool refresh_is_due(const AdamSettings& settings, Index rank) const;
  AdamMoments clone(Backend& backend) const;
  void step(Backend& backend, const MakeBasis<Real>& make, const AdamSettings& settings,
            ErasedProjector<Real>& projector, Ref<Real> W, In G);
  /// `shape` is this process's part of the weights.
  void restore(Backend& backend, const MakeBasis<Real>& make, ErasedProjector<Real>& projector,
               const GradientShape& shape, AdamCounts saved, In basis, In first, In second);
};

}  // namespace rangeholder::detail
