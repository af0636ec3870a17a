#pragma once

// The compiled part of projector.hpp and low_rank_adam.hpp, which document the operations. Matrices
// come as this process's part of them.

#include <rangeholder/adam_settings.hpp>
#include <rangeholder/detail/matrix_ref.hpp>
#include <rangeholder/distribution.hpp>

namespace rangeholder::detail {

class Backend;

/// A gradient's shape, and the side of it that the basis is on.
struct GradientShape {
  Axis rows;
  Axis cols;
  BasisSide side = BasisSide::shorter;  ///< Until the shape is known.

  bool known() const { return side != BasisSide::shorter; }
  bool left() const { return side == BasisSide::left; }
  Axis basis_rows() const { return left() ? rows : cols; }
  Axis projected_rows(Index rank) const { return left() ? Axis(rank) : rows; }
  Axis projected_cols(Index rank) const { return left() ? cols : Axis(rank); }
};

template <class Real>
struct Projections {
  using In = ConstRef<Real>;
  using Out = Ref<Real>;

  /// The shape of which this process has rows x cols. If `before` is known, it must be that.
  static GradientShape shape(Backend& backend, const char* call, const Distribution& distribution,
                             const GradientShape& before, Index rows, Index cols, BasisSide side);
  static void check_basis(Backend& backend, const GradientShape& shape, In P);
  /// C = P_new^T P_old.
  static void overlap(Backend& backend, const GradientShape& shape, In P_new, In P_old, Out C);

  static void project(Backend& backend, const GradientShape& shape, In P, In G, Out R);
  static void project_back(Backend& backend, const GradientShape& shape, In P, In R, Out W,
                           double alpha, double beta);
  static void transfer(Backend& backend, const GradientShape& shape, In C, In M, In V, Out M_new,
                       Out V_new, BiasCorrections corrections);
};

template <class Real>
struct AdamSteps {
  using In = ConstRef<Real>;
  using Out = Ref<Real>;

  /// Throws unless a step can be taken. Returns whether G has an entry that is not zero.
  static bool check(Backend& backend, const AdamSettings& settings, const GradientShape& shape,
                    In W, In G);
  static void check_state(Backend& backend, const AdamCounts& counts, const GradientShape& shape,
                          Index rank, In M, In V);
  /// Raises the corrected second moment to at least the square of the corrected first.
  static void bound_steps(Backend& backend, BiasCorrections corrections, In M, Out V);
  /// to = from where both have entries, and zero elsewhere.
  static void resize(Backend& backend, In from, Out to);
  static void apply(Backend& backend, const AdamSettings& settings, BiasCorrections corrections,
                    const GradientShape& shape, In P, In G, Out M, Out V, Out W);
};

}  // namespace rangeholder::detail
