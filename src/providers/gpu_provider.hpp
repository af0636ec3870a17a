#pragma once

#include <memory>
#include <string>
#include <utility>

#include "backend/message.hpp"
#include "backend/phases.hpp"
#include "providers/geqrf_panel.hpp"
#include "providers/gpu_products.hpp"
#include "providers/polished_svd.hpp"
#include "providers/svd_check.hpp"

namespace rangeholder::detail {

/// A GPU's BLAS and solver, on the instance's own stream. `Library` is tpl::CudaLibraries, or an
/// imitation of it in the tests.
template <class Scalar, class Exec, class Library>
class GpuProvider final : public DenseProvider<Scalar> {
  using Values = Ref<Real<Scalar>>;

 public:
  GpuProvider(Exec exec, Backend& backend, std::shared_ptr<const Library> library)
      : exec_(std::move(exec)), backend_(backend), library_(std::move(library)) {}

  std::string description() const override { return library_->description(); }

  void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    products_.gemm(product, beta, C);
  }
  Index longest_sum(const Gemm<Scalar>& product) const override {
    return products_.longest_sum(product);
  }
  void herk(const Gemm<Scalar>& product, Ref<Scalar> C) override { products_.herk(product, C); }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override {
    factor_with_geqrf(exec_, backend_, Y, T, [&](Ref<Scalar> tau) {
      require("geqrf", [&](const tpl::FindRoom& room) {
        library_->geqrf(narrow(Y.rows()), narrow(Y.cols()), Y.data(), leading(Y), tau.data(), room);
      });
    });
  }

  void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    call_trsm([&](auto... arguments) { library_->template trsm<Scalar>(arguments...); }, side, op,
              R, X);
  }

  /// It tries the fast routine first, and keeps the result if that passes a check.
  void svd(Ref<Scalar> M, Ref<Scalar> U, Values S, Ref<Scalar> Vh) override {
    Phases phases("small_svd");
    if (!U.empty()) {
      phases.enter("polar");
      if (by_polar_decomposition(M, U, S, Vh)) return;
    }
    phases.enter("qr_iterations");
    polished_svd(exec_, backend_, M, U, S, Vh, [&] {
      require("gesvd",
              [&](const tpl::FindRoom& room) { library_->gesvd(arguments(M, U, S, Vh), room); });
    });
  }

  void eigh(Ref<Scalar> G, Ref<Scalar> V, Values L, Ref<Scalar> /*spare*/) override {
    auto& kernels = backend_.template kernels<Scalar>();
    const Index n = G.rows();
    const Scratch::Frame frame(backend_.scratch());
    const auto ascending = backend_.scratch().template take<Real<Scalar>>(n, 1);
    kernels.copy_upper(G, 0, G);
    const int exponent = frobenius_norm(backend_, G).exponent;  // The vendor promises no scaling.
    kernels.rescale(G, -exponent, G);
    require("heevd", [&](const tpl::FindRoom& room) {
      library_->heevd(narrow(n), G.data(), leading(G), ascending.data(), room);
    });
    kernels.copy({&G(0, n - 1), n, n, 1, -G.col_stride()}, V);
    backend_.template kernels<Real<Scalar>>().rescale({&ascending(n - 1, 0), n, 1, -1, 0}, exponent,
                                                      L);
  }

  bool has_indefinite_eigh() const override { return true; }

  bool has_cholesky() const override { return true; }
  bool cholesky(Ref<Scalar> G) override {
    return succeeds([&](const tpl::FindRoom& room) {
      library_->potrf(narrow(G.rows()), G.data(), leading(G), room);
    });
  }

 private:
  static int leading(const Ref<Scalar>& X) { return narrow(std::max(X.col_stride(), X.rows())); }

  static tpl::SvdArguments<Scalar, Real<Scalar>> arguments(Ref<Scalar> M, Ref<Scalar> U, Values S,
                                                           Ref<Scalar> Vh) {
    const int n = narrow(M.rows());
    return {n,          M.data(),
            leading(M), S.data(),
            U.data(),   std::max(leading(U), n),
            Vh.data(),  std::max(leading(Vh), n)};
  }

  /// Leaves M as it is.
  bool by_polar_decomposition(ConstRef<Scalar> M, Ref<Scalar> U, Values S, Ref<Scalar> Vh) {
    const Scratch::Frame frame(backend_.scratch());
    const auto copy = take_copy(backend_, M);
    bool finished = false;
    polished_svd(exec_, backend_, copy, U, S, Vh, [&] {
      bool refused = false;
      finished = succeeds([&](const tpl::FindRoom& room) {
                   try {
                     library_->gesvdp(arguments(copy, U, S, Vh), &perturbation_, room);
                   } catch (const ProviderError&) {
                     refused = true;  // If the device is lost, the next call throws too.
                   }
                 }) &&
                 !refused;
      backend_.template kernels<Scalar>().conjugate(Vh.transposed(), copy);
      backend_.template kernels<Scalar>().copy(copy, Vh);
    });
    return finished && is_accurate_svd<Scalar>(backend_, M, U, S, Vh);
  }

  /// Runs a routine with its work areas, and then calls check(work) while they still exist.
  template <class Routine, class Check>
  void solve(const Routine& routine, const Check& check) {
    Scratch& scratch = backend_.scratch();
    const Scratch::Frame frame(scratch);
    const Scratch::Frame pinned_frame(backend_.pinned());
    tpl::Workspace taken;
    routine([&](tpl::Workspace& work) {
      work.info = scratch.take<int>(1, 1).data();
      work.device = scratch.take<char>(static_cast<Index>(work.device_bytes), 1).data();
      work.host =
          backend_.pinned().template take<char>(static_cast<Index>(work.host_bytes), 1).data();
      taken = work;
    });
    check(taken);
  }

  /// A failure throws at the next wait. Only a work area on the host makes that happen now.
  template <class Routine>
  void require(const char* name, const Routine& routine) {
    solve(routine, [&](const tpl::Workspace& work) {
      backend_.queue().expect_success(name, work.info);
      if (work.host_bytes > 0) backend_.queue().fence("a work area on the host");
    });
  }

  /// It waits for the status.
  template <class Routine>
  bool succeeds(const Routine& routine) {
    int info = -1;
    solve(routine, [&](const tpl::Workspace& work) {
      if (work.info != nullptr) backend_.queue().download(work.info, &info, sizeof info);
    });
    return info == 0;
  }

  Exec exec_;
  Backend& backend_;
  std::shared_ptr<const Library> library_;
  GpuProducts<Scalar, Exec, Library> products_{exec_, backend_, *library_};
  double perturbation_ = 0;  // The check makes no use of what gesvdp reports here.
};

template <class Exec, class Library>
PerScalar<DenseProvider> make_gpu_providers(const Exec& exec, Backend& backend,
                                            const std::shared_ptr<const Library>& library) {
  return PerScalar<DenseProvider>([&](auto scalar) {
    return std::make_unique<GpuProvider<decltype(scalar), Exec, Library>>(exec, backend, library);
  });
}

}  // namespace rangeholder::detail
