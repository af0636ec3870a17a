#include "support/imitations.hpp"

#include <cstdlib>
#include <string_view>

#include "backend/kernels/reflector.hpp"
#include "providers/geqrf_panel.hpp"
#include "providers/make_backend.hpp"
#include "providers/polished_svd.hpp"
#include "tpl/lapack.hpp"

namespace rangeholder::test {

// NOLINTBEGIN(readability-identifier-naming)
#define RANGEHOLDER_BIND_GESVD(Scalar, name, ...)                                            \
  extern "C" void name(tpl::Letter, tpl::Letter, tpl::Int, tpl::Int, Scalar*, tpl::Int,      \
                       detail::Real<Scalar>*, Scalar*, tpl::Int, Scalar*, tpl::Int, Scalar*, \
                       tpl::Int, __VA_ARGS__, tpl::Length, tpl::Length);                     \
  namespace {                                                                                \
  auto gesvd_routine(Scalar /*scalar*/) { return &name; }                                    \
  }
RANGEHOLDER_BIND_GESVD(float, sgesvd_, int*)
RANGEHOLDER_BIND_GESVD(double, dgesvd_, int*)
RANGEHOLDER_BIND_GESVD(Kokkos::complex<float>, cgesvd_, float*, int*)
RANGEHOLDER_BIND_GESVD(Kokkos::complex<double>, zgesvd_, double*, int*)
#undef RANGEHOLDER_BIND_GESVD
// NOLINTEND(readability-identifier-naming)

namespace {

using detail::ConstRef;
using detail::Op;
using detail::Ref;

/// LAPACK's SVD by QR iterations. Each matrix gets a spare column, which OpenBLAS may read.
template <class Scalar>
void gesvd(detail::Backend& backend, Ref<Scalar> M, Ref<Scalar> U, Ref<detail::Real<Scalar>> S,
           Ref<Scalar> Vh) {
  const auto n = static_cast<int>(M.rows());
  const int size = 80 * n;
  std::vector<Scalar> all(3 * M.rows() * (n + 1) + size + n);
  std::vector<detail::Real<Scalar>> reals(5 * M.rows());
  const auto part = [&](Index i) { return Ref<Scalar>(&all[i * n * (n + 1)], n, n); };
  auto& kernels = backend.kernels<Scalar>();
  kernels.copy(M, part(0));
  const char* job = U.empty() ? "N" : "A";
  int info = 0;
  const tpl::FullTeams full;
  const auto call = [&](auto... more) {
    gesvd_routine(Scalar())(job, job, &n, &n, part(0).data(), &n, S.data(), part(1).data(), &n,
                            part(2).data(), &n, part(3).data(), &size, more..., &info, 1, 1);
  };
  if constexpr (detail::is_complex<Scalar>) {
    call(reals.data());
  } else {
    call();
  }
  tpl::check_info("gesvd", info);
  kernels.copy(part(1), U);
  kernels.copy(part(2), Vh);
}

template <class Scalar>
Scalar plain_dot(const Scalar* x, const Scalar* y, Index size) {
  Scalar sum(0);
  for (Index i = 0; i < size; ++i) sum += detail::conjugate(x[i]) * y[i];
  return sum;
}

/// LAPACK's geqr2, for columns of about unit size.
template <class Scalar>
void plain_geqrf(Ref<Scalar> Y, Ref<Scalar> tau) {
  constexpr double negligible = sizeof(detail::Real<Scalar>) == sizeof(float) ? 0x1p-90 : 0x1p-400;
  for (Index j = 0; j < Y.cols(); ++j) {
    Scalar* const v = &Y(j, j);
    const Index size = Y.rows() - j;
    const double below = detail::real_part(plain_dot(v + 1, v + 1, size - 1));
    tau(j, 0) = Scalar(0);
    if (below + detail::squared_modulus(detail::imag_part(v[0])) <= negligible) {
      v[0] = detail::real_part(v[0]);
      continue;
    }
    const auto H = detail::elementary_reflector(v[0], below);
    v[0] = Scalar(1);
    for (Index i = 1; i < size; ++i) v[i] *= H.scale;
    for (Index c = j + 1; c < Y.cols(); ++c) {
      const Scalar loss = detail::conjugate(H.tau) * plain_dot(v, &Y(j, c), size);
      for (Index i = 0; i < size; ++i) Y(j + i, c) -= loss * v[i];
    }
    v[0] = H.beta;
    tau(j, 0) = H.tau;
  }
}

template <class Scalar>
class WorstProvider final : public detail::DenseProvider<Scalar> {
 public:
  WorstProvider(detail::Backend& backend, Imitation imitation)
      : backend_(backend),
        is_vendor_(imitation == Imitation::worst_vendor),
        lapack_(detail::make_lapack_providers(backend)) {}

  std::string description() const override { return "imitation"; }

  void gemm(const detail::Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    const auto entry = [](Op op, const ConstRef<Scalar>& X, Index i, Index j) {
      if (op == Op::none) return X(i, j);
      return op == Op::adjoint ? detail::conjugate(X(j, i)) : X(j, i);
    };
    const auto alpha = static_cast<detail::Real<Scalar>>(product.alpha);
    const Index rows = C.rows();
    left_.resize(rows * product.terms());
    for (Index k = 0; k < product.terms(); ++k) {
      for (Index i = 0; i < rows; ++i) left_[i + k * rows] = entry(product.op_a, product.A, i, k);
    }
    for (Index j = 0; j < C.cols(); ++j) {
      Scalar* const c = &C(0, j);
      if (beta == 0) std::fill_n(c, rows, Scalar(0));
      for (Index k = 0; k < product.terms(); ++k) {
        const Scalar factor = alpha * entry(product.op_b, product.B, k, j);
        const Scalar* const a = &left_[k * rows];
        for (Index i = 0; i < rows; ++i) c[i] += a[i] * factor;
      }
    }
  }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override {
    if (!is_vendor_) return lapack_.get<Scalar>().factor_panel(Y, T);  // It calls the gemm above.
    detail::factor_with_geqrf(backend_.threads(), backend_, Y, T,
                              [&](Ref<Scalar> tau) { plain_geqrf(Y, tau); });
  }

  void solve_upper(detail::Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    lapack_.get<Scalar>().solve_upper(side, op, R, X);
  }

  void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<detail::Real<Scalar>> S, Ref<Scalar> Vh) override {
    if (!is_vendor_) return lapack_.get<Scalar>().svd(M, U, S, Vh);
    detail::polished_svd(backend_.threads(), backend_, M, U, S, Vh,
                         [&] { gesvd(backend_, M, U, S, Vh); });
  }

 private:
  detail::Backend& backend_;
  bool is_vendor_;
  detail::PerScalar<detail::DenseProvider> lapack_;
  std::vector<Scalar> left_;
};

}  // namespace

Imitation imitation_under_test() {
  const char* name = std::getenv("RANGEHOLDER_TEST_IMITATION");
  if (name == nullptr) return Imitation::none;
  return std::string_view(name) == "gemm" ? Imitation::worst_gemm : Imitation::worst_vendor;
}

void use_imitation(detail::Backend& backend, Imitation imitation) {
  if (imitation == Imitation::none) return backend.replace_providers(detail::make_lapack_providers);
  backend.replace_providers([imitation](detail::Backend& owner) {
    return detail::PerScalar<detail::DenseProvider>([&](auto scalar) {
      return std::make_unique<WorstProvider<decltype(scalar)>>(owner, imitation);
    });
  });
}

}  // namespace rangeholder::test
