#include <Kokkos_Core.hpp>
#include <array>
#include <clocale>
#include <csignal>
#include <cstdio>

#include "cli/arguments.hpp"
#include "tpl/openmp.hpp"

namespace rangeholder::cli {
namespace {

/// Starts Kokkos without the user's arguments, and with its warnings turned off.
Kokkos::ScopeGuard start_kokkos() {
  std::string name = "rangeholder";
  std::string quiet = "--kokkos-disable-warnings";
  std::array<char*, 3> arguments = {name.data(), quiet.data(), nullptr};
  int count = 2;
  return Kokkos::ScopeGuard{count, arguments.data()};
}

/// Kokkos's own threads, which keep to the cores that the user has bound them to.
Workers host_workers() {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const int count = Host().concurrency();
  if (count > tpl::largest_team()) return {};
  return {count, [count](const Workers::Task& task) {
            const tpl::FullTeams full_teams;
            Kokkos::parallel_for("rangeholder::cli::workers",
                                 Kokkos::RangePolicy<Host>(0, count).set_chunk_size(1), task);
            Host().fence();
          }};
}

int run(int argc, char** argv) {
  Invocation invocation = parse_arguments(argc, argv);
  if (!invocation.run) return invocation.status;
  const auto kokkos = start_kokkos();
  invocation.files.read.workers = host_workers();
  return invocation.run(invocation.files);
}

}  // namespace
}  // namespace rangeholder::cli

int main(int argc, char** argv) {
  namespace cli = rangeholder::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error that we clean up after.
  std::setlocale(LC_CTYPE, "C.UTF-8");  // For the names in archives and in messages.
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
