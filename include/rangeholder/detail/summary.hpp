#pragma once

#include <cmath>
#include <cstddef>
#include <rangeholder/status.hpp>
#include <rangeholder/types.hpp>

namespace rangeholder::detail {

/// What a result claims about its error. Only `certify` makes one; the default claims nothing.
struct Accuracy {
  Status status = Status::stopped;
  double error = HUGE_VAL;
  ErrorKind kind = ErrorKind::bound;
};

/// The status and diagnostics of a result.
struct Summary {
  Accuracy accuracy;
  Method method = Method::automatic;
  Index needed_rank = 0;
  std::size_t needed_memory = 0;
};

/// The members that all results share. Result has `summary()`.
template <class Result>
class SummaryMembers {
 public:
  /// True only if the true error of these factors meets the target.
  bool converged() const { return status() == Status::converged; }
  Status status() const { return get().accuracy.status; }

  /// The error, in the target's norm and units.
  double error() const { return get().accuracy.error; }
  ErrorKind error_kind() const { return get().accuracy.kind; }

  /// The method that gave these factors.
  Method method() const { return get().method; }

  /// After Status::memory_limit, estimates of the rank that the target needs and of the
  /// `memory_limit` for that rank, from the decay seen so far. After any other status they are
  /// zero.
  Index needed_rank() const { return get().needed_rank; }
  std::size_t needed_memory() const { return get().needed_memory; }

 private:
  friend Result;
  SummaryMembers() = default;

  const Summary& get() const { return static_cast<const Result&>(*this).summary(); }
};

}  // namespace rangeholder::detail
