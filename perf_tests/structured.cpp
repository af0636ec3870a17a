// `eigh` against `svd`, and `interpolative` against `qb`, on the same matrix and target. Each round
// times both, and a figure is the median ratio.

#include <map>
#include <numeric>
#include <random>

#include "dense/small_svd.hpp"
#include "matrices.hpp"

namespace rangeholder::bench {
namespace {

constexpr int rounds = 5;

/// Times `ours` beside `other`, under the counter `ratio`.
template <class Ours, class Other>
void compare(Session& session, benchmark::State& state, const char* ratio, const Ours& ours,
             const Other& other) {
  state.counters["other_rank"] = static_cast<double>(other().rank());
  const auto f = ours();
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    const double theirs = session.seconds(other);
    const double seconds = session.seconds(ours);
    state.SetIterationTime(seconds);
    ratios.push_back(seconds / theirs);
  }
  state.counters["rank"] = static_cast<double>(f.rank());
  state.counters[ratio] = median(ratios);
  state.SetLabel(to_string(f.method()));
}

template <class Result>
bool meets(Session& session, benchmark::State& state, const Result& f, Target target,
           double error) {
  state.counters["error"] = error;
  const bool good =
      f.converged() && (target.kind == Target::Kind::rank || error <= target.tolerance);
  if (!good) session.fail(state, "the true error misses the tolerance");
  return good;
}

/// U diag(values) U^H with a random orthonormal U.
Matrix<double> with_eigenvalues(Session& session, Index n, const std::vector<double>& values) {
  const auto U = orthonormal<double>(session, n, static_cast<Index>(values.size()), 1);
  const auto scaled = copy_of(U);
  detail::scale_rows(session.backend(), values, ref(scaled).transposed());
  Matrix<double> A("A", n, n);
  detail::multiply(session.backend(), ref(scaled), ref(U).transposed(), ref(A));
  return A;
}

/// Values of alternating sign whose best rank at this tolerance is k.
Matrix<double> indefinite(Session& session, Index n, Index k, double tolerance) {
  std::vector<double> values(3 * k, 1);
  const double ratio = -std::pow(tolerance, 1 / static_cast<double>(k));
  for (std::size_t i = 1; i < values.size(); ++i) values[i] = values[i - 1] * ratio;
  return with_eigenvalues(session, n, values);
}

/// exp(-(distance / length)^power) between points that fill the unit square evenly.
Matrix<double> kernel_matrix(Index n, double length, double power) {
  const Matrix<double> K("K", n, n);
  Kokkos::parallel_for(
      Kokkos::RangePolicy<Kokkos::IndexType<Index>>(0, n * n), KOKKOS_LAMBDA(Index item) {
        const Index i = item % n;
        const Index j = item / n;
        const auto gap = [&](double step) {
          return ::fmod(step * static_cast<double>(i), 1) -
                 ::fmod(step * static_cast<double>(j), 1);
        };
        K(i, j) = ::exp(-::pow(::hypot(gap(0.754877666), gap(0.569840291)) / length, power));
      });
  return K;
}

template <class Make>
void add_eigh(Session& session, const std::string& name, Target target, const Make& make) {
  register_timed(session, "eigh/" + name, rounds, [=, &session](benchmark::State& state) {
    const Matrix<double>& A = session.input(name, make);
    const auto ours = [&] { return eigh(session.ctx(), A, target); };
    const auto f = ours();
    const auto scaled = copy_of(f.vectors());
    session.backend().kernels<double>().scale_rows(ref(f.values()), ref(scaled).transposed());
    const double error = true_error<double>(session, A, ref(scaled), ref(f.vectors()).transposed());
    if (meets(session, state, f, target, error))
      compare(session, state, "of_svd", ours, [&] { return svd(session.ctx(), A, target); });
  });
}

/// The adjacency matrix of a random graph whose degrees follow a power law.
void measure_graph(Session& session, benchmark::State& state) {
  constexpr int nodes = 100000;
  constexpr int edges = 1000000;
  std::mt19937 random(1);
  const auto node = [&] { return static_cast<int>(nodes * std::pow(random() * 0x1p-32, 2)); };
  std::map<std::pair<int, int>, double> entries;
  for (int e = 0; e < edges; ++e) {
    const int i = node();
    const int j = node();
    entries[{i, j}] = entries[{j, i}] = 1;
  }
  const Kokkos::View<int*, Kokkos::HostSpace> offsets("offsets", nodes + 1);
  const Kokkos::View<int*, Kokkos::HostSpace> columns("columns", entries.size());
  int count = 0;
  for (const auto& entry : entries) {
    columns(count) = entry.first.second;
    ++count;
    ++offsets(entry.first.first + 1);
  }
  std::partial_sum(offsets.data(), offsets.data() + nodes + 1, offsets.data());
  const Kokkos::View<double*> ones("ones", entries.size());
  Kokkos::deep_copy(ones, 1);
  Context<>& ctx = session.ctx();
  const auto A = sparse(ctx, nodes, nodes, Kokkos::create_mirror_view_and_copy(Exec(), offsets),
                        Kokkos::create_mirror_view_and_copy(Exec(), columns), ones);
  const auto ours = [&] { return eigh(ctx, A, rank(50)); };
  const auto f = ours();
  // |A - U L U^H|^2 = |A|^2 - |A U|^2 + |A U - U L|^2 for an orthonormal U.
  const Matrix<double> image("image", nodes, f.rank());
  A.apply(ctx, f.vectors(), image);
  const double left = count - detail::sum_squares(session.backend(), ref(image), 1) +
                      detail::sum_squares(session.backend(), ref(f.residuals(ctx, A)), 1);
  if (meets(session, state, f, rank(50), std::sqrt(left / count)))
    compare(session, state, "of_svd", ours, [&] { return svd(ctx, A, rank(50)); });
}

template <class Make>
void add_interpolative(Session& session, const std::string& name, double tolerance,
                       const Make& make) {
  register_timed(session, "id/" + name, rounds, [=, &session](benchmark::State& state) {
    const Matrix<double>& A = session.input(name, make);
    const Target target = relative(tolerance);
    const auto ours = [&] { return interpolative(session.ctx(), A, target); };
    const auto f = ours();
    const Matrix<double> C("C", A.extent(0), f.rank());
    session.backend().kernels<double>().gather_rows(detail::indices_ref(f.columns()),
                                                    ref(A).transposed(), ref(C).transposed());
    if (meets(session, state, f, target,
              true_error<double>(session, A, ref(C), ref(f.coefficients()))))
      compare(session, state, "of_qb", ours, [&] { return qb(session.ctx(), A, target); });
  });
}

}  // namespace

