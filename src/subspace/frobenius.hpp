#pragma once

#include "subspace/ritz.hpp"

namespace rangeholder::detail {

/// Searches for the smallest rank that meets a Frobenius tolerance, or for the best factors of a
/// fixed rank. `emit` writes them, and `factors` gives the last that it wrote, if they need a
/// check.
template <class Scalar>
Verdict find_frobenius(const Job& job, const Operand<Scalar>& A, const FirstPass<Scalar>& first,
                       const std::function<void(const Ritz<Scalar>&, Index)>& emit,
                       const std::function<Factors<Scalar>()>& factors, Reflectors<Scalar>& basis);

}  // namespace rangeholder::detail
