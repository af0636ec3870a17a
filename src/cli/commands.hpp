#pragma once

#include <filesystem>
#include <optional>
#include <rangeholder/options.hpp>
#include <rangeholder/target.hpp>

#include "cli/read/matrix_file.hpp"

namespace rangeholder::cli {

enum ExitStatus { target_met = 0, run_time_failure = 1, bad_input = 2, target_missed = 3 };

/// The settings of every command that reads a matrix.
struct FileSettings {
  ReadSettings read;
  std::optional<ElementType> type;
  std::optional<std::filesystem::path> out;
  bool json = false;
};

struct LowRankSettings {
  std::filesystem::path file;
  Target target{};
  Options options;
  bool deflate = false;  ///< For qb.
  bool center = false;   ///< For svd.
  bool scale = false;    ///< For pca.
};

struct QrSettings {
  std::vector<std::filesystem::path> files;
  Gauge gauge = Gauge::raw;
};

struct TransformSettings {
  std::filesystem::path model;
  std::filesystem::path file;
};

ExitStatus run_qb(const LowRankSettings& settings, const FileSettings& files);
ExitStatus run_svd(const LowRankSettings& settings, const FileSettings& files);
ExitStatus run_eigh(const LowRankSettings& settings, const FileSettings& files);
ExitStatus run_interpolative(const LowRankSettings& settings, const FileSettings& files);
ExitStatus run_pca(const LowRankSettings& settings, const FileSettings& files);
ExitStatus run_transform(const TransformSettings& settings, const FileSettings& files);
ExitStatus run_qr(const QrSettings& settings, const FileSettings& files);
ExitStatus run_info();

}  // namespace rangeholder::cli
