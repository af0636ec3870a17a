#pragma once

// What the command says: a summary or JSON on standard output, and progress and advice on
// standard error.

#include <chrono>
#include <optional>
#include <rangeholder/options.hpp>
#include <rangeholder/status.hpp>
#include <rangeholder/target.hpp>

#include "cli/commands.hpp"

namespace rangeholder::cli {

struct Approximation {
  Target target;
  Index rank;
  Status status;
  double error;
  ErrorKind error_kind;
  Index needed_rank;
  std::size_t needed_memory;
  Method method;
};

/// Of each principal component.
struct Variances {
  std::vector<double> variances;
  std::vector<double> shares;  ///< Of the total variance.
};

struct Report {
  Index rows;
  Index cols;
  ElementType type;
  double seconds;
  std::optional<Approximation> approximation{};
  std::optional<Variances> components{};
  std::string key{};  ///< Of the array that was read, if it has one.
};

template <class Result>
Report low_rank_report(const Result& f, ElementType type, double seconds, const Target& target) {
  return {f.rows(), f.cols(), type, seconds,
          Approximation{target, f.rank(), f.status(), f.error(), f.error_kind(), f.needed_rank(),
                        f.needed_memory(), f.method()}};
}

/// Prints the report, with advice if the target was missed.
ExitStatus print(const Report& report, const FileSettings& files);

/// Times a library call, and on a terminal shows its progress once it has run for a while.
class Stopwatch {
 public:
  /// The options, with a callback to this stopwatch.
  Options watching(Options options);

  /// The seconds since construction. Clears the progress line.
  double stop();

 private:
  double seconds() const;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double next_showing_ = 0.5;  // A call that takes fewer seconds shows no progress.
  bool shown_ = false;
};

}  // namespace rangeholder::cli
