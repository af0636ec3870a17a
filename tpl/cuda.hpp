#pragma once

// cuBLAS and cuSOLVER on one stream, with every status checked.

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>

#include "tpl/cuda_runtime.hpp"
#include "tpl/gpu_arguments.hpp"

namespace rangeholder::tpl {

inline void check(cublasStatus_t status, const char* routine) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) vendor_failed(routine, "out of memory on the device");
  if (status != CUBLAS_STATUS_SUCCESS) vendor_failed(routine, cublasGetStatusString(status));
}

inline void check(cusolverStatus_t status, const char* routine) {
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) vendor_failed(routine, "out of memory on the device");
  if (status != CUSOLVER_STATUS_SUCCESS) vendor_failed(routine, "status " + std::to_string(status));
}

/// A scalar type as CUDA names it.
template <class Scalar>
struct CudaType;
template <>
struct CudaType<float> {
  using type = float;
  static constexpr cudaDataType id = CUDA_R_32F;
  static constexpr auto gemm = cublasSgemm;
  static constexpr auto batched_gemm = cublasSgemmStridedBatched;
  static constexpr auto trsm = cublasStrsm;
  static constexpr auto herk = cublasSsyrk;
};
template <>
struct CudaType<double> {
  using type = double;
  static constexpr cudaDataType id = CUDA_R_64F;
  static constexpr auto gemm = cublasDgemm;
  static constexpr auto batched_gemm = cublasDgemmStridedBatched;
  static constexpr auto trsm = cublasDtrsm;
  static constexpr auto herk = cublasDsyrk;
};
template <>
struct CudaType<Kokkos::complex<float>> {
  using type = cuComplex;
  static constexpr cudaDataType id = CUDA_C_32F;
  static constexpr auto gemm = cublasCgemm;
  static constexpr auto batched_gemm = cublasCgemmStridedBatched;
  static constexpr auto trsm = cublasCtrsm;
  static constexpr auto herk = cublasCherk;
};
template <>
struct CudaType<Kokkos::complex<double>> {
  using type = cuDoubleComplex;
  static constexpr cudaDataType id = CUDA_C_64F;
  static constexpr auto gemm = cublasZgemm;
  static constexpr auto batched_gemm = cublasZgemmStridedBatched;
  static constexpr auto trsm = cublasZtrsm;
  static constexpr auto herk = cublasZherk;
};

/// Kokkos::complex may be aligned to half its size, and CUDA's types never are.
template <class Scalar>
auto* as_cuda(const Scalar* data) {
  if (reinterpret_cast<std::uintptr_t>(data) % sizeof(Scalar) != 0) {
    throw Unsupported("rangeholder::cuda: a matrix's address must be a multiple of " +
                      std::to_string(sizeof(Scalar)) + " bytes, the size of its entries");
  }
  return reinterpret_cast<typename CudaType<Scalar>::type*>(const_cast<Scalar*>(data));
}

class CudaLibraries {
 public:
  CudaLibraries(int device, cudaStream_t stream) : device_(device) {
    const CurrentDevice current(device_);
    blas_ = create(cublasCreate, cublasDestroy, "cublasCreate");
    check(cublasSetStream(blas_.get(), stream), "cublasSetStream");
    solver_ = create(cusolverDnCreate, cusolverDnDestroy, "cusolverDnCreate");
    check(cusolverDnSetStream(solver_.get(), stream), "cusolverDnSetStream");
    params_ = create(cusolverDnCreateParams, cusolverDnDestroyParams, "cusolverDnCreateParams");
  }

  std::string description() const {
    cudaDeviceProp properties{};
    int version = 0;
    check(cudaGetDeviceProperties(&properties, device_), "cudaGetDeviceProperties");
    check(cublasGetVersion(blas_.get(), &version), "cublasGetVersion");
    return "cuda (" + std::string(properties.name) + ", cuBLAS " + std::to_string(version) + ")";
  }

