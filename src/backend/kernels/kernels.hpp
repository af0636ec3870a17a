#pragma once

#include <cstdint>
#include <rangeholder/detail/compressed_rows.hpp>
#include <rangeholder/detail/matrix_ref.hpp>

#include "backend/interface.hpp"
#include "backend/kernels/host_loops.hpp"
#include "backend/scalar.hpp"

namespace rangeholder::detail {

/// Identifies an infinite random matrix, whose entries depend only on seed, id and position.
struct RandomStream {
  std::uint64_t seed;
  std::uint32_t id;
  Index first_row = 0;  ///< The row at which this process's shard begins.
};

/// 2^64 over the golden ratio. Adding it to a seed gives one that no user is likely to choose.
constexpr std::uint64_t seed_stride = 0x9E3779B97F4A7C15;

/// The small matrices of a Gram panel Y. They are square, but for `kept`, which is one number.
template <class Scalar>
struct GramSquare {
  Ref<Scalar> top;   ///< The first rows of Y, and afterwards those of V.
  Ref<Scalar> U;     ///< The other rows of V are those of Y U^-1.
  Ref<Scalar> R;     ///< The reflectors take Y to this triangle.
  Ref<double> kept;  ///< How many columns all that holds for.
};

/// Our own kernels. They take any strides and empty matrices, and none waits for the queue.
template <class Scalar>
class Kernels : public Interface {
 public:
  virtual void zero(Ref<Scalar> X) = 0;

  /// X = the columns of the identity from `first`.
  virtual void identity(Index first, Ref<Scalar> X) = 0;

  virtual void copy(ConstRef<Scalar> from, Ref<Scalar> to) = 0;

  /// Row i of `to` = row rows(i) of `from`.
  virtual void gather_rows(ConstRef<Index> rows, ConstRef<Scalar> from, Ref<Scalar> to) = 0;

  /// These copy to and from double precision.
  virtual void widen(ConstRef<Scalar> from, Ref<Wide<Scalar>> to) = 0;
  virtual void narrow(ConstRef<Wide<Scalar>> from, Ref<Scalar> to) = 0;

  /// to = X - Y.
  virtual void subtract(ConstRef<Scalar> X, ConstRef<Scalar> Y, Ref<Scalar> to) = 0;

  /// Copies the entries (i, j) with i <= j + offset, and writes zeros below them.
  virtual void copy_upper(ConstRef<Scalar> from, Index offset, Ref<Scalar> to) = 0;

  /// Replaces the entries (i, j) with i <= j + offset by those of the identity's column j + offset.
  virtual void make_unit_lower(Index offset, Ref<Scalar> X) = 0;

  /// to = 2^exponent from, rounded only where it underflows.
  virtual void rescale(ConstRef<Scalar> from, int exponent, Ref<Scalar> to) = 0;

  /// Y = Y + sign X, where sign is 1 or -1.
  virtual void add(int sign, ConstRef<Scalar> X, Ref<Scalar> Y) = 0;

  /// to = conj(from). The two may be the same matrix.
  virtual void conjugate(ConstRef<Scalar> from, Ref<Scalar> to) = 0;

  /// Multiplies row i of X by s(i).
  virtual void scale_rows(ConstRef<Real<Scalar>> s, Ref<Scalar> X) = 0;

  /// d(j) = the entry of largest modulus in column j of X, and the first of them if there are
  /// several.
  virtual void largest_entries(ConstRef<Scalar> X, Ref<Scalar> d) = 0;

  /// Multiplies row i of X by d_i / |d_i|, or by its conjugate; by 1 if d_i = 0.
  virtual void apply_phases(ConstRef<Scalar> d, bool conjugate, Ref<Scalar> X) = 0;

  /// Scales each column by the power of two that brings its largest entry near 1.
  virtual void equilibrate(Ref<Scalar> X) = 0;

  /// W = L - L^H + i Im diag(X), where L is X's strict lower triangle; or that map's adjoint.
  virtual void skew(ConstRef<Scalar> X, bool adjoint, Ref<Scalar> W) = 0;

  /// Replaces the column x by its Helmert difference sqrt(count / (count + 1)) (x - mean), and
  /// takes it into the mean of the `count` earlier ones. That mean is the sum of two columns: its
  /// rounded value, and what the rounding lost.
  virtual void helmert_difference(Index count, Ref<Scalar> mean, Ref<Scalar> x) = 0;

  /// V = H V, where the Helmert differences of a matrix A are the columns of A H.
  virtual void apply_helmert(Ref<Scalar> V) = 0;

  /// Fills `square` from the upper triangle of G = Y^H Y. It stops at the first column that keeps
  /// less than `least` of its norm beside the earlier ones. It also sets `above` to zero.
  virtual void factor_gram_square(ConstRef<Wide<Scalar>> G, double least, GramSquare<Scalar> square,
                                  Ref<Scalar> above) = 0;

