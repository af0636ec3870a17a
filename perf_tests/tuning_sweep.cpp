// What to change in Tuning. For each case, `phases/` gives the time of each phase, and `tuning/`
// the time with one number changed, over the time with the defaults. `scaling/` runs on the host.

#include <iomanip>
#include <sstream>

#include "matrices.hpp"
#include "on_host.hpp"
#include "panel_times.hpp"
#include "phase_times.hpp"

namespace rangeholder::bench {
namespace {

using detail::Tuning;

/// Runs a call once, and returns its seconds. It throws unless the call has converged.
using TunedCall = std::function<double()>;

struct Knob {
  const char* name;
  std::function<void(Tuning&, double)> set;
  std::vector<double> values;
};

template <class T>
Knob knob(const char* name, T Tuning::* field, std::vector<double> values) {
  return {name, [field](Tuning& tuning, double value) { tuning.*field = static_cast<T>(value); },
          std::move(values)};
}

constexpr double never = Tuning::never;

std::vector<Knob> knobs_for(bool is_svd) {
  if (is_svd) {
    return {knob("krylov_block", &Tuning::krylov_block, {8, 16, 32, 64}),
            knob("gram_width", &Tuning::gram_width, {1, never}),
            knob("herk_side", &Tuning::herk_side, {1, never}),
            knob("step_cost", &Tuning::step_cost, {1, 1e8, 2e9}),
            knob("forecast_payoff", &Tuning::forecast_payoff, {5, never}),
            knob("panel_entries", &Tuning::panel_entries, {1 << 22, 1 << 26})};
  }
  return {knob("widest_block", &Tuning::widest_block, {64, 128, 192, 256}),
          knob("first_block", &Tuning::first_block, {32, 64, 128}),
          knob("gram_width", &Tuning::gram_width, {1, never}),
          knob("overlap_entries", &Tuning::overlap_entries, {1, never}),
          knob("spare_entries", &Tuning::spare_entries, {1, 1 << 28}),
          knob("sketch_cost", &Tuning::sketch_cost, {1, 1e4}),
          knob("first_sketch", &Tuning::first_sketch, {128, 400}),
          knob("rough_samples", &Tuning::rough_samples, {2}),
          knob("partial_sums", &Tuning::partial_sums, {1 << 22, 1 << 27})};
}

double best_of_three(const TunedCall& call) { return std::min({call(), call(), call()}); }

void add_phases(Session& session, const std::string& name,
                const std::function<TunedCall()>& prepare) {
  register_timed(session, name, 1, [=](benchmark::State& state) {
    const TunedCall call = prepare();
    while (state.KeepRunning()) state.SetIterationTime(best_of_three(call));
    state.SetLabel(PhaseTimes::of(call));
  });
}

void add_knob(Session& session, const std::string& name, const Knob& turned,
              const std::function<TunedCall()>& prepare) {
  register_timed(
      session, "tuning/" + name + "/" + turned.name, 1, [=, &session](benchmark::State& state) {
        const TunedCall call = prepare();
        const Tuning defaults = session.backend().tuning();
        const double usual = best_of_three(call);
        std::ostringstream label;
        for (const double value : turned.values) {
          Tuning tuning = defaults;
          turned.set(tuning, value);
          session.backend().set_tuning(tuning);
          const std::shared_ptr<void> restore(
              nullptr, [&](void*) { session.backend().set_tuning(defaults); });
          label << std::setprecision(3) << value << ": " << best_of_three(call) / usual << "   ";
        }
        while (state.KeepRunning()) state.SetIterationTime(usual);
        state.SetLabel(label.str());
      });
}

enum class Factor { qb, qb_in_place, svd };

template <class On, class View>
TunedCall tuned_call(Session& session, Context<On>& ctx, Factor factor, const View& A,
                     Target target) {
  const View X = factor == Factor::qb_in_place ? View("X", A.extent(0), A.extent(1)) : A;
  return [=, &session, &ctx] {
    Kokkos::deep_copy(X, A);
    return session.seconds([&] {
      const bool converged =
          factor == Factor::svd
              ? svd(ctx, X, target).converged()
              : (factor == Factor::qb ? qb(ctx, X, target) : qb_in_place(ctx, X, target))
                    .converged();
      if (!converged) throw std::runtime_error("the call did not converge");
    });
  };
}

template <class Make>
void add_tuned(Session& session, const std::string& name, Factor factor, Target target,
               const Make& make) {
  const auto prepare = [=, &session] {
    return tuned_call(session, session.ctx(), factor, session.input("tuned " + name, make), target);
  };
  add_phases(session, "phases/" + name, prepare);
  for (const Knob& turned : knobs_for(factor == Factor::svd))
    add_knob(session, name, turned, prepare);
}

template <class Make>
void add_scaling(Session& session, const std::string& name, Factor factor, Target target,
                 const Make& make) {
  add_phases(session, "scaling/" + name, [=, &session]() -> TunedCall {
    const auto ctx = std::make_shared<Context<Host>>();
    const Matrix<double, Host> A = Kokkos::create_mirror_view_and_copy(Host(), make());
    return [ctx, call = tuned_call(session, *ctx, factor, A, target)] { return call(); };
  });
}

template <class Scalar>
void add_panels(Session& session, const std::string& name) {
  register_timed(session, "tuning/panels/" + name, 1, [&session](benchmark::State& state) {
    constexpr Index rows = 16384;
    while (state.KeepRunning()) {
      state.SetIterationTime(session.seconds([&] {
        for (const Index width : panel_widths)
          state.counters["gram_" + std::to_string(width)] =
              gram_over_householder<Scalar>(session, rows, width);
      }));
    }
  });
}

}  // namespace

void register_tuning_sweep(Session& session) {
  add_panels<double>(session, "double");
  add_panels<float>(session, "float");

  const auto geometric_case = [&](Index m, Index n, Index k, double tolerance) {
    return [=, &session] { return of_best_rank<double>(session, m, n, k, tolerance); };
  };
  const auto square = geometric_case(8192, 8192, 512, 1e-6);
  const auto tall = geometric_case(65536, 1024, 128, 1e-6);
  const auto tight = geometric_case(4096, 4096, 256, 1e-12);
  const auto slow = [&session] { return with_power_law<double>(session, 5000, 3500, 0.5); };
  const auto weights = [&session] { return with_power_law<float>(session, 50257, 768, 0.3); };
  add_tuned(session, "square_qb", Factor::qb, relative(1e-6), square);
  add_tuned(session, "thin_qb", Factor::qb, relative(1e-6), geometric_case(8192, 8192, 64, 1e-6));
  add_tuned(session, "tall_qb", Factor::qb, relative(1e-6), tall);
  add_tuned(session, "tight_qb", Factor::qb, relative(1e-12), tight);
  add_tuned(session, "square_svd", Factor::svd, relative(1e-6), square);
  add_tuned(session, "slow_svd", Factor::svd, rank(80), slow);
  add_tuned(session, "weights_svd", Factor::svd, relative(0.3), weights);

  const auto noise = [&](Index n) {
    return [=, &session] { return gaussian<float>(session, n, n, 1); };
  };
  add_tuned(session, "full_2048", Factor::qb_in_place, rank(2048), noise(2048));
  if (!session.backend().queue().on_host()) {
    add_tuned(session, "full_16384", Factor::qb_in_place, rank(16384), noise(16384));
    for (const Index k : {128, 1024})
      add_tuned(session, "rank_" + std::to_string(k), Factor::qb, rank(k), noise(16384));
  }

  add_scaling(session, "tall_qb", Factor::qb, relative(1e-6), tall);
  add_scaling(session, "tight_svd", Factor::svd, relative(1e-12), tight);
}

}  // namespace rangeholder::bench
