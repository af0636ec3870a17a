#pragma once

#include <functional>
#include <optional>
#include <rangeholder/context.hpp>
#include <rangeholder/distribution.hpp>
#include <type_traits>
#include <utility>

namespace rangeholder::detail {

void run_collectively(Backend& backend, Processes& processes, const std::function<void()>& body);

/// Returns body(), which every process runs with its backend joined to the others'. If it throws on
/// one process, this throws on all. With no processes it is a plain call.
template <class Body>
auto collectively(Backend& backend, Processes* processes, const Body& body) {
  using Result = decltype(body());
  if (processes == nullptr) return body();
  if constexpr (std::is_void_v<Result>) {
    return run_collectively(backend, *processes, std::cref(body));
  } else {
    std::optional<Result> result;
    const auto keep = [&] { result.emplace(body()); };
    run_collectively(backend, *processes, std::cref(keep));
    return Result(std::move(*result));  // NOLINT(bugprone-unchecked-optional-access)
  }
}

}  // namespace rangeholder::detail
