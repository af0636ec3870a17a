#include "cli/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <limits>
#include <nlohmann/json.hpp>
#include <string>

namespace rangeholder::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";

/// A value can pass the largest double, and JSON has no infinity.
double capped(double value) { return std::min(value, std::numeric_limits<double>::max()); }

void print_json(const Report& report) {
  nlohmann::ordered_json json = {{"rows", report.rows},
                                 {"cols", report.cols},
                                 {"type", to_string(report.type)},
                                 {"seconds", report.seconds}};
  if (const auto& found = report.approximation) {
    json["rank"] = found->rank;
    json["status"] = to_string(found->status);
    json["error"] = capped(found->error);
    json["error_kind"] = to_string(found->error_kind);
    json["method"] = to_string(found->method);
    if (found->status == Status::memory_limit) {
      json["needed_rank"] = found->needed_rank;
      json["needed_memory"] = found->needed_memory;
    }
  }
  if (report.components) {
    std::vector<double> variances = report.components->variances;
    std::transform(variances.begin(), variances.end(), variances.begin(), capped);
    json["explained_variance"] = variances;
    json["explained_variance_ratio"] = report.components->shares;
  }
  if (!report.key.empty()) json["key"] = report.key;
  constexpr int on_one_line = -1;
  std::puts(json.dump(on_one_line, ' ', true, nlohmann::json::error_handler_t::replace).c_str());
}

/// Shows the first components and the last. The bar is the running total.
void print_components(const Variances& components) {
  constexpr std::size_t first_rows = 10;
  constexpr int bar_width = 25;
  const std::size_t count = components.shares.size();
  if (count == 0) return;
  std::printf("\ncomponent    variance    share    total\n");
  double total = 0;
  for (std::size_t k = 0; k < count; ++k) {
    total += components.shares[k];
    if (count > first_rows + 2 && k >= first_rows && k + 1 < count) {
      if (k == first_rows) std::printf("%9s\n", "...");
      continue;
    }
    std::string bar(std::lround(bar_width * std::min(total, 1.0)), '#');
    bar.resize(bar_width, '.');
    std::printf("%9zu  %10.4g  %6.2f%%  %6.2f%%  %s\n", k + 1, components.variances[k],
                100 * components.shares[k], 100 * total, bar.c_str());
  }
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
  if (files.out) std::printf("written  %s\n", printable(files.out->string()).c_str());
  if (report.components) print_components(*report.components);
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
