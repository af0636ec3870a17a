#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>
#include <rangeholder/config.hpp>

namespace rangeholder::cli {
namespace {

constexpr const char* subcommands = "pca, transform, svd, qb, eigh, interpolative, qr and info";
constexpr const char* about_a_file =
    "A .npy, .npz, CSV, Matrix Market or safetensors file, which may be compressed or in an "
    "archive, or - for standard input";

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

/// Adds an option whose value is the name of one of the choices.
template <class T, class Result>
void add_choice(CLI::App& command, const char* option, Result& result,
                const std::vector<std::pair<std::string, T>>& choices, const char* help) {
  command
      .add_option_function<std::string>(
          option,
          [&result, choices](const std::string& name) {
            for (const auto& choice : choices) {
              if (choice.first == name) result = choice.second;
            }
          },
          help)
      ->check(CLI::IsMember(choices));
}

template <class T>
std::vector<std::pair<std::string, T>> by_name(const std::vector<T>& values) {
  std::vector<std::pair<std::string, T>> choices;
  choices.reserve(values.size());
  for (const T value : values) choices.emplace_back(to_string(value), value);
  return choices;
}

/// Returns the group of which exactly one must be given.
CLI::App& add_target_group(CLI::App& command, LowRankSettings& settings) {
  command.add_option("FILE", settings.file, about_a_file)->required();
  CLI::App& group = *command.add_option_group("Target");
  group.require_option(1);
  group
      .add_option_function<Index>(
          "--rank", [&](Index k) { settings.target = rank(k); }, "A fixed rank")
      ->transform(not_negative<Index>("a whole number"));
  return group;
}

void add_tolerances(CLI::App& group, Target& target) {
  const auto number = not_negative<double>("a number");
  group
      .add_option_function<double>(
          "--tol", [&](double t) { target = relative(t); }, "Error relative to the matrix's norm")
      ->check(number);
  group
      .add_option_function<double>(
          "--abs-tol", [&](double t) { target = absolute(t); }, "Absolute error")
      ->check(number);
}

void add_variance(CLI::App& group, Target& target) {
  group
      .add_option_function<double>(
          "--variance",
          [&](double share) {
            if (share > 1) refuse("--variance is a share from 0 to 1, such as 0.95 for 95%");
            target = explained_variance(share);
          },
          "The share of the variance to keep, such as 0.95")
      ->check(not_negative<double>("a number"));
}

void add_limits(CLI::App& command, Options& options) {
  command.add_option("--max-rank", options.max_rank, "Stop at this rank")
      ->transform(not_negative<Index>("a whole number"));
  command
      .add_option_function<std::size_t>(
          "--memory-limit", [&](std::size_t bytes) { options.memory_limit = bytes; },
          "Stop before the factors and scratch pass this size, such as 8GiB")
      ->transform(CLI::AsSizeValue(true));
  command.add_option("--seed", options.seed, "Seed of the random samples")
      ->transform(not_negative<std::uint64_t>("a whole number"));
}

void add_method(CLI::App& command, Options& options) {
  add_choice(command, "--method", options.method,
             by_name<Method>({Method::automatic, Method::direct, Method::gram, Method::krylov,
                              Method::sampling, Method::deflating}),
             "How to find the factors. It changes the time and the rank, but not the promise");
  command
      .add_option_function<int>(
          "--power", [&](int q) { options.power_iterations = q; }, "Power iterations")
      ->transform(not_negative<int>("a whole number"));
}

void add_file_options(CLI::App& command, FileSettings& files) {
  using E = ElementType;
  add_choice(command, "--type", files.type,
             by_name<E>({E::float32, E::float64, E::complex64, E::complex128}),
             "Compute in this type instead of the file's");
  command
      .add_option_function<std::string>(
          "--out", [&](const std::string& folder) { files.out = folder; },
          "Write the results to this folder, as .npy files")
      ->type_name("DIR")
      ->check([](const std::string& folder) { return folder.empty() ? "is empty" : ""; });
  command.add_flag("--json", files.json, "Print one JSON object instead of a summary");
  command
      .add_option_function<std::string>(
          "--key", [&](const std::string& name) { files.read.key = name; },
          "The array to read from an .npz, an archive or a safetensors file")
      ->type_name("NAME");
  TableSettings& table = files.read.table;
  command.add_flag_function(
      "--header,!--no-header", [&](std::int64_t given) { table.header = given > 0; },
      "Whether a table has a header, if that is in doubt");
  command.add_flag_function(
      "--row-names,!--no-row-names", [&](std::int64_t given) { table.row_names = given > 0; },
      "Whether a table's first column names its rows, if that is in doubt");
  add_choice<char>(command, "--decimal", table.decimal_mark, {{"point", '.'}, {"comma", ','}},
                   "A table's decimal mark, if that is in doubt");
}

/// Reports a misspelt argument, which helps more than naming the option that is then missing.
void refuse_unknown_word(const CLI::App& app) {
  const auto unknown = app.remaining(true);
  if (unknown.empty()) return;
  const auto commands = app.get_subcommands();
  if (commands.empty()) refuse(in_quotes(unknown.front()), " is not one of ", subcommands);
  const std::string name = commands.front()->get_name();
  refuse(name, " does not take ", in_quotes(unknown.front()), "; see rangeholder ", name,
         " --help");
}

class ArgumentParser {
 public:
  ArgumentParser()
      : app_("Low-rank approximation of a matrix, to a tolerance that it truly meets.",
             "rangeholder") {
    app_.set_version_flag("--version", RANGEHOLDER_VERSION);
    app_.require_subcommand(0, 1);  // Allowing none lets us name a misspelt one.
    app_.footer("Exit status: 0 target met, 1 failure, 2 bad input or usage, 3 target not met.");
    add_pca();
    add_transform();
    add_factorization("svd", "Find A ~ U diag(S) V^H, at nearly the smallest rank", run_svd)
        .add_flag("--center", low_rank_.center, "Subtract each column's mean first");
    add_factorization("qb", "Find A ~ Q B, where Q has orthonormal columns", run_qb)
        .add_flag("--deflate", low_rank_.deflate, "Overwrite the loaded matrix, to save memory");
    add_factorization("eigh", "Find A ~ U diag(values) U^H, for a symmetric or Hermitian A",
                      run_eigh);
    add_factorization("interpolative", "Find A ~ A[:, columns] coefficients", run_interpolative);
    add_qr();
    app_.add_subcommand("info", "Print the version, Kokkos, providers, BLAS and threads")
        ->callback([this] { found_.run = [](const FileSettings&) { return run_info(); }; });
  }

