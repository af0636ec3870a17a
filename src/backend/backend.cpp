#include "backend/backend.hpp"

#include "backend/host_queue.hpp"

namespace rangeholder::detail {

void Backend::run_workers(const char* label, Index count,
                          const std::function<void(Backend&, Index)>& task) {
  while (static_cast<Index>(workers_.size()) < count) {
    workers_.push_back({std::make_unique<Backend>(
                            std::make_unique<PlainHostQueue>(),
                            Parts{parts_.make_kernels, parts_.make_providers, {}, 1, tuning()}),
                        nullptr});
  }
  threads().run(label, count, [&](Index index) {
    Worker& worker = workers_[index];
    worker.failure = nullptr;
    try {
      task(*worker.backend, index);
    } catch (...) {  // An exception may not leave a parallel region.
      worker.failure = std::current_exception();
    }
  });
  for (Index index = 0; index < count; ++index) {
    if (workers_[index].failure) std::rethrow_exception(workers_[index].failure);
  }
}

Backend& Backend::side() {
  if (!side_ && parts_.make_side) {
    side_ = parts_.make_side();
    side_->set_tuning(tuning());
  }
  return side_ ? *side_ : *this;
}

std::size_t Backend::scratch_bytes() const {
  std::size_t total = scratch_.bytes() + held_.bytes() + pinned_.bytes();
  if (recycler_) total += recycler_->bytes();
  if (side_) total += side_->scratch_bytes();
  for (const Worker& worker : workers_) total += worker.backend->scratch_bytes();
  return total + (host_ ? host_->scratch_bytes() : 0);
}

void Backend::release_scratch() {
  for (Scratch* const stack : {&scratch_, &held_, &pinned_}) stack->release();
  workers_.clear();
  if (recycler_) recycler_->release();
  if (side_) side_->release_scratch();
  if (host_) host_->release_scratch();
}

}  // namespace rangeholder::detail
