#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace rangeholder::test {

/// What Kokkos Tools saw.
struct Events {
  std::vector<std::string> allocations;  ///< Their labels.
  std::uint64_t allocated_bytes = 0;
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;
  int kernels = 0;
  std::set<std::uint32_t> instances;  ///< Kokkos's numbers for those that ran the kernels.
  std::uint64_t copied_bytes = 0;
  std::vector<std::string> regions;  ///< Their names, in the order in which they began.
  int open_regions = 0;
};

/// Calls of operator new so far.
long heap_allocations();

inline Events events_seen;

template <class Work>
Events watch(const Work& work) {
  namespace tools = Kokkos::Tools::Experimental;
  using Space = Kokkos::Tools::SpaceHandle;
  const auto on_kernel = [](const char*, std::uint32_t instance, std::uint64_t*) {
    ++events_seen.kernels;
    events_seen.instances.insert(instance);
  };
  events_seen = {};
  const tools::EventSet before = tools::get_callbacks();
  tools::set_begin_parallel_for_callback(on_kernel);
  tools::set_begin_parallel_reduce_callback(on_kernel);
  tools::set_allocate_data_callback([](Space, const char* label, const void*, std::uint64_t bytes) {
    if (bytes == 0) return;
    events_seen.allocations.emplace_back(label);
    events_seen.allocated_bytes += bytes;
    events_seen.live_bytes += static_cast<std::int64_t>(bytes);
    events_seen.peak_bytes = std::max(events_seen.peak_bytes, events_seen.live_bytes);
  });
  tools::set_deallocate_data_callback([](Space, const char*, const void*, std::uint64_t bytes) {
    events_seen.live_bytes -= static_cast<std::int64_t>(bytes);
  });
  tools::set_begin_deep_copy_callback(
      [](Space, const char*, const void*, Space, const char*, const void*, std::uint64_t bytes) {
        events_seen.copied_bytes += bytes;
      });
  tools::set_push_region_callback([](const char* name) {
    events_seen.regions.emplace_back(name);
    ++events_seen.open_regions;
  });
  tools::set_pop_region_callback([] { --events_seen.open_regions; });
  work();
  tools::set_callbacks(before);
  return events_seen;
}

}  // namespace rangeholder::test
