// `svd` with default options, against the best that a user would otherwise call on the same BLAS.
// Each round times the peer and then `svd`, and `of_peer` is the median ratio. `values` is the
// largest relative error of a singular value. These cases run on the host.

#include <set>

#include "cli/operands.hpp"
#include "cli/read/matrix_file.hpp"
#include "dense/panel_qr.hpp"
#include "dense/small_svd.hpp"
#include "example/fashion_mnist.hpp"
#include "matrices.hpp"
#include "on_host.hpp"

namespace rangeholder::bench {
namespace {

/// scikit-learn's covariance_eigh: the means, the Gram matrix less their share, its eigenvectors,
/// and the scores. Returns the singular values.
template <class T>
std::vector<double> by_covariance(Context<Host>& ctx, const RowMajor<T>& X, bool center,
                                  Index rank) {
  const auto m = static_cast<int>(X.extent(0));
  const auto n = static_cast<int>(X.extent(1));
  const auto k = static_cast<int>(rank);
  const auto G = unfilled<T>(n, n + 1);
  tpl::herk('N', n, m, X.data(), n, G.data(), n);
  Matrix<T, Host> mean("mean", n, 1);
  if (center) {
    Kokkos::deep_copy(Kokkos::subview(mean, Kokkos::ALL, 0), centered(ctx, X).mean());
    tpl::gemm('N', 'T', n, n, 1, -static_cast<T>(m), mean.data(), n, mean.data(), n, 1, G.data(),
              n);
  }
  std::vector<T> squares(n);
  tpl::SvdWork<T> work;
  tpl::heevd(n, G.data(), squares.data(), work);
  const auto scores = unfilled<T>(k, m);
  const auto shift = unfilled<T>(k, 1);
  tpl::gemm('T', 'N', k, m, n, 1, &G(0, n - k), n, X.data(), n, 0, scores.data(), k);
  if (center) {
    tpl::gemm('T', 'N', k, 1, n, 1, &G(0, n - k), n, mean.data(), n, 0, shift.data(), k);
    Kokkos::parallel_for(Kokkos::RangePolicy<Host>(0, m), [=](int i) {
      for (int j = 0; j < k; ++j) scores(j, i) -= shift(j, 0);
    });
  }
  std::vector<double> values(squares.rbegin(), squares.rend());
  for (double& value : values) value = std::sqrt(std::max(value, 0.0));
  return values;
}

template <class T>
std::vector<double> by_gesdd(Context<Host>& /*ctx*/, const RowMajor<T>& X, bool /*center*/,
                             Index /*rank*/) {
  return gesdd_of_copy(X.data(), X.extent(1), X.extent(0));
}

/// scikit-learn's randomized_svd: ten spare columns, and seven power iterations, or four from a
/// rank of a tenth of the shorter side. One QR stands for each step's two LU factorisations.
template <class T>
std::vector<double> by_randomized(Context<Host>& ctx, const RowMajor<T>& X, bool /*center*/,
                                  Index rank) {
  detail::Backend& backend = ctx.backend();
  const auto A = detail::input<T, Host>(X);
  const detail::Scratch::Frame frame(backend.scratch());
  const auto Y = backend.scratch().take<T>(A.rows(), rank + 10);
  const auto Z = backend.scratch().take<T>(A.cols(), rank + 10);
  backend.kernels<T>().gaussian({1, 1}, 0, Z);
  for (int pass = 0; pass <= (10 * rank < std::min(A.rows(), A.cols()) ? 7 : 4); ++pass) {
    detail::multiply(backend, A, Z, Y);
    detail::orthonormalise(backend, Y);
    detail::multiply(backend, A.transposed(), Y, Z);
  }
  return detail::small_svd<T>(backend, detail::PanelQr<T>(backend, Z).r(), {}, {});
}

/// Rows with singular values i^-power, and a mean of `offset` times a typical entry.
template <class T>
RowMajor<T> power_law(Session& session, Index m, Index n, double power, double offset = 0) {
  const auto A =
      Kokkos::create_mirror_view_and_copy(Host(), with_power_law<T>(session, m, n, power));
  const RowMajor<T> X("X", m, n);
  const auto mean = static_cast<T>(offset / std::sqrt(m * n));
  for (Index i = 0; i < m; ++i) {
    for (Index j = 0; j < n; ++j) X(i, j) = A(i, j) + mean;
  }
  return X;
}

template <class T>
RowMajor<T> fashion_table() {
  const auto bytes = fashion_mnist::images("train", fashion_mnist::training_images);
  const RowMajor<T> X("X", fashion_mnist::training_images, fashion_mnist::pixels);
  std::copy(bytes.begin(), bytes.end(), X.data());
  return X;
}

template <class T>
RowMajor<T> from_file(const std::filesystem::path& path) {
  const cli::StoredMatrix stored =
      cli::made_dense(cli::open_matrix(path)->read({cli::element_type<T>}), {});
  const RowMajor<T> X("X", stored.header.rows, stored.header.cols);
  Kokkos::deep_copy(X, cli::host_view<T>(stored));
  return X;
}

/// The files in a folder under the one that an environment variable names, if it is set.
std::set<std::filesystem::path> files_under(const char* variable, const char* folder) {
  const char* root = std::getenv(variable);
  if (root == nullptr) return {};
  return {std::filesystem::directory_iterator(std::filesystem::path(root) / folder), {}};
}

template <class T>
using Peer = std::vector<double> (*)(Context<Host>&, const RowMajor<T>&, bool center, Index rank);

/// `exact` gives the true values, if the peer does not.
template <class T, class Make>
void add_work(Session& session, const std::string& name, const Make& make, bool center,
              Target target, Peer<T> peer, int rounds = 5, Peer<T> exact = nullptr) {
  register_timed(session, "real/" + name, rounds, [=, &session](benchmark::State& state) {
    const RowMajor<T>& X = session.input(name, make);
    Context<Host> ctx;
    const auto ours = [&] {
      return center ? svd(ctx, centered(ctx, X), target) : svd(ctx, X, target);
    };
    const auto f = ours();
    const double worst = values_error(f, (exact ? exact : peer)(ctx, X, center, f.rank()));
    const double error = error_of(ctx, X, center, f);
    if (!f.converged() || !(target.kind == Target::Kind::rank || error <= target.tolerance))
      return session.fail(state, "the true error misses the tolerance");
    if (!(worst <= allowed_values_error(target)))
      return session.fail(state, "a singular value is too far off");
    std::vector<double> ratios;
    while (state.KeepRunning()) {
      const double theirs = session.seconds([&] { peer(ctx, X, center, f.rank()); });
      const double seconds = session.seconds(ours);
      state.SetIterationTime(seconds);
      ratios.push_back(seconds / theirs);
    }
    state.counters["rank"] = static_cast<double>(f.rank());
    state.counters["error"] = error;
    state.counters["values"] = worst;
    state.counters["of_peer"] = median(ratios);
    state.SetLabel(to_string(f.method()));
  });
}

/// The rank at these tolerances is a good part of the size.
template <class T>
void add_small_file(Session& session, const std::filesystem::path& path) {
  for (const char* tolerance : {"1e-2", "1e-8"}) {
    add_work<T>(
        session, path.stem().string() + "_" + tolerance, [path] { return from_file<T>(path); },
        false, relative(std::stod(tolerance)), by_gesdd<T>);
  }
}

}  // namespace

void register_real_work(Session& session) {
  const Target most = explained_variance(0.95);
  add_work<double>(session, "fashion", fashion_table<double>, true, most, by_covariance<double>);
  add_work<float>(session, "fashion_float", fashion_table<float>, true, most, by_covariance<float>);
  for (const auto& shape : {std::pair<Index, Index>(100000, 200), {1000000, 50}, {10000000, 10}}) {
    const auto make = [&session, shape] {
      return power_law<double>(session, shape.first, shape.second, 1, 10);
    };
    add_work<double>(session, "table_" + std::to_string(shape.second), make, true, most,
                     by_covariance<double>);
  }
  for (const auto& path : files_under("RANGEHOLDER_BENCH_DATA", "weights")) {
    add_work<float>(
        session, path.stem().string(), [path] { return from_file<float>(path); }, false,
        relative(0.3), by_covariance<float>, 9);
  }
  for (const auto& path : files_under("RANGEHOLDER_TEST_DATA", "real")) {
    const bool complex = cli::is_complex(cli::open_matrix(path)->header().type);
    (complex ? add_small_file<Kokkos::complex<double>> : add_small_file<double>)(session, path);
  }
  const auto slow = [&session] { return power_law<double>(session, 5000, 3500, 0.5); };
  add_work<double>(session, "power_law", slow, false, rank(80), by_randomized<double>, 5,
                   by_covariance<double>);
  for (const Index n : {10, 30, 100, 300, 1000}) {
    const auto make = [&session, n] { return power_law<double>(session, n, n, 1); };
    const int rounds = n < 300 ? 51 : 5;
    add_work<double>(session, "half_of_" + std::to_string(n), make, false, rank(n / 2),
                     by_gesdd<double>, rounds);
    add_work<double>(session, "all_of_" + std::to_string(n), make, false, relative(1e-10),
                     by_gesdd<double>, rounds);
  }
}

}  // namespace rangeholder::bench
