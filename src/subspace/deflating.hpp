#pragma once

#include <rangeholder/detail/reflectors.hpp>

#include "residual/job.hpp"

namespace rangeholder::detail {

/// The range finder of Penke and Herten (arXiv:2608.28941), which overwrites A with Q^H A: B on
/// top and the residual below. It goes on from the reflectors already in `basis`, which A has not
/// yet seen, and may leave more there than the verdict's rank.
template <class Scalar>
Verdict deflate(const Job& job, Ref<Scalar> A, Reflectors<Scalar>& basis);

}  // namespace rangeholder::detail
