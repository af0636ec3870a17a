#include <rangeholder/sparse.hpp>

#include "dense/checks.hpp"

namespace rangeholder::detail {

void check_sparse_arrays(Index rows, Index cols, Index offsets, Index columns, Index values) {
  // Kokkos Kernels gives a matrix of no rows no offsets either.
  if (rows < 0 || cols < 0 || (offsets != rows + 1 && offsets + rows + values != 0) ||
      columns != values || (rows == 0 && values != 0)) {
    throw InvalidArgument(message("sparse", "a ", rows, " x ", cols, " matrix cannot have ",
                                  offsets, " offsets, ", columns, " column indices and ", values,
                                  " values"));
  }
  check_extents("sparse", "the matrix", rows, cols);
}

namespace {

template <class Scalar>
CompressedRows<Scalar> validated(Backend& backend, const CompressedRows<Scalar>& A) {
  const Scratch::Frame frame(backend.scratch());
  const auto faults = backend.scratch().take<Scalar>(A.rows, 1);
  backend.sparse_kernels<Scalar>().mark_bad_rows(A, faults);
  if (sum_squares(backend, faults, 1) != 0) {
    throw InvalidArgument(message("sparse", "row ", first_non_finite_row(backend, faults),
                                  " has offsets out of order, or a column outside 0 to ",
                                  A.cols - 1));
  }
  return A;
}

}  // namespace

template <class Scalar>
auto SparsePair<Scalar>::adjoint_of(Backend& backend, const CompressedRows<Scalar>& A) -> Stored {
  Stored S{backend.allocate<Index>("rangeholder::sparse::offsets", A.cols + 1, 1),
           backend.allocate<std::int32_t>("rangeholder::sparse::columns", A.entries, 1),
           backend.allocate<Scalar>("rangeholder::sparse::values", A.entries, 1),
           {}};
  backend.sparse_kernels<Scalar>().adjoint(A, S.offsets.ref.data(), S.columns.ref.data(),
                                           S.values.ref.data());
  S.matrix = {A.cols,
              A.rows,
              A.entries,
              {S.offsets.ref.data(), 8},
              {S.columns.ref.data(), 4},
              S.values.ref.data()};
  return S;
}

template <class Scalar>
SparsePair<Scalar>::SparsePair(Backend& backend, const CompressedRows<Scalar>& A,
                               std::shared_ptr<void> owner)
    : adjoint_(adjoint_of(backend, validated(backend, A))),
      plain_(owner ? Stored{{}, {}, {std::move(owner), {}}, A}
                   : adjoint_of(backend, adjoint_.matrix)) {
  const Magnitude norm = frobenius_norm(backend, adjoint_.values.ref);
  if (!std::isfinite(norm.fraction)) {
    throw NonFiniteInput(
        message("sparse", "a value, or a sum of repeated ones, is NaN or infinite"));
  }
  norm_ = norm.value();
}

template <class Scalar>
Operand<Scalar> SparsePair<Scalar>::operand(Backend& backend) const {
  return {plain_.matrix.rows,
          plain_.matrix.cols,
          std::nullopt,
          [this, &backend](bool adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) {
            backend.sparse_kernels<Scalar>().multiply((adjoint ? adjoint_ : plain_).matrix, X, Y);
          },
          [this] { return StatedNorm{norm_}; },
          {},
          &plain_.matrix,
          &adjoint_.matrix,
          plain_.matrix.entries};
}

RANGEHOLDER_INSTANTIATE(class SparsePair)

}  // namespace rangeholder::detail