  /// A new handle has no atomics, and no TF32 unless a call or the environment asks for it.
  template <class Scalar>
  void gemm(const Batch& batch, char op_a, char op_b, int m, int n, int k, Scalar alpha,
            const Scalar* A, int lda, const Scalar* B, int ldb, Scalar beta, Scalar* C,
            int ldc) const {
    const CurrentDevice current(device_);
    alignas(sizeof(Scalar)) const Scalar aligned_alpha = alpha;
    alignas(sizeof(Scalar)) const Scalar aligned_beta = beta;
    constexpr cudaDataType type = CudaType<Scalar>::id;
    if (batch.rough && (type == CUDA_R_32F || type == CUDA_C_32F)) {
      return check(
          cublasGemmEx(blas_.get(), operation(op_a), operation(op_b), m, n, k, &aligned_alpha,
                       as_cuda(A), type, lda, as_cuda(B), type, ldb, &aligned_beta, as_cuda(C),
                       type, ldc, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT),
          "cublasGemmEx");
    }
    if (batch.count > 1) {
      return check(
          CudaType<Scalar>::batched_gemm(blas_.get(), operation(op_a), operation(op_b), m, n, k,
                                         as_cuda(&aligned_alpha), as_cuda(A), lda, batch.stride_a,
                                         as_cuda(B), ldb, batch.stride_b, as_cuda(&aligned_beta),
                                         as_cuda(C), ldc, batch.stride_c, batch.count),
          "cublas<t>gemmStridedBatched");
    }
    check(CudaType<Scalar>::gemm(blas_.get(), operation(op_a), operation(op_b), m, n, k,
                                 as_cuda(&aligned_alpha), as_cuda(A), lda, as_cuda(B), ldb,
                                 as_cuda(&aligned_beta), as_cuda(C), ldc),
          "cublas<t>gemm");
  }

  template <class Scalar>
  void trsm(char side, char op, int m, int n, const Scalar* R, int ldr, Scalar* X, int ldx) const {
    const CurrentDevice current(device_);
    alignas(sizeof(Scalar)) const Scalar one(1);
    check(CudaType<Scalar>::trsm(blas_.get(), side == 'L' ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
                                 CUBLAS_FILL_MODE_UPPER, operation(op), CUBLAS_DIAG_NON_UNIT, m, n,
                                 as_cuda(&one), as_cuda(R), ldr, as_cuda(X), ldx),
          "cublas<t>trsm");
  }

  /// The upper triangle of C = A A^H + beta C if `op` is 'N', and otherwise of A^H A + beta C.
  template <class Scalar, class Real>
  void herk(char op, int n, int k, const Scalar* A, int lda, Real beta, Scalar* C, int ldc) const {
    const CurrentDevice current(device_);
    const Real one = 1;
    const char adjoint = std::is_same_v<Scalar, Real> ? 'T' : 'C';
    check(CudaType<Scalar>::herk(blas_.get(), CUBLAS_FILL_MODE_UPPER,
                                 operation(op == 'N' ? op : adjoint), n, k, &one, as_cuda(A), lda,
                                 &beta, as_cuda(C), ldc),
          "cublas<t>herk");
  }

  template <class Scalar>
  void geqrf(int m, int n, Scalar* A, int lda, Scalar* tau, const FindRoom& room) const {
    constexpr cudaDataType type = CudaType<Scalar>::id;
    solve("cusolverDnXgeqrf", cusolverDnXgeqrf_bufferSize, cusolverDnXgeqrf, room,
          std::tuple(m, n, type, as_cuda(A), lda, type, tau, type));
  }

  /// Cholesky's factor, in the upper triangle. The status is positive if there is none.
  template <class Scalar>
  void potrf(int n, Scalar* A, int lda, const FindRoom& room) const {
    constexpr cudaDataType type = CudaType<Scalar>::id;
    solve("cusolverDnXpotrf", cusolverDnXpotrf_bufferSize, cusolverDnXpotrf, room,
          std::tuple(CUBLAS_FILL_MODE_UPPER, n, type, as_cuda(A), lda, type));
  }

