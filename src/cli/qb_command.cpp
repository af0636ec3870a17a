#include <rangeholder/qb.hpp>

#include "cli/command_files.hpp"

namespace rangeholder::cli {
namespace {

template <class Scalar>
Report factor(Context<>& ctx, StoredMatrix matrix, const LowRankSettings& settings,
              const Limits& limits, std::optional<OutputFolder>& out) {
  const auto finish = [&](const auto& call) {
    return factor_and_write<Scalar>(
        ctx, settings, {}, out, call, [&](const auto& f, OutputFolder& folder) {
          write_npy(folder, "Q.npy", f.q(ctx));
          if constexpr (std::is_same_v<decltype(f.b()), Matrix<Scalar>>) {
            write_npy(folder, "B.npy", f.b());
          } else {
            write_npy(folder, "B.npy", f.clone(ctx).b());
          }
        });
  };
  if (settings.deflate) {
    const StoredMatrix dense = made_dense(std::move(matrix), limits);
    return with_dense<Scalar>(dense, [&](const auto& A) {
      return finish(
          [&](const Options& options) { return qb_in_place(ctx, A, settings.target, options); });
    });
  }
  return with_operand<Scalar>(ctx, std::move(matrix), [&](const auto& A) {
    return finish([&](const Options& options) { return qb(ctx, A, settings.target, options); });
  });
}

}  // namespace

ExitStatus run_qb(const LowRankSettings& settings, const FileSettings& files) {
  if (settings.deflate && settings.target.norm == Norm::spectral) {
    refuse("--deflate overwrites the matrix, which --norm spectral needs to the end");
  }
  return run_on_file({settings.file, {"Q.npy", "B.npy"}}, files,
                     [&](auto scalar, Context<>& ctx, StoredMatrix matrix, auto& out) {
                       return factor<decltype(scalar)>(ctx, std::move(matrix), settings,
                                                       files.read.limits, out);
                     });
}

}  // namespace rangeholder::cli
