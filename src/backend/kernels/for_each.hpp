#pragma once

#include <Kokkos_Core.hpp>
#include <rangeholder/types.hpp>
#include <type_traits>

#include "backend/kernels/launcher.hpp"
#include "backend/threads.hpp"

// nvcc calls a lambda that is marked for both sides through a pointer on the host, which would stop
// every loop from vectorising. So only the file that compiles a device's kernels marks them.
#ifdef RANGEHOLDER_DEVICE_KERNELS
#define RANGEHOLDER_LAMBDA KOKKOS_LAMBDA
#else
#define RANGEHOLDER_LAMBDA [=]
#endif

namespace rangeholder::detail {

template <class Exec>
constexpr bool runs_on_host = std::is_same_v<typename Exec::memory_space, Kokkos::HostSpace>;

KOKKOS_INLINE_FUNCTION constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
KOKKOS_INLINE_FUNCTION constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }

/// Runs body(0), ..., body(count - 1), which together touch about `entries` numbers.
template <class Exec, class Body>
void for_each(const Exec& exec, const char* label, Index count, [[maybe_unused]] Index entries,
              const Body& body) {
  if (count == 0) return;
  if constexpr (runs_on_host<Exec>) {
    const auto run = [&](Index first, Index last) {
      const Body local = body;  // Its fields cannot alias what it writes.
      for (Index i = first; i < last; ++i) local(i);
    };
    if (count == 1 || entries < compiled::parallel_work) return run(0, count);
    const Threads& threads = exec;
    const Index workers = lesser(threads.concurrency(), count);
    threads.run(label, workers, [&](Index worker) {
      run(count * worker / workers, count * (worker + 1) / workers);
    });
  } else {
    Launcher<Exec>::range(exec, label, count, body);
  }
}

/// The type that a body of `for_each_team` takes.
template <class Exec>
using Team = typename std::conditional_t<runs_on_host<Exec>, TeamOfOne, Launcher<Exec>>::Team;

/// Runs body(team) for each of `count` teams, whose steps each touch about `entries` numbers.
template <class Exec, class Body>
void for_each_team(const Exec& exec, const char* label, Index count, Index entries,
                   const Body& body) {
  if constexpr (runs_on_host<Exec>) {
    for_each(exec, label, count, count * entries, [=](Index index) { body(TeamOfOne{index}); });
  } else {
    if (count > 0) Launcher<Exec>::teams(exec, label, count, entries, body);
  }
}

/// One work item for each entry. Neighbours go down a column, or with `by_rows` along a row.
template <class Body>
struct EntryLoop {
  Body body;
  Index run;
  bool by_rows;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index slow = item / run;
    const Index fast = item - slow * run;
    body(by_rows ? slow : fast, by_rows ? fast : slow);
  }
};

/// Runs body(i, j) over a rows x cols matrix, in tiles, down the columns of each.
template <class Exec, class Body>
void for_each_tile(const Exec& exec, const char* label, Index rows, Index cols, const Body& body) {
  constexpr Index tile_rows = 512;
  constexpr Index tile_cols = 8;
  const Index row_tiles = ceil_div(rows, tile_rows);
  for_each(exec, label, row_tiles * ceil_div(cols, tile_cols), rows * cols, [=](Index item) {
    const Index first_row = item % row_tiles * tile_rows;
    const Index first_col = item / row_tiles * tile_cols;
    const Index last_row = lesser(first_row + tile_rows, rows);
    const Index last_col = lesser(first_col + tile_cols, cols);
    const Body local = body;  // Its fields cannot alias what it writes, so the loop vectorises.
    for (Index j = first_col; j < last_col; ++j) {
      for (Index i = first_row; i < last_row; ++i) local(i, j);
    }
  });
}

/// Runs body(i, j) over a rows x cols matrix, in the order that suits column-major storage, or with
/// `by_rows` row-major.
template <class Exec, class Body>
void for_each_entry(const Exec& exec, const char* label, Index rows, Index cols, const Body& body,
                    bool by_rows = false) {
  if constexpr (runs_on_host<Exec>) {
    if (!by_rows) return for_each_tile(exec, label, rows, cols, body);
    for_each_tile(exec, label, cols, rows, [=](Index j, Index i) { body(i, j); });
  } else {
    for_each(exec, label, rows * cols, rows * cols,
             EntryLoop<Body>{body, by_rows ? cols : rows, by_rows});
  }
}

}  // namespace rangeholder::detail
