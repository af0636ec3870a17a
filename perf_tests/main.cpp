#include <cstdio>

#include "harness.hpp"

namespace rangeholder::bench {
namespace {

/// One line for each benchmark: its mean time, and its counters.
class Table final : public benchmark::BenchmarkReporter {
 public:
  explicit Table(Session& session) : session_(session) {}

  bool ReportContext(
      const Context& /*context*/) override {  // NOLINT(readability-identifier-naming)
    std::printf("Kokkos %d on %s, %s\nthreads  %-34s %9s\n", KOKKOS_VERSION, Exec::name(),
                session_.ctx().description().c_str(), "case", "ms");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {  // NOLINT(readability-identifier-naming)
    for (const Run& run : runs) {
      std::printf("%7d  %-34s %9.2f", Kokkos::DefaultHostExecutionSpace().concurrency(),
                  run.run_name.function_name.c_str(), run.GetAdjustedRealTime());
      for (const auto& [name, counter] : run.counters)
        std::printf("  %s %-7.4g", name.c_str(), counter.value);
      std::printf("  %s\n", run.report_label.c_str());
      std::fflush(stdout);
    }
  }

 private:
  Session& session_;
};

}  // namespace
}  // namespace rangeholder::bench

int main(int argc, char** argv) {
  namespace bench = rangeholder::bench;
  const Kokkos::ScopeGuard kokkos(argc, argv);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  bench::Session session;
  bench::register_sparse(session);  // First, since it reads the process's peak memory.
  bench::register_centered(session);
  bench::register_range_finders(session);
  bench::register_real_work(session);
  bench::register_sweep(session);
  bench::register_streaming(session);
  bench::register_structured(session);
  bench::register_refresh(session);
  bench::register_stability(session);
  bench::register_paper_cases(session);
  bench::register_device_work(session);
  bench::register_tuning_sweep(session);
  bench::Table table(session);
  benchmark::RunSpecifiedBenchmarks(&table);
  benchmark::Shutdown();
  return session.failed() ? 1 : 0;
}
