#pragma once

// The compiled part of qb.hpp, which documents the operations.

#include <cstdint>
#include <functional>
#include <rangeholder/detail/reflectors.hpp>
#include <rangeholder/detail/request.hpp>
#include <rangeholder/detail/summary.hpp>

namespace rangeholder::detail {

/// Everything in a QB factorisation except B.
template <class Scalar>
struct Range {
  Reflectors<Scalar> basis;
  Summary summary;
  std::uint64_t generation;  ///< How often it has been refined. Each time draws fresh samples.
  Axis cols{};
  Distribution distribution{};

  /// The processes that share Q.
  Processes* row_processes() const {
    return distribution.shards_rows() ? distribution.processes() : nullptr;
  }

  Range clone(Backend& backend) const;
  void q(Backend& backend, Ref<Scalar> Q) const;
  void apply_q(Backend& backend, ConstRef<Scalar> X, Ref<Scalar> Y) const;
  void apply_qh(Backend& backend, ConstRef<Scalar> X, Ref<Scalar> Y) const;
};

/// One call of `qb`, `qb_in_place` or `Qb::refine`.
template <class Scalar>
struct QbCall {
  Request<Scalar> request;
  /// Returns this process's part of the storage for B at a given rank, replacing any earlier one.
  /// For a call in place it may return the top rows of the shard, which is where B is computed.
  std::function<Ref<Scalar>(Index rank)> make_b;
  bool in_place = false;
  /// The result to refine, which is not changed, and its B.
  const Range<Scalar>* earlier = nullptr;
  ConstRef<Scalar> earlier_b{};

  std::uint64_t generation() const { return earlier != nullptr ? earlier->generation + 1 : 0; }

  /// Defined in src/factorizations/qb.cpp.
  Range<Scalar> run(Backend& backend) const;
};

}  // namespace rangeholder::detail
