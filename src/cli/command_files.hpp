#pragma once

// The steps that every command takes with its files.

#include <Kokkos_Core.hpp>
#include <rangeholder/errors.hpp>

#include "cli/commands.hpp"
#include "cli/dense_input.hpp"
#include "cli/npy.hpp"
#include "cli/output_folder.hpp"
#include "cli/report.hpp"

namespace rangeholder::cli {

/// Runs a step that concerns one file, and puts the file's name on any complaint about its content.
template <class Step>
auto about_file(const std::filesystem::path& path, const Step& step) {
  try {
    return step();
  } catch (const BadInput& error) {
    refuse(path.string(), ": ", error.what());
  } catch (const InvalidArgument& error) {
    refuse(path.string(), ": ", error.what());
  } catch (const NonFiniteInput& error) {
    refuse(path.string(), ": ", error.what());
  }
}

/// The type to compute in: the user's choice, or else the file's.
inline ElementType working_type(ElementType file_type, const FileSettings& files) {
  const ElementType type = files.type.value_or(file_type);
  if (is_complex(file_type) && !is_complex(type)) {
    refuse("is complex, and --type ", to_string(type), " would drop its imaginary parts");
  }
  return type;
}

/// Reads one file, and prints what work(Scalar{}, file, output folder) reports.
template <class Work>
ExitStatus run_on_file(const std::filesystem::path& path, const std::vector<std::string>& outputs,
                       const FileSettings& files, const Work& work) {
  std::optional<OutputFolder> out;
  if (files.out) out.emplace(*files.out, outputs, std::vector{path});
  const Report report = about_file(path, [&] {
    const auto file = open_matrix(path);
    return with_scalar(working_type(file->header().type, files),
                       [&](auto scalar) { return work(scalar, *file, out); });
  });
  return print(report, files);
}

/// Writes one of the library's results, which are compact and column-major.
template <class View>
void write_npy(OutputFolder& folder, const std::string& name, const View& view) {
  using Scalar = typename View::non_const_value_type;
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  std::vector<Index> shape(static_cast<std::size_t>(View::rank));
  for (std::size_t d = 0; d < shape.size(); ++d) shape[d] = static_cast<Index>(view.extent(d));
  folder.write(name, npy_header(element_type<Scalar>, shape),
               {reinterpret_cast<const char*>(host.data()), host.size() * sizeof(Scalar)});
}

}  // namespace rangeholder::cli
