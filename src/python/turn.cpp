#include "python/turn.hpp"

#include <dlfcn.h>
#include <nanobind/stl/string.h>
#include <omp.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "backend/host_queue.hpp"
#include "backend/message.hpp"
#include "providers/make_backend.hpp"
#include "tpl/kokkos.hpp"

namespace rangeholder::python {
namespace {

using Clock = std::chrono::steady_clock;

/// Ctrl-C seems to act at once, and taking the GIL this seldom costs nothing.
constexpr std::chrono::milliseconds time_between_polls(100);

/// Scratch memory is kept for the next call up to this size. Past it, allocating costs little
/// beside the work, and the user would miss the memory.
constexpr std::size_t most_kept_scratch = std::size_t{256} << 20;

/// There is one for each number of threads in use, and for each call that is paused.
constexpr std::size_t most_idle_backends = 8;

struct IdleBackend {
  bool on_device;
  std::unique_ptr<detail::Backend> backend;
};

/// It is never destroyed, as a thread may still use it while the process exits.
struct Shared {
  std::timed_mutex right_to_compute;
  std::deque<IdleBackend> idle;  ///< The last to be used is first.
  std::atomic<bool> exiting = false;
  std::thread::id exiting_thread;
};

Shared& shared() {
  static auto* const state = new Shared;
  return *state;
}

thread_local Turn* current_turn = nullptr;
thread_local Clock::time_point next_poll;

[[noreturn]] void sleep_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Python ends a daemon thread as it takes the GIL during exit, by a jump that C++ cannot survive.
/// So once exit has begun, such a thread gives up its turn and sleeps instead.
void sleep_if_exiting() {
  if (!shared().exiting || shared().exiting_thread == std::this_thread::get_id()) return;
  shared().right_to_compute.unlock();
  sleep_for_ever();
}

/// Takes the right to compute. The caller has the GIL, which this lets go of while it waits.
void wait_for_turn() {
  if (shared().right_to_compute.try_lock()) return;
  PyThreadState* const thread = PyEval_SaveThread();
  shared().right_to_compute.lock();
  sleep_if_exiting();
  PyEval_RestoreThread(thread);
}

class AlignedHostQueue final : public detail::PlainHostQueue {
 public:
  std::shared_ptr<void> allocate(const char* label, std::size_t bytes,
                                 detail::Memory /*memory*/) override {
    constexpr std::size_t line = 64;
    void* const data = std::aligned_alloc(line, (bytes / line + 1) * line);
    if (data == nullptr) throw detail::out_of_memory(label, static_cast<double>(bytes));
    tpl::prefer_huge_pages(data, bytes);
    return {data, std::free};
  }
};

/// As many as OpenMP would give this thread now, so that threadpoolctl's limits hold.
int host_threads() { return std::min(omp_get_max_threads(), tpl::largest_team()); }

std::unique_ptr<detail::Backend> new_host_backend() {
  const auto launch = [](const char* /*label*/, Index workers, const detail::Threads::Task& task) {
    if (omp_get_level() == 0) Turn::poll();
    const tpl::FullTeams full;
#pragma omp parallel for schedule(static) if (workers > 1)
    for (Index worker = 0; worker < workers; ++worker) task(worker);
  };
  return detail::make_host_backend(std::make_unique<AlignedHostQueue>(),
                                   detail::Threads(host_threads(), launch), true);
}

#ifdef KOKKOS_ENABLE_CUDA
/// Starts Kokkos on the first device that is asked for. It is never ended, since Python can keep a
/// result alive until after any hook of ours has run.
std::shared_ptr<void> use_device(int device, std::uintptr_t stream) {
  auto current = std::make_shared<tpl::CurrentDevice>(device);
  if (!Kokkos::is_initialized()) {
    std::array<std::string, 3> words = {"rangeholder", "--kokkos-disable-warnings",
                                        "--kokkos-device-id=" + std::to_string(device)};
    std::array<char*, 4> arguments = {words[0].data(), words[1].data(), words[2].data(), nullptr};
    int count = static_cast<int>(words.size());
    Kokkos::initialize(count, arguments.data());
  }
  if (const int first = Kokkos::Cuda().cuda_device(); first != device) {
    throw Unsupported(detail::message("Context", "the array is on GPU ", device,
                                      ", but this process already uses GPU ", first));
  }
  // The caller's stream may be destroyed after the call, so we wait for it and work on our own.
  tpl::check(cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(stream)),
             "cudaStreamSynchronize");
  return current;
}

std::unique_ptr<detail::Backend> new_device_backend() {
  auto backend = detail::make_backend(Kokkos::Cuda(), Provider::automatic);
  backend->side();  // Kokkos 3 makes a second instance only on the thread that started it.
  return backend;
}
#else
std::shared_ptr<void> use_device(int /*device*/, std::uintptr_t /*stream*/) {
  throw Unsupported(detail::message("Context",
                                    "the array is on a GPU, but this build has no CUDA; ",
                                    "move it to the CPU, or build on a Kokkos with CUDA"));
}

std::unique_ptr<detail::Backend> new_device_backend() { return nullptr; }
#endif

std::unique_ptr<detail::Backend> take_backend(const Place& place) {
  auto& idle = shared().idle;
  const auto found = std::find_if(idle.begin(), idle.end(), [&](const IdleBackend& one) {
    return one.on_device == place.has_value() &&
           (place || one.backend->threads().concurrency() == host_threads());
  });
  if (found == idle.end()) {
    detail::prepare_blas();
    return place ? new_device_backend() : new_host_backend();
  }
  auto backend = std::move(found->backend);
  idle.erase(found);
  return backend;
}

std::string library_of(const void* function) {
  Dl_info info{};
  return dladdr(function, &info) != 0 ? info.dli_fname : "";
}

}  // namespace

