#pragma once

#include <cstddef>
#include <memory>
#include <rangeholder/detail/matrix_ref.hpp>
#include <vector>

#include "backend/queue.hpp"

namespace rangeholder::detail {

/// Temporary memory: a stack in chunks that never move. Work on one queue is ordered, so memory
/// is reused with no waiting, and a call that repeats an earlier one allocates nothing.
class Scratch {
 public:
  struct Position {
    std::size_t chunk = 0;
    std::size_t offset = 0;
    std::size_t live_bytes = 0;
  };

  /// Memory that is taken while a frame lives returns to the stack when the frame ends.
  class Frame : Immovable {
   public:
    explicit Frame(Scratch& scratch) : scratch_(scratch), mark_(scratch.top_) { ++scratch.frames_; }
    ~Frame() { scratch_.pop(mark_); }

    /// Gives back the memory taken so far. This must be the innermost frame.
    void clear() { scratch_.rewind(mark_); }

   private:
    Scratch& scratch_;
    Position mark_;
  };

  Scratch(Queue& queue, Memory memory) : queue_(queue), memory_(memory) {}

  /// This process's part of an uninitialised column-major matrix, valid until the innermost frame
  /// ends.
  template <class T>
  Ref<T> take(Axis rows, Axis cols) {
    const auto entries = static_cast<std::size_t>(rows.count * cols.count);
    return {static_cast<T*>(take_bytes(entries * sizeof(T))), rows, cols};
  }

  std::size_t bytes() const;

  /// Frees every chunk that no frame uses.
  void release();

 private:
  struct Chunk {
    std::shared_ptr<void> memory;
    std::size_t bytes;
  };

  void* take_bytes(std::size_t wanted);
  void add_chunk(std::size_t bytes);
  void rewind(Position mark) noexcept;
  void pop(Position mark) noexcept;

  Queue& queue_;
  Memory memory_;
  std::vector<Chunk> chunks_;
  Position top_;
  std::size_t peak_bytes_ = 0;
  int frames_ = 0;
  bool dropped_chunks_ = false;
};

}  // namespace rangeholder::detail
