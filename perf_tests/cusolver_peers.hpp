#pragma once

// cuSOLVER's SVDs as peers. Their handles and work areas are ready before the clock starts.

#include <vector>
#include "harness.hpp"
#include "matrices.hpp"
#include "tpl/cuda.hpp"

namespace rangeholder::bench {

/// The seconds of a routine of cuSOLVER, called as tpl::CudaLibraries::solve calls it.
template <class Query, class Routine, class Leading, class... Last>
double time_cusolver(Session& session, const char* name, Query query, Routine routine,
                     const Leading& leading, Last... last) {
  const Exec& exec = session.ctx().exec();
  const auto& cuda = session.keep<tpl::CudaLibraries>(exec.cuda_device(), exec.cuda_stream());
  const Kokkos::View<int> info("info");
  Kokkos::View<char*> on_device;
  std::vector<char> on_host;
  Kokkos::Timer timer;
  const auto room = [&](tpl::Workspace& work) {
    on_device = Kokkos::View<char*>("work", work.device_bytes);
    on_host.resize(work.host_bytes);
    work = {work.device_bytes, work.host_bytes, on_device.data(), on_host.data(), info.data()};
    Kokkos::fence();
    timer.reset();
  };
  cuda.solve(name, query, routine, room, leading, last...);
  Kokkos::fence();
  const double seconds = timer.seconds();
  int status = 0;
  Kokkos::deep_copy(status, info);
  if (status != 0) tpl::vendor_failed(name, "info = " + std::to_string(status));
  return seconds;
}

/// The randomized SVD at its quickest: no oversampling, no power iteration, and only U, which is
/// the basis that a range finder returns.
inline double time_gesvdr(Session& session, const Matrix<float>& A, Index k, double* error) {
  constexpr cudaDataType type = CUDA_R_32F;
  const auto m = static_cast<Index>(A.extent(0));
  const auto n = static_cast<Index>(A.extent(1));
  const auto X = copy_of(A);  // It overwrites its input.
  const Matrix<float> S("S", std::min(m, n), 1);
  const Matrix<float> U("U", m, m);  // As large as in NVIDIA's sample; k columns are written.
  const Matrix<float> V("V", n, n);
  const double seconds =
      time_cusolver(session, "cusolverDnXgesvdr", cusolverDnXgesvdr_bufferSize, cusolverDnXgesvdr,
                    std::tuple('S', 'N', m, n, k, 0, 0, type, X.data(), m, type, S.data(), type,
                               U.data(), m, type, V.data(), n, type));
  if (error != nullptr) {
    const Matrix<float> B("B", k, n);
    detail::multiply(session.backend(), detail::adjoint(ref(U).col_range(0, k)), ref(A), ref(B));
    *error = true_error(session, A, ref(U).col_range(0, k), ref(B));
  }
  return seconds;
}

/// The whole thin SVD, by a polar decomposition.
template <class T>
double time_gesvdp(Session& session, detail::ConstRef<T> A) {
  constexpr cudaDataType type = tpl::CudaType<T>::id;
  const Index m = A.rows();
  const Index n = A.cols();
  const Matrix<T> X("X", m, n);
  const Matrix<T> S("S", n, 1);
  const Matrix<T> U("U", m, n);
  const Matrix<T> V("V", n, n);
  session.backend().kernels<T>().copy(A, ref(X));
  double perturbation = 0;
  return time_cusolver(session, "cusolverDnXgesvdp", cusolverDnXgesvdp_bufferSize,
                       cusolverDnXgesvdp,
                       std::tuple(CUSOLVER_EIG_MODE_VECTOR, 1, m, n, type, X.data(), m, type,
                                  S.data(), type, U.data(), m, type, V.data(), n, type),
                       &perturbation);
}

}  // namespace rangeholder::bench
