#include <rangeholder/householder_qr.hpp>

#include "cli/command_files.hpp"

namespace rangeholder::cli {
namespace {

/// Files whose columns stand side by side.
class ColumnFiles {
 public:
  /// Reads each file's header, and checks that the numbers of rows agree where it has them.
  ColumnFiles(const QrSettings& settings, const FileSettings& files)
      : paths_(&settings.files), files_(&files) {
    for (const auto& path : settings.files) {
      about_file(path, [&] {
        // A pipe cannot be opened again, and there may be too many files to keep all open.
        const bool reopens = path != "-" && std::filesystem::is_regular_file(path);
        OpenFile file = reopens ? open_matrix(path, files.read) : open_input(path, files);
        type_ = wider(type_, working_type(file->header().type, files));
        check_rows(path, file->header().rows);
        kept_.push_back(reopens ? nullptr : std::move(file));
      });
    }
  }

  /// The narrowest type that holds every file.
  ElementType type() const { return type_; }

  /// Calls take(matrix) for each file in turn.
  template <class Take>
  void for_each(const Take& take) {
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      const std::filesystem::path& path = (*paths_)[i];
      about_file(path, [&] {
        const OpenFile file = kept_[i] ? std::move(kept_[i]) : open_input(path, *files_);
        const StoredMatrix matrix = made_dense(file->read({type_}), files_->read.limits);
        check_rows(path, matrix.header.rows);
        take(matrix);
      });
    }
  }

 private:
  void check_rows(const std::filesystem::path& path, Index rows) {
    if (rows == MatrixHeader::unknown || rows == rows_) return;
    if (rows_ != MatrixHeader::unknown)
      refuse("has ", rows, " rows, but ", measured_, " has ", rows_);
    rows_ = rows;
    measured_ = name_of(path);
  }

  const std::vector<std::filesystem::path>* paths_;
  const FileSettings* files_;
  std::vector<OpenFile> kept_;
  ElementType type_ = ElementType::float32;
  Index rows_ = MatrixHeader::unknown;
  std::string measured_;  ///< The file that gave `rows_`.
};

template <class Scalar>
Report factor_in_turn(ColumnFiles& blocks, Gauge gauge, std::optional<OutputFolder>& out) {
  Context<> ctx;
  std::optional<HouseholderQr<Scalar>> state;
  double seconds = 0;
  blocks.for_each([&](const StoredMatrix& matrix) {
    with_dense<Scalar>(matrix, [&](const auto& block) {
      Stopwatch stopwatch;
      if (state) {
        state->append_columns(ctx, block);
      } else {
        state = householder_qr(ctx, block);
      }
      ctx.exec().fence();
      seconds += stopwatch.stop();
    });
  });
  const auto& qr = state.value();  // NOLINT(bugprone-unchecked-optional-access): FILE is required.
  if (out) {
    write_npy(*out, "Q.npy", qr.q_columns(ctx, 0, std::min(qr.rows(), qr.cols()), gauge));
    write_npy(*out, "R.npy", qr.r(ctx, gauge));
    out->commit();
  }
  return {qr.rows(), qr.cols(), element_type<Scalar>, seconds};
}

}  // namespace

ExitStatus run_qr(const QrSettings& settings, const FileSettings& files) {
  if (std::count(settings.files.begin(), settings.files.end(), "-") > 1) {
    refuse("standard input can be read only once");
  }
  std::optional<OutputFolder> out;
  if (files.out)
    out.emplace(*files.out, std::vector<std::string>{"Q.npy", "R.npy"}, settings.files);
  ColumnFiles blocks(settings, files);
  return print(with_scalar<Kokkos::complex>(blocks.type(),
                                            [&](auto scalar) {
                                              return factor_in_turn<decltype(scalar)>(
                                                  blocks, settings.gauge, out);
                                            }),
               files);
}

}  // namespace rangeholder::cli
