#pragma once

#include <cstddef>
#include <rangeholder/status.hpp>
#include <rangeholder/types.hpp>

namespace rangeholder::detail {

/// What a result says about itself.
struct Ending {
  Status status;
  double error;
  ErrorKind error_kind;
  Method method;
  Index needed_rank = 0;
  std::size_t needed_memory = 0;
};

/// The members that Qb and Svd share. Result has `ending()`.
template <class Result>
class EndingMembers {
 public:
  /// True only if the true error of these factors meets the target.
  bool converged() const { return status() == Status::converged; }
  Status status() const { return get().status; }

  /// In the target's norm and units.
  double error() const { return get().error; }
  ErrorKind error_kind() const { return get().error_kind; }

  /// The method that gave these factors.
  Method method() const { return get().method; }

  /// After Status::memory_limit, about what rank the target needs, and what `memory_limit` that
  /// rank needs. They are forecasts from the decay seen so far. After any other status they are
  /// zero.
  Index needed_rank() const { return get().needed_rank; }
  std::size_t needed_memory() const { return get().needed_memory; }

 private:
  friend Result;
  EndingMembers() = default;

  const Ending& get() const { return static_cast<const Result&>(*this).ending(); }
};

}  // namespace rangeholder::detail
