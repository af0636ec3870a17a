#pragma once

#include <algorithm>
#include <functional>
#include <rangeholder/types.hpp>

namespace rangeholder::detail {

/// The threads of a host execution space instance, with its type erased.
class Threads {
 public:
  using Task = std::function<void(Index worker)>;

  template <class Exec>
  explicit Threads(const Exec& exec)
      : count_(exec.concurrency()),
        launch_([exec](const char* label, Index workers, const Task& task) {
          Kokkos::parallel_for(label, Kokkos::RangePolicy<Exec>(exec, 0, workers),
                               [&task](Index worker) { task(worker); });
        }) {}

  /// How many are worth waking for `rows` rows, each of `work` multiplications.
  Index workers_for(Index rows, Index work) const {
    return std::max<Index>(std::min({count_, rows / 256, rows * work / 16384}), 1);
  }

  /// Runs body(worker, first, last) on a share of the rows for each worker.
  template <class Body>
  void share_rows(const char* label, Index workers, Index rows, const Body& body) const {
    if (workers == 1) return body(0, 0, rows);
    const auto edge = [=](Index worker) {
      return worker == workers ? rows : rows * worker / workers / 16 * 16;
    };
    const auto task = [&](Index worker) { body(worker, edge(worker), edge(worker + 1)); };
    launch_(label, workers, std::cref(task));  // By reference, std::function allocates nothing.
  }

 private:
  Index count_;
  std::function<void(const char*, Index, const Task&)> launch_;
};

}  // namespace rangeholder::detail
