#include "cli/output_folder.hpp"

#include <dirent.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "cli/earlier_runs.hpp"
#include "cli/messages.hpp"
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

using FolderLock = std::unique_ptr<DIR, int (*)(DIR*)>;

/// Makes runs that finish together take turns, on a file system that has locks.
FolderLock lock_folder(const fs::path& folder) {
  FolderLock lock(opendir(folder.c_str()), closedir);
  if (lock) flock(dirfd(lock.get()), LOCK_EX);
  return lock;
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder, std::vector<std::string> names,
                           std::vector<fs::path> inputs)
    : folder_(std::move(folder)), names_(std::move(names)), inputs_(std::move(inputs)) {
  std::error_code missing;
  fs::path existing = fs::absolute(folder_);
  while (!fs::exists(fs::symlink_status(existing, missing))) existing = existing.parent_path();
  if (!fs::is_directory(existing)) refuse(existing.string(), ": is not a folder");
  if (access(existing.c_str(), W_OK) != 0) refuse(existing.string(), ": ", std::strerror(errno));
  files_to_remove();  // So that any refusal comes before the work.
}

std::vector<fs::path> OutputFolder::files_to_remove() const {
  const fs::path folder = fs::weakly_canonical(folder_);
  const EarlierRuns earlier = find_earlier_runs(folder);
  std::error_code missing;
  const auto is_input = [&](const fs::path& path) {
    return std::any_of(inputs_.begin(), inputs_.end(), [&](const fs::path& input) {
      return fs::equivalent(path, input == "-" ? "/dev/stdin" : input, missing);
    });
  };
  for (const std::string& name : names_) {
    const fs::path path = folder / name;
    if (fs::is_directory(path)) refuse(path.string(), ": is a folder");
    if (is_input(path)) {
      refuse(path.string(), ": is an input, and the output ", name,
             " would replace it; choose another --out");
    }
    if (fs::exists(fs::symlink_status(path, missing)) && earlier.files.count(name) == 0) {
      refuse(path.string(),
             ": is not a file that rangeholder wrote, and the output would replace it; move it, or "
             "choose another --out");
    }
  }
  std::vector<fs::path> paths;
  for (const std::string& name : earlier.files) {
    const fs::path& path = paths.emplace_back(folder / name);
    if (std::find(names_.begin(), names_.end(), name) != names_.end()) continue;
    if (is_input(path)) {
      refuse(path.string(),
             ": is an input from an earlier run, and a folder holds one run only; choose another "
             "--out");
    }
    if (earlier.in_whole_runs.count(name) == 0) {
      refuse(path.string(),
             ": seems to be kept from an earlier run, and a folder holds one run only; move it, or "
             "choose another --out");
    }
  }
  return paths;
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
  const FolderLock lock = lock_folder(folder_);
  const std::vector<fs::path> old_files = files_to_remove();  // The folder may have changed.
  // Naming a file can fail on a full disk, so every file is named before any old one is removed.
  for (const Written& output : written_) {
    if (!output.unnamed) continue;
    remove_if_interrupted(hidden(output.name));
    fs::remove(hidden(output.name));
    if (!tpl::give_name(fileno(output.file.get()), hidden(output.name).c_str())) {
      throw std::system_error(errno, std::generic_category(), (folder_ / output.name).string());
    }
  }
  // Old files go first, so that an interruption cannot pair a new Q with an old B.
  for (const fs::path& path : old_files) fs::remove(path);
  for (const Written& output : written_) fs::rename(hidden(output.name), folder_ / output.name);
}

}  // namespace rangeholder::cli
