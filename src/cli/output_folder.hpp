#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backend/interface.hpp"

namespace rangeholder::cli {

/// A set of files that appear complete or not at all. Each is written with no name, or a hidden one
/// if the file system needs it, and gets its real name only when all are safely on the disk. They
/// replace the outputs of earlier runs in that folder, and nothing else.
class OutputFolder : detail::Immovable {
 public:
  /// Changes nothing. Refuses if a file of one of these names could not be written there, or if
  /// an input or a file that may be the user's own would be lost.
  OutputFolder(std::filesystem::path folder, std::vector<std::string> names,
               std::vector<std::filesystem::path> inputs);
  ~OutputFolder();

  void write(const std::string& name, std::string_view header, std::string_view data);
  void commit();

 private:
  struct Written {
    std::string name;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file;
    bool unnamed;
  };

  std::filesystem::path hidden(const std::string& name) const;

  /// The files of earlier runs. Refuses if anything else is in the way, or one of them must stay.
  std::vector<std::filesystem::path> files_to_remove() const;

  std::filesystem::path folder_;
  std::vector<std::string> names_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<Written> written_;
};

}  // namespace rangeholder::cli
