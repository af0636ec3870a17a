#include <rangeholder/status.hpp>

namespace rangeholder {

const char* to_string(Status status) {
  switch (status) {
    case Status::converged:
      return "converged";
    case Status::max_rank:
      return "max_rank";
    case Status::rounding_limit:
      return "rounding_limit";
    case Status::stopped:
      return "stopped";
  }
  return "unknown";
}

const char* to_string(ErrorKind kind) { return kind == ErrorKind::measured ? "measured" : "bound"; }

}  // namespace rangeholder
