#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <any>
#include <cstdio>
#include <rangeholder/rangeholder.hpp>
#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace rangeholder::bench {

using Exec = Kokkos::DefaultExecutionSpace;

/// What the benchmarks share. It lives in main, so that it ends before Kokkos does.
class Session {
 public:
  Context<>& ctx() { return ctx_; }
  detail::Backend& backend() { return ctx_.backend(); }

  /// The input of that name. Only the latest is kept: they are large.
  template <class Make>
  const auto& input(const std::string& name, const Make& make) {
    if (name != input_name_) {
      input_.reset();
      ctx_.release_scratch();
      input_ = make();
      ctx_.release_scratch();
      input_name_ = name;
    }
    return std::any_cast<const decltype(make())&>(input_);
  }

  /// An object made on first use, which then lasts as long as the session. There is room for one.
  template <class T, class... Arguments>
  const T& keep(const Arguments&... arguments) {
    if (!kept_.has_value()) kept_ = T(arguments...);
    return std::any_cast<const T&>(kept_);
  }

  template <class Work>
  double seconds(const Work& work) {
    Kokkos::fence();
    const Kokkos::Timer timer;
    work();
    Kokkos::fence();
    return timer.seconds();
  }

  /// Marks a benchmark's time as void, and the whole run as failed.
  void fail(benchmark::State& state, const char* why) {
    std::printf("FAILED, on the next line: %s\n", why);
    state.SkipWithError(why);
    failed_ = true;
  }
  bool failed() const { return failed_; }

 private:
  Context<> ctx_;
  std::string input_name_;
  std::any input_;
  std::any kept_;
  bool failed_ = false;
};

template <class View>
auto ref(const View& view) {
  return detail::output<typename View::value_type, Exec>(view);
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Registers a benchmark that times its own rounds. If it throws, the others still run.
template <class Body>
void register_timed(Session& session, const std::string& name, int rounds, const Body& body) {
  const auto guarded = [&session, body](benchmark::State& state) {
    try {
      body(state);
    } catch (const std::exception& error) {
      session.fail(state, error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), guarded)
      ->Iterations(rounds)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void register_centered(Session& session);
void register_device_work(Session& session);
void register_real_work(Session& session);
void register_refresh(Session& session);
void register_sparse(Session& session);
void register_stability(Session& session);
void register_streaming(Session& session);
void register_structured(Session& session);
void register_sweep(Session& session);
void register_tuning_sweep(Session& session);
void register_paper_cases(Session& session);
void register_range_finders(Session& session);

}  // namespace rangeholder::bench
