#pragma once

#include "dense/panel_qr.hpp"
#include "residual/job.hpp"

namespace rangeholder::detail {

/// Takes a block Y of samples of A into the coordinates of the basis, after the user's number of
/// power iterations. A is the rows from k on of a matrix that has seen the first k reflectors.
///
/// Each iteration works on what the basis leaves of A, and orthonormalises between products, so no
/// count of them overflows or loses the small singular values.
template <class Scalar>
void deflate_sample(const Job& job, const Operand<Scalar>& A, Index k,
                    const Reflectors<Scalar>& basis, int iterations, Ref<Scalar> Y) {
  Backend& backend = job.backend;
  const auto sample = Y.row_range(k, Y.rows());
  basis.apply_adjoint(backend, Y, k);
  for (int i = 0; i < iterations; ++i) {
    const Scratch::Frame frame(backend.scratch());
    const auto Z = backend.scratch().take<Scalar>(A.cols, Y.cols());
    backend.kernels<Scalar>().zero(Y.row_range(k, basis.size()));
    orthonormalise(backend, Y.row_range(basis.size(), Y.rows()));
    basis.apply(backend, Y, k);
    job.apply_adjoint(A, sample, Z);
    orthonormalise(backend, Z);
    job.apply(A, Z, sample);
    basis.apply_adjoint(backend, Y, k);
  }
}

}  // namespace rangeholder::detail
