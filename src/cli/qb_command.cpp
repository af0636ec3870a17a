#include <rangeholder/qb.hpp>

#include "cli/command_files.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cli/sparse_input.hpp"

namespace rangeholder::cli {
namespace {

template <class Scalar>
Report factor(MatrixFile& file, const LowRankSettings& settings, std::optional<OutputFolder>& out) {
  Context<> ctx;
  const auto timed = [&](const auto& call) {
    Stopwatch stopwatch;
    const auto f = call(stopwatch.watching(settings.options));
    ctx.exec().fence();
    const double seconds = stopwatch.stop();
    if (out) {
      ctx.release_scratch();
      write_npy(*out, "Q.npy", f.q(ctx));
      if constexpr (std::is_same_v<decltype(f.b()), Matrix<Scalar>>) {
        write_npy(*out, "B.npy", f.b());
      } else {
        write_npy(*out, "B.npy", f.clone(ctx).b());
      }
      out->commit();
    }
    return low_rank_report(f, element_type<Scalar>, seconds, settings.target);
  };
  if (file.header().sparse && !settings.deflate) {
    const auto A = read_sparse<Scalar>(ctx, file).matrix;
    return timed([&](const Options& options) { return qb(ctx, A, settings.target, options); });
  }
  const DenseInput<Scalar> A(file);
  if (settings.deflate) {
    return timed([&](const Options& options) {
      return qb_in_place(ctx, A.view(), settings.target, options);
    });
  }
  return timed([&](const Options& options) { return qb(ctx, A.view(), settings.target, options); });
}

}  // namespace

ExitStatus run_qb(const LowRankSettings& settings, const FileSettings& files) {
  if (settings.deflate && settings.target.norm == Norm::spectral) {
    refuse("--deflate overwrites the matrix, which --norm spectral needs to the end");
  }
  return run_on_file(settings.file, {"Q.npy", "B.npy"}, files,
                     [&](auto scalar, MatrixFile& file, auto& out) {
                       return factor<decltype(scalar)>(file, settings, out);
                     });
}

}  // namespace rangeholder::cli
