#pragma once

// Combines the arguments that each process passes to a call into one matrix and one request.

#include <rangeholder/detail/operand.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/target.hpp>

#include "dense/checks.hpp"
#include "dense/shards.hpp"

namespace rangeholder::detail {

struct Shape {
  Axis rows;
  Axis cols;
};

/// The shape of a matrix of which this process passes rows x cols.
template <class Scalar>
Shape whole_shape(Backend& backend, const char* call, const Distribution& distribution, Index rows,
                  Index cols) {
  check_not_negative(call, "the number of rows", rows);
  check_not_negative(call, "the number of columns", cols);
  Processes* const processes = backend.processes();
  if (processes == nullptr) return {rows, cols};
  const bool by_rows = distribution.shards_rows();
  const bool by_cols = distribution.shards_columns();
  processes->require_same(call,
                          {{"the size of a scalar", sizeof(Scalar)},
                           {"the number of parts in a scalar", parts<Scalar>},
                           {"whether the context is on the host", backend.queue().on_host()},
                           {"the number of rows", by_rows ? 0 : static_cast<double>(rows)},
                           {"the number of columns", by_cols ? 0 : static_cast<double>(cols)}});
  const Axis row_axis = by_rows ? processes->shard(rows) : rows;
  return {row_axis, by_cols ? processes->shard(cols) : cols};
}

/// The norm of a matrix from those of its shards. It is unknown if any of them is.
inline std::optional<StatedNorm> norm_of_shards(Processes& processes,
                                                std::optional<StatedNorm> own) {
  const StatedNorm here = own.value_or(StatedNorm{0});
  const bool valid = here.value >= 0;
  std::array<double, 4> most{own ? 0.0 : 1.0, valid ? 0.0 : 1.0, valid ? here.value : 0,
                             here.doubt};
  processes.maximum(most.data(), most.size());
  const auto [unknown, invalid, largest, doubt] = most;
  if (invalid != 0) return StatedNorm{NAN};
  if (unknown != 0) return std::nullopt;
  if (largest == 0 || std::isinf(largest)) return StatedNorm{largest, doubt};
  double squares = std::pow(here.value / largest, 2);
  processes.sum(&squares, 1);
  return StatedNorm{largest * std::sqrt(squares), doubt};
}

/// Runs a user's code, which may wait for the other processes or use the context on its own.
template <class Code>
auto call_out(Backend& backend, const Code& code) {
  backend.synchronize();
  const Backend::Joined alone(backend, nullptr);
  return code();
}

/// The matrix of which `shard` is this process's part. It refers to `shard`.
template <class Scalar>
Operand<Scalar> whole_operand(Backend& backend, const char* call, const Distribution& distribution,
                              const Operand<Scalar>& shard) {
  const bool communicates = distribution.shards_rows() && distribution.shards_columns();
  if (communicates && shard.dense) {
    throw InvalidArgument(message(call, "only an operator can be sharded by rows and columns"));
  }
  const Shape shape =
      whole_shape<Scalar>(backend, call, distribution, shard.rows.size, shard.cols.size);
  if (backend.processes() == nullptr) return shard;
  backend.require_same(call, {{"whether A is a View", shard.dense.has_value()}});
  if (shard.dense) return dense_operand(shard.dense->over(shape.rows, shape.cols));
  const auto product = [&backend, &shard, communicates](bool adjoint, ConstRef<Scalar> X,
                                                        Ref<Scalar> Y) {
    call_out(backend, [&] {
      if (communicates) return shard.product(adjoint, X.local(), Y.local());
      Operands<Scalar>::apply(backend, shard, adjoint, X.local(), Y.local());
    });
    if (!Y.sharded()) sum_over_processes(backend, Y);
  };
  const auto norm = [&backend, &shard, communicates] {
    auto own = call_out(backend, [&] { return Operands<Scalar>::norm(backend, shard); });
    // An operator that communicates states the whole norm on every process.
    if (own && communicates && backend.processes()->rank() > 0) own->value = 0;
    return norm_of_shards(*backend.processes(), own);
  };
  const auto cancelled = [&backend, &shard] {
    const double own = call_out(backend, [&] { return shard.cancelled ? shard.cancelled() : 0; });
    return norm_of_shards(*backend.processes(), StatedNorm{own}).value_or(StatedNorm{0}).value;
  };
  std::array<double, 2> sparsity{shard.nonzeros ? 0.0 : 1.0,
                                 static_cast<double>(shard.nonzeros.value_or(0))};
  backend.processes()->sum(sparsity.data(), sparsity.size());
  Operand<Scalar> whole{shape.rows, shape.cols, std::nullopt, product, norm, cancelled};
  if (sparsity[0] == 0) whole.nonzeros = static_cast<Index>(sparsity[1]);
  return whole;
}

/// Checks that every process has the same target and options. Any one's `on_block` can stop all.
inline Options shared_options(Backend& backend, const char* call, const Target& target,
                              const Options& options) {
  backend.require_same(call,
                       {{"the kind of target", target.kind},
                        {"the tolerance", target.tolerance},
                        {"the rank", target.rank},
                        {"the norm", target.norm},
                        {"options.max_rank", options.max_rank},
                        {"options.power_iterations", options.power_iterations.value_or(-1)},
                        {"options.block_size", options.block_size},
                        {"options.seed % 2^32", options.seed & 0xffffffff},
                        {"options.seed / 2^32", options.seed >> 32},
                        {"options.sketch", options.sketch},
                        {"options.method", options.method},
                        {"options.residual_tolerance", options.residual_tolerance.value_or(-1)}});
  Options shared = options;
  shared.panel = Panel::device;
  if (everywhere(backend, !options.on_block)) return shared;
  shared.on_block = [&backend, &options](Progress progress) {
    return everywhere(backend, call_out(backend, [&] {
                        return !options.on_block || options.on_block(progress);
                      }));
  };
  return shared;
}

}  // namespace rangeholder::detail