  /// The T that makes I - V T V^H unitary, from the upper triangle of W = V^H V and from
  /// its exact diagonal. T's columns from kept(0) on are zero. It overwrites W's lower triangle.
  virtual void unitary_factor(Ref<Scalar> W, ConstRef<double> diagonal, ConstRef<double> kept,
                              Ref<Scalar> T) = 0;

  /// G = the columns from `first` of a Gaussian matrix whose entries have E |g|^2 = 1.
  virtual void gaussian(RandomStream stream, Index first, Ref<Scalar> G) = 0;

  /// Moves about half of the entries by an ulp or two, in a pattern that looks random and is always
  /// the same. X's first row has the number `first_row` in that pattern.
  virtual void jitter(Index first_row, Ref<Scalar> X) = 0;

  /// Y = A Omega, for a sparse sign matrix Omega and a column-major Y.
  virtual void sparse_sketch(RandomStream stream, DenseRef<Scalar> A, Ref<Scalar> Y) = 0;

  /// Computes two such sketches and total(0) = |A|_F^2. A CPU does all three in one pass over A.
  virtual void sketch_twice(DenseRef<Scalar> A, RandomStream y_stream, Ref<Scalar> Y,
                            RandomStream z_stream, Ref<Scalar> Z, Ref<double> total) = 0;

  /// Writes the sparse sign matrix Omega as a dense matrix.
  virtual void sparse_signs(RandomStream stream, Ref<Scalar> Omega) = 0;

  /// squares(i) = |scale X(i, :)|^2, in double and to a few of its ulps.
  virtual void row_squares(ConstRef<Scalar> X, double scale, Ref<double> squares) = 0;

  /// total(0) = |scale X|_F^2, to the same accuracy.
  virtual void sum_squares(DenseRef<Scalar> X, double scale, Ref<double> total) = 0;
};

/// Our kernels on sparse matrices. None waits for the queue.
template <class Scalar>
class SparseKernels : public Interface {
 public:
  /// faults(i) = infinity if row i's offsets or columns are out of range, and otherwise 0.
  virtual void mark_bad_rows(const CompressedRows<Scalar>& A, Ref<Scalar> faults) = 0;

  /// Writes A^H with sorted rows. Repeated entries are summed into the first, and the rest are
  /// zero.
  virtual void adjoint(const CompressedRows<Scalar>& A, Index* offsets, std::int32_t* columns,
                       Scalar* values) = 0;

  /// Y = A X, for an A that `adjoint` has written, and a column-major Y.
  virtual void multiply(const CompressedRows<Scalar>& A, ConstRef<Scalar> X, Ref<Scalar> Y) = 0;

  /// sums(i) = weight times the sum of A(i, :) - conj(shifts(i)), zeros included. Each entry is
  /// shifted first.
  virtual void shifted_row_sums(const CompressedRows<Scalar>& A, ConstRef<Scalar> shifts,
                                double weight, Ref<Scalar> sums) = 0;

  /// Sets shifts(i) to zero unless row i is over half full, and writes the offsets of a matrix in
  /// which every row that keeps its shift is full.
  virtual void plan_full_rows(const CompressedRows<Scalar>& A, Ref<Scalar> shifts,
                              Index* offsets) = 0;

  /// Writes that matrix, with conj(shifts(i)) subtracted from every entry of row i.
  virtual void shift_full_rows(const CompressedRows<Scalar>& A, ConstRef<Scalar> shifts,
                               const Index* offsets, std::int32_t* columns, Scalar* values) = 0;
};

template <class Real>
struct AdamWeights {
  Real beta1;
  Real gain1;
  Real beta2;
  Real gain2;
  Real root_factor;
  Real epsilon;
};

/// The optimizer's kernels, on real matrices of one shape. None waits for the queue.
template <class Real>
class MomentKernels : public Interface {
 public:
  virtual void scale(Real factor, Ref<Real> X) = 0;

  /// Y = a X o X + b Y, or the absolute value of that.
  virtual void add_squared(Real a, ConstRef<Real> X, Real b, bool absolute, Ref<Real> Y) = 0;

  /// Y = max(Y, a X o X).
  virtual void raise_to_squared(Real a, ConstRef<Real> X, Ref<Real> Y) = 0;

  /// M = beta1 M + gain1 R, V = beta2 V + gain2 R o R, and then
  /// R = M / (root_factor sqrt(V) + epsilon).
  virtual void adam(AdamWeights<Real> weights, Ref<Real> M, Ref<Real> V, Ref<Real> R) = 0;
};

/// Every kernel, for every scalar type.
struct KernelSet {
  PerScalar<Kernels> dense;
  PerScalar<SparseKernels> sparse;
  std::tuple<std::unique_ptr<MomentKernels<float>>, std::unique_ptr<MomentKernels<double>>> moments;
};

}  // namespace rangeholder::detail
