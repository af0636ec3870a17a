#pragma once

// How kernels start on a device, and the teams of threads that some of them work in.

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cmath>
#include <rangeholder/types.hpp>

#include "backend/kernels/compensated_sum.hpp"

namespace rangeholder::detail {

/// Threads that go through the steps of a kernel together. Every thread runs the code between the
/// steps, so that code must write nothing, and read nothing that the next step writes.
template <class Member>
struct KokkosTeam {
  KOKKOS_INLINE_FUNCTION Index index() const { return member.league_rank(); }

  /// Runs body(i, j) in any order, and waits for all of it. rows * cols must fit an int.
  template <class Body>
  KOKKOS_INLINE_FUNCTION void step(Index rows, Index cols, const Body& body) const {
    const auto height = static_cast<int>(rows);
    Kokkos::parallel_for(Kokkos::TeamThreadRange(member, static_cast<int>(rows * cols)),
                         [&](int item) { body(item % height, item / height); });
    member.team_barrier();
  }

  /// term(0) + ... + term(count - 1), to a few ulps, in an order that is the same each time.
  template <class Term>
  KOKKOS_INLINE_FUNCTION double sum(Index count, const Term& term) const {
    const int lanes = member.team_size();
    double total = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(member, lanes),
        [&](int lane, double& own) {
          kernel::CompensatedSum<double> terms;
          for (Index t = lane; t < count; t += lanes) terms.add(term(t));
          own += terms.value();
        },
        total);
    member.team_barrier();
    return total;
  }

  /// The largest of those terms, of which there must be one at least.
  template <class Term>
  KOKKOS_INLINE_FUNCTION double largest(Index count, const Term& term) const {
    double most = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(member, static_cast<int>(count)),
        [&](int t, double& own) { own = ::fmax(own, term(t)); }, Kokkos::Max<double>(most));
    member.team_barrier();
    return most;
  }

  const Member& member;
};

/// The same on a CPU, where a thread is fast enough to be a team by itself.
struct TeamOfOne {
  using Team = TeamOfOne;

  Index index() const { return number; }

  template <class Body>
  void step(Index rows, Index cols, const Body& body) const {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) body(i, j);
    }
  }

  template <class Term>
  double sum(Index count, const Term& term) const {
    kernel::CompensatedSum<double> terms;
    for (Index t = 0; t < count; ++t) terms.add(term(t));
    return terms.value();
  }

  template <class Term>
  double largest(Index count, const Term& term) const {
    double most = 0;
    for (Index t = 0; t < count; ++t) most = std::fmax(most, term(t));
    return most;
  }

  Index number;
};

/// Every launch on a device passes through here. The tests specialise it, to imitate a device.
template <class Exec>
struct Launcher {
  // Without the hint, a large functor goes through constant memory, for which the host waits.
  using Policy =
      Kokkos::TeamPolicy<Exec, Kokkos::Experimental::WorkItemProperty::HintLightWeight_t>;
  using Team = KokkosTeam<typename Policy::member_type>;

  template <class Body>
  struct AsTeam {
    Body body;
    KOKKOS_INLINE_FUNCTION void operator()(const typename Policy::member_type& member) const {
      body(Team{member});
    }
  };

  template <class Body>
  static void range(const Exec& exec, const char* label, Index count, const Body& body) {
    Kokkos::parallel_for(label, Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(exec, 0, count),
                         body);
  }

  /// A team is as large as the device allows, or as its steps have work for. Its size is a power
  /// of two, which every version of Kokkos can reduce over.
  template <class Body>
  static void teams(const Exec& exec, const char* label, Index count, Index entries,
                    const Body& body) {
    constexpr Index warp = 32;
    const AsTeam<Body> functor{body};
    const auto league = static_cast<int>(count);
    const Index allowed = Policy(exec, league, 1).team_size_max(functor, Kokkos::ParallelForTag());
    const int size = 1 << std::ilogb(std::min(allowed, std::max(entries, warp)));
    Kokkos::parallel_for(label, Policy(exec, league, size), functor);
  }
};

}  // namespace rangeholder::detail
