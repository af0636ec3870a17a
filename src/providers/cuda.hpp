#pragma once

#include <memory>
#include <utility>

#include "backend/backend.hpp"
#include "backend/message.hpp"
#include "providers/blas_arguments.hpp"
#include "providers/geqrf_panel.hpp"
#include "providers/polished_svd.hpp"
#include "tpl/cuda.hpp"

namespace rangeholder::detail {

/// cuBLAS and cuSOLVER, on the instance's own stream.
template <class Scalar>
class CudaProvider final : public DenseProvider<Scalar> {
 public:
  CudaProvider(const Kokkos::Cuda& exec, Backend& backend,
               std::shared_ptr<const tpl::CudaLibraries> libraries)
      : exec_(exec), backend_(backend), cuda_(std::move(libraries)) {}

  std::string description() const override { return "cuda (" + cuda_->description() + ")"; }

  void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    call_gemm([&](auto... arguments) { cuda_->gemm<Scalar>({}, arguments...); }, product, beta, C);
  }

  Index longest_sum(const Gemm<Scalar>& product) const override {
    if (std::min(product.height(), product.width()) >= compiled::wide_gpu_result)
      return wide_gpu_plain_sum;
    return DenseProvider<Scalar>::longest_sum(product);
  }

  void gemm_by_runs(const Gemm<Scalar>& product, Index run, Ref<Scalar> sums) override {
    const Index count = product.terms() / run;
    const auto first = sums.col_range(0, sums.cols() / count);
    const tpl::Batch batch{narrow(count),
                           product.op_a == Op::none ? run * product.A.col_stride() : run,
                           product.op_b == Op::none ? run : run * product.B.col_stride(),
                           first.cols() * first.col_stride()};
    call_gemm([&](auto... arguments) { cuda_->gemm<Scalar>(batch, arguments...); },
              product.part(0, run), 0, first);
  }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override {
    factor_with_geqrf(exec_, backend_, Y, T, [&](Ref<Scalar> tau) {
      const int m = narrow(Y.rows());
      const int n = narrow(Y.cols());
      const int ld = narrow(Y.col_stride());
      solve("cusolverDnXgeqrf", cuda_->geqrf_sizes(m, n, Y.data(), ld, tau.data()),
            [&](const tpl::Workspace& work, int* info) {
              cuda_->geqrf(m, n, Y.data(), ld, tau.data(), work, info);
            });
    });
  }

  void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    call_trsm([&](auto... arguments) { cuda_->trsm<Scalar>(arguments...); }, side, op, R, X);
  }

  void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<Real<Scalar>> S, Ref<Scalar> Vh) override {
    const tpl::SvdArguments<Scalar, Real<Scalar>> svd{narrow(M.rows()),
                                                      M.data(),
                                                      narrow(M.col_stride()),
                                                      S.data(),
                                                      U.data(),
                                                      narrow(std::max(U.col_stride(), M.rows())),
                                                      Vh.data(),
                                                      narrow(std::max(Vh.col_stride(), M.rows()))};
    polished_svd(exec_, backend_, M, U, S, Vh, [&] {
      solve("cusolverDnXgesvd", cuda_->gesvd_sizes(svd),
            [&](const tpl::Workspace& work, int* info) { cuda_->gesvd(svd, work, info); });
    });
  }

 private:
  /// Runs a cuSOLVER routine with its work areas, and waits to check its status.
  template <class Routine>
  void solve(const char* name, tpl::Workspace work, const Routine& routine) {
    Scratch& scratch = backend_.scratch();
    const Scratch::Frame frame(scratch);
    const Scratch::Frame pinned_frame(backend_.pinned());
    int* const on_device = scratch.take<int>(1, 1).data();
    work.device = scratch.take<char>(static_cast<Index>(work.device_bytes), 1).data();
    work.host =
        backend_.pinned().template take<char>(static_cast<Index>(work.host_bytes), 1).data();
    routine(work, on_device);
    int info = 0;
    backend_.queue().download(on_device, &info, sizeof info);
    if (info != 0) throw ProviderError(message("cuda", name, " returned info = ", info));
  }

  Kokkos::Cuda exec_;
  Backend& backend_;
  std::shared_ptr<const tpl::CudaLibraries> cuda_;
};

inline PerScalar<DenseProvider> make_cuda_providers(const Kokkos::Cuda& exec, Backend& backend) {
  const auto libraries =
      std::make_shared<const tpl::CudaLibraries>(exec.cuda_device(), exec.cuda_stream());
  return PerScalar<DenseProvider>([&](auto scalar) {
    return std::make_unique<CudaProvider<decltype(scalar)>>(exec, backend, libraries);
  });
}

}  // namespace rangeholder::detail
