#pragma once

// What tpl::CudaLibraries offers, by LAPACK, on a lane.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "support/lanes.hpp"
#include "support/worst_sums.hpp"
#include "tpl/gpu_arguments.hpp"
#include "tpl/lapack.hpp"

namespace rangeholder::test {

// NOLINTBEGIN(readability-identifier-naming)
#define RANGEHOLDER_BIND_GESVD(Scalar, name, ...)                                            \
  extern "C" void name(tpl::Letter, tpl::Letter, tpl::Int, tpl::Int, Scalar*, tpl::Int,      \
                       detail::Real<Scalar>*, Scalar*, tpl::Int, Scalar*, tpl::Int, Scalar*, \
                       tpl::Int, __VA_ARGS__, tpl::Length, tpl::Length);                     \
  inline auto gesvd_routine(Scalar /*scalar*/) { return &name; }
RANGEHOLDER_BIND_GESVD(float, sgesvd_, int*)
RANGEHOLDER_BIND_GESVD(double, dgesvd_, int*)
RANGEHOLDER_BIND_GESVD(Kokkos::complex<float>, cgesvd_, float*, int*)
RANGEHOLDER_BIND_GESVD(Kokkos::complex<double>, zgesvd_, double*, int*)
#undef RANGEHOLDER_BIND_GESVD
// NOLINTEND(readability-identifier-naming)

class ImitatedVendor {
  template <class Scalar>
  using Ref = detail::Ref<Scalar>;

 public:
  ImitatedVendor(Lanes& lanes, int lane, bool worst) : lanes_(lanes), lane_(lane), worst_(worst) {}

  static std::string description() { return "imitated GPU"; }

  template <class Scalar>
  void gemm(const tpl::Batch& batch, char op_a, char op_b, int m, int n, int k, Scalar alpha,
            const Scalar* A, int lda, const Scalar* B, int ldb, Scalar beta, Scalar* C,
            int ldc) const {
    const bool rough = batch.rough && sizeof(detail::Real<Scalar>) == sizeof(float);
    lanes_.counts().rough_products += rough ? 1 : 0;
    lanes_.launch(lane_, [=, worst = worst_] {
      for (int i = 0; i < batch.count; ++i) {
        auto a = stored(op_a, m, k, A + i * batch.stride_a, lda);
        auto b = stored(op_b, k, n, B + i * batch.stride_b, ldb);
        const auto copy_of_a = rough ? to_ten_bits(a) : std::vector<Scalar>();
        const auto copy_of_b = rough ? to_ten_bits(b) : std::vector<Scalar>();
        Scalar* const c = C + i * batch.stride_c;
        if (worst) {
          plain_gemm<Scalar>({op_of(op_a), op_of(op_b), detail::real_part(alpha), a, b},
                             detail::real_part(beta), {c, m, n, 1, ldc});
        } else {
          tpl::gemm(op_a, op_b, m, n, k, alpha, a.data(), static_cast<int>(a.col_stride()),
                    b.data(), static_cast<int>(b.col_stride()), beta, c, ldc);
        }
      }
    });
  }

  template <class Scalar>
  void trsm(char side, char op, int m, int n, const Scalar* R, int ldr, Scalar* X, int ldx) const {
    lanes_.launch(lane_, [=] { tpl::trsm(side, op, m, n, R, ldr, X, ldx); });
  }

  template <class Scalar, class Real>
  void herk(char op, int n, int k, const Scalar* A, int lda, Real beta, Scalar* C, int ldc) const {
    lanes_.launch(lane_, [=] {
      std::vector<Scalar> product(Index{n} * n);
      tpl::herk(op, n, k, A, lda, product.data(), n);
      for (Index j = 0; j < n; ++j) {
        for (Index i = 0; i <= j; ++i)
          C[i + j * ldc] = product[i + j * n] + (beta == 0 ? Scalar(0) : C[i + j * ldc]);
      }
    });
  }

  template <class Scalar>
  void geqrf(int m, int n, Scalar* A, int lda, Scalar* tau, const tpl::FindRoom& room) const {
    solve(room, [=, worst = worst_] {
      std::vector<Scalar> work(Index{64} * n);
      worst ? plain_geqrf<Scalar>({A, m, n, 1, lda}, {tau, n, 1})
            : tpl::geqrf(m, n, A, lda, tau, work.data(), 64 * n);
      return 0;
    });
  }

  template <class Scalar>
  void potrf(int n, Scalar* A, int lda, const tpl::FindRoom& room) const {
    solve(room, [=] { return tpl::potrf(n, A, lda) ? 0 : 1; });
  }

  template <class Scalar, class Real>
  void heevd(int n, Scalar* A, int lda, Real* values, const tpl::FindRoom& room) const {
    solve(room, [=] {
      std::vector<Scalar> copy = padded_copy(n, A, lda);
      tpl::SvdWork<Scalar> work;
      tpl::heevd(n, copy.data(), values, work);
      unpack_square(n, copy, A, lda);
      return 0;
    });
  }

  template <class Scalar, class Real>
  void gesvd(const tpl::SvdArguments<Scalar, Real>& a, const tpl::FindRoom& room) const {
    solve(room, [=] { return by_qr_iterations(a); });
  }

