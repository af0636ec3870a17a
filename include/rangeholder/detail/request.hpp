#pragma once

#include <rangeholder/detail/operand.hpp>
#include <rangeholder/distribution.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/target.hpp>

namespace rangeholder::detail {

/// What is asked of the factors, beyond their error.
enum class Structure {
  general,
  hermitian,  ///< A is Hermitian, V = U, and the values may be negative.
  columns,    ///< The basis spans columns of A.
};

/// What this process passes to a factorisation, with the types erased.
template <class Scalar>
struct Request {
  const Distribution& distribution;
  Operand<Scalar> shard;
  Target target;
  const Options& options;
  Ref<Scalar> overwritable{};  ///< The shard again, if the call is to work in place.
  Structure structure = Structure::general;
};

}  // namespace rangeholder::detail
