#pragma once

// The steps that every command takes with its files.

#include <Kokkos_Core.hpp>
#include <cstdio>
#include <rangeholder/errors.hpp>

#include "cli/commands.hpp"
#include "cli/operands.hpp"
#include "cli/output_folder.hpp"
#include "cli/read/npy.hpp"
#include "cli/report.hpp"

namespace rangeholder::cli {

inline std::string name_of(const std::filesystem::path& path) {
  return path == "-" ? "standard input" : printable(path.string());
}

/// Runs a step that concerns one file, and puts the file's name on any complaint about its content.
template <class Step>
auto about_file(const std::filesystem::path& path, const Step& step) {
  try {
    return step();
  } catch (const BadInput& error) {
    refuse(name_of(path), ": ", error.what());
  } catch (const InvalidArgument& error) {
    refuse(name_of(path), ": ", error.what());
  } catch (const NonFiniteInput& error) {
    refuse(name_of(path), ": ", error.what());
  } catch (const Unsupported& error) {
    refuse(name_of(path), ": ", error.what());
  }
}

/// Opens one of the user's files. The reader's notes go to standard error.
inline OpenFile open_input(const std::filesystem::path& path, const FileSettings& files) {
  ReadSettings settings = files.read;
  settings.note = [name = name_of(path)](const std::string& text) {
    std::fprintf(stderr, "rangeholder: %s: %s\n", name.c_str(), text.c_str());
  };
  return open_matrix(path, settings);
}

/// The type to compute in: the user's choice, or else the file's.
inline ElementType working_type(ElementType file_type, const FileSettings& files) {
  const ElementType type = files.type.value_or(file_type);
  if (is_complex(file_type) && !is_complex(type)) {
    refuse("is complex, and --type ", to_string(type), " would drop its imaginary parts");
  }
  return type;
}

/// What a command does with its one file.
struct FileJob {
  std::filesystem::path path;
  std::vector<std::string> outputs;
  bool centers = false;
  /// The arrays that it reads beside the file, and a type that holds them.
  std::vector<std::filesystem::path> other_inputs{};
  ElementType least_type = ElementType::float32;
};

/// Reads the file, and prints what work(Scalar{}, context, matrix, output folder) reports.
template <class Work>
ExitStatus run_on_file(const FileJob& job, const FileSettings& files, const Work& work) {
  std::optional<OutputFolder> out;
  std::vector<std::filesystem::path> inputs = job.other_inputs;
  inputs.push_back(job.path);
  if (files.out) out.emplace(*files.out, job.outputs, inputs);
  const Report report = about_file(job.path, [&] {
    const OpenFile file = open_input(job.path, files);
    const ElementType type = working_type(wider(file->header().type, job.least_type), files);
    Context<> ctx;  // It comes first, since BLAS may need room that the matrix would take.
    Report found = with_scalar<Kokkos::complex>(
        type, [&](auto scalar) { return work(scalar, ctx, file->read({type, job.centers}), out); });
    found.key = file->key();
    return found;
  });
  if (out) out->commit();
  return print(report, files);
}

/// Runs call(options), which returns a low-rank form, and then write(form) if there is a folder.
template <class Scalar, class Call, class Write>
Report factor_and_write(Context<>& ctx, const LowRankSettings& settings, Stopwatch stopwatch,
                        std::optional<OutputFolder>& out, const Call& call, const Write& write) {
  const auto f = call(stopwatch.watching(settings.options));
  ctx.exec().fence();
  const double seconds = stopwatch.stop();
  if (out) {
    ctx.release_scratch();
    write(f, *out);
  }
  return low_rank_report(f, element_type<Scalar>, seconds, settings.target);
}

/// Writes a compact column-major View.
template <class View>
void write_npy(OutputFolder& folder, const std::string& name, const View& view) {
  using T = typename View::non_const_value_type;
  const auto host = to_host(view);
  std::vector<Index> shape(static_cast<std::size_t>(View::rank));
  for (std::size_t d = 0; d < shape.size(); ++d) shape[d] = static_cast<Index>(view.extent(d));
  const std::string descr =
      std::is_integral_v<T> ? npy_descr_of_indices() : npy_descr(element_type<T>);
  folder.write(name, npy_header(descr, shape),
               {reinterpret_cast<const char*>(host.data()), host.size() * sizeof(T)});
}

/// A vector of T on the host, from the parts of its entries.
template <class T>
auto vector_of(const std::vector<double>& parts) {
  Kokkos::View<T*, Kokkos::LayoutLeft, Kokkos::HostSpace> vector(
      "rangeholder::cli::vector", parts.size() / parts_of(element_type<T>));
  std::copy(parts.begin(), parts.end(), reinterpret_cast<detail::Real<T>*>(vector.data()));
  return vector;
}

}  // namespace rangeholder::cli
