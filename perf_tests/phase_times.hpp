#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <iomanip>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace rangeholder::bench {

/// The milliseconds that a piece of work spends in each profiling region, with those inside it.
/// The device is fenced at the edges of a region, so their sum can exceed the work's usual time.
class PhaseTimes {
 public:
  template <class Work>
  static std::string of(const Work& work) {
    namespace tools = Kokkos::Tools::Experimental;
    const tools::EventSet before = tools::get_callbacks();
    state() = {};
    tools::set_push_region_callback(enter);
    tools::set_pop_region_callback(leave);
    work();
    tools::set_callbacks(before);
    std::ostringstream text;
    text << std::fixed << std::setprecision(2);
    for (const auto& [name, seconds] : state().totals)
      text << name.substr(name.find("::") + 2) << ' ' << 1e3 * seconds << "  ";
    return text.str();
  }

 private:
  struct State {
    std::vector<std::pair<std::string, double>> totals;  // In the order in which they first began.
    std::vector<std::size_t> open;
  };

  static State& state() {
    static State only;
    return only;
  }

  static double now() {
    static const Kokkos::Timer timer;
    Kokkos::fence();
    return timer.seconds();
  }

  static void enter(const char* name) {
    auto& totals = state().totals;
    auto entry = std::find_if(totals.begin(), totals.end(),
                              [&](const auto& total) { return total.first == name; });
    if (entry == totals.end()) entry = totals.emplace(entry, name, 0);
    entry->second -= now();
    state().open.push_back(entry - totals.begin());
  }

  static void leave() {
    state().totals[state().open.back()].second += now();
    state().open.pop_back();
  }
};

}  // namespace rangeholder::bench
