#include <rangeholder/operators.hpp>
#include <rangeholder/svd.hpp>

#include "cli/centered_integers.hpp"
#include "cli/command_files.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "cli/sparse_input.hpp"

namespace rangeholder::cli {
namespace {

/// A measured error is promised to be within this share of the true one.
constexpr double error_accuracy = 0.05;

/// Whether a result's error and status still hold if the matrix moves by `change`, which is in the
/// target's units.
template <class Result>
bool claims_survive(const Result& f, const Target& target, double change) {
  if (change > error_accuracy * f.error()) return false;
  // A Frobenius bound is several times the true error, but a spectral one may be tight.
  if (f.error_kind() == ErrorKind::bound) return target.norm == Norm::frobenius;
  return target.kind == Target::Kind::rank || !f.converged() ||
         f.error() + change <= target.tolerance;
}

/// Rounding a file's values to the scalar type is far below any tolerance, unless centring then
/// cancels their leading digits. `loss` is the Frobenius norm of that rounding.
template <class Scalar, class Result>
void check_narrowing(const Result& f, const Target& target, const MatrixHeader& header,
                     double loss) {
  using Real = detail::Real<Scalar>;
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
    refuse("its integers have more digits than ", to_string(element_type<Scalar>),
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
    return low_rank_report(f, element_type<Scalar>, seconds, settings.target);
  };
  const auto center_and_finish = [&](const auto& A, double narrowing_loss) {
    const Stopwatch stopwatch;
    if (!settings.center) return finish(stopwatch, A, narrowing_loss);
    const auto C = centered(ctx, A);
    mean = C.mean();
    return finish(stopwatch, C, narrowing_loss);
  };
  if (file.header().sparse) {
    const auto [A, loss] = read_sparse<Scalar>(ctx, file);
    return center_and_finish(A, loss);
  }
  if (settings.center && has_wide_integers<Scalar>(file.header())) {
    CenteredIntegers<Scalar> integers(file);
    const DenseInput<Scalar> A(integers);
    mean = integers.mean();
    return finish(Stopwatch(), A.view(), 0);  // No digits cancel after the rounding.
  }
  const DenseInput<Scalar> A(file);
  return center_and_finish(A.view(), A.narrowing_loss());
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
