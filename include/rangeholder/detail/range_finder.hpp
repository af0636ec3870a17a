#pragma once

// The compiled part of qb.hpp, which documents the operations.

#include <cstdint>
#include <functional>
#include <rangeholder/detail/ending.hpp>
#include <rangeholder/detail/operand.hpp>
#include <rangeholder/detail/reflectors.hpp>
#include <rangeholder/distribution.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/status.hpp>
#include <rangeholder/target.hpp>

namespace rangeholder::detail {

/// A QB factorisation but for B.
template <class Scalar>
struct Range {
  Reflectors<Scalar> basis;
  Ending ending;
  std::uint64_t generation;  ///< How often it has been refined. Each time draws fresh samples.
  Axis cols{};
  Distribution distribution{};

  /// Those that share Q.
  Processes* row_processes() const {
    return distribution.shards_rows() ? distribution.processes() : nullptr;
  }

  Range clone(Backend& backend) const;
  void q(Backend& backend, Ref<Scalar> Q) const;
  void apply_q(Backend& backend, ConstRef<Scalar> X, Ref<Scalar> Y) const;
  void apply_qh(Backend& backend, ConstRef<Scalar> X, Ref<Scalar> Y) const;
};

/// Gives this process's part of the matrix that is to hold B at some rank, in place of any that it
/// gave before.
template <class Scalar>
using MakeB = std::function<Ref<Scalar>(Index rank)>;

/// With an `earlier` result, which is left as it is, it goes on from there.
template <class Scalar>
Range<Scalar> find_range(Backend& backend, const Distribution& distribution,
                         const Operand<Scalar>& shard, const Target& target, const Options& options,
                         const MakeB<Scalar>& make_b, const Range<Scalar>* earlier = nullptr,
                         ConstRef<Scalar> earlier_b = {});

/// `make_b` may give the top rows of the shard, which is where B is found.
template <class Scalar>
Range<Scalar> find_range_in_place(Backend& backend, const Distribution& distribution,
                                  Ref<Scalar> shard, const Target& target, const Options& options,
                                  const MakeB<Scalar>& make_b);

}  // namespace rangeholder::detail
