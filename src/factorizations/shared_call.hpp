#pragma once

#include "distributed/arguments.hpp"
#include "factorizations/request.hpp"

namespace rangeholder::detail {

/// Checks a call of a range finder, and returns body(A, options) for the whole matrix A and the
/// options that all processes share.
template <class Scalar, class Body>
auto on_whole_matrix(Backend& backend, const char* call, const Distribution& distribution,
                     const Operand<Scalar>& shard, const Target& target, const Options& options,
                     const Body& body) {
  return collectively(backend, distribution.processes(), [&] {
    check_request(call, target, options);
    const bool sharded = distribution.shards_rows() || distribution.shards_columns();
    if (sharded && options.panel != Panel::automatic && options.panel != Panel::device) {
      throw Unsupported(message(call, "options.panel asks for the host, but the panels of a ",
                                "sharded matrix are factored where they lie"));
    }
    const Operand<Scalar> A = whole_operand(backend, call, distribution, shard);
    check_extents(call, "A", shard.rows.size, shard.cols.size);
    if (backend.processes() == nullptr) return body(A, options);
    return body(A, shared_options(backend, call, target, options));
  });
}

}  // namespace rangeholder::detail
