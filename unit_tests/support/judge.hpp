#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <rangeholder/status.hpp>
#include <rangeholder/target.hpp>

#include "support/dense.hpp"

namespace rangeholder::test {

/// A QB factorisation with all that it claims, and the matrix exactly as the library saw it.
struct Outcome {
  Dense A;
  Dense Q;
  Dense B;
  Target target;
  double eps;
  Status status;
  double error;
  ErrorKind kind;
  Dense S = {};  ///< Of an SVD, whose U is Q.
  Dense V = {};
  bool has_orthonormal_q = true;  ///< The left factor of an interpolative decomposition is not.

  Index rank() const { return Q.cols; }

  /// In the target's units.
  double true_error() const;
};

/// By LAPACK, from all of a matrix that is not empty.
std::vector<double> singular_values(const Dense& A);

/// Fills in the matrices of `claims`.
Outcome from_svd(Dense A, Dense U, Dense S, Dense V, Outcome claims);

/// The promise, whatever the status: Q is orthonormal, the error is what its kind says, and
/// `converged` is true to the target.
testing::AssertionResult truthful(const Outcome& outcome);

/// Truthful, and converged.
testing::AssertionResult good(const Outcome& outcome);

/// |A - B|_F <= tolerance |B|_F, with equal shapes.
testing::AssertionResult close(const Dense& A, const Dense& B, double tolerance);

/// `good`, but on constant data convergence is promised only from 20 sqrt(rows) eps.
inline testing::AssertionResult as_promised(const Outcome& o) {
  const bool constant = o.A == Dense(o.A.rows, o.A.cols, o.A(0, 0));
  const bool tight = o.target.kind == Target::Kind::relative &&
                     o.target.tolerance < 20 * std::sqrt(o.A.rows) * o.eps;
  return constant && tight ? truthful(o) : good(o);
}

}  // namespace rangeholder::test
