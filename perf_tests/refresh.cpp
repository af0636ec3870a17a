// A projector's refresh against what GaLore does: LAPACK's SVD of the whole gradient. Each round
// times both, and `speed_up` is the median of their ratios.

#include <numeric>

#include "matrices.hpp"
#include "tpl/lapack.hpp"

namespace rangeholder::bench {
namespace {

constexpr int gradient_rows = 4096;
constexpr int gradient_cols = 1024;
constexpr int best_rank = 128;

/// sgesdd on the host, with its storage ready beforehand.
class WholeSvd {
 public:
  double seconds(Session& session, const Matrix<float>& G) {
    Kokkos::deep_copy(A_, G);
    return session.seconds([&] {
      tpl::gesdd('S', gradient_rows, gradient_cols, A_.data(), gradient_rows, S_.data(), U_.data(),
                 gradient_rows, Vh_.data(), gradient_cols, work_);
    });
  }

  /// The relative error of the best approximation of this rank.
  double error(int rank) const {
    const auto squares = [&](int from) {
      return std::inner_product(S_.begin() + from, S_.end(), S_.begin() + from, 0.0);
    };
    return std::sqrt(squares(rank) / squares(0));
  }

 private:
  using OnHost = Matrix<float, Kokkos::DefaultHostExecutionSpace>;
  OnHost A_{"A", gradient_rows, gradient_cols};
  OnHost U_{"U", gradient_rows, gradient_cols};
  OnHost Vh_{"Vh", gradient_cols, gradient_cols};
  std::vector<float> S_ = std::vector<float>(gradient_cols);
  tpl::SvdWork<float> work_;
};

void measure_refresh(Session& session, benchmark::State& state, double (*value)(double)) {
  std::vector<double> values(gradient_cols);
  for (int i = 0; i < gradient_cols; ++i) values[i] = value(i);
  const auto G = with_spectrum<float>(session, gradient_rows, gradient_cols, values);
  WholeSvd lapack;
  lapack.seconds(session, G);
  const double tolerance = lapack.error(best_rank);
  Context<>& ctx = session.ctx();
  Projector<float> projector(relative(tolerance));
  projector.update(ctx, G);

  std::vector<double> theirs;
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    theirs.push_back(lapack.seconds(session, G));
    const double seconds = session.seconds([&] { projector.update(ctx, G); });
    state.SetIterationTime(seconds);
    ratios.push_back(theirs.back() / seconds);
  }
  const double error = true_error<float>(session, G, ref(projector.project(ctx, G)),
                                         ref(projector.basis()).transposed());
  state.counters["rank"] = static_cast<double>(projector.rank());
  state.counters["error"] = error;
  state.counters["lapack_ms"] = 1e3 * median(theirs);
  state.counters["speed_up"] = median(ratios);
  if (!(error <= tolerance)) session.fail(state, "the true error misses the tolerance");
}

}  // namespace

void register_refresh(Session& session) {
  const auto add = [&](const char* name, double (*value)(double)) {
    register_timed(
        session, std::string("refresh/") + name, 5,
        [&session, value](benchmark::State& state) { measure_refresh(session, state, value); });
  };
  add("geometric_0.01", [](double i) { return std::pow(0.01, i / best_rank); });
  add("geometric_0.3", [](double i) { return std::pow(0.3, i / best_rank); });
  add("harmonic", [](double i) { return 1 / (i + 1); });
  add("inverse_root", [](double i) { return 1 / std::sqrt(i + 1); });
}

}  // namespace rangeholder::bench
