#pragma once

#include <optional>
#include <rangeholder/detail/reflectors.hpp>

#include "subspace/first_pass.hpp"

namespace rangeholder::detail {

template <class Scalar>
struct Factored {
  Verdict verdict;
  ConstRef<Scalar> B;  ///< In the caller's frame. It has at least the verdict's rank in rows.
};

/// Whether sampling has a chance: the rank may be low, and the tolerance is clear of rounding.
bool worth_sampling(const Job& job);

/// The range finder that only reads A: it grows `basis` by samples of A's range until a probe says
/// that it is large enough, then forms B in one product and verifies. It returns nothing when
/// deflating should take over, from the basis as it is then, which needs `job.may_deflate`.
/// `known` holds the rows of B for the basis that it starts from, or is empty.
template <class Scalar>
std::optional<Factored<Scalar>> sample(const Job& job, const Operand<Scalar>& A,
                                       const FirstPass<Scalar>& first, ConstRef<Scalar> known,
                                       Reflectors<Scalar>& basis);

}  // namespace rangeholder::detail
