#pragma once

#include <Kokkos_Core.hpp>
#include <cstring>
#include <memory>
#include <rangeholder/detail/views.hpp>

#include "backend/queue.hpp"
#include "tpl/memory.hpp"
#include "tpl/system.hpp"

namespace rangeholder::detail {

/// A host space has finished each piece of work when it returns.
template <class Exec>
class HostQueue final : public Queue {
 public:
  explicit HostQueue(const Exec& exec) : exec_(exec) {}

  bool on_host() const override { return true; }

  std::shared_ptr<void> allocate(const char* label, std::size_t bytes, Memory /*memory*/) override {
    auto view = detail::allocate<char>(exec_, label, static_cast<Index>(bytes), 1);
    tpl::prefer_huge_pages(view.data(), bytes);
    return {view.data(), [view](void*) {}};  // The deleter holds the View.
  }

  double available_bytes(int sharers) const override { return tpl::memory_available(sharers); }

  // Kokkos::deep_copy would use the default instance. Kokkos Tools still see what a device moves.
  void copy(Direction /*direction*/, const void* from, void* to, std::size_t bytes) override {
    const auto host = Kokkos::Tools::make_space_handle(Kokkos::HostSpace::name());
    Kokkos::Tools::beginDeepCopy(host, "", to, host, "", from, bytes);
    std::memcpy(to, from, bytes);
    Kokkos::Tools::endDeepCopy();
  }

  void fence(const char* /*what*/) override {}

  std::unique_ptr<Queue> make_sibling() override { return std::make_unique<HostQueue>(exec_); }

 private:
  Exec exec_;
};

}  // namespace rangeholder::detail
