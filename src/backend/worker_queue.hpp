#pragma once

#include <cstdlib>
#include <cstring>
#include <memory>
#include <rangeholder/detail/views.hpp>

#include "backend/queue.hpp"
#include "tpl/memory.hpp"

namespace rangeholder::detail {

/// The queue of one thread inside a parallel region, where Kokkos may not allocate.
class WorkerQueue final : public Queue {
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

  void fence(const char* /*what*/) override {}

  std::unique_ptr<Queue> make_sibling() override { return std::make_unique<WorkerQueue>(); }
};

}  // namespace rangeholder::detail
