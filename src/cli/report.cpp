#include "cli/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <limits>
#include <string>

namespace rangeholder::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";

void print_json(const Report& report) {
  std::printf(R"({"rows": %)" PRId64 R"(, "cols": %)" PRId64 R"(, "type": "%s", "seconds": %.6g)",
              report.rows, report.cols, to_string(report.type), report.seconds);
  if (const auto& found = report.approximation) {
    // An absolute error can pass the largest double, and JSON has no infinity.
    std::printf(R"(, "rank": %)" PRId64 R"(, "status": "%s", "error": %.17g, "error_kind": "%s")",
                found->rank, to_string(found->status),
                std::min(found->error, std::numeric_limits<double>::max()),
                to_string(found->error_kind));
    if (found->status == Status::memory_limit) {
      std::printf(R"(, "needed_rank": %)" PRId64 R"(, "needed_memory": %zu)", found->needed_rank,
                  found->needed_memory);
    }
  }
  std::printf("}\n");
}

void print_summary(const Report& report, const FileSettings& files) {
  std::printf("matrix   %" PRId64 " x %" PRId64 ", %s\n", report.rows, report.cols,
              to_string(report.type));
  if (const auto& found = report.approximation) {
    std::printf("rank     %" PRId64 "\n", found->rank);
    std::printf(
        "error    %s%.3e (%s%s, %s)\n", found->error_kind == ErrorKind::bound ? "<= " : "",
        found->error, found->target.kind == Target::Kind::absolute ? "absolute" : "relative",
        found->target.norm == Norm::spectral ? " spectral" : "", to_string(found->error_kind));
    std::printf("status   %s\n", to_string(found->status));
  }
  std::printf("seconds  %.3g\n", report.seconds);
  if (files.out) std::printf("written  %s\n", files.out->c_str());
}

const char* cause(Status status) {
  if (status == Status::memory_limit) return "stopped by the limit on memory";
  return status == Status::max_rank ? "stopped by --max-rank" : "limited by rounding";
}

std::string advice(const Approximation& found, ElementType type) {
  if (found.status == Status::memory_limit) {
    constexpr std::size_t mib = 1 << 20;
    const std::string memory =
        "about " + std::to_string(found.needed_memory / mib + 1) + " MiB in addition to the matrix";
    if (found.rank == 0) return "it takes " + memory + " to start";
    return "the target needs a rank of about " + std::to_string(found.needed_rank) + " and " +
           memory;
  }
  if (found.status == Status::max_rank) return "raise --max-rank, or loosen the target";
  if (type == ElementType::float32) return "use --type float64, or loosen the tolerance";
  if (type == ElementType::complex64) return "use --type complex128, or loosen the tolerance";
  return "loosen the tolerance";
}

}  // namespace

ExitStatus print(const Report& report, const FileSettings& files) {
  if (files.json) {
    print_json(report);
  } else {
    print_summary(report, files);
  }
  const auto& found = report.approximation;
  if (!found || found->status == Status::converged) return target_met;
  std::fprintf(stderr, "rangeholder: target not met: %s at rank %" PRId64 ", error %s%.3e; %s\n",
               cause(found->status), found->rank,
               found->error_kind == ErrorKind::bound ? "<= " : "", found->error,
               advice(*found, report.type).c_str());
  return target_missed;
}

double Stopwatch::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

Options Stopwatch::watching(Options options) {
  options.on_block = [this](Progress progress) {
    const double now = seconds();
    if (now >= next_showing_ && isatty(STDERR_FILENO) != 0) {
      std::fprintf(stderr, "%srank %" PRId64 ", error about %.2e, %.1f s", erase_line,
                   progress.rank, progress.error, now);
      next_showing_ = now + 0.1;  // At most ten updates a second.
      shown_ = true;
    }
    return true;
  };
  return options;
}

double Stopwatch::stop() {
  const double total = seconds();
  if (shown_) std::fputs(erase_line, stderr);
  return total;
}

}  // namespace rangeholder::cli
