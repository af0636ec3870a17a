#pragma once

#include <rangeholder/detail/compressed_rows.hpp>
#include <type_traits>
#include <utility>

namespace rangeholder {

/// A sparse matrix as an operator. Copies share their storage, as those of a View do.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class Sparse : public detail::OperatorBase<Sparse<Scalar, Exec>, Scalar> {
 public:
  /// For the library's own use; call `sparse`.
  Sparse(Context<Exec>& ctx, const detail::CompressedRows<Scalar>& A,
         std::shared_ptr<void> owner = nullptr)
      : Sparse::OperatorBase(A.rows, A.cols), pair_(ctx.backend(), A, std::move(owner)) {}

  double frobenius_norm() const { return pair_.norm(); }

  template <class E>
  detail::Operand<Scalar> operand(Context<E>& ctx) const {
    return pair_.operand(detail::backend_for<Exec>(ctx));
  }

 private:
  detail::SparsePair<Scalar> pair_;
};

namespace detail {

template <class Exec, class View>
auto contiguous(const View& view) {
  static_assert(static_cast<int>(View::rank) == 1 &&
                    !std::is_same_v<typename View::array_layout, Kokkos::LayoutStride>,
                "rangeholder: a sparse matrix's arrays must be contiguous Views of rank 1");
  static_assert(Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible,
                "rangeholder: the context's execution space cannot reach the View's memory");
  return view.data();
}

template <class Exec, class View>
Integers integers(const View& view) {
  using T = typename View::non_const_value_type;
  static_assert(std::is_integral_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "rangeholder: a sparse matrix's indices must be integers of 32 or 64 bits");
  return {contiguous<Exec>(view), sizeof(T)};
}

void check_sparse_arrays(Index rows, Index cols, Index offsets, Index columns, Index values);

}  // namespace detail

/// The rows x cols matrix whose row i has values(p) in columns(p), for p from offsets(i) up to
/// offsets(i + 1). A row may be in any order, and repeated columns are summed.
///
/// It copies the matrix twice, once as its adjoint, so later changes to the arrays are not seen. A
/// product costs two operations for each entry and each column of X. Waits for the context's
/// instance. Throws InvalidArgument for a wrong index, and NonFiniteInput for a NaN or an infinity.
template <class Exec, class Offsets, class Columns, class Values>
Sparse<detail::ScalarOf<Values>, Exec> sparse(Context<Exec>& ctx, Index rows, Index cols,
                                              const Offsets& offsets, const Columns& columns,
                                              const Values& values) {
  const auto entries = static_cast<Index>(values.extent(0));
  detail::check_sparse_arrays(rows, cols, static_cast<Index>(offsets.extent(0)),
                              static_cast<Index>(columns.extent(0)), entries);
  return {ctx,
          {rows, cols, entries, detail::integers<Exec>(offsets), detail::integers<Exec>(columns),
           detail::contiguous<Exec>(values)}};
}

/// The same, from a KokkosSparse::CrsMatrix.
template <class Exec, class CrsMatrix>
auto sparse(Context<Exec>& ctx, const CrsMatrix& A) {
  return sparse(ctx, A.numRows(), A.numCols(), A.graph.row_map, A.graph.entries, A.values);
}

}  // namespace rangeholder
