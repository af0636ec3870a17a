#pragma once

#include <rangeholder/detail/operand.hpp>
#include <rangeholder/distribution.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/target.hpp>

namespace rangeholder::detail {

/// What this process passes to a factorisation, with the types erased.
template <class Scalar>
struct Request {
  const Distribution& distribution;
  Operand<Scalar> shard;
  Target target;
  const Options& options;
  Ref<Scalar> overwritable{};  ///< The shard again, if the call is to work in place.
};

}  // namespace rangeholder::detail
