#pragma once

// The compiled part of `centered`.

#include <optional>
#include <rangeholder/detail/compressed_rows.hpp>

namespace rangeholder::detail {

/// Subtracts the means from a matrix's columns. Correcting a product afterwards loses digits if a
/// mean is far larger than the spread, so the entries are centred first wherever they are
/// accessible:
///
/// - A dense matrix is centred a tile at a time, as it is read.
/// - A sparse matrix's columns that are over half full are stored again, centred. In any other, the
///   mean is under the spread, and the correction loses nothing.
/// - An operator has only the correction, and says how much that cancels.
template <class Scalar>
class Centering {
 public:
  /// Writes the means: those of the whole matrix, if A is one process's rows of it.
  Centering(Backend& backend, const Operand<Scalar>& A, Ref<Scalar> mean);

  /// A - 1 mean^T, for the same A. It refers to this object and to `mean`.
  Operand<Scalar> operand(Backend& backend, const Operand<Scalar>& A, ConstRef<Scalar> mean) const;

 private:
  void store_full_columns(Backend& backend, const CompressedRows<Scalar>& adjoint,
                          ConstRef<Scalar> mean);

  std::optional<SparsePair<Scalar>> stored_adjoint_;
  Owned<Scalar> taken_;  // The amount already subtracted from each column of that matrix.
};

}  // namespace rangeholder::detail
