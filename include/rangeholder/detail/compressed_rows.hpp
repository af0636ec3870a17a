#pragma once

// The compiled part of sparse.hpp.

#include <cstdint>
#include <rangeholder/detail/operand.hpp>

namespace rangeholder::detail {

/// A user's array of 32-bit or 64-bit integers.
struct Integers {
  const void* data;
  int bytes;

  KOKKOS_INLINE_FUNCTION Index operator[](Index i) const {
    return bytes == 4 ? static_cast<const std::int32_t*>(data)[i]
                      : static_cast<const std::int64_t*>(data)[i];
  }
};

/// A sparse matrix in compressed rows, not owned.
template <class Scalar>
struct CompressedRows {
  Index rows;
  Index cols;
  Index entries;
  Integers offsets;  ///< rows + 1 of them.
  Integers columns;
  const Scalar* values;
};

/// A matrix and its adjoint, both in compressed rows: every product is then a gather, which needs
/// no atomics and gives the same bits each time.
template <class Scalar>
class SparsePair {
 public:
  /// With an owner, it keeps A's own arrays instead of a copy. They must then have 64-bit offsets,
  /// and 32-bit columns that rise strictly in each row.
  SparsePair(Backend& backend, const CompressedRows<Scalar>& A,
             std::shared_ptr<void> owner = nullptr);

  double norm() const { return norm_; }
  Operand<Scalar> operand(Backend& backend) const;

 private:
  struct Stored {
    Owned<Index> offsets;
    Owned<std::int32_t> columns;
    Owned<Scalar> values;
    CompressedRows<Scalar> matrix;
  };
  static Stored adjoint_of(Backend& backend, const CompressedRows<Scalar>& A);

  Stored adjoint_;
  Stored plain_;
  double norm_;
};

}  // namespace rangeholder::detail
