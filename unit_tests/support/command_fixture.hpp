#pragma once

#include <set>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace rangeholder::test {

/// The fixture of the `Command` suite, whose tests lie in several files.
class Command : public WithFiles {
 public:
  Command() { write("a.npy", npy(A)); }

  /// Runs a command on a.npy, or on the file given, into the folder `out`.
  test::Run into_out(std::vector<std::string> arguments, const std::string& file = "a.npy") const {
    if (arguments[0] != "qr") arguments.insert(arguments.end(), {"--rank", "2"});
    arguments.insert(arguments.end(), {file, "--out", "out"});
    return command(arguments);
  }

  std::set<std::string> files_in_out() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path("out")))
      names.insert(entry.path().filename());
    return names;
  }

  Dense A = Generator(false, 3).decay(130, 100);
};

}  // namespace rangeholder::test
