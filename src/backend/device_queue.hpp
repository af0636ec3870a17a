#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <mutex>
#include <rangeholder/detail/views.hpp>
#include <rangeholder/errors.hpp>
#include <set>
#include <string>
#include <utility>

#include "backend/message.hpp"
#include "backend/queue.hpp"
#include "tpl/kokkos.hpp"

namespace rangeholder::detail {

class DeviceQueue final : public Queue {
  using Exec = Kokkos::DefaultExecutionSpace;
  template <class Space>
  using Bytes = Kokkos::View<char*, Space, Kokkos::MemoryUnmanaged>;

 public:
  explicit DeviceQueue(tpl::Instance<Exec> instance) : instance_(std::move(instance)) {
    const std::scoped_lock lock(everyone().mutex);
    everyone().queues.insert(this);
  }

  ~DeviceQueue() override {
    fence_quietly();  // Nobody waits for it once it has left the list.
    const std::scoped_lock lock(everyone().mutex);
    everyone().queues.erase(this);
  }

  bool on_host() const override { return false; }

  std::shared_ptr<void> allocate(const char* label, std::size_t bytes, Memory memory) override {
    if (memory == Memory::own) {
      return hold(detail::allocate<char>(instance_.exec, label, static_cast<Index>(bytes), 1));
    }
    try {
      return hold(Kokkos::View<char*, tpl::PinnedSpace>(
          Kokkos::view_alloc(Kokkos::WithoutInitializing, std::string(label)), bytes));
    } catch (const std::exception&) {
      throw out_of_memory(label, static_cast<double>(bytes));
    }
  }

  // Each process is assumed to have a device of its own.
  double available_bytes(int /*sharers*/) const override { return tpl::free_bytes(instance_.exec); }

  void copy(Direction direction, const void* from, void* to, std::size_t bytes) override {
    if (direction == Direction::to_host) {
      copy_between<Exec::memory_space, Kokkos::HostSpace>(from, to, bytes);
    } else {
      copy_between<Kokkos::HostSpace, Exec::memory_space>(from, to, bytes);
    }
  }

  void follow(Queue& other) override {
    tpl::follow(instance_.exec, static_cast<DeviceQueue&>(other).instance_.exec);
  }

  void fence_others() const override { fence_all_but(this); }

 private:
  /// A result may be used by any context, so these are the queues that may have work on its memory.
  struct Everyone {
    std::mutex mutex;
    std::set<const DeviceQueue*> queues;
  };

  /// It is never destroyed, since a context in a static variable may end after it.
  static Everyone& everyone() {
    static auto* const list = new Everyone;
    return *list;
  }

  static void fence_all_but(const DeviceQueue* excepted) {
    const std::scoped_lock lock(everyone().mutex);
    for (const DeviceQueue* queue : everyone().queues) {
      if (queue != excepted) queue->fence_quietly();
    }
  }

  void fence_quietly() const {
    try {
      instance_.exec.fence();
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
      // The device is lost, so nothing still runs, and the next call on it reports that.
    }
  }

  void wait(const char* what) override {
    checked(what, [&] { instance_.exec.fence(); });
  }

  template <class View>
  static std::shared_ptr<void> hold(const View& view) {
    return {view.data(), [view](void*) { fence_all_but(nullptr); }};
  }

  template <class Call>
  static void checked(const char* what, const Call& call) {
    try {
      call();
    } catch (const std::runtime_error& failure) {
      throw ProviderError(message("Context", "the device failed on ", what, ": ", failure.what()));
    }
  }

  template <class From, class To>
  void copy_between(const void* from, void* to, std::size_t bytes) {
    checked("a copy", [&] {
      Kokkos::deep_copy(instance_.exec, Bytes<To>(static_cast<char*>(to), bytes),
                        Bytes<From>(static_cast<char*>(const_cast<void*>(from)), bytes));
    });
  }

  tpl::Instance<Exec> instance_;
};

}  // namespace rangeholder::detail
