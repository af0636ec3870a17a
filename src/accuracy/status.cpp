#include <initializer_list>
#include <rangeholder/status.hpp>

namespace rangeholder {
namespace {

template <class Enum>
const char* name_of(Enum value, std::initializer_list<const char*> names) {
  const auto index = static_cast<unsigned>(value);
  return index < names.size() ? names.begin()[index] : "unknown";
}

}  // namespace

const char* to_string(Status status) {
  return name_of(status, {"converged", "max_rank", "rounding_limit", "stopped", "memory_limit"});
}
const char* to_string(Method method) {
  return name_of(method, {"automatic", "direct", "sampling", "deflating", "gram", "krylov"});
}
const char* to_string(ErrorKind kind) { return name_of(kind, {"measured", "bound"}); }

}  // namespace rangeholder
