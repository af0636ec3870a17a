// The shapes of real_work.cpp in the default execution space, with made-up spectra, since a compute
// node has no data. A counter is the time of `svd` over that of a peer, as the median of the
// rounds.

#include <map>

#include "dense/gram.hpp"
#include "matrices.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "cusolver_peers.hpp"
#endif

namespace rangeholder::bench {
namespace {

template <class T>
using ByRows = Kokkos::View<T**, Kokkos::LayoutRight>;

/// Singular values i^-power, and a mean of `offset` times a typical entry.
template <class T>
ByRows<T> table(Session& session, Index m, Index n, double power, double offset) {
  const ByRows<T> X("X", m, n);
  Kokkos::deep_copy(X, static_cast<T>(offset / std::sqrt(m * n)));
  session.backend().kernels<T>().add(1, ref(with_power_law<T>(session, m, n, power)), ref(X));
  return X;
}

/// The means, the Gram matrix less their share, the vendor's syevd, and the scores.
template <class T>
double time_syevd(Session& session, const ByRows<T>& X, bool center, Index rank) {
  detail::Backend& backend = session.backend();
  const detail::Backend::Allowing sums(backend, detail::Products::plain);
  const auto A = ref(X);
  const Matrix<T> scores("scores", A.rows(), rank);
  return session.seconds([&] {
    const detail::Scratch::Frame frame(backend.scratch());
    const auto G = detail::take_gram(backend, detail::DenseRef<T>(A), 0);
    const auto V = detail::take_like(backend, G);
    if (center) {
      const auto mean = centered(session.ctx(), X).mean();
      detail::multiply_add(backend, -static_cast<double>(A.rows()), ref(mean),
                           ref(mean).transposed(), 1, G);
    }
    backend.provider<T>().eigh(G, V, backend.scratch().take<T>(A.cols(), 1),
                               detail::take_like(backend, G));
    detail::multiply(backend, A, V.col_range(0, rank), ref(scores));
  });
}

template <class T>
void add_table(Session& session, const std::string& name, Index m, Index n, double power,
               bool center, Target target) {
  register_timed(session, "work/" + name, 3, [=, &session](benchmark::State& state) {
    const ByRows<T>& X = session.input(
        "work " + name, [&] { return table<T>(session, m, n, power, center ? 10 : 0); });
    Context<>& ctx = session.ctx();
    const auto ours = [&] {
      return center ? svd(ctx, centered(ctx, X), target) : svd(ctx, X, target);
    };
    const auto f = ours();
    const double error = error_of(ctx, X, center, f);
    if (!f.converged() || !(target.kind == Target::Kind::rank || error <= target.tolerance))
      return session.fail(state, "the true error misses the tolerance");
    std::map<std::string, std::vector<double>> ratios;
    while (state.KeepRunning()) {
      const double seconds = session.seconds(ours);
      state.SetIterationTime(seconds);
      ratios["of_syevd"].push_back(seconds / time_syevd(session, X, center, f.rank()));
#ifdef KOKKOS_ENABLE_CUDA
      ratios["of_gesvdp"].push_back(seconds / time_gesvdp<T>(session, ref(X)));
#endif
    }
    for (const auto& [peer, values] : ratios) state.counters[peer] = median(values);
    state.counters["rank"] = static_cast<double>(f.rank());
    state.counters["error"] = error;
    state.SetLabel(to_string(f.method()));
  });
}

}  // namespace

void register_device_work(Session& session) {
  const Target most = explained_variance(0.95);
  add_table<double>(session, "images", 60000, 784, 0.65, true, most);
  add_table<double>(session, "table_200", 100000, 200, 1, true, most);
  add_table<double>(session, "table_50", 1000000, 50, 1, true, most);
  add_table<double>(session, "table_10", 10000000, 10, 1, true, most);
  add_table<float>(session, "weights", 3072, 768, 0.3, false, relative(0.3));
  add_table<double>(session, "power_law", 5000, 3500, 0.5, false, rank(80));
  add_table<double>(session, "half_of_1000", 1000, 1000, 1, false, rank(500));
  add_table<double>(session, "all_of_1000", 1000, 1000, 1, false, relative(1e-10));
}

}  // namespace rangeholder::bench
