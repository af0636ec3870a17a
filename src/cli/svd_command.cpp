#include <rangeholder/operators.hpp>
#include <rangeholder/svd.hpp>

#include "cli/centered_integers.hpp"
#include "cli/commands.hpp"
#include "cli/job_files.hpp"
#include "cli/report.hpp"
#include "cli/sparse_input.hpp"

namespace rangeholder::cli {
namespace {

/// Centring the loaded copy keeps the dense path, and all its digits however large the means are.
template <class View, class Mean>
void subtract_means(const View& A, const Mean& mean) {
  const auto rows = static_cast<Index>(A.extent(0));
  const auto cols = static_cast<Index>(A.extent(1));
  const bool by_rows = A.stride(0) > A.stride(1);
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Kokkos::IndexType<Index>>(0, rows * cols), KOKKOS_LAMBDA(Index at) {
        const Index j = by_rows ? at % cols : at / rows;
        A(by_rows ? at / cols : at % rows, j) -= mean(j);
      });
}

/// A long sum leaves a mean a few ulps out, which a second pass over the centred matrix finds.
template <class View>
Kokkos::View<typename View::value_type*, Kokkos::LayoutLeft> center(Context<>& ctx, const View& A) {
  auto mean = centered(ctx, A).mean();
  subtract_means(A, mean);
  const auto change = centered(ctx, A).mean();
  Kokkos::parallel_for(
      mean.extent(0), KOKKOS_LAMBDA(std::size_t j) {
        const auto better = mean(j) + change(j);
        change(j) = better - mean(j);  // Only as much as the mean that is written can hold.
        mean(j) = better;
      });
  subtract_means(A, change);
  return mean;
}

/// A measured error is promised to be within this share of the true one.
constexpr double error_accuracy = 0.05;

/// Whether a result's error and status still hold if the matrix moves by `change`, which is in the
/// target's units.
template <class Result>
bool claims_survive(const Result& f, const Target& target, double change) {
  if (change > error_accuracy * f.error()) return false;
  // A Frobenius bound is several times the true error, but a spectral one may have no room.
  if (f.error_kind() == ErrorKind::bound) return target.norm == Norm::frobenius;
  return target.kind == Target::Kind::rank || !f.converged() ||
         f.error() + change <= target.tolerance;
}

/// Rounding a file's values to the scalar type is far below any tolerance, unless centring then
/// cancels their leading digits. `loss` is the Frobenius norm of that rounding.
template <class Scalar, class Result>
void check_narrowing(const Result& f, const Target& target, const MatrixHeader& header,
                     double loss) {
  using Real = typename Element<Scalar>::real;
  const bool absolute = target.kind == Target::Kind::absolute;
  if (f.rank() == 0 && !absolute && f.error() > 0) return;  // The error is 1 for any matrix.
  const auto S = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), f.s());
  double frobenius = 0;
  for (Index i = 0; i < f.rank(); ++i) frobenius = std::hypot(frobenius, S(i));
  if (loss <= std::numeric_limits<Real>::epsilon() * frobenius) return;  // Nothing cancelled.

  const double norm = target.norm == Norm::spectral && f.rank() > 0 ? S(0) : frobenius;
  const double change = absolute ? loss : loss / norm;
  // The error must be true of integers as the file has them. But --type asks for floating-point
  // values to be rounded, so for those only the tolerance is at stake.
  if (header.integer_bits > 0) {
    if (claims_survive(f, target, change)) return;
    refuse("its integers have more digits than ", to_string(Element<Scalar>::type),
           " holds, and --center would keep the digits that are lost; ",
           std::is_same_v<Real, float> ? "use a wider --type, or " : "",
           "save it as .npy or as a Matrix Market array, which is centred before it is rounded");
  }
  if (change > error_accuracy * std::max(f.error(), target.tolerance)) {
    refuse(
        "its means are so large that rounding to this --type loses what --center would keep; use a "
        "wider --type");
  }
}

template <class Scalar>
Report decompose(MatrixFile& file, const LowRankSettings& settings,
                 std::optional<OutputFolder>& out) {
  Context<> ctx;
  Kokkos::View<Scalar*, Kokkos::LayoutLeft> mean;
  const auto finish = [&](Stopwatch stopwatch, const auto& A, double narrowing_loss) {
    const auto f = svd(ctx, A, settings.target, stopwatch.watching(settings.options));
    ctx.exec().fence();
    const double seconds = stopwatch.stop();
    if (settings.center) check_narrowing<Scalar>(f, settings.target, file.header(), narrowing_loss);
    if (out) {
      write_npy(*out, "U.npy", f.u());
      write_npy(*out, "S.npy", f.s());
      write_npy(*out, "V.npy", f.v());
      if (settings.center) write_npy(*out, "mean.npy", mean);
      out->commit();
    }
    return low_rank_report(f, Element<Scalar>::type, seconds, settings.target);
  };
  if (file.header().sparse) {
    const auto [A, loss] = read_sparse<Scalar>(ctx, file);
    const Stopwatch stopwatch;
    if (!settings.center) return finish(stopwatch, A, loss);
    const auto C = centered(ctx, A);
    mean = C.mean();
    return finish(stopwatch, C, loss);
  }
  if (settings.center && has_wide_integers<Scalar>(file.header())) {
    CenteredIntegers<Scalar> integers(file);
    const DenseInput<Scalar> A(integers);
    mean = integers.mean();
    return finish(Stopwatch(), A.view(), 0);  // No digits cancel after the rounding.
  }
  const DenseInput<Scalar> A(file);
  const Stopwatch stopwatch;
  if (settings.center) mean = center(ctx, A.view());
  return finish(stopwatch, A.view(), A.narrowing_loss());
}

}  // namespace

ExitStatus run_svd(const LowRankSettings& settings, const FileSettings& files) {
  std::vector<std::string> names = {"U.npy", "S.npy", "V.npy"};
  if (settings.center) names.emplace_back("mean.npy");
  return run_on_file(settings.file, names, files, [&](auto scalar, MatrixFile& file, auto& out) {
    return decompose<decltype(scalar)>(file, settings, out);
  });
}

}  // namespace rangeholder::cli
