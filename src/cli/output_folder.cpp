#include "cli/output_folder.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "cli/matrix_file.hpp"
#include "tpl/system.hpp"

namespace rangeholder::cli {

namespace fs = std::filesystem;

namespace {

// The hidden files, where a signal handler may read them.
std::array<std::string, 8> partial_files;
std::atomic<std::size_t> partial_count = 0;

void remove_partial_files_and_end(int signal) {
  for (std::size_t i = 0; i < partial_count; ++i) unlink(partial_files[i].c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void remove_if_interrupted(const fs::path& path) {
  partial_files.at(partial_count) = path;
  ++partial_count;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    if (std::signal(signal, remove_partial_files_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder, const std::vector<std::string>& names,
                           const std::vector<fs::path>& inputs)
    : folder_(std::move(folder)) {
  std::error_code missing;
  fs::path existing = fs::absolute(folder_);
  while (!fs::exists(fs::symlink_status(existing, missing))) existing = existing.parent_path();
  if (!fs::is_directory(existing)) refuse(existing.string(), ": is not a folder");
  if (access(existing.c_str(), W_OK) != 0) refuse(existing.string(), ": ", std::strerror(errno));
  for (const std::string& name : names) {
    const fs::path path = fs::weakly_canonical(folder_) / name;
    if (fs::is_directory(path)) refuse(path.string(), ": is a folder");
    for (const fs::path& input : inputs) {
      if (fs::equivalent(path, input, missing)) {
        refuse(input.string(), ": the output ", name, " would replace it; choose another --out");
      }
    }
  }
}

OutputFolder::~OutputFolder() {
  std::error_code already_gone;
  for (const Written& output : written_) fs::remove(hidden(output.name), already_gone);
}

fs::path OutputFolder::hidden(const std::string& name) const {
  return folder_ / ("." + name + "." + std::to_string(getpid()) + ".partial");
}

void OutputFolder::write(const std::string& name, std::string_view header, std::string_view data) {
  fs::create_directories(folder_);
  const int unnamed = tpl::open_unnamed(folder_.c_str());
  if (unnamed < 0) remove_if_interrupted(hidden(name));
  std::FILE* const file =
      unnamed < 0 ? std::fopen(hidden(name).c_str(), "wb") : fdopen(unnamed, "wb");
  written_.push_back({name, {file, std::fclose}, unnamed >= 0});
  const auto put = [&](std::string_view bytes) {
    return bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  };
  if (file == nullptr || !put(header) || !put(data) || std::fflush(file) != 0 ||
      fsync(fileno(file)) != 0) {
    throw std::system_error(errno, std::generic_category(), (folder_ / name).string());
  }
}

void OutputFolder::commit() {
  // A name can fail for want of room too, so each file has one before any old file goes.
  for (const Written& output : written_) {
    if (!output.unnamed) continue;
    remove_if_interrupted(hidden(output.name));
    fs::remove(hidden(output.name));
    if (!tpl::give_name(fileno(output.file.get()), hidden(output.name).c_str())) {
      throw std::system_error(errno, std::generic_category(), (folder_ / output.name).string());
    }
  }
  // Old files go first, so that an interruption cannot pair a new Q with an old B.
  for (const Written& output : written_) fs::remove(folder_ / output.name);
  for (const Written& output : written_) fs::rename(hidden(output.name), folder_ / output.name);
}

}  // namespace rangeholder::cli
