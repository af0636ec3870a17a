#pragma once

#include <functional>

#include "cli/commands.hpp"

namespace rangeholder::cli {

/// What the arguments ask for.
struct Invocation {
  /// It is empty after a wrong argument or --help, which have been answered.
  std::function<ExitStatus(const FileSettings&)> run;
  FileSettings files{};
  ExitStatus status = target_met;  ///< If there is nothing to run.
};

Invocation parse_arguments(int argc, char** argv);

}  // namespace rangeholder::cli
