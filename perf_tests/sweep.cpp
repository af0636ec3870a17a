// `svd` with default options on seeded problems of every kind, against the fastest method that a
// user could force, and against LAPACK's gesdd. A time counts only with the error, the rank and the
// values checked. RANGEHOLDER_SWEEP_FIRST sets the first problem's seed, and RANGEHOLDER_SWEEP_LOG
// prints every problem's times.

#include <iomanip>
#include <iostream>
#include <random>
#include <sstream>

#include "accuracy/error_curve.hpp"
#include "matrices.hpp"
#include "on_host.hpp"

namespace rangeholder::bench {
namespace {

constexpr int sweep_problems = 300;
constexpr int first_untuned_seed = 3000;   // The costs in Tuning were fitted to the seeds from 0.
constexpr double gesdd_allowance = 20e-6;  // A call may take this many seconds beyond its share.

enum class Decay { geometric, power_law, plateau, exact_rank };

struct Drawn {
  explicit Drawn(int number) : seed(number), random(number) {
    const double most_work = between(1e6, 2.5e9);  // The upper end is m n^2 for 10^6 x 50.
    do {
      m = std::llround(between(10, 1.2e6));
      n = std::llround(between(10, 1400));
      if (one_in(3)) m = std::llround(static_cast<double>(n) * between(1, 3));
    } while (m < n || static_cast<double>(m * n * n) > most_work);
    if (number % sweep_problems == 0) std::tie(m, n) = std::pair(1000000, 50);
    knee = between(1, static_cast<double>(n));
  }

  double between(double low, double high) {
    return low * std::pow(high / low, std::generate_canonical<double, 53>(random));
  }
  bool one_in(unsigned count) { return random() % count == 0; }

  double scale(Index j) const {
    const auto i = static_cast<double>(j);
    if (decay == Decay::geometric) return std::pow(1e-2, i / knee);
    if (decay == Decay::power_law) return std::pow(1 + i, -power);
    return i < knee ? 1 : plateau * (decay == Decay::plateau ? 1 : 0);
  }

  int seed;
  std::mt19937_64 random;
  Index m = 0;  // It is the longer side.
  Index n = 0;
  double knee = 0;
  Decay decay = std::array{Decay::geometric, Decay::power_law, Decay::power_law, Decay::plateau,
                           Decay::exact_rank}
                    .at(random() % 5);
  double power = between(0.2, 2);
  double plateau = between(1e-3, 0.3);
  bool wide = one_in(4);
  bool by_rows = one_in(2);
  bool centered = one_in(3);
  bool sparse = one_in(6);
};

struct Verdict {
  std::string problem;
  double of_best;
  double of_gesdd;
};

/// One problem, in the form in which `svd` gets it, and as the dense matrix that this stands for.
template <class T>
class SweepProblem {
 public:
  SweepProblem(Context<Host>& ctx, Drawn& drawn) : ctx_(ctx), drawn_(drawn) {
    fill();
    drawn.sparse ? take_sparse() : take_dense();
    values_ = gesdd_of_copy(tall_.data(), drawn.m, drawn.n);
    for (double value : values_) squares_.push_back(value * value);
    const double tightest = sizeof(detail::Real<T>) == sizeof(float) ? 1e-4 : 1e-10;
    target_ = relative(drawn.between(drawn.one_in(3) ? tightest : 0.02, 0.7));
    if (drawn.one_in(3))
      target_ = rank(std::llround(drawn.between(1, static_cast<double>(drawn.n))));
  }

  /// Returns nothing if the default result is not good.
  std::optional<Verdict> measure(Session& session, const char* scalar) {
    const auto f = call_({});
    std::ostringstream name;
    name << "seed " << drawn_.seed << ": " << f.rows() << " x " << f.cols() << " " << scalar
         << (drawn_.sparse ? " sparse" : "") << (drawn_.centered ? " centred" : "") << ", decay "
         << static_cast<int>(drawn_.decay) << ", tolerance " << target_.tolerance << ", rank "
         << f.rank() << " by " << to_string(f.method());
    if (!is_good(f) || !meets_tolerance(f)) {
      std::printf("%s: %s, values %g\n", name.str().c_str(), to_string(f.status()),
                  values_error(f, values_));
      return std::nullopt;
    }
    std::vector<Method> methods{Method::automatic};
    const double patience = 3 * session.seconds([&] { call_({}); }) + 1e-3;
    for (const Method method : {Method::direct, Method::gram, Method::krylov, Method::sampling}) {
      if (is_a_rival(method, patience)) methods.push_back(method);
    }
    const std::vector<double> times = time(session, methods);
    const auto best =
        std::min_element(times.begin() + (methods.size() > 1 ? 1 : 0), times.end() - 1);
    name << "; ms:" << std::setprecision(3);
    for (std::size_t i = 0; i < times.size(); ++i)
      name << " " << (i < methods.size() ? to_string(methods[i]) : "gesdd") << " "
           << 1e3 * times[i];
    if (std::getenv("RANGEHOLDER_SWEEP_LOG") != nullptr) std::cerr << name.str() << '\n';
    return Verdict{name.str(), times[0] / *best, (times[0] - gesdd_allowance) / times.back()};
  }

