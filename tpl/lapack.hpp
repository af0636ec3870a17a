#pragma once

// The Fortran BLAS and LAPACK routines that we call, overloaded on the scalar type.

#include <dlfcn.h>

#include <Kokkos_Core.hpp>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <rangeholder/errors.hpp>
#include <string>
#include <vector>

#include "tpl/address_space.hpp"
#include "tpl/openmp.hpp"

// NOLINTBEGIN(readability-identifier-naming)
// Each character argument has a hidden length at the end of the list.
#define RANGEHOLDER_BIND_LAPACK(Scalar, prefix, form_q)                                            \
  extern "C" void prefix##gemm_(Letter, Letter, Int, Int, Int, const Scalar*, const Scalar*, Int,  \
                                const Scalar*, Int, const Scalar*, Scalar*, Int, Length, Length);  \
  extern "C" void prefix##trsm_(Letter, Letter, Letter, Letter, Int, Int, const Scalar*,           \
                                const Scalar*, Int, Scalar*, Int, Length, Length, Length, Length); \
  extern "C" void prefix##larfg_(Int, Scalar*, Scalar*, Int, Scalar*);                             \
  extern "C" void prefix##geqrf_(Int, Int, Scalar*, Int, Scalar*, Scalar*, Int, int*);             \
  extern "C" void form_q(Int, Int, Int, Scalar*, Int, const Scalar*, Scalar*, Int, int*);          \
                                                                                                   \
  inline void gemm(char op_a, char op_b, int m, int n, int k, const Scalar& alpha,                 \
                   const Scalar* A, int lda, const Scalar* B, int ldb, const Scalar& beta,         \
                   Scalar* C, int ldc) {                                                           \
    const FullTeams full;                                                                          \
    prefix##gemm_(&op_a, &op_b, &m, &n, &k, &alpha, A, &lda, B, &ldb, &beta, C, &ldc, 1, 1);       \
  }                                                                                                \
  inline void trsm(char side, char op, int m, int n, const Scalar* R, int ldr, Scalar* X,          \
                   int ldx) {                                                                      \
    const Scalar one(1);                                                                           \
    const FullTeams full;                                                                          \
    prefix##trsm_(&side, "U", &op, "N", &m, &n, &one, R, &ldr, X, &ldx, 1, 1, 1, 1);               \
  }                                                                                                \
  inline void larfg(int n, Scalar& alpha, Scalar* x, Scalar& tau) {                                \
    const int stride = 1;                                                                          \
    const FullTeams full;                                                                          \
    prefix##larfg_(&n, &alpha, x, &stride, &tau);                                                  \
  }                                                                                                \
  inline void geqrf(int m, int n, Scalar* A, int lda, Scalar* tau, Scalar* work, int size) {       \
    int info = 0;                                                                                  \
    const FullTeams full;                                                                          \
    prefix##geqrf_(&m, &n, A, &lda, tau, work, &size, &info);                                      \
    check_info("geqrf", info);                                                                     \
  }                                                                                                \
  inline void orgqr(int m, int n, int k, Scalar* A, int lda, const Scalar* tau, Scalar* work,      \
                    int size) {                                                                    \
    int info = 0;                                                                                  \
    const FullTeams full;                                                                          \
    form_q(&m, &n, &k, A, &lda, tau, work, &size, &info);                                          \
    check_info("orgqr", info);                                                                     \
  }

