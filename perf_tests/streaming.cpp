// StreamingSvd against `svd` of the whole matrix. Each round times that, and then a new stream that
// is given blocks and one that is given single columns. `memory` is the peak of the stream, its
// scratch and its result, in units of m max(r, 32) scalars.

#include "matrices.hpp"
#include "unit_tests/support/tools.hpp"

namespace rangeholder::bench {
namespace {

constexpr Index snapshots = 2000;
constexpr Index block = 100;

/// A pulse that crosses the domain, so that new directions arrive to the end.
Matrix<double> travelling_pulse(Index rows) {
  const Matrix<double> A("A", rows, snapshots);
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Kokkos::IndexType<Index>>(0, rows * snapshots),
      KOKKOS_LAMBDA(Index item) {
        const Index i = item % rows;
        const Index j = item / rows;
        const double distance =
            static_cast<double>(i) / static_cast<double>(rows) - static_cast<double>(j) / snapshots;
        A(i, j) = ::exp(-1800 * distance * distance);
      });
  return A;
}

/// It is given A `passes` times over, in blocks of this width.
Svd<double> streamed(Context<>& ctx, const Matrix<double>& A, double tolerance, Index width,
                     int passes = 1) {
  StreamingSvd<double> stream(relative(tolerance));
  for (Index j = 0; j < passes * snapshots; j += width) {
    const Index first = j % snapshots;
    stream.append(ctx, Kokkos::subview(A, Kokkos::ALL, Kokkos::pair(first, first + width)));
  }
  return stream.svd(ctx);
}

template <class Make>
void add_stream(Session& session, const std::string& name, double tolerance, const Make& make) {
  register_timed(session, "stream/" + name, 3, [=, &session](benchmark::State& state) {
    const Matrix<double>& A = session.input(name, make);
    Context<>& ctx = session.ctx();
    std::optional<Svd<double>> f;
    const test::Events events = test::watch([&] { f = streamed(ctx, A, tolerance, 1); });
    const double error = true_error(session, A, *f);
    if (!f->converged() || !(error <= tolerance))
      return session.fail(state, "the true error misses the tolerance");
    state.counters["svd_rank"] = static_cast<double>(svd(ctx, A, relative(tolerance)).rank());
    std::vector<double> of_svd;
    std::vector<double> singles;
    while (state.KeepRunning()) {
      const double whole = session.seconds([&] { svd(ctx, A, relative(tolerance)); });
      const double seconds = session.seconds([&] { streamed(ctx, A, tolerance, block); });
      singles.push_back(session.seconds([&] { streamed(ctx, A, tolerance, 1); }) / seconds);
      of_svd.push_back(seconds / whole);
      state.SetIterationTime(seconds);
    }
    state.counters["rank"] = static_cast<double>(f->rank());
    state.counters["error"] = error;
    state.counters["of_svd"] = median(of_svd);
    state.counters["singles"] = median(singles);
    state.counters["memory"] =
        static_cast<double>(events.peak_bytes) /
        static_cast<double>(sizeof(double) * A.extent(0) * std::max<Index>(f->rank(), 32));
  });
}

}  // namespace

void register_streaming(Session& session) {
  constexpr Index rows = 200000;
  const auto geometric = [&session] {
    return of_best_rank<double>(session, rows, snapshots, 100, 1e-6);
  };
  add_stream(session, "geometric", 1e-6, geometric);
  register_timed(session, "stream/ten_times", 1, [=, &session](benchmark::State& state) {
    const Matrix<double>& A = session.input("geometric", geometric);
    while (state.KeepRunning()) {
      const double once = session.seconds([&] { streamed(session.ctx(), A, 1e-6, block); });
      const double seconds = session.seconds([&] { streamed(session.ctx(), A, 1e-6, block, 10); });
      state.SetIterationTime(seconds);
      state.counters["growth"] = seconds / once;
    }
  });
  add_stream(session, "pulse", 1e-6, [] { return travelling_pulse(rows); });
  add_stream(session, "power_law", 0.076,
             [&session] { return with_power_law<double>(session, rows, snapshots, 1); });
}

}  // namespace rangeholder::bench