  /// From A's upper triangle, its eigenvalues in ascending order, and in its place the vectors.
  template <class Scalar, class Real>
  void heevd(int n, Scalar* A, int lda, Real* values, const FindRoom& room) const {
    constexpr cudaDataType type = CudaType<Scalar>::id;
    solve("cusolverDnXsyevd", cusolverDnXsyevd_bufferSize, cusolverDnXsyevd, room,
          std::tuple(CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, n, type, as_cuda(A), lda,
                     CudaType<Real>::id, values, type));
  }

  /// By QR iterations, which are slow and sure.
  template <class Scalar, class Real>
  void gesvd(const SvdArguments<Scalar, Real>& a, const FindRoom& room) const {
    const signed char job = a.U == nullptr ? 'N' : 'A';
    solve("cusolverDnXgesvd", cusolverDnXgesvd_bufferSize, cusolverDnXgesvd, room,
          std::tuple_cat(std::tuple(job, job), matrices_of(a)));
  }

  /// By a polar decomposition, which is fast but may be inaccurate. It writes V where `a` has Vh.
  /// `perturbation` is on the host, and must live as long as the work areas.
  template <class Scalar, class Real>
  void gesvdp(const SvdArguments<Scalar, Real>& a, double* perturbation,
              const FindRoom& room) const {
    constexpr int economy = 1;
    solve("cusolverDnXgesvdp", cusolverDnXgesvdp_bufferSize, cusolverDnXgesvdp, room,
          std::tuple_cat(std::tuple(CUSOLVER_EIG_MODE_VECTOR, economy), matrices_of(a)),
          perturbation);
  }

  /// Calls a routine of cuSOLVER's 64-bit interface. It shares the `leading` arguments with its
  /// query for the sizes of the work areas.
  template <class Query, class Routine, class Leading, class... Last>
  void solve(const char* name, Query query, Routine routine, const FindRoom& room,
             const Leading& leading, Last... last) const {
    const CurrentDevice current(device_);
    const auto call = [&](auto function, const auto& rest) {
      check(std::apply(function,
                       std::tuple_cat(std::tuple(solver_.get(), params_.get()), leading, rest)),
            name);
    };
    Workspace work;
    call(query, std::tuple(&work.device_bytes, &work.host_bytes));
    room(work);
    call(routine, std::tuple(work.device, work.device_bytes, work.host, work.host_bytes, work.info,
                             last...));
  }

 private:
  template <class Scalar, class Real>
  static auto matrices_of(const SvdArguments<Scalar, Real>& a) {
    constexpr cudaDataType type = CudaType<Scalar>::id;
    return std::tuple(a.n, a.n, type, a.A, a.lda, CudaType<Real>::id, a.S, type, a.U, a.ldu, type,
                      a.Vh, a.ldvh, type);
  }

  static cublasOperation_t operation(char letter) {
    if (letter == 'N') return CUBLAS_OP_N;
    return letter == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
  }

  template <class Status, class Object>
  std::shared_ptr<Object> create(Status (*make)(Object**), Status (*destroy)(Object*),
                                 const char* routine) {
    Object* object = nullptr;
    check(make(&object), routine);
    return {object, [destroy, device = device_](Object* done) {
              int previous = device;  // CurrentDevice could throw.
              static_cast<void>(cudaGetDevice(&previous));
              static_cast<void>(cudaSetDevice(device));
              destroy(done);
              static_cast<void>(cudaSetDevice(previous));
            }};
  }

  int device_;
  std::shared_ptr<std::remove_pointer_t<cublasHandle_t>> blas_;
  std::shared_ptr<std::remove_pointer_t<cusolverDnHandle_t>> solver_;
  std::shared_ptr<std::remove_pointer_t<cusolverDnParams_t>> params_;  // Destroyed before solver_.
};

}  // namespace rangeholder::tpl
