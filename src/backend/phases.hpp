#pragma once

#include <Kokkos_Core.hpp>
#include <string>

#include "backend/interface.hpp"

namespace rangeholder::detail {

/// Shows the phases of a call to Kokkos Tools, as regions named "rangeholder::<call>::<phase>".
class Phases : Immovable {
 public:
  explicit Phases(const char* call) : call_(call) {}
  ~Phases() {
    if (open_) Kokkos::Profiling::popRegion();
  }

  /// Ends the current phase, and starts this one.
  void enter(const char* phase) {
    if (open_) Kokkos::Profiling::popRegion();
    open_ = Kokkos::Profiling::profileLibraryLoaded();
    if (open_) Kokkos::Profiling::pushRegion(std::string("rangeholder::") + call_ + "::" + phase);
  }

 private:
  const char* call_;
  bool open_ = false;
};

}  // namespace rangeholder::detail