namespace rangeholder::tpl {

using Letter = const char*;
using Int = const int*;
using Length = std::size_t;

inline void check_info(const char* routine, int info) {
  if (info == 0) return;
  throw ProviderError(std::string("rangeholder::lapack: ") + routine +
                      " returned info = " + std::to_string(info));
}

RANGEHOLDER_BIND_LAPACK(float, s, sorgqr_)
RANGEHOLDER_BIND_LAPACK(double, d, dorgqr_)
RANGEHOLDER_BIND_LAPACK(Kokkos::complex<float>, c, cungqr_)
RANGEHOLDER_BIND_LAPACK(Kokkos::complex<double>, z, zungqr_)

#define RANGEHOLDER_BIND_GESDD(Real, real_name, complex_name)                                   \
  extern "C" void real_name(Letter, Int, Int, Real*, Int, Real*, Real*, Int, Real*, Int, Real*, \
                            Int, int*, int*, Length);                                           \
  extern "C" void complex_name(Letter, Int, Int, Kokkos::complex<Real>*, Int, Real*,            \
                               Kokkos::complex<Real>*, Int, Kokkos::complex<Real>*, Int,        \
                               Kokkos::complex<Real>*, Int, Real*, int*, int*, Length);         \
  inline auto gesdd_routine(Real /*scalar*/) { return &real_name; }                             \
  inline auto gesdd_routine(Kokkos::complex<Real> /*scalar*/) { return &complex_name; }

RANGEHOLDER_BIND_GESDD(float, sgesdd_, cgesdd_)
RANGEHOLDER_BIND_GESDD(double, dgesdd_, zgesdd_)
#undef RANGEHOLDER_BIND_GESDD

// These work on the upper triangle of a Hermitian matrix.
#define RANGEHOLDER_BIND_HERMITIAN(Scalar, Real, herk_name, potrf_name)                   \
  extern "C" void herk_name(Letter, Letter, Int, Int, const Real*, const Scalar*, Int,    \
                            const Real*, Scalar*, Int, Length, Length);                   \
  extern "C" void potrf_name(Letter, Int, Scalar*, Int, int*, Length);                    \
  inline void herk(char op, int n, int k, const Scalar* A, int lda, Scalar* C, int ldc) { \
    const Real one = 1;                                                                   \
    const Real zero = 0;                                                                  \
    const FullTeams full;                                                                 \
    herk_name("U", &op, &n, &k, &one, A, &lda, &zero, C, &ldc, 1, 1);                     \
  }                                                                                       \
  inline bool potrf(int n, Scalar* A, int lda) {                                          \
    int info = 0;                                                                         \
    const FullTeams full;                                                                 \
    potrf_name("U", &n, A, &lda, &info, 1);                                               \
    return info == 0;                                                                     \
  }

RANGEHOLDER_BIND_HERMITIAN(float, float, ssyrk_, spotrf_)
RANGEHOLDER_BIND_HERMITIAN(double, double, dsyrk_, dpotrf_)
RANGEHOLDER_BIND_HERMITIAN(Kokkos::complex<float>, float, cherk_, cpotrf_)
RANGEHOLDER_BIND_HERMITIAN(Kokkos::complex<double>, double, zherk_, zpotrf_)
#undef RANGEHOLDER_BIND_HERMITIAN

#define RANGEHOLDER_BIND_HEEVD(Real, real_name, complex_name)                                    \
  extern "C" void real_name(Letter, Letter, Int, Real*, Int, Real*, Real*, Int, int*, Int, int*, \
                            Length, Length);                                                     \
  extern "C" void complex_name(Letter, Letter, Int, Kokkos::complex<Real>*, Int, Real*,          \
                               Kokkos::complex<Real>*, Int, Real*, Int, int*, Int, int*, Length, \
                               Length);                                                          \
  inline auto heevd_routine(Real /*scalar*/) { return &real_name; }                              \
  inline auto heevd_routine(Kokkos::complex<Real> /*scalar*/) { return &complex_name; }

RANGEHOLDER_BIND_HEEVD(float, ssyevd_, cheevd_)
RANGEHOLDER_BIND_HEEVD(double, dsyevd_, zheevd_)
#undef RANGEHOLDER_BIND_HEEVD
// NOLINTEND(readability-identifier-naming)

/// Work areas. They are not initialised, so the pages that LAPACK never touches take no memory.
template <class Scalar>
class SvdWork {
 public:
  Scalar* scalars(std::size_t count) {
    if (count > capacity_) {
      scalars_.reset();
      capacity_ = 0;
      scalars_.reset(new Word[count * sizeof(Scalar) / sizeof(Word) + 1]);
      capacity_ = count;
    }
    return reinterpret_cast<Scalar*>(scalars_.get());
  }
  int* integers(std::size_t count) {
    integers_.resize(count);
    return integers_.data();
  }

