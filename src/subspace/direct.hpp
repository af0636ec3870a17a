#pragma once

#include "subspace/sampling.hpp"

namespace rangeholder::detail {

/// The range finder for a dense A with a short side, which must not be sharded. One pass gives the
/// triangular factor along the long side, and its SVD the best basis of every rank. A is only read.
template <class Scalar>
Factored<Scalar> factor_directly(const Job& job, const DenseRef<Scalar>& A,
                                 Reflectors<Scalar>& basis);

}  // namespace rangeholder::detail
