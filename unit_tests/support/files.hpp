#pragma once

// A scratch folder, and the command run in it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "cli/read/settings.hpp"
#include "support/dense.hpp"
#include "support/judge.hpp"

namespace rangeholder::test {

/// A matrix file, through the command's reader.
Dense read_matrix(const std::filesystem::path& path, const cli::ReadSettings& settings = {});

/// Settings with which the reader works on this many threads.
cli::ReadSettings on_threads(int count);

/// What the reader says that float64 drops from each entry of a file, in the order given.
std::vector<double> read_remainders(const std::filesystem::path& path);

std::string read_text(const std::filesystem::path& path);

/// The bytes of a .npy file with the header's dictionary and the data given.
std::string npy(const std::string& dictionary, const std::string& data, int version = 1);

/// The bytes of a .npy file of doubles, or of complex ones, in C order.
std::string npy(const Dense& A, bool complex = false);

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

struct Run {
  int status;
  std::string out;
  std::string err;

  /// The value of a key in the JSON printed, without quotes.
  std::string field(const std::string& key) const;
};

class WithFiles : public testing::Test {
 public:
  WithFiles();
  WithFiles(const WithFiles&) = delete;
  WithFiles& operator=(const WithFiles&) = delete;
  WithFiles(WithFiles&&) = delete;
  WithFiles& operator=(WithFiles&&) = delete;
  ~WithFiles() override;

  std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  std::filesystem::path write(const std::string& name, const std::string& bytes) const;
  Dense read_bytes(const std::string& bytes) const { return read_matrix(write("matrix", bytes)); }

  /// Runs the command in the folder, after the shell commands in `before`.
  test::Run command(const std::vector<std::string>& arguments,
                    const std::string& before = "") const;

  /// What a run with `--out out --json` claimed and wrote.
  Outcome written_qb(const test::Run& run, const Dense& A, Target target) const;
  Outcome written_svd(const test::Run& run, const Dense& A, Target target) const;

  /// Expects exit status 2, a message with the file's name and the cause, and no output.
  void expect_refused(const std::filesystem::path& file, const std::string& cause,
                      std::vector<std::string> more = {}) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace rangeholder::test
