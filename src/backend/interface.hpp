#pragma once

namespace rangeholder::detail {

/// The base of a class that is never copied or moved.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
};

/// The base of a class that is used through pointers.
struct Interface : Immovable {
  virtual ~Interface() = default;
};

}  // namespace rangeholder::detail
