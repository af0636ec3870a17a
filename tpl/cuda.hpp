#pragma once

// cuBLAS and cuSOLVER on one stream, with every status checked.

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>

#include "tpl/cuda_runtime.hpp"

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
};
template <>
struct CudaType<double> {
  using type = double;
  static constexpr cudaDataType id = CUDA_R_64F;
  static constexpr auto gemm = cublasDgemm;
  static constexpr auto batched_gemm = cublasDgemmStridedBatched;
  static constexpr auto trsm = cublasDtrsm;
};
template <>
struct CudaType<Kokkos::complex<float>> {
  using type = cuComplex;
  static constexpr cudaDataType id = CUDA_C_32F;
  static constexpr auto gemm = cublasCgemm;
  static constexpr auto batched_gemm = cublasCgemmStridedBatched;
  static constexpr auto trsm = cublasCtrsm;
};
template <>
struct CudaType<Kokkos::complex<double>> {
  using type = cuDoubleComplex;
  static constexpr cudaDataType id = CUDA_C_64F;
  static constexpr auto gemm = cublasZgemm;
  static constexpr auto batched_gemm = cublasZgemmStridedBatched;
  static constexpr auto trsm = cublasZtrsm;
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

/// The two work areas of a cuSOLVER routine. Both must live until the stream has finished it.
struct Workspace {
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  void* device = nullptr;
  void* host = nullptr;
};

/// Products of one shape, whose matrices lie these many entries apart.
struct Batch {
  int count = 1;
  long long stride_a = 0;
  long long stride_b = 0;
  long long stride_c = 0;
};

/// The SVD of an n x n matrix. With a null U and Vh, only S is found.
template <class Scalar, class Real>
struct SvdArguments {
  int n;
  Scalar* A;
  int lda;
  Real* S;
  Scalar* U;
  int ldu;
  Scalar* Vh;
  int ldvh;
};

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

  cusolverDnHandle_t solver() const { return solver_.get(); }
  cusolverDnParams_t params() const { return params_.get(); }

  std::string description() const {
    cudaDeviceProp properties{};
    int version = 0;
    check(cudaGetDeviceProperties(&properties, device_), "cudaGetDeviceProperties");
    check(cublasGetVersion(blas_.get(), &version), "cublasGetVersion");
    return std::string(properties.name) + ", cuBLAS " + std::to_string(version);
  }

  /// A new handle has no atomics, and no TF32 unless the environment forces it.
  template <class Scalar>
  void gemm(const Batch& batch, char op_a, char op_b, int m, int n, int k, Scalar alpha,
            const Scalar* A, int lda, const Scalar* B, int ldb, Scalar beta, Scalar* C,
            int ldc) const {
    const CurrentDevice current(device_);
    alignas(sizeof(Scalar)) const Scalar aligned_alpha = alpha;
    alignas(sizeof(Scalar)) const Scalar aligned_beta = beta;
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

  template <class Scalar>
  Workspace geqrf_sizes(int m, int n, const Scalar* A, int lda, const Scalar* tau) const {
    constexpr cudaDataType type = CudaType<Scalar>::id;
    const CurrentDevice current(device_);
    Workspace work;
    check(cusolverDnXgeqrf_bufferSize(solver(), params(), m, n, type, A, lda, type, tau, type,
                                      &work.device_bytes, &work.host_bytes),
          "cusolverDnXgeqrf_bufferSize");
    return work;
  }

  /// `info` is on the device.
  template <class Scalar>
  void geqrf(int m, int n, Scalar* A, int lda, Scalar* tau, const Workspace& work,
             int* info) const {
    constexpr cudaDataType type = CudaType<Scalar>::id;
    const CurrentDevice current(device_);
    check(cusolverDnXgeqrf(solver(), params(), m, n, type, as_cuda(A), lda, type, tau, type,
                           work.device, work.device_bytes, work.host, work.host_bytes, info),
          "cusolverDnXgeqrf");
  }

  template <class Arguments>
  Workspace gesvd_sizes(const Arguments& svd) const {
    Workspace work;
    call_gesvd(cusolverDnXgesvd_bufferSize, svd, &work.device_bytes, &work.host_bytes);
    return work;
  }

  /// By QR iterations. The faster Xgesvdp was inaccurate on ill-conditioned input before CUDA 13.3.
  template <class Arguments>
  void gesvd(const Arguments& svd, const Workspace& work, int* info) const {
    call_gesvd(cusolverDnXgesvd, svd, work.device, work.device_bytes, work.host, work.host_bytes,
               info);
  }

 private:
  template <class Routine, class Scalar, class Real, class... Rest>
  void call_gesvd(Routine routine, const SvdArguments<Scalar, Real>& a, Rest... rest) const {
    constexpr cudaDataType type = CudaType<Scalar>::id;
    const signed char job = a.U == nullptr ? 'N' : 'A';
    const CurrentDevice current(device_);
    check(routine(solver(), params(), job, job, a.n, a.n, type, a.A, a.lda, CudaType<Real>::id, a.S,
                  type, a.U, a.ldu, type, a.Vh, a.ldvh, type, rest...),
          "cusolverDnXgesvd");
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
