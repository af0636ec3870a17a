#pragma once

#include <memory>
#include <utility>

namespace rangeholder {
namespace detail {
class Processes;
}

/// How a matrix is shared among processes. The default is one process; <rangeholder/mpi.hpp> makes
/// the others. Copies are cheap, and a result keeps its own.
///
/// Each process passes its own shard, and the shards follow each other in the order of the ranks.
/// A matrix with one of A's sharded sides, such as Q by rows, is sharded alike, and any other is
/// the same on every process. A call that takes or fills a sharded matrix is collective: every
/// process makes it, with the same other arguments, and if it throws on one it throws on all.
class Distribution {
 public:
  Distribution() = default;

  /// For the library's own use; call `by_rows`, `by_columns` or `by_rows_and_columns`.
  Distribution(std::shared_ptr<detail::Processes> processes, bool rows, bool columns)
      : processes_(std::move(processes)), rows_(rows), columns_(columns) {}

  bool shards_rows() const { return rows_; }
  bool shards_columns() const { return columns_; }

  /// The distribution of A^H, with the same shards.
  Distribution transposed() const { return {processes_, columns_, rows_}; }

  /// For the library's own use. It is null on one process.
  detail::Processes* processes() const { return processes_.get(); }

 private:
  std::shared_ptr<detail::Processes> processes_;
  bool rows_ = false;
  bool columns_ = false;
};

}  // namespace rangeholder
