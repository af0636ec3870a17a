#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <rangeholder/detail/views.hpp>
#include <rangeholder/errors.hpp>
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
  explicit DeviceQueue(tpl::Instance<Exec> instance) : instance_(std::move(instance)) {}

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

  void fence(const char* what) override {
    checked(what, [&] { instance_.exec.fence(); });
  }

  std::unique_ptr<Queue> make_sibling() override {
    return std::make_unique<DeviceQueue>(tpl::sibling_of(instance_.exec));
  }

 private:
  /// Fences before freeing, since any context may still have work queued on this memory.
  template <class View>
  static std::shared_ptr<void> hold(const View& view) {
    return {view.data(), [view](void*) {
              try {
                Kokkos::fence();
              } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
                // The device is lost, so nothing still runs, and the next call on it reports that.
              }
            }};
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
