#pragma once

#include <cstdint>
#include <limits>
#include <rangeholder/types.hpp>

namespace rangeholder {

/// The side of an m x n gradient G on which the basis P multiplies it.
enum class BasisSide {
  shorter,  ///< `left` if m <= n, and else `right`.
  left,     ///< P is m x r, and the projection is P^T G.
  right,    ///< P is n x r, and the projection is G P.
};

/// What Adam's moments are divided by: 1 - beta^t for each, after t steps.
struct BiasCorrections {
  double first = 1;
  double second = 1;
};

/// What becomes of Adam's moments when the basis changes.
enum class Moments {
  carry,  ///< They are expressed in the new basis, by `Projector::transfer_moments`.
  keep,   ///< They stay as they are, as in GaLore, cut or padded with zeros to the new rank.
  reset,  ///< They start again from zero.
};

/// Any of these may change between steps, except `side`, which the first step fixes.
struct AdamSettings {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  /// Each step first multiplies all of W by 1 - learning_rate weight_decay.
  double weight_decay = 0;
  /// Multiplies the low-rank update, and not the decay.
  double scale = 1;
  /// Steps from one basis to the next; 0 keeps a basis for ever.
  Index refresh_interval = 200;
  Index max_rank = std::numeric_limits<Index>::max();
  BasisSide side = BasisSide::shorter;
  Moments moments = Moments::carry;
  std::uint64_t seed = 0;
};

/// How many steps a LowRankAdam has taken.
struct AdamCounts {
  Index steps = 0;
  Index in_basis = 0;    ///< Since the basis last changed.
  Index in_moments = 0;  ///< Since the moments were last reset: the t of the bias corrections.
};

}  // namespace rangeholder
