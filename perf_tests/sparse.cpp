// A sparse matrix of a million rows and columns, with ten million entries, to rank 50: the time,
// and the process's peak memory over that of the matrix and the factors.

#include <sys/resource.h>

#include "backend/kernels/random.hpp"
#include "harness.hpp"

namespace rangeholder::bench {
namespace {

constexpr int side = 1000000;
constexpr int per_row = 10;
constexpr int sparse_rank = 50;

struct Arrays {
  Kokkos::View<int*> offsets{"offsets", side + 1};
  Kokkos::View<int*> columns{"columns", side* per_row};
  Kokkos::View<double*> values{"values", side* per_row};
};

/// Random places, and Gaussian values that shrink with the root of their column's number.
Arrays random_arrays() {
  const Arrays a;
  Kokkos::parallel_for(
      side * per_row, KOKKOS_LAMBDA(int p) {
        const auto bits = detail::kernel::random_words({1, 0}, p, 0);
        if (p % per_row == 0) a.offsets(p / per_row + 1) = p + per_row;
        a.columns(p) = static_cast<int>(bits.word[3] % side);
        a.values(p) = detail::kernel::normal_pair(bits).real() / ::sqrt(1.0 + a.columns(p));
      });
  return a;
}

void measure_sparse(Session& session, benchmark::State& state) {
  const Arrays a = random_arrays();
  const auto A = sparse(session.ctx(), side, side, a.offsets, a.columns, a.values);
  while (state.KeepRunning()) {
    state.SetIterationTime(session.seconds([&] {
      const auto f = svd(session.ctx(), A, rank(sparse_rank));
      state.counters["rank"] = static_cast<double>(f.rank());
      state.counters["reported_error"] = f.error();
    }));
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const double own_bytes = 12.0 * side * per_row + 4.0 * side + 16.0 * side * sparse_rank;
  state.counters["memory/(matrix+factors)"] =
      1024.0 * static_cast<double>(usage.ru_maxrss) / own_bytes;
  session.ctx().release_scratch();
}

}  // namespace

void register_sparse(Session& session) {
  register_timed(session, "sparse/svd", 1,
                 [&session](benchmark::State& state) { measure_sparse(session, state); });
}

}  // namespace rangeholder::bench