 private:
  detail::Ref<T> matrix() const {
    const auto X = detail::output<T, Host>(tall_);
    return drawn_.wide ? X.transposed() : X;
  }

  /// Gaussian columns of falling size. A dense matrix's are then mixed by a random rotation.
  void fill() {
    detail::Backend& backend = ctx_.backend();
    const auto seed = static_cast<std::uint64_t>(drawn_.seed);
    const auto G = drawn_.sparse ? tall_ : unfilled<T>(drawn_.m, drawn_.n);
    backend.kernels<T>().gaussian({seed, 1}, 0, detail::output<T, Host>(G));
    const auto spacing =
        static_cast<unsigned>(drawn_.between(3, 3 + static_cast<double>(drawn_.n) / 4));
    for (Index j = 0; j < drawn_.n; ++j) {
      const auto scale =
          static_cast<detail::Real<T>>(drawn_.scale(j) < 1e-15 ? 0 : drawn_.scale(j));
      for (Index i = 0; i < drawn_.m; ++i)
        G(i, j) *= !drawn_.sparse || i == j || drawn_.one_in(spacing) ? scale : 0;
    }
    if (drawn_.sparse) return;
    const auto W = unfilled<T>(drawn_.n, drawn_.n);
    backend.kernels<T>().gaussian({seed, 2}, 0, detail::output<T, Host>(W));
    const auto Q = householder_qr(ctx_, W).q_columns(ctx_, 0, drawn_.n);
    detail::multiply(backend, detail::input<T, Host>(G), detail::input<T, Host>(Q).transposed(),
                     detail::output<T, Host>(tall_));
  }

  void take_dense() {
    const auto take = [&](const auto& X) {
      ctx_.backend().kernels<T>().copy(matrix(), detail::output<T, Host>(X));
      set_call(X);
    };
    drawn_.by_rows ? take(RowMajor<T>("X", matrix().rows(), matrix().cols()))
                   : take(unfilled<T>(matrix().rows(), matrix().cols()));
  }

  void take_sparse() {
    const auto A = matrix();
    std::vector<Index> offsets{0};
    std::vector<Index> columns;
    std::vector<T> entries;
    for (Index i = 0; i < A.rows(); ++i) {
      for (Index j = 0; j < A.cols(); ++j) {
        if (A(i, j) == T(0)) continue;
        columns.push_back(j);
        entries.push_back(A(i, j));
      }
      offsets.push_back(static_cast<Index>(columns.size()));
    }
    const auto view = [](auto& v) {
      return Kokkos::View<decltype(v.data()), Kokkos::HostSpace>(v.data(), v.size());
    };
    set_call(sparse(ctx_, A.rows(), A.cols(), view(offsets), view(columns), view(entries)));
  }

  template <class Operand>
  void set_call(const Operand& X) {
    call_ = [this, X](const Options& options) { return svd(ctx_, X, target_, options); };
    if (!drawn_.centered) return;
    const auto C = centered(ctx_, X);
    call_ = [this, X, C](const Options& options) { return svd(ctx_, C, target_, options); };
    const auto A = matrix();
    ctx_.backend().kernels<T>().add(-1, {C.mean().data(), A.rows(), A.cols(), 0, 1}, A);
  }

  bool is_good(const Svd<T, Host>& f) const {
    const detail::ErrorCurve curve(squares_);
    const auto best = static_cast<double>(curve.rank_for(target_.tolerance * curve.error(0)));
    const bool small =
        target_.kind == Target::Kind::rank || static_cast<double>(f.rank()) <= 1.05 * best + 2;
    return f.converged() && small && values_error(f, values_) <= allowed_values_error(target_);
  }