void register_structured(Session& session) {
  const auto gaussian_kernel = [] { return kernel_matrix(8000, 0.15, 2); };
  const auto exponential_kernel = [] { return kernel_matrix(5000, 0.3, 1); };
  add_eigh(session, "gaussian", relative(1e-6), gaussian_kernel);
  add_eigh(session, "exponential", relative(1e-2), exponential_kernel);
  add_eigh(session, "indefinite", relative(1e-4),
           [&] { return indefinite(session, 8192, 64, 1e-4); });
  add_eigh(session, "tight", relative(1e-12),
           [&] { return indefinite(session, 4096, 256, 1e-12); });
  add_eigh(session, "small", relative(1e-6), [] { return kernel_matrix(1000, 0.5, 2); });
  register_timed(session, "eigh/graph", rounds,
                 [&session](benchmark::State& state) { measure_graph(session, state); });

  const auto add = [&](const char* name, Index m, Index n, Index k, double tolerance) {
    add_interpolative(session, name, tolerance,
                      [=, &session] { return of_best_rank<double>(session, m, n, k, tolerance); });
  };
  add("square", 8192, 8192, 512, 1e-6);
  add("thin", 8192, 8192, 64, 1e-6);
  add("tall", 65536, 1024, 128, 1e-6);
  add("tight", 4096, 4096, 256, 1e-12);
  add("small", 1000, 1000, 50, 1e-6);
  add_interpolative(session, "gaussian", 1e-6, gaussian_kernel);
  add_interpolative(session, "exponential", 1e-2, exponential_kernel);
}

}  // namespace rangeholder::bench