  /// With the worst habits, it shifts the values of an ill-conditioned matrix, as cuSOLVER may.
  /// It also refuses a matrix of 7 rows.
  template <class Scalar, class Real>
  void gesvdp(const tpl::SvdArguments<Scalar, Real>& a, double* /*perturbation*/,
              const tpl::FindRoom& room) const {
    if (worst_ && a.n == 7) throw ProviderError("an internal error");
    solve(room, [=, worst = worst_] {
      std::vector<Scalar> A = padded_copy(a.n, a.A, a.lda);
      std::vector<Scalar> U(A.size());
      std::vector<Scalar> Vh(A.size());
      tpl::SvdWork<Scalar> work;
      tpl::gesdd('S', a.n, a.n, A.data(), a.n, a.S, U.data(), a.n, Vh.data(), a.n, work);
      unpack_square(a.n, A, a.A, a.lda);
      unpack_square(a.n, U, a.U, a.ldu);
      for (Index j = 0; j < a.n; ++j) {
        for (Index i = 0; i < a.n; ++i) a.Vh[i + j * a.ldvh] = detail::conjugate(Vh[j + i * a.n]);
      }
      const Real shift = a.S[0] > 0 ? 1000 * a.S[0] * std::numeric_limits<Real>::epsilon() : NAN;
      if (worst && !(a.S[a.n - 1] > shift)) {
        for (Index i = 0; i < a.n; ++i) a.S[i] += shift;
      }
      return 0;
    });
  }

 private:
  static detail::Op op_of(char letter) {
    if (letter == 'N') return detail::Op::none;
    return letter == 'T' ? detail::Op::transpose : detail::Op::adjoint;
  }

  template <class Scalar>
  static detail::ConstRef<Scalar> stored(char op, int rows, int cols, const Scalar* X, int ld) {
    return {X, op == 'N' ? rows : cols, op == 'N' ? cols : rows, 1, ld};
  }

  /// Cuts X's entries off after 10 bits, which is the worst that TF32 may do. X then refers to
  /// them.
  template <class Scalar>
  static std::vector<Scalar> to_ten_bits(detail::ConstRef<Scalar>& X) {
    const auto cut = [](double x) {
      int exponent = 0;
      const double fraction = std::frexp(x, &exponent);
      return std::ldexp(std::trunc(fraction * 2048) / 2048, exponent);
    };
    std::vector<Scalar> entries(X.rows() * X.cols());
    const Ref<Scalar> copy(entries.data(), X.rows(), X.cols());
    for (Index j = 0; j < X.cols(); ++j) {
      for (Index i = 0; i < X.rows(); ++i)
        copy(i, j) = detail::from_parts<Scalar>(cut(detail::real_part(X(i, j))),
                                                cut(detail::imag_part(X(i, j))));
    }
    X = copy;
    return entries;
  }

  /// A compact copy of a square matrix, with a spare column, which OpenBLAS may read.
  template <class Scalar>
  static std::vector<Scalar> padded_copy(Index n, const Scalar* A, Index ld) {
    std::vector<Scalar> copy(n * (n + 1));
    for (Index j = 0; j < n; ++j) std::copy_n(A + j * ld, n, &copy[j * n]);
    return copy;
  }

  template <class Scalar>
  static void unpack_square(Index n, const std::vector<Scalar>& copy, Scalar* A, Index ld) {
    for (Index j = 0; j < n && A != nullptr; ++j) std::copy_n(&copy[j * n], n, A + j * ld);
  }

  template <class Scalar, class Real>
  static int by_qr_iterations(const tpl::SvdArguments<Scalar, Real>& a) {
    const int size = 80 * a.n;
    std::vector<Scalar> A = padded_copy(a.n, a.A, a.lda);
    std::vector<Scalar> U(A.size());
    std::vector<Scalar> Vh(A.size());
    std::vector<Scalar> work(size + a.n);
    std::vector<Real> reals(Index{5} * a.n);
    const char* job = a.U == nullptr ? "N" : "A";
    int info = 0;
    const tpl::FullTeams full;
    const auto call = [&](auto... more) {
      gesvd_routine(Scalar())(job, job, &a.n, &a.n, A.data(), &a.n, a.S, U.data(), &a.n, Vh.data(),
                              &a.n, work.data(), &size, more..., &info, 1, 1);
    };
    if constexpr (detail::is_complex<Scalar>) {
      call(reals.data());
    } else {
      call();
    }
    unpack_square(a.n, A, a.A, a.lda);
    unpack_square(a.n, U, a.U, a.ldu);
    unpack_square(a.n, Vh, a.Vh, a.ldvh);
    return info;
  }

  /// routine() returns the status.
  template <class Routine>
  void solve(const tpl::FindRoom& room, const Routine& routine) const {
    constexpr std::size_t work_bytes = 1000;
    tpl::Workspace work{work_bytes};
    room(work);
    lanes_.launch(lane_, [=] {
      std::memset(work.device, 0xff, work.device_bytes);
      *work.info = routine();
    });
  }

  Lanes& lanes_;
  int lane_;
  bool worst_;
};

}  // namespace rangeholder::test
