#pragma once

#include <cstddef>
#include <memory>

#include "backend/interface.hpp"

namespace rangeholder::detail {

enum class Memory {
  own,     ///< The queue's memory space.
  pinned,  ///< Host memory that the queue can copy to and from without waiting.
};

enum class Direction { to_host, from_host };

/// An execution space instance and its memory space, with their types erased.
class Queue : public Interface {
 public:
  virtual bool on_host() const = 0;

  /// Uninitialised memory, which is freed only once no queued work can touch it.
  virtual std::shared_ptr<void> allocate(const char* label, std::size_t bytes, Memory memory) = 0;

  /// How much more of its own memory it could allocate now, if that many processes on this machine
  /// each want a share.
  virtual double available_bytes(int sharers) const = 0;

  /// Enqueues a copy.
  virtual void copy(Direction direction, const void* from, void* to, std::size_t bytes) = 0;

  /// Waits for all that is enqueued. `what` names the thing waited for.
  virtual void fence(const char* what) = 0;

  /// A queue on the same device, whose work is not ordered with this one's.
  virtual std::unique_ptr<Queue> make_sibling() = 0;

  void download(const void* from, void* to, std::size_t bytes) {
    copy(Direction::to_host, from, to, bytes);
    fence("a number for the host");
  }
};

}  // namespace rangeholder::detail
