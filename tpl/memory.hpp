#pragma once

// How much more memory Linux will give this process.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "tpl/address_space.hpp"

namespace rangeholder::tpl {

/// The number after `key` at the start of a line, or with no key the first number in the file.
inline std::optional<double> number_in(const std::filesystem::path& file,
                                       std::string_view key = {}) {
  std::ifstream in(file);
  for (std::string word; !key.empty() && in >> word && word != key;) {
    in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  double number = 0;
  return in >> number ? std::optional(number) : std::nullopt;
}

/// The least room that a control group or one of its parents has left. Cached files count as room,
/// since the kernel drops them before it ends a process.
inline double room_in_control_groups(const std::filesystem::path& membership,
                                     const std::filesystem::path& mount) {
  double room = HUGE_VAL;
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.rfind("0::", 0) == 0;
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::string prefix = unified ? "" : "total_";
    for (std::filesystem::path group = line.substr(line.find('/'));; group = group.parent_path()) {
      const auto folder = (unified ? mount : mount / "memory") / group.relative_path();
      const auto limit = number_in(folder / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (limit) {
        const double used =
            number_in(folder / (unified ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
        const double cached =
            number_in(folder / "memory.stat", prefix + "active_file").value_or(0) +
            number_in(folder / "memory.stat", prefix + "inactive_file").value_or(0);
        room = std::min(room, *limit - used + cached);
      }
      if (!group.has_relative_path()) break;
    }
  }
  return room;
}

/// The bytes that this process can still take, if `sharers` processes divide what the machine has.
inline double memory_available(int sharers = 1) {
  constexpr double kib = 1024;
  const auto used = [](const char* key) {
    return kib * number_in("/proc/self/status", key).value_or(0);
  };
  const double shared =
      std::min(kib * number_in("/proc/meminfo", "MemAvailable:").value_or(HUGE_VAL),
               room_in_control_groups("/proc/self/cgroup", "/sys/fs/cgroup"));
  return std::max(std::min({shared / sharers, address_space::limit_on(RLIMIT_AS) - used("VmSize:"),
                            address_space::limit_on(RLIMIT_DATA) - used("VmData:")}),
                  0.0);
}

}  // namespace rangeholder::tpl
