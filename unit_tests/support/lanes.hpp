#pragma once

// The two streams of an imitated GPU. They count what they are asked for. They can also hold their
// work back, and run it in any order that the fences allow.

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace rangeholder::test {

/// Walks through every sequence of choices, one sequence for each run.
class Choices {
 public:
  int choose(int options);

  /// Prepares the next sequence. Returns false after the last.
  bool advance();

 private:
  struct Choice {
    int taken;
    int options;
  };

  std::vector<Choice> path_;
  std::size_t depth_ = 0;
};

struct Counts {
  int waits = 0;
  int launches = 0;       ///< Kernels and calls of the vendor's routines, on both lanes.
  int side_launches = 0;  ///< Those on the second lane.
  int allocations = 0;
  int rough_products = 0;
  std::size_t bytes_to_host = 0;
};

class Lanes {
 public:
  /// These lanes do all work at once.
  Lanes() = default;

  /// These hold it back. The fence that is named `skipped` does nothing.
  Lanes(Choices& choices, std::string skipped) : choices_(&choices), skipped_(std::move(skipped)) {}

  void enqueue(int lane, std::function<void()> work);
  void launch(int lane, std::function<void()> work);
  void fence(int lane, const std::string& what);

  /// Makes later work on a lane wait for all that is now on the other.
  void follow(int lane);

  void drain();

  /// The names of the fences so far, including those between the lanes.
  const std::set<std::string>& fences() const { return fences_; }

  Counts& counts() { return counts_; }

 private:
  struct Work {
    std::function<void()> run;
    std::size_t after;  ///< The other lane must have done this many.
  };

  struct Lane {
    std::deque<Work> pending;
    std::size_t done = 0;
    std::size_t after = 0;  ///< That of the next work to be enqueued.
  };

  bool is_skipped(const std::string& fence);
  std::vector<int> ready_lanes() const;
  void run_next(int lane);

  Choices* choices_ = nullptr;
  std::string skipped_;
  std::array<Lane, 2> lanes_;
  std::set<std::string> fences_;
  Counts counts_;
};

}  // namespace rangeholder::test
