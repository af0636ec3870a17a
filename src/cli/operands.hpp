#pragma once

// Hands a stored matrix to the library, in the default execution space's memory.

#include <Kokkos_Core.hpp>
#include <memory>
#include <rangeholder/sparse.hpp>
#include <tuple>

#include "cli/read/stored_matrix.hpp"

namespace rangeholder::cli {

using DeviceMemory = Kokkos::DefaultExecutionSpace::memory_space;

template <class Scalar>
constexpr ElementType element_type =
    type_with(!std::is_same_v<Scalar, detail::Real<Scalar>>, sizeof(detail::Real<Scalar>) == 8);

/// Copies an array to the default execution space's memory, or only wraps it if that is the host's.
template <class T>
Kokkos::View<T*, Kokkos::LayoutLeft> to_device(T* host, Index count) {
  return Kokkos::create_mirror_view_and_copy(
      DeviceMemory(), Kokkos::View<T*, Kokkos::LayoutLeft, Kokkos::HostSpace>(host, count));
}

template <class View>
auto to_host(const View& view) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
}

template <class Scalar, class Memory>
using StridedView = Kokkos::View<Scalar**, Kokkos::LayoutStride, Memory, Kokkos::MemoryUnmanaged>;

/// A dense matrix, in the order that its file has.
template <class Scalar>
StridedView<Scalar, Kokkos::HostSpace> host_view(const StoredMatrix& matrix) {
  const MatrixHeader& header = matrix.header;
  const Kokkos::LayoutStride layout(header.rows, header.row_major ? header.cols : 1, header.cols,
                                    header.row_major ? 1 : header.rows);
  return StridedView<Scalar, Kokkos::HostSpace>(matrix.data<Scalar>(), layout);
}

/// Calls work(A) for a View of a dense matrix.
template <class Scalar, class Work>
auto with_dense(const StoredMatrix& matrix, const Work& work) {
  const auto entries = to_device(matrix.data<Scalar>(), matrix.entries());
  return work(
      StridedView<Scalar, DeviceMemory>(entries.data(), host_view<Scalar>(matrix).layout()));
}

/// The operator takes over the arrays of a sparse matrix, so that only its adjoint is new.
template <class Scalar>
Sparse<Scalar> as_sparse(Context<>& ctx, StoredMatrix matrix) {
  const auto stored = std::make_shared<StoredMatrix>(std::move(matrix));
  const Index entries = stored->entries();
  const auto offsets = to_device(stored->offsets.data(), stored->offsets.size());
  const auto columns = to_device(stored->columns.data(), entries);
  const auto values = to_device(stored->template data<Scalar>(), entries);
  const std::tuple arrays(offsets.data() == stored->offsets.data() ? stored : nullptr, offsets,
                          columns, values);
  return {ctx,
          {stored->header.rows,
           stored->header.cols,
           entries,
           {offsets.data(), sizeof(Index)},
           {columns.data(), sizeof(std::int32_t)},
           values.data()},
          std::make_shared<std::remove_const_t<decltype(arrays)>>(arrays)};
}

/// Calls work(A) for a View, or for a sparse operator if the matrix is sparse.
template <class Scalar, class Work>
auto with_operand(Context<>& ctx, StoredMatrix matrix, const Work& work) {
  if (matrix.header.sparse) return work(as_sparse<Scalar>(ctx, std::move(matrix)));
  return with_dense<Scalar>(matrix, work);
}

}  // namespace rangeholder::cli
