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
    case Status::memory_limit:
      return "memory_limit";
  }
  return "unknown";
}

const char* to_string(Method method) {
  switch (method) {
    case Method::automatic:
      return "automatic";
    case Method::direct:
      return "direct";
    case Method::sampling:
      return "sampling";
    case Method::deflating:
      return "deflating";
  }
  return "unknown";
}

const char* to_string(ErrorKind kind) { return kind == ErrorKind::measured ? "measured" : "bound"; }

}  // namespace rangeholder
