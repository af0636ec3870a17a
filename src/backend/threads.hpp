#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <functional>
#include <rangeholder/types.hpp>

#include "backend/tuning.hpp"
#include "tpl/openmp.hpp"

namespace rangeholder::detail {

/// The threads of a host execution space instance, with its type erased. Every host kernel takes
/// one as its execution space, and is launched through it.
class Threads {
 public:
  using memory_space = Kokkos::HostSpace;

  using Task = std::function<void(Index worker)>;
  using Launch = std::function<void(const char* label, Index workers, const Task& task)>;

  /// The calling thread alone.
  Threads() = default;

  /// Threads that the caller starts, without Kokkos.
  Threads(Index count, Launch launch) : count_(count), launch_(std::move(launch)) {}

  template <class Exec>
  Threads(const Exec& exec)  // NOLINT(google-explicit-constructor)
      : count_(std::min(exec.concurrency(), tpl::largest_team())),
        launch_([exec](const char* label, Index workers, const Task& task) {
          const tpl::FullTeams full;
          Kokkos::parallel_for(label, Kokkos::RangePolicy<Exec>(exec, 0, workers),
                               [&task](Index worker) { task(worker); });
        }) {}

  Index concurrency() const { return count_; }

  /// How many threads are worth using for `rows` rows of `work` multiplications each.
  Index workers_for(Index rows, Index work) const {
    if (count_ == 1) return 1;
    return std::max<Index>(
        std::min({count_, rows / compiled::parallel_rows, rows * work / compiled::parallel_work}),
        1);
  }

  /// Runs task(worker) for each of at most concurrency() workers.
  template <class Body>
  void run(const char* label, Index workers, const Body& task) const {
    if (!launch_) return task(0);
    launch_(label, workers, std::cref(task));  // By reference, std::function allocates nothing.
  }

  /// Runs body(worker, first, last) on a share of the rows for each worker.
  template <class Body>
  void share_rows(const char* label, Index workers, Index rows, const Body& body) const {
    if (workers == 1) return body(0, 0, rows);
    constexpr Index line = 16;  // No two workers share a cache line of floats.
    const auto edge = [=](Index worker) {
      return worker == workers ? rows : rows * worker / workers / line * line;
    };
    run(label, workers, [&](Index worker) { body(worker, edge(worker), edge(worker + 1)); });
  }

 private:
  Index count_ = 1;
  Launch launch_;
};

}  // namespace rangeholder::detail
