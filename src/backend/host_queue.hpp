#pragma once

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <rangeholder/detail/views.hpp>

#include "backend/queue.hpp"
#include "tpl/memory.hpp"
#include "tpl/system.hpp"

namespace rangeholder::detail {

/// Host memory, where all work is finished on return. This form makes no call to Kokkos, so a
/// worker thread can use it inside a parallel region, where Kokkos may not allocate.
class PlainHostQueue : public Queue {
 public:
  bool on_host() const override { return true; }

  std::shared_ptr<void> allocate(const char* label, std::size_t bytes, Memory /*memory*/) override {
    void* const data = std::malloc(bytes);
    if (data == nullptr) throw out_of_memory(label, static_cast<double>(bytes));
    return {data, std::free};
  }

  double available_bytes(int sharers) const override { return tpl::memory_available(sharers); }

  void copy(Direction /*direction*/, const void* from, void* to, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }

  void follow(Queue& /*other*/) override {}
  void fence_others() const override {}

 private:
  void wait(const char* /*what*/) override {}
};

/// The queue of a host execution space instance. Kokkos Tools see its allocations and copies.
template <class Exec>
class HostQueue final : public PlainHostQueue {
 public:
  explicit HostQueue(const Exec& exec) : exec_(exec) {}

  std::shared_ptr<void> allocate(const char* label, std::size_t bytes, Memory /*memory*/) override {
    auto view = detail::allocate<char>(exec_, label, static_cast<Index>(bytes), 1);
    tpl::prefer_huge_pages(view.data(), bytes);
    return {view.data(), [view](void*) {}};  // The deleter holds the View.
  }

  // Kokkos::deep_copy would use the default instance. Kokkos Tools still see what a device moves.
  void copy(Direction /*direction*/, const void* from, void* to, std::size_t bytes) override {
    const auto host = Kokkos::Tools::make_space_handle(Kokkos::HostSpace::name());
    Kokkos::Tools::beginDeepCopy(host, "", to, host, "", from, bytes);
    std::memcpy(to, from, bytes);
    Kokkos::Tools::endDeepCopy();
  }

 private:
  Exec exec_;
};

}  // namespace rangeholder::detail
