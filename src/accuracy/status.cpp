#include <array>
#include <rangeholder/status.hpp>

namespace rangeholder {

const char* to_string(Status status) {
  constexpr std::array names{"converged", "max_rank", "rounding_limit", "stopped", "memory_limit"};
  return names.at(static_cast<std::size_t>(status));
}

const char* to_string(Method method) {
  constexpr std::array names{"automatic", "direct", "sampling", "deflating"};
  return names.at(static_cast<std::size_t>(method));
}

const char* to_string(ErrorKind kind) { return kind == ErrorKind::measured ? "measured" : "bound"; }

}  // namespace rangeholder
