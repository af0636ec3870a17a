#include <rangeholder/householder_qr.hpp>

#include "cli/command_files.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"

namespace rangeholder::cli {
namespace {

/// The narrowest type that holds every file, after checking that they can stand side by side.
ElementType common_type(const QrSettings& settings, const FileSettings& files) {
  bool complex = false;
  bool wide = false;
  std::optional<Index> rows;
  for (const auto& path : settings.files) {
    about_file(path, [&] {
      const MatrixHeader header = open_matrix(path)->header();
      const ElementType type = working_type(header.type, files);
      complex = complex || is_complex(type);
      wide = wide || type == ElementType::float64 || type == ElementType::complex128;
      if (rows.value_or(header.rows) != header.rows) {
        refuse("has ", header.rows, " rows, but ", settings.files[0].string(), " has ",
               rows.value_or(0));
      }
      rows = header.rows;
    });
  }
  return type_with(complex, wide);
}

template <class Scalar>
Report factor_in_turn(const QrSettings& settings, std::optional<OutputFolder>& out) {
  Context<> ctx;
  std::optional<HouseholderQr<Scalar>> state;
  double seconds = 0;
  for (const auto& path : settings.files) {
    about_file(path, [&] {
      const DenseInput<Scalar> block(*open_matrix(path));
      Stopwatch stopwatch;
      if (state) {
        state->append_columns(ctx, block.view());
      } else {
        state = householder_qr(ctx, block.view());
      }
      ctx.exec().fence();
      seconds += stopwatch.stop();
    });
  }
  const auto& qr = state.value();  // NOLINT(bugprone-unchecked-optional-access): FILE is required.
  if (out) {
    write_npy(*out, "Q.npy", qr.q_columns(ctx, 0, std::min(qr.rows(), qr.cols()), settings.gauge));
    write_npy(*out, "R.npy", qr.r(ctx, settings.gauge));
    out->commit();
  }
  return {qr.rows(), qr.cols(), element_type<Scalar>, seconds, std::nullopt};
}

}  // namespace

ExitStatus run_qr(const QrSettings& settings, const FileSettings& files) {
  std::optional<OutputFolder> out;
  if (files.out)
    out.emplace(*files.out, std::vector<std::string>{"Q.npy", "R.npy"}, settings.files);
  return print(
      with_scalar(common_type(settings, files),
                  [&](auto scalar) { return factor_in_turn<decltype(scalar)>(settings, out); }),
      files);
}

}  // namespace rangeholder::cli
