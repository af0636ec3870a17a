#pragma once

// Calls from Python take turns, since each one uses all of the cores.
//
// On the host they start OpenMP's threads themselves and hold their results in plain memory. So any
// Python thread gets the full speed, and nothing there needs Kokkos to have been started or ended.

#include <nanobind/nanobind.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "backend/backend.hpp"

namespace rangeholder::python {

namespace nb = nanobind;

/// A CUDA device and the stream on which the input is ordered, or nothing for the host.
using Place = std::optional<std::pair<int, std::uintptr_t>>;

/// Whether Ctrl-C may end a call half way. Only a call that changes no object can allow that.
enum class Interrupts { allowed, deferred };

/// Up to this many entries a second thread gains nothing. It can cost a hundred times the work,
/// when NumPy's idle threads are still spinning on the cores that ours wait for.
constexpr Index entries_for_one_thread = 100'000;

/// What a call needs of its turn.
struct Needs {
  Interrupts interrupts = Interrupts::deferred;
  /// The size of the largest matrix that it factors, if that is known. The number of threads
  /// depends on nothing else, so that results repeat.
  Index entries = std::numeric_limits<Index>::max();
};

/// While it lives, this thread has a backend and the right to compute, and not the GIL.
class Turn : detail::Immovable {
 public:
  Turn(const Place& place, const Needs& needs);
  ~Turn();

  detail::Backend& backend() const { return *backend_; }

  /// Returns step(), which runs with the GIL. Other calls may take their turns meanwhile, since the
  /// Python code may make or wait for one.
  template <class Step>
  static auto in_python(const Step& step) {
    const Pause pause;
    return step();
  }

  /// Throws if Ctrl-C was pressed during this thread's turn, and that turn allows it.
  static void poll();

 private:
  struct Pause : detail::Immovable {
    Pause();
    ~Pause();
    Turn* turn;
  };

  void begin();
  void end();

  Place place_;
  Needs needs_;
  int users_threads_ = 0;
  std::unique_ptr<detail::Backend> backend_;
  std::shared_ptr<void> device_;  ///< It keeps the place's device current.
  PyThreadState* thread_ = nullptr;
};

/// Returns work(backend), which runs in a turn. On a device, its results are then ready.
template <class Work>
auto in_turn(const Place& place, const Needs& needs, const Work& work) {
  const Turn turn(place, needs);
  const auto wait = [&] { turn.backend().queue().fence("the end of a call from Python"); };
  if constexpr (std::is_void_v<decltype(work(turn.backend()))>) {
    work(turn.backend());
    wait();
  } else {
    auto result = work(turn.backend());
    wait();
    return result;
  }
}

template <class Work>
auto in_turn(const Place& place, const Work& work) {
  return in_turn(place, Needs{}, work);
}

/// Calls a user's function, within Turn::in_python.
nb::object call_python(nb::handle function, const nb::tuple& arguments);

/// Adds the functions that Python calls around a fork and at exit.
void bind_process(nb::module_& module);

}  // namespace rangeholder::python
