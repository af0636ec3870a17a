#include "backend/recycler.hpp"

#include <algorithm>
#include <rangeholder/errors.hpp>
#include <utility>

namespace rangeholder::detail {
namespace {

// A call whose results are larger takes long enough for their allocation not to matter.
constexpr std::size_t most_idle_bytes = std::size_t{256} << 20;

}  // namespace

std::shared_ptr<void> Recycler::allocate(const char* label, std::size_t bytes) {
  Block block = reuse(bytes);
  try {
    if (!block.memory) block = {queue_->allocate(label, bytes, Memory::own), bytes};
  } catch (const ProviderError&) {
    release();
    block = {queue_->allocate(label, bytes, Memory::own), bytes};
  }
  return {block.memory.get(), [block, owner = weak_from_this()](void*) mutable {
            if (const auto recycler = owner.lock()) recycler->keep(std::move(block));
          }};
}

std::size_t Recycler::bytes() const {
  const std::scoped_lock lock(mutex_);
  return idle_bytes_;
}

void Recycler::release() {
  const std::scoped_lock lock(mutex_);
  idle_.clear();
  idle_bytes_ = 0;
}

Recycler::Block Recycler::reuse(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(idle_.begin(), idle_.end(),
                                  [&](const Block& block) { return block.bytes == bytes; });
  if (found == idle_.end()) return {};
  Block block = std::move(*found);
  idle_.erase(found);
  idle_bytes_ -= bytes;
  return block;
}

void Recycler::keep(Block block) {
  if (block.bytes == 0 || block.bytes > most_idle_bytes) return;
  queue_->fence_others();  // Only the work on our own queue is sure to come before the next use.
  const std::scoped_lock lock(mutex_);
  idle_bytes_ += block.bytes;
  idle_.push_back(std::move(block));
  for (; idle_bytes_ > most_idle_bytes; idle_.pop_front()) idle_bytes_ -= idle_.front().bytes;
}

}  // namespace rangeholder::detail
