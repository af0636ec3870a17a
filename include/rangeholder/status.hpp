#pragma once

namespace rangeholder {

/// Why a range finder ended. With any but `converged`, the result is the best that was found.
enum class Status {
  converged,       ///< The true error of the returned factors meets the target.
  max_rank,        ///< `Options::max_rank` was reached before the target.
  rounding_limit,  ///< The scalar type's rounding is larger than the tolerance.
  stopped,         ///< `Options::on_block` returned false.
  memory_limit,    ///< A higher rank would have passed `Options::memory_limit`.
};

/// How the factors are found. It affects time, memory and rank, never the error guarantee.
enum class Method {
  automatic,  ///< Whichever suits the matrix and the target.
  direct,     ///< From the SVD of A's triangular factor, with no random samples.
  sampling,   ///< From products of A with random columns. A is only read.
  deflating,  ///< As `sampling`, but each block is subtracted from a dense A or from a copy.
  gram,       ///< From the eigenvectors of A^H A or A A^H, whichever is smaller.
  krylov,     ///< By block Lanczos, which suits a spectrum that falls slowly.
};

/// Whether a reported error is a measurement or a bound.
enum class ErrorKind {
  measured,  ///< Within 5% plus 20 eps |A|_F of the true error.
  bound,     ///< An upper bound on the true error, which fails with probability below 1e-10.
};

/// The enumerator's name.
const char* to_string(Status status);
const char* to_string(ErrorKind kind);
const char* to_string(Method method);

}  // namespace rangeholder