 private:
  struct alignas(16) Word {};
  std::unique_ptr<Word[]> scalars_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t capacity_ = 0;
  std::vector<int> integers_;
};

/// LAPACK's blocked routines want this much room for each row and column.
constexpr int blocked_work = 80;

/// The sizes of the work areas come from LAPACK's formulas: a query in float can round down.
template <class Scalar, class Real>
void gesdd(char job, int m, int n, Scalar* A, int lda, Real* S, Scalar* U, int ldu, Scalar* Vh,
           int ldvh, SvdWork<Scalar>& work) {
  constexpr bool real = std::is_same_v<Scalar, Real>;
  const std::int64_t k = std::min(m, n);
  const std::int64_t square = job == 'N' ? 0 : k * k;
  const std::int64_t wanted = (real ? 4 : 2) * square + blocked_work * (std::int64_t{m} + n);
  if (wanted > INT_MAX)
    throw Unsupported("rangeholder::lapack: an SVD of rank " + std::to_string(k) +
                      " is over what 32-bit LAPACK can index");
  const auto size = static_cast<int>(wanted);
  const std::int64_t reals = real ? 0 : 5 * square + 2 * k * std::max(m, n) + 8 * k;
  Scalar* const scalars = work.scalars(size + reals / 2 + 1);
  int info = 0;
  const FullTeams full;
  const auto call = [&](auto... more) {
    gesdd_routine(Scalar())(&job, &m, &n, A, &lda, S, U, &ldu, Vh, &ldvh, scalars, &size, more...,
                            work.integers(8 * k), &info, 1);
  };
  if constexpr (real) {
    call();
  } else {
    call(reinterpret_cast<Real*>(scalars + size));
  }
  check_info("gesdd", info);
}

/// The eigenvalues of a compact A in ascending order, and in its place the eigenvectors.
template <class Scalar, class Real>
void heevd(int n, Scalar* A, Real* values, SvdWork<Scalar>& work) {
  constexpr bool real = std::is_same_v<Scalar, Real>;
  const std::int64_t wanted = (2 * std::int64_t{n} + 2 * blocked_work) * n;
  if (wanted > INT_MAX)
    throw Unsupported("rangeholder::lapack: an eigenproblem of size " + std::to_string(n) +
                      " is over what 32-bit LAPACK can index");
  const auto size = static_cast<int>(wanted);
  const int integers = 5 * n + 3;
  Scalar* const scalars = work.scalars(real ? wanted : wanted + wanted / 2);
  int info = 0;
  const FullTeams full;
  const auto call = [&](auto... more) {
    heevd_routine(Scalar())("V", "U", &n, A, &n, values, scalars, &size, more...,
                            work.integers(integers), &integers, &info, 1, 1);
  };
  if constexpr (real) {
    call();
  } else {
    call(reinterpret_cast<Real*>(scalars + size), &size);
  }
  check_info("heevd", info);
}

/// How many of OpenMP's threads may each call BLAS at once. OpenBLAS allows that only if it was
/// built for OpenMP. It also maps a large buffer for each caller, and hangs if a limit refuses it.
inline int concurrent_blas_callers() {
  constexpr int built_for_openmp = 2;
  auto* const threading = find_function<int()>("openblas_get_parallel");
  if (threading == nullptr) return INT_MAX;
  if (address_space::is_limited() || threading() != built_for_openmp) return 1;
  return find_function<int()>("openblas_get_num_threads")();
}

/// The file that supplies BLAS to this process.
inline std::string blas_library() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(&dgemm_), &info) == 0) return "linked statically";
  return std::filesystem::weakly_canonical(info.dli_fname).string();
}

}  // namespace rangeholder::tpl

#undef RANGEHOLDER_BIND_LAPACK
