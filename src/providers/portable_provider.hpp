#pragma once

#include "backend/kernels/triangular.hpp"
#include "backend/kernels/unblocked_qr.hpp"
#include "providers/blas_arguments.hpp"
#include "providers/geqrf_panel.hpp"
#include "providers/jacobi_svd.hpp"
#include "providers/portable.hpp"
#include "tpl/kokkos_kernels.hpp"

namespace rangeholder::detail {

template <class Scalar, class Exec>
class PortableProvider final : public DenseProvider<Scalar> {
 public:
  PortableProvider(const Exec& exec, Backend& backend) : exec_(exec), backend_(backend) {}

  std::string description() const override { return "portable (Kokkos Kernels)"; }

  void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    if (beta == 0) backend_.kernels<Scalar>().zero(C);  // Some of its forms read C regardless.
    const tpl::FullTeams full;
    call_gemm([&](auto... arguments) { tpl::kernels_gemm(exec_, arguments...); }, product, 1, C);
  }

  // Kokkos Kernels sums each entry sequentially, and is so slow that short runs cost nothing extra.
  Index longest_sum(const Gemm<Scalar>& /*product*/) const override { return short_plain_sum; }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override {
    factor_with_geqrf(exec_, backend_, Y, T, [&](Ref<Scalar> tau) {
      kernel::unblocked_qr(exec_, backend_.scratch(), Y, tau);
    });
  }

  void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    // X op(R)^-1 is the transpose of op(R)^-T X^T.
    const bool lower = (side == Side::left) == (op == Op::adjoint);
    kernel::substitute(exec_, lower ? R.transposed() : R, lower, op == Op::adjoint,
                       side == Side::left ? X : X.transposed());
  }

  void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<Real<Scalar>> S, Ref<Scalar> Vh) override {
    jacobi_svd(exec_, backend_, M, U, S, Vh);
  }

 private:
  Exec exec_;
  Backend& backend_;
};

template <class Exec>
PerScalar<DenseProvider> make_portable_providers(const Exec& exec, Backend& backend) {
  return PerScalar<DenseProvider>([&](auto scalar) {
    return std::make_unique<PortableProvider<decltype(scalar), Exec>>(exec, backend);
  });
}

}  // namespace rangeholder::detail
