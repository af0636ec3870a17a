#include <rangeholder/operators.hpp>
#include <rangeholder/svd.hpp>

#include "cli/columns.hpp"
#include "cli/command_files.hpp"
#include "cli/narrowing.hpp"

namespace rangeholder::cli {
namespace {

template <class Scalar>
Report decompose(Context<>& ctx, StoredMatrix matrix, const LowRankSettings& settings,
                 const Workers& workers, std::optional<OutputFolder>& out) {
  const MatrixHeader header = matrix.header;
  const double loss = matrix.loss;
  Kokkos::View<Scalar*, Kokkos::LayoutLeft, Kokkos::HostSpace> mean;
  const auto finish = [&](const Stopwatch& stopwatch, const auto& A) {
    return factor_and_write<Scalar>(
        ctx, settings, stopwatch, out,
        [&](const Options& options) {
          auto f = svd(ctx, A, settings.target, options);
          if (settings.center) check_narrowing<Scalar>(f, settings.target, header, loss);
          return f;
        },
        [&](const auto& f, OutputFolder& folder) {
          write_npy(folder, "U.npy", f.u());
          write_npy(folder, "S.npy", f.s());
          write_npy(folder, "V.npy", f.v());
          if (settings.center) write_npy(folder, "mean.npy", mean);
        });
  };
  // The library sees only rounded entries, and so cannot centre integers with more digits.
  const bool centered_here = matrix.remainders.size() > 0;
  if (centered_here) {
    const Standardization map = find_standardization(matrix, false, workers);
    standardize(matrix, map, workers);
    mean = vector_of<Scalar>(map.mean);
  }
  return with_operand<Scalar>(ctx, std::move(matrix), [&](const auto& A) {
    const Stopwatch stopwatch;
    if (!settings.center || centered_here) return finish(stopwatch, A);
    const auto C = centered(ctx, A);
    mean = to_host(C.mean());
    return finish(stopwatch, C);
  });
}

}  // namespace

ExitStatus run_svd(const LowRankSettings& settings, const FileSettings& files) {
  FileJob job{settings.file, {"U.npy", "S.npy", "V.npy"}, settings.center};
  if (settings.center) job.outputs.emplace_back("mean.npy");
  return run_on_file(job, files, [&](auto scalar, Context<>& ctx, StoredMatrix matrix, auto& out) {
    return decompose<decltype(scalar)>(ctx, std::move(matrix), settings, files.read.workers, out);
  });
}

}  // namespace rangeholder::cli
