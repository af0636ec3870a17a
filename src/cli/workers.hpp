#pragma once

#include <functional>

#include "cli/element_type.hpp"

namespace rangeholder::cli {

/// The threads that the code on files may use, which does not know of Kokkos.
struct Workers {
  using Task = std::function<void(int worker)>;

  int count = 1;
  /// Runs the task once for each worker, at the same time or not. The task must not throw.
  std::function<void(const Task&)> run = [](const Task& task) { task(0); };

  /// Gives each worker one of the equal ranges that make up 0 to `size`.
  void share(Index size,
             const std::function<void(int worker, Index first, Index end)>& task) const {
    run([&](int worker) { task(worker, size * worker / count, size * (worker + 1) / count); });
  }
};

}  // namespace rangeholder::cli
