#include "support/lanes.hpp"

namespace rangeholder::test {

int Choices::choose(int options) {
  if (options == 1) return 0;
  if (depth_ == path_.size()) path_.push_back({0, options});
  return path_[depth_++].taken;
}

bool Choices::advance() {
  depth_ = 0;
  while (!path_.empty() && ++path_.back().taken == path_.back().options) path_.pop_back();
  return !path_.empty();
}

void Lanes::enqueue(int lane, std::function<void()> work) {
  if (choices_ == nullptr) return work();
  lanes_.at(lane).pending.push_back({std::move(work), lanes_.at(lane).after});
}

void Lanes::launch(int lane, std::function<void()> work) {
  ++counts_.launches;
  counts_.side_launches += lane;
  enqueue(lane, std::move(work));
}

void Lanes::fence(int lane, const std::string& what) {
  ++counts_.waits;
  const bool waits = !is_skipped(what);
  const Lane& own = lanes_.at(lane);
  // Once the host may go on, any work that is left may still come before its next step.
  for (std::vector<int> ready; !(ready = ready_lanes()).empty();) {
    const bool must = waits && (!own.pending.empty() || lanes_.at(1 - lane).done < own.after);
    const int choice = choices_->choose(static_cast<int>(ready.size()) + (must ? 0 : 1));
    if (!must && choice == 0) return;
    run_next(ready.at(must ? choice : choice - 1));
  }
}

void Lanes::follow(int lane) {
  const Lane& other = lanes_.at(1 - lane);
  if (!is_skipped(lane == 0 ? "the join" : "the fork"))
    lanes_.at(lane).after = other.done + other.pending.size();
}

void Lanes::drain() {
  for (std::vector<int> ready; !(ready = ready_lanes()).empty();) run_next(ready.front());
}

bool Lanes::is_skipped(const std::string& fence) {
  fences_.insert(fence);
  return fence == skipped_;
}

std::vector<int> Lanes::ready_lanes() const {
  std::vector<int> ready;
  for (const int lane : {0, 1}) {
    const std::deque<Work>& pending = lanes_.at(lane).pending;
    if (!pending.empty() && pending.front().after <= lanes_.at(1 - lane).done)
      ready.push_back(lane);
  }
  return ready;
}

void Lanes::run_next(int lane) {
  Lane& own = lanes_.at(lane);
  const Work work = std::move(own.pending.front());
  own.pending.pop_front();
  ++own.done;
  work.run();
}

}  // namespace rangeholder::test