  Invocation parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
      if (!found_.run) throw CLI::RequiredError(std::string("One of ") + subcommands);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() != 0) refuse_unknown_word(app_);
      return {nullptr, {}, app_.exit(error) == 0 ? target_met : bad_input};
    }
    return found_;
  }

 private:
  /// Adds a subcommand that reads a matrix, and that calls `run` with the settings as parsed.
  template <class Settings>
  CLI::App& add(const char* name, const char* help, const Settings& settings,
                ExitStatus (*run)(const Settings&, const FileSettings&)) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command.callback([this, &settings, run] {
      apply_norm();
      found_.run = [settings, run](const FileSettings& files) { return run(settings, files); };
    });
    add_file_options(command, found_.files);
    return command;
  }

  void apply_norm() {
    if (norm_ == Norm::spectral && low_rank_.target.kind == Target::Kind::rank) {
      refuse("--norm spectral needs --tol or --abs-tol");
    }
    low_rank_.target.norm = norm_;
  }

  CLI::App& add_factorization(const char* name, const char* help,
                              ExitStatus (*run)(const LowRankSettings&, const FileSettings&)) {
    CLI::App& command = add(name, help, low_rank_, run);
    add_tolerances(add_target_group(command, low_rank_), low_rank_.target);
    add_limits(command, low_rank_.options);
    if (run == run_interpolative) return command;  // It has one method and one norm.
    add_method(command, low_rank_.options);
    add_choice<Norm>(command, "--norm", norm_,
                     {{"frobenius", Norm::frobenius}, {"spectral", Norm::spectral}},
                     "The norm of a tolerance");
    return command;
  }

  void add_pca() {
    CLI::App& command = add("pca", "Find the principal components of the rows", low_rank_, run_pca);
    add_variance(add_target_group(command, low_rank_), low_rank_.target);
    command.add_flag("--scale", low_rank_.scale, "Divide each column by its standard deviation");
    add_limits(command, low_rank_.options);
    add_method(command, low_rank_.options);
  }

  void add_transform() {
    CLI::App& command = add("transform", "Find the scores of new rows, by the model that pca wrote",
                            transform_, run_transform);
    command.add_option("DIR", transform_.model, "The folder that pca wrote")->required();
    command.add_option("FILE", transform_.file, about_a_file)->required();
    command.get_option("--out")->required();
  }

  void add_qr() {
    CLI::App& command =
        add("qr", "Factor A = Q R, appending each further file's columns", qr_, run_qr);
    command
        .add_option_function<std::vector<std::string>>(
            "FILE", [&](const auto& names) { qr_.files.assign(names.begin(), names.end()); },
            about_a_file)
        ->required();
    add_choice<Gauge>(command, "--gauge", qr_.gauge,
                      {{"raw", Gauge::raw}, {"positive", Gauge::positive_diagonal}},
                      "positive makes R's diagonal real and not negative");
  }

  CLI::App app_;
  Invocation found_;
  LowRankSettings low_rank_;
  Norm norm_ = Norm::frobenius;
  QrSettings qr_;
  TransformSettings transform_;
};

}  // namespace

Invocation parse_arguments(int argc, char** argv) { return ArgumentParser().parse(argc, argv); }

}  // namespace rangeholder::cli