  bool meets_tolerance(const Svd<T, Host>& f) const {
    const detail::Scratch::Frame frame(ctx_.backend().scratch());
    return target_.kind == Target::Kind::rank ||
           whole_residual(ctx_, detail::take_copy(ctx_.backend(), matrix()), f) <=
               target_.tolerance;
  }

  /// Whether a method gives a good result before it is plain that it is slow.
  bool is_a_rival(Method method, double patience) const {
    const Kokkos::Timer timer;
    Options options;
    options.method = method;
    options.on_block = [&](Progress /*progress*/) { return timer.seconds() < patience; };
    try {
      const auto f = call_(options);
      return timer.seconds() < patience && is_good(f);
    } catch (const Unsupported&) {
      return false;
    }
  }

  /// The least time of each method, and last of gesdd, in rounds that alternate.
  std::vector<double> time(Session& session, const std::vector<Method>& methods) const {
    constexpr double enough_seconds = 0.05;
    constexpr int most_rounds = 20;
    std::vector<double> times(methods.size() + 1, HUGE_VAL);
    const Kokkos::Timer timer;
    for (int round = 0; round < (timer.seconds() < enough_seconds ? most_rounds : 2); ++round) {
      for (std::size_t i = 0; i < methods.size(); ++i) {
        Options options;
        options.method = methods[i];
        times[i] = std::min(times[i], session.seconds([&] { call_(options); }));
      }
      if (round > 0 && times.back() > 2 * times[0]) continue;  // It is no contest.
      times.back() = std::min(
          times.back(), session.seconds([&] { gesdd_of_copy(tall_.data(), drawn_.m, drawn_.n); }));
    }
    return times;
  }

  Context<Host>& ctx_;
  Drawn& drawn_;
  Matrix<T, Host> tall_ = unfilled<T>(drawn_.m, drawn_.n);
  std::vector<double> values_;
  std::vector<double> squares_;
  Target target_ = rank(1);
  std::function<Svd<T, Host>(const Options&)> call_;
};

std::optional<Verdict> measure_drawn(Session& session, Context<Host>& ctx, int number) {
  Drawn drawn(number);
  const auto run = [&](auto scalar, const char* name) {
    return SweepProblem<decltype(scalar)>(ctx, drawn).measure(session, name);
  };
  if (!drawn.one_in(5)) return drawn.one_in(3) ? run(float{}, "float") : run(double{}, "double");
  return drawn.one_in(2) ? run(Kokkos::complex<float>{}, "complex float")
                         : run(Kokkos::complex<double>{}, "complex double");
}

/// Sorts the verdicts from the worst ratio down, and prints those over a bound.
void print_worst(std::vector<Verdict>& verdicts, double Verdict::* ratio, double bound,
                 const char* of) {
  std::sort(verdicts.begin(), verdicts.end(),
            [&](const Verdict& a, const Verdict& b) { return a.*ratio > b.*ratio; });
  for (const Verdict& verdict : verdicts) {
    if (verdict.*ratio > bound || &verdict == verdicts.data())
      std::printf("%9.2f of %s, %s\n", verdict.*ratio, of, verdict.problem.c_str());
  }
}

void measure_sweep(Session& session, benchmark::State& state) {
  const char* requested = std::getenv("RANGEHOLDER_SWEEP_FIRST");
  const int first = requested != nullptr ? std::atoi(requested) : first_untuned_seed;
  Context<Host> ctx;
  std::vector<Verdict> verdicts;
  while (state.KeepRunning()) {
    state.SetIterationTime(session.seconds([&] {
      for (int number = first; number < first + sweep_problems; ++number) {
        if (const auto verdict = measure_drawn(session, ctx, number)) verdicts.push_back(*verdict);
      }
    }));
  }
  print_worst(verdicts, &Verdict::of_gesdd, 1.2, "gesdd");
  state.counters["worst_of_gesdd"] = verdicts.at(0).of_gesdd;
  print_worst(verdicts, &Verdict::of_best, 1.3, "the best");
  state.counters["worst_of_best"] = verdicts[0].of_best;
  state.counters["95%_of_best"] = verdicts[verdicts.size() / 20].of_best;
  if (verdicts.size() < sweep_problems) session.fail(state, "a result above is not good");
}

}  // namespace

void register_sweep(Session& session) {
  register_timed(session, "sweep", 1,
                 [&session](benchmark::State& state) { measure_sweep(session, state); });
}

}  // namespace rangeholder::bench
