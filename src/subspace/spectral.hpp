#pragma once

#include "subspace/ritz.hpp"

namespace rangeholder::detail {

/// Searches for factors that meet a tolerance in the spectral norm, from a basis that may be empty.
/// Their rank is at most the number of singular values over tolerance / 1.1.
template <class Scalar>
Verdict find_spectral(const Job& job, const Operand<Scalar>& A, Reflectors<Scalar>& basis,
                      const Emit<Scalar>& emit);

}  // namespace rangeholder::detail
