#include "backend/scratch.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "tpl/compiler.hpp"

namespace rangeholder::detail {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t smallest_chunk = std::size_t{1} << 18;

}  // namespace

std::size_t Scratch::bytes() const {
  std::size_t total = 0;
  for (const Chunk& chunk : chunks_) total += chunk.bytes;
  return total;
}

void Scratch::release() {
  chunks_.resize(top_.live_bytes == 0 ? 0 : top_.chunk + 1);
  peak_bytes_ = top_.live_bytes;
}

void Scratch::add_chunk(std::size_t bytes) {
  bytes = std::max(bytes, smallest_chunk);
  std::size_t space = bytes + alignment;
  const auto memory = queue_.allocate("rangeholder::scratch", space, memory_);
  void* start = memory.get();
  chunks_.push_back({{memory, std::align(alignment, bytes, start, space)}, bytes});
  if (queue_.on_host()) RANGEHOLDER_POISON(start, bytes);
}

void* Scratch::take_bytes(std::size_t wanted) {
  if (wanted == 0) return nullptr;
  const std::size_t bytes = (wanted + alignment - 1) / alignment * alignment;
  Position at = top_;
  while (at.chunk < chunks_.size() && at.offset + bytes > chunks_[at.chunk].bytes) {
    ++at.chunk;
    at.offset = 0;
  }
  if (at.chunk == chunks_.size()) {
    // The idle chunks are all too small, and would only add to the peak.
    const std::size_t in_use = top_.live_bytes == 0 ? 0 : top_.chunk + 1;
    dropped_chunks_ = dropped_chunks_ || in_use < chunks_.size();
    chunks_.resize(in_use);
    at = {in_use, 0, top_.live_bytes};
    add_chunk(bytes);
  }
  top_ = {at.chunk, at.offset + bytes, at.live_bytes + bytes};
  peak_bytes_ = std::max(peak_bytes_, top_.live_bytes);
  char* const taken = static_cast<char*>(chunks_[at.chunk].memory.get()) + at.offset;
  RANGEHOLDER_UNPOISON(taken, wanted);
  return taken;
}

void Scratch::rewind(Position mark) noexcept {
  // On a device, work may still be queued when its frame ends.
  for (std::size_t c = mark.chunk; top_.live_bytes > 0 && c <= top_.chunk && queue_.on_host();
       ++c) {
    const std::size_t first = c == mark.chunk ? mark.offset : 0;
    const std::size_t last = c == top_.chunk ? top_.offset : chunks_[c].bytes;
    RANGEHOLDER_POISON(static_cast<char*>(chunks_[c].memory.get()) + first, last - first);
  }
  top_ = mark;
}

void Scratch::pop(Position mark) noexcept {
  rewind(mark);
  if (--frames_ > 0 || !std::exchange(dropped_chunks_, false)) return;
  // One chunk of the peak size serves every call seen so far.
  chunks_.clear();
  try {
    add_chunk(peak_bytes_);
  } catch (const std::exception&) {
    peak_bytes_ = 0;  // The next call that needs the memory reports the failure.
  }
}

}  // namespace rangeholder::detail