Turn::Turn(const Place& place, const Needs& needs) : place_(place), needs_(needs) {
  // Waiting behind a long call of another thread can be interrupted too.
  while (!shared().right_to_compute.try_lock()) {
    PyThreadState* const thread = PyEval_SaveThread();
    bool has_turn = shared().right_to_compute.try_lock_for(time_between_polls);
    if (!has_turn && shared().exiting) {
      shared().right_to_compute.lock();
      has_turn = true;
    }
    if (has_turn) sleep_if_exiting();
    PyEval_RestoreThread(thread);
    if (has_turn) break;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  begin();
  try {
    if (place) device_ = use_device(place->first, place->second);
    backend_ = take_backend(place);
  } catch (...) {
    end();
    throw;
  }
}

Turn::~Turn() {
  try {
    if (backend_->scratch_bytes() > most_kept_scratch) backend_->release_scratch();
    auto& idle = shared().idle;
    idle.push_front({place_.has_value(), std::move(backend_)});
    if (idle.size() > most_idle_backends) idle.pop_back();
  } catch (const std::exception&) {
    backend_.reset();  // The next call makes another.
  }
  end();
}

void Turn::begin() {
  thread_ = PyEval_SaveThread();
  sleep_if_exiting();
  current_turn = this;
  users_threads_ = omp_get_max_threads();
  if (!place_ && needs_.entries <= entries_for_one_thread) omp_set_num_threads(1);
  next_poll = Clock::now() + time_between_polls;
}

// The GIL comes first, so that exit cannot begin while this thread is between the two.
void Turn::end() {
  current_turn = nullptr;
  omp_set_num_threads(users_threads_);
  sleep_if_exiting();
  PyEval_RestoreThread(thread_);
  shared().right_to_compute.unlock();
}

Turn::Pause::Pause() : turn(current_turn) { turn->end(); }

Turn::Pause::~Pause() {
  wait_for_turn();
  turn->begin();
}

void Turn::poll() {
  if (current_turn == nullptr || Clock::now() < next_poll) return;
  sleep_if_exiting();
  if (current_turn->needs_.interrupts == Interrupts::deferred) return;
  in_python([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

nb::object call_python(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  try {
    result = PyObject_CallObject(function.ptr(), arguments.ptr());
  } catch (...) {  // Only Python's ending of a daemon thread unwinds out of its C code.
    sleep_for_ever();
  }
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void bind_process(nb::module_& module) {
  tpl::openmp();  // Another OpenMP may be loaded later, and its functions would then be found.
  const std::string runtime = library_of(reinterpret_cast<const void*>(&omp_get_max_threads));
  module.attr("openmp_library") = runtime;
  // An old runtime that another package has loaded may lack this function.
  const bool can_pause =
      library_of(reinterpret_cast<const void*>(&omp_pause_resource_all)) == runtime;
  module.attr("survives_fork") = can_pause;

  // libgomp's idle threads do not exist in a child, which would wait for them for ever.
  module.def("before_fork", [can_pause] {
    wait_for_turn();
    if (can_pause) omp_pause_resource_all(omp_pause_soft);
  });
  module.def("after_fork", [] { shared().right_to_compute.unlock(); });
  module.def("threads", &host_threads);
  module.def("use_one_thread", [] { omp_set_num_threads(1); });
  module.def("before_exit", [] {
    shared().exiting_thread = std::this_thread::get_id();
    shared().exiting = true;
    wait_for_turn();
    shared().right_to_compute.unlock();
  });
}

}  // namespace rangeholder::python
