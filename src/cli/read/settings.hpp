#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/messages.hpp"
#include "cli/workers.hpp"
#include "tpl/system.hpp"

namespace rangeholder::cli {

/// The most rows or columns that a file may have.
constexpr Index max_file_extent = 2147483647;

/// What a file may take, however small it is before it is unpacked.
struct Limits {
  /// For the matrix, in bytes. The factors need the other half.
  double memory = tpl::memory_allowed() / 2;

  /// For text and for all that is unpacked. Written in full, a float takes 6.5 times its bytes.
  double unpacked() const { return 8 * memory; }

  void check_memory(const std::string& what, double bytes) const {
    if (bytes <= memory) return;
    refuse("is too large: ", what, " takes ", bytes / gib,
           " GiB, and the limit is half of the memory that this process may use, ", memory / gib,
           " GiB");
  }

  void check_unpacked(Index bytes) const {
    if (static_cast<double>(bytes) <= unpacked()) return;
    refuse("is too large: unpacked, it has over ", unpacked() / gib,
           " GiB, which is four times the memory that this process may use");
  }

 private:
  static constexpr double gib = 1 << 30;
};

/// The user's answers to what a table can leave in doubt.
struct TableSettings {
  std::optional<bool> header;
  std::optional<bool> row_names;
  std::optional<char> decimal_mark;
};

struct ReadSettings {
  std::optional<std::string> key;  ///< Which array to read, of a file that holds several.
  TableSettings table;
  Limits limits;
  Workers workers;
  /// Tells the user of a choice that was made for them.
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

}  // namespace rangeholder::cli
