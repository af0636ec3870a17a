// A dense matrix that the library centres as it goes, against the same one centred beforehand. Each
// round times both. `centered` is the median ratio, and `with_means` counts finding the means too.

#include "harness.hpp"
#include "matrices.hpp"

namespace rangeholder::bench {
namespace {

struct Shape {
  const char* name;
  Index m;
  Index n;
  Index k;  ///< The optimal rank at the tolerance.
};

constexpr double centered_tolerance = 1e-3;

/// Columns whose means are thousands of times their spread, and the same less those means.
template <class View>
std::pair<View, View> make_table(Session& session, const Shape& t) {
  auto& kernels = session.backend().kernels<double>();
  const View A("A", t.m, t.n);
  const View beforehand("beforehand", t.m, t.n);
  const auto in_every_row = [&](const auto& row) {
    return detail::ConstRef<double>(row.data(), t.m, t.n, 0, 1);
  };
  const double ratio = std::pow(centered_tolerance, 1.0 / static_cast<double>(t.k));
  kernels.subtract(ref(geometric<double>(session, t.m, t.n, 3 * t.k, ratio)),
                   in_every_row(gaussian<double>(session, t.n, 1, 5)), ref(A));
  kernels.subtract(ref(A), in_every_row(centered(session.ctx(), A).mean()), ref(beforehand));
  return {A, beforehand};
}

template <class Layout>
void add_centered(Session& session, const Shape& t, const std::string& order) {
  using View = Kokkos::View<double**, Layout>;
  const std::string name = "centered_" + (t.name + order);
  for (const bool is_svd : {false, true}) {
    register_timed(
        session, name + (is_svd ? "/svd" : "/qb"), 5, [=, &session](benchmark::State& state) {
          const auto& tables = session.input(name, [&] { return make_table<View>(session, t); });
          const auto seconds_for = [&](const auto& A) {
            return session.seconds([&] {
              const Index r = is_svd ? svd(session.ctx(), A, relative(centered_tolerance)).rank()
                                     : qb(session.ctx(), A, relative(centered_tolerance)).rank();
              state.counters["rank"] = static_cast<double>(r);
            });
          };
          auto C = centered(session.ctx(), tables.first);
          seconds_for(C);
          seconds_for(tables.second);
          std::vector<double> ratios;
          std::vector<double> with_means;
          while (state.KeepRunning()) {
            const double plain = seconds_for(tables.second);
            const double means =
                session.seconds([&] { C = centered(session.ctx(), tables.first); });
            const double seconds = seconds_for(C);
            state.SetIterationTime(seconds);
            ratios.push_back(seconds / plain);
            with_means.push_back((seconds + means) / plain);
          }
          state.counters["centered"] = median(ratios);
          state.counters["with_means"] = median(with_means);
        });
  }
}

}  // namespace

void register_centered(Session& session) {
  for (const Shape& t : {Shape{"thin", 8192, 8192, 64}, Shape{"tall", 65536, 1024, 128},
                         Shape{"narrow", 500000, 48, 8}}) {
    add_centered<Kokkos::LayoutLeft>(session, t, "");
    add_centered<Kokkos::LayoutRight>(session, t, "_by_rows");
  }
}

}  // namespace rangeholder::bench
