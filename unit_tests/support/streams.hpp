#pragma once

// Snapshots and inner products for the tests of streaming.

#include <string>

#include "support/dense.hpp"
#include "support/judge.hpp"

namespace rangeholder::test {

struct Snapshots {
  std::string kind;
  Dense A;
};

/// A matrix whose columns decay, grow by 10^6, repeat, start with zeros, end with a new direction,
/// or are left as they are.
Snapshots in_some_order(Generator& random, const Dense& A);

/// A pulse that crosses the rows as the columns go by.
Dense travelling_pulse(Index rows, Index cols, double sharpness);

enum class Weighting { none, weights, mass, stiffness };

/// L, for the inner product M = L^H L. Every scalar type holds that M exactly.
Dense factor_of(Weighting weighting, Index rows, bool complex);

/// The same claims about L A and L U, in the plain inner product.
Outcome in_norm_of(const Dense& L, const Outcome& outcome);

/// The smallest rank of any approximation that meets a tolerance in the Frobenius norm.
Index best_rank(const Dense& A, const Target& target);

}  // namespace rangeholder::test
