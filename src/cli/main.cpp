#include <CLI/CLI.hpp>
#include <Kokkos_Core.hpp>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <map>
#include <rangeholder/config.hpp>

#include "cli/commands.hpp"

namespace rangeholder::cli {
namespace {

/// Accepts a decimal number of type T that is zero or more.
template <class T>
CLI::Validator not_negative(const char* what) {
  return {
      [what](std::string& text) {
        T value{};
        const char* end = text.data() + text.size();
        const auto parsed = std::from_chars(text.data() + (text[0] == '+' ? 1 : 0), end, value);
        if (parsed.ec != std::errc() || parsed.ptr != end || !(static_cast<double>(value) >= 0)) {
          return "'" + text + "' is not " + what + " that is zero or more";
        }
        if constexpr (std::is_integral_v<T>) text = std::to_string(value);  // 010 is not octal.
        return std::string();
      },
      ""};
}

void add_low_rank_options(CLI::App& command, LowRankSettings& settings, std::string& norm) {
  Target& target = settings.target;
  Options& options = settings.options;
  command.add_option("FILE", settings.file, "A .npy or Matrix Market file")->required();
  auto* group = command.add_option_group("Target");
  group->require_option(1);
  const auto number = not_negative<double>("a number");
  const auto count = not_negative<Index>("a whole number");
  group
      ->add_option_function<double>(
          "--tol", [&](double t) { target = relative(t); }, "Error relative to the matrix's norm")
      ->check(number);
  group
      ->add_option_function<double>(
          "--abs-tol", [&](double t) { target = absolute(t); }, "Absolute error")
      ->check(number);
  group->add_option_function<Index>(
           "--rank", [&](Index k) { target = rank(k); }, "A fixed rank")
      ->transform(count);
  command.add_option("--norm", norm, "The norm of a tolerance")
      ->check(CLI::IsMember({"frobenius", "spectral"}));
  command
      .add_option_function<int>(
          "--power", [&](int q) { options.power_iterations = q; }, "Power iterations")
      ->transform(not_negative<int>("a whole number"));
  command.add_option("--max-rank", options.max_rank, "Stop at this rank")->transform(count);
  command
      .add_option_function<std::size_t>(
          "--memory-limit", [&](std::size_t bytes) { options.memory_limit = bytes; },
          "Stop before the factors and scratch pass this size, such as 8GiB")
      ->transform(CLI::AsSizeValue(true));
  command.add_option("--seed", options.seed, "Seed of the random samples")
      ->transform(not_negative<std::uint64_t>("a whole number"));
}

void add_file_options(CLI::App& command, FileSettings& files) {
  std::map<std::string, ElementType> types;
  for (const auto type : {ElementType::float32, ElementType::float64, ElementType::complex64,
                          ElementType::complex128}) {
    types[to_string(type)] = type;
  }
  command
      .add_option_function<std::string>(
          "--type", [&files, types](const std::string& name) { files.type = types.at(name); },
          "Compute in this type instead of the file's")
      ->check(CLI::IsMember(types));
  command
      .add_option_function<std::string>(
          "--out", [&](const std::string& folder) { files.out = folder; },
          "Write the factors to this folder, as .npy files")
      ->type_name("DIR")
      ->check([](const std::string& folder) { return folder.empty() ? "is empty" : ""; });
  command.add_flag("--json", files.json, "Print one JSON object instead of a summary");
}

/// Reports a misspelt argument, which helps more than naming the option that is then missing.
void refuse_unknown_word(const CLI::App& app) {
  const auto unknown = app.remaining(true);
  if (unknown.empty()) return;
  const auto commands = app.get_subcommands();
  if (commands.empty()) refuse(in_quotes(unknown.front()), " is not one of qb, svd, qr and info");
  const std::string name = commands.front()->get_name();
  refuse(name, " does not take ", in_quotes(unknown.front()), "; see rangeholder ", name,
         " --help");
}

/// Starts Kokkos without the user's arguments, and with its warnings turned off.
Kokkos::ScopeGuard start_kokkos() {
  std::string name = "rangeholder";
  std::string quiet = "--kokkos-disable-warnings";
  std::array<char*, 3> arguments = {name.data(), quiet.data(), nullptr};
  int count = 2;
  return Kokkos::ScopeGuard{count, arguments.data()};
}

int run(int argc, char** argv) {
  CLI::App app("Low-rank approximation of a matrix, to a tolerance that it truly meets.",
               "rangeholder");
  app.set_version_flag("--version", RANGEHOLDER_VERSION);
  app.require_subcommand(0, 1);  // Allowing none lets us name a misspelt one.
  app.footer("Exit status: 0 target met, 1 failure, 2 bad input or usage, 3 target not met.");

  FileSettings files;
  LowRankSettings low_rank;
  std::string norm;
  auto* qb_command = app.add_subcommand("qb", "Find A ~ Q B, where Q has orthonormal columns");
  add_low_rank_options(*qb_command, low_rank, norm);
  qb_command->add_flag("--deflate", low_rank.deflate,
                       "Overwrite the loaded matrix, to save memory");
  add_file_options(*qb_command, files);

  auto* svd_command =
      app.add_subcommand("svd", "Find A ~ U diag(S) V^H, at nearly the smallest rank");
  add_low_rank_options(*svd_command, low_rank, norm);
  svd_command->add_flag("--center", low_rank.center, "Subtract each column's mean first");
  add_file_options(*svd_command, files);

  QrSettings qr;
  auto* qr_command =
      app.add_subcommand("qr", "Factor A = Q R, appending each further file's columns");
  qr_command
      ->add_option_function<std::vector<std::string>>(
          "FILE", [&](const auto& names) { qr.files.assign(names.begin(), names.end()); },
          ".npy or Matrix Market files")
      ->required();
  qr_command
      ->add_option_function<std::string>(
          "--gauge",
          [&](const std::string& name) {
            qr.gauge = name == "raw" ? Gauge::raw : Gauge::positive_diagonal;
          },
          "positive makes R's diagonal real and not negative")
      ->check(CLI::IsMember({"raw", "positive"}));
  add_file_options(*qr_command, files);
  app.add_subcommand("info", "Print the version, Kokkos, providers, BLAS and threads");

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("One of qb, svd, qr and info");
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) refuse_unknown_word(app);
    return app.exit(error) == 0 ? target_met : bad_input;
  }
  if (norm == "spectral") {
    if (low_rank.target.kind == Target::Kind::rank)
      refuse("--norm spectral needs --tol or --abs-tol");
    low_rank.target.norm = Norm::spectral;
  }
  const auto kokkos = start_kokkos();
  if (*qr_command) return run_qr(qr, files);
  if (*svd_command) return run_svd(low_rank, files);
  return *qb_command ? run_qb(low_rank, files) : run_info();
}

}  // namespace
}  // namespace rangeholder::cli

int main(int argc, char** argv) {
  namespace cli = rangeholder::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error that we clean up after.
  try {
    const int status = cli::run(argc, argv);
    if (std::fflush(stdout) == 0) return status;
    std::perror("rangeholder: standard output");
    return cli::run_time_failure;
  } catch (const std::bad_alloc&) {
    std::fputs("rangeholder: out of memory\n", stderr);
    return cli::run_time_failure;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rangeholder: %s\n", error.what());
    return dynamic_cast<const cli::BadInput*>(&error) != nullptr ? cli::bad_input
                                                                 : cli::run_time_failure;
  }
}
