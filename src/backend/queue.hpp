#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "backend/interface.hpp"

namespace rangeholder::detail {

enum class Memory {
  own,     ///< The queue's memory space.
  pinned,  ///< Host memory that the queue can copy to and from without waiting.
};

enum class Direction { to_host, from_host };

/// Work on fewer bytes than this is as quick as asking how many are available.
constexpr double too_little_to_ask = 32 << 20;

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

  /// Makes later work wait for all that is now on another queue of the same kind. The host goes on.
  virtual void follow(Queue& other) = 0;

  /// Waits for the other queues of this library. Any thread may call it.
  virtual void fence_others() const = 0;

  /// Waits for all that is enqueued. `what` names the thing waited for.
  void fence(const char* what);

  void download(const void* from, void* to, std::size_t bytes);

  /// Has the next fence throw ProviderError unless this status of a vendor's routine is zero.
  void expect_success(const char* routine, const int* status);

 private:
  friend class Download;

  /// Bytes on their way to the host, by way of the mailbox.
  struct Parcel {
    void* to;             ///< It is null for a status.
    const char* routine;  ///< The routine whose status this is.
    std::size_t offset;
    std::size_t bytes;
  };

  virtual void wait(const char* what) = 0;
  void send(const void* from, void* to, std::size_t bytes, const char* routine);
  std::vector<Parcel>::iterator parcel_for(const void* to);

  std::shared_ptr<void> mailbox_;
  std::size_t mailbox_used_ = 0;
  std::vector<Parcel> parcels_;
};

/// A copy to the host that has been enqueued. Any fence delivers it, so several take one wait.
class Download : Immovable {
 public:
  /// `to` must outlive this object, and `bytes` must be positive.
  Download(Queue& queue, const void* from, void* to, std::size_t bytes);
  ~Download();

  /// Waits, unless the copy has arrived.
  void finish();

 private:
  Queue& queue_;
  void* to_;
};

}  // namespace rangeholder::detail
