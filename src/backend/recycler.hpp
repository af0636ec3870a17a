#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "backend/queue.hpp"

namespace rangeholder::detail {

/// Keeps the memory of results that have ended, for later results of the same size. Allocating and
/// freeing on a GPU wait for the whole device, while reuse on one queue needs no wait at all.
class Recycler : public std::enable_shared_from_this<Recycler> {
 public:
  explicit Recycler(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

  /// As Queue::allocate. The memory may outlive this object, and may be let go on any thread.
  std::shared_ptr<void> allocate(const char* label, std::size_t bytes);

  /// How much memory it keeps now.
  std::size_t bytes() const;

  void release();

 private:
  struct Block {
    std::shared_ptr<void> memory;
    std::size_t bytes = 0;
  };

  Block reuse(std::size_t bytes);
  void keep(Block block);

  std::shared_ptr<Queue> queue_;
  mutable std::mutex mutex_;
  std::deque<Block> idle_;  // The oldest is first.
  std::size_t idle_bytes_ = 0;
};

}  // namespace rangeholder::detail
