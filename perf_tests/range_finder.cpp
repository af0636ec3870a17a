// The range finders against the floor: one GEMM of the optimal rank. Each round times the floor
// and then an arm, and `floors` is the median of their ratios. docs/performance.md has the method.

#include "arms.hpp"
#include "example/fashion_mnist.hpp"

namespace rangeholder::bench {
namespace {

/// The faster of Q^H A and A^H Q, for a Q of the optimal rank.
template <class Scalar>
class Floor {
 public:
  Floor(Session& session, const Problem<Scalar>& p)
      : session_(session),
        A_(p.A),
        Q_(gaussian<Scalar>(session, p.m(), p.k, 3)),
        B_("B", p.k, p.n()),
        Bh_("B^H", p.n(), p.k),
        transposed_(product(true) < product(false)) {}

  double seconds() const { return product(transposed_); }

 private:
  double product(bool transposed) const {
    // The vendor's own product, which is not cut into runs as ours are.
    const detail::Backend::Allowing sums(session_.backend(), detail::Products::plain);
    return session_.seconds([&] {
      session_.backend().template provider<Scalar>().gemm(
          {detail::Op::adjoint, detail::Op::none, 1, ref(transposed ? A_ : Q_),
           ref(transposed ? Q_ : A_)},
          0, ref(transposed ? Bh_ : B_));
    });
  }

  Session& session_;
  Matrix<Scalar> A_;
  Matrix<Scalar> Q_;
  Matrix<Scalar> B_;
  Matrix<Scalar> Bh_;
  bool transposed_;
};

template <class Scalar>
class Case {
 public:
  Case(Session& session, std::string name, std::function<Problem<Scalar>()> make)
      : session_(&session), name_(std::move(name)), make_(std::move(make)) {}

  const Case& qb() const { return add("qb", {our_qb<Scalar>(false)}); }
  const Case& in_place() const { return add("qb_in_place", {our_qb<Scalar>(true)}); }
  const Case& svd() const { return add("svd", {Arm<Scalar>(&our_svd<Scalar>)}); }
  const Case& lapack() const { return add("full_svd", {Arm<Scalar>(&full_svd<Scalar>)}); }
  const Case& as_published() const { return add("published", at_each_block(published<Scalar>)); }
  const Case& rand_qb() const { return add("randQB_EI", at_each_block(gram_schmidt<Scalar>)); }

 private:
  static std::vector<Arm<Scalar>> at_each_block(Arm<Scalar> (*arm)(Index)) {
    return {arm(32), arm(64), arm(128), arm(256)};
  }

  const Case& add(const std::string& arm, const std::vector<Arm<Scalar>>& variants) const {
    register_timed(
        *session_, name_ + "/" + arm, variants.size() == 1 ? 5 : 3,
        [self = *this, variants](benchmark::State& state) { self.measure(state, variants); });
    return *this;
  }

  /// The variants run once each, and the fastest is measured.
  void measure(benchmark::State& state, const std::vector<Arm<Scalar>>& variants) const {
    Session& session = *session_;
    const auto& p = session.input(name_, make_);
    session.ctx().release_scratch();
    std::size_t best = 0;
    Timing fastest = variants[0](session, p);
    const double scratch = static_cast<double>(session.ctx().scratch_bytes()) / sizeof(Scalar);
    for (std::size_t v = 1; v < variants.size(); ++v) {
      const Timing run = variants[v](session, p);
      if (run.seconds >= fastest.seconds) continue;
      best = v;
      fastest = run;
    }
    const double error = fastest.true_error();
    state.counters["rank"] = static_cast<double>(fastest.rank);
    state.counters["error"] = error;
    state.counters["scratch/(m+n)"] = std::round(scratch / static_cast<double>(p.m() + p.n()));
    if (!(error <= (p.tolerance > 0 ? p.tolerance : 100 * detail::epsilon<Scalar>))) {
      return session.fail(state, "the true error misses the tolerance");
    }
    fastest = {};
    if (variants.size() == 1) variants[0](session, p);  // Touches the scratch as it now stands.
    const Floor<Scalar> floor(session, p);
    std::vector<double> floors;
    std::vector<double> ratios;
    while (state.KeepRunning()) {
      floors.push_back(floor.seconds());
      const double seconds = variants[best](session, p).seconds;
      state.SetIterationTime(seconds);
      ratios.push_back(seconds / floors.back());
    }
    state.counters["floor_ms"] = 1e3 * median(floors);
    state.counters["floors"] = median(ratios);
  }

  Session* session_;
  std::string name_;
  std::function<Problem<Scalar>()> make_;
};

template <class Scalar = double>
Case<Scalar> geo(Session& session, const char* name, Index m, Index n, Index k, double tolerance) {
  return {session, name, [=, &session] {
            return Problem<Scalar>{of_best_rank<Scalar>(session, m, n, k, tolerance), k, tolerance};
          }};
}

Problem<double> fashion() {
  using fashion_mnist::pixels;
  const auto bytes = fashion_mnist::images("train", fashion_mnist::training_images);
  const Matrix<double> A("A", fashion_mnist::training_images, pixels);
  const auto host = Kokkos::create_mirror_view(A);
  for (std::size_t at = 0; at < bytes.size(); ++at) host(at / pixels, at % pixels) = bytes[at];
  Kokkos::deep_copy(A, host);
  return {A, 90, 0.2};  // The rank is from LAPACK's SVD.
}

}  // namespace

void register_range_finders(Session& session) {
  geo(session, "square", 8192, 8192, 512, 1e-6).qb().svd().as_published().rand_qb();
  geo(session, "thin", 8192, 8192, 64, 1e-6).qb().in_place().svd().as_published().rand_qb();
  geo(session, "tall", 65536, 1024, 128, 1e-6).qb().in_place().svd().as_published().rand_qb();
  geo(session, "tight", 4096, 4096, 256, 1e-12).qb().in_place().svd().as_published();
  Case<double>(session, "fashion", fashion).qb().svd().as_published().rand_qb();
  geo(session, "small", 1000, 1000, 50, 1e-6).qb().svd().as_published().rand_qb().lapack();

  geo<float>(session, "square_float", 8192, 8192, 512, 1e-4).qb();
  geo<Kokkos::complex<double>>(session, "square_complex", 8192, 8192, 512, 1e-6).qb();
  Case<float>(
      session, "whole_float",
      [&session] { return Problem<float>{gaussian<float>(session, 4096, 4096, 1), 4096, 0}; })
      .in_place()
      .as_published();
  geo(session, "odd_square", 7919, 8501, 500, 1e-6).qb();
  geo(session, "odd_thin", 8501, 7919, 61, 1e-6).qb();
  geo(session, "odd_tall", 60001, 1111, 131, 1e-6).qb();
  geo(session, "odd_tight", 4001, 4373, 250, 1e-12).qb();
  geo(session, "growth_base", 4000, 4000, 100, 1e-6).qb().svd();
  geo(session, "growth_rows", 40000, 4000, 100, 1e-6).qb().svd();
  geo(session, "growth_cols", 4000, 40000, 100, 1e-6).qb().svd();
}

}  // namespace rangeholder::bench
