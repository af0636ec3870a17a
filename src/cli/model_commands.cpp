// eigh and interpolative, which differ only in their call and their two factors.

#include <rangeholder/eigh.hpp>
#include <rangeholder/interpolative.hpp>

#include "cli/command_files.hpp"

namespace rangeholder::cli {
namespace {

/// Runs call(context, A, options), and writes the pair that factors(result) returns.
template <class Call, class Factors>
ExitStatus run_with_two_factors(const LowRankSettings& settings, const FileSettings& files,
                                const std::vector<std::string>& names, const Call& call,
                                const Factors& factors) {
  const auto write = [&](const auto& f, OutputFolder& folder) {
    write_npy(folder, names[0], factors(f).first);
    write_npy(folder, names[1], factors(f).second);
  };
  return run_on_file(
      {settings.file, names}, files,
      [&](auto scalar, Context<>& ctx, StoredMatrix matrix, std::optional<OutputFolder>& out) {
        using Scalar = decltype(scalar);
        return with_operand<Scalar>(ctx, std::move(matrix), [&](const auto& A) {
          return factor_and_write<Scalar>(
              ctx, settings, {}, out, [&](const Options& options) { return call(ctx, A, options); },
              write);
        });
      });
}

}  // namespace

ExitStatus run_eigh(const LowRankSettings& settings, const FileSettings& files) {
  return run_with_two_factors(
      settings, files, {"vectors.npy", "values.npy"},
      [&](Context<>& ctx, const auto& A, const Options& options) {
        return eigh(ctx, A, settings.target, options);
      },
      [](const auto& f) { return std::pair(f.vectors(), f.values()); });
}

ExitStatus run_interpolative(const LowRankSettings& settings, const FileSettings& files) {
  return run_with_two_factors(
      settings, files, {"columns.npy", "coefficients.npy"},
      [&](Context<>& ctx, const auto& A, const Options& options) {
        return interpolative(ctx, A, settings.target, options);
      },
      [](const auto& f) { return std::pair(f.columns(), f.coefficients()); });
}

}  // namespace rangeholder::cli
