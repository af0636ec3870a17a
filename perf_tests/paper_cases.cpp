// The cases of Penke and Herten's paper, in float: square matrices run to full rank with each
// choice of panel, and fixed ranks beside cuSOLVER. Without a device only the two smallest sizes
// run.

#include <functional>

#include "harness.hpp"
#include "matrices.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "cusolver_peers.hpp"
#endif

namespace rangeholder::bench {
namespace {

/// Times one run. If `error` is not null, it receives the true error.
using PaperArm = std::function<double(Session&, const Matrix<float>&, Index k, double* error)>;

PaperArm finder(bool in_place, Panel panel) {
  return [=](Session& session, const Matrix<float>& A, Index k, double* error) {
    Options options;
    options.panel = panel;
    const auto X = in_place ? copy_of(A) : A;
    std::unique_ptr<Qb<float>> f;
    const double seconds = session.seconds([&] {
      f = std::make_unique<Qb<float>>(in_place ? qb_in_place(session.ctx(), X, rank(k), options)
                                               : qb(session.ctx(), X, rank(k), options));
    });
    if (error != nullptr) *error = true_error(session, A, ref(f->q(session.ctx())), ref(f->b()));
    return seconds;
  };
}

void add_paper_case(Session& session, const std::string& name, Index n, Index k,
                    const PaperArm& arm) {
  register_timed(session, name, 3, [&session, n, k, arm](benchmark::State& state) {
    const auto& A = session.input("gaussian " + std::to_string(n),
                                  [&] { return gaussian<float>(session, n, n, 1); });
    double error = 0;
    arm(session, A, k, &error);
    state.counters["error"] = error;
    // Any k orthonormal columns leave this much of a Gaussian matrix.
    const double blind = std::sqrt(1 - static_cast<double>(k) / static_cast<double>(n));
    if (!(error <= blind + 100 * detail::epsilon<float>)) {
      return session.fail(state, "the true error is too large");
    }
    while (state.KeepRunning()) state.SetIterationTime(arm(session, A, k, nullptr));
  });
}

}  // namespace

void register_paper_cases(Session& session) {
  const bool device = !session.backend().queue().on_host();
  for (const Index n : {1024, 2048, 4096, 16384}) {
    if (!device && n > 2048) return;
    const std::string name = "full_rank/" + std::to_string(n);
    add_paper_case(session, name + "/device", n, n, finder(true, Panel::device));
    add_paper_case(session, name + "/host", n, n, finder(true, Panel::host));
    add_paper_case(session, name + "/host_overlapped", n, n, finder(true, Panel::host_overlapped));
  }
  for (const Index k : {128, 256, 512, 1024, 4096}) {
    const std::string name = "fixed_rank/" + std::to_string(k);
    add_paper_case(session, name + "/qb", 16384, k, finder(false, Panel::automatic));
    add_paper_case(session, name + "/qb_in_place", 16384, k, finder(true, Panel::automatic));
#ifdef KOKKOS_ENABLE_CUDA
    add_paper_case(session, name + "/gesvdr", 16384, k, time_gesvdr);
#endif
  }
}

}  // namespace rangeholder::bench
