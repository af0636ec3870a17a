#pragma once

#include <memory>
#include <utility>

#include "backend/kernels/entrywise.hpp"
#include "backend/kernels/equilibrate.hpp"
#include "backend/kernels/gram_square.hpp"
#include "backend/kernels/helmert.hpp"
#include "backend/kernels/kernels.hpp"
#include "backend/kernels/moments.hpp"
#include "backend/kernels/random.hpp"
#include "backend/kernels/sparse_centering.hpp"
#include "backend/kernels/sparse_matrix.hpp"
#include "backend/kernels/sparse_product.hpp"
#include "backend/kernels/sparse_sketch.hpp"
#include "backend/kernels/squares.hpp"
#include "backend/kernels/triangular.hpp"
#include "backend/scalar.hpp"
#include "backend/scratch.hpp"

namespace rangeholder::detail {

/// Binds every kernel to one execution space instance.
template <class Scalar, class Exec>
class KernelsOn final : public Kernels<Scalar> {
  using In = ConstRef<Scalar>;
  using Out = Ref<Scalar>;

 public:
  KernelsOn(Exec exec, Scratch& scratch) : exec_(std::move(exec)), scratch_(scratch) {}

  void zero(Out X) override { kernel::identity(exec_, X.rows(), X); }
  void identity(Index first, Out X) override { kernel::identity(exec_, first, X); }
  void copy(In from, Out to) override { kernel::copy(exec_, from, to); }
  void gather_rows(ConstRef<Index> rows, In from, Out to) override {
    kernel::gather_rows(exec_, rows, from, to);
  }
  void widen(In from, Ref<Wide<Scalar>> to) override { kernel::convert(exec_, from, to); }
  void narrow(ConstRef<Wide<Scalar>> from, Out to) override { kernel::convert(exec_, from, to); }
  void subtract(In X, In Y, Out to) override { kernel::subtract(exec_, X, Y, to); }
  void copy_upper(In from, Index offset, Out to) override {
    kernel::copy_upper(exec_, from, offset, to);
  }
  void make_unit_lower(Index offset, Out X) override { kernel::make_unit_lower(exec_, offset, X); }
  void rescale(In from, int exponent, Out to) override {
    kernel::rescale(exec_, from, exponent, to);
  }
  void add(int sign, In X, Out Y) override { kernel::add(exec_, sign, X, Y); }
  void conjugate(In from, Out to) override { kernel::conjugate_entries(exec_, from, to); }
  void scale_rows(ConstRef<Real<Scalar>> s, Out X) override { kernel::scale_rows(exec_, s, X); }
  void largest_entries(In X, Out d) override { kernel::largest_entries(exec_, scratch_, X, d); }
  void apply_phases(In d, bool conjugate, Out X) override {
    kernel::apply_phases(exec_, d, conjugate, X);
  }
  void equilibrate(Out X) override {
    const Scratch::Frame frame(scratch_);
    kernel::equilibrate(exec_, scratch_, X, scratch_.take<double>(X.cols(), 1));
  }
  void helmert_difference(Index count, Out mean, Out x) override {
    kernel::helmert_difference(exec_, count, mean, x);
  }
  void apply_helmert(Out V) override { kernel::apply_helmert(exec_, V); }
  void factor_gram_square(ConstRef<Wide<Scalar>> G, double least, GramSquare<Scalar> square,
                          Out above) override {
    kernel::factor_gram_square(exec_, scratch_, G, least, square, above);
  }
  void unitary_factor(Out W, ConstRef<double> diagonal, ConstRef<double> kept, Out T) override {
    kernel::triangular_factor(exec_, kernel::UnitaryTau<Scalar>{diagonal, kept}, W, T);
  }
  void skew(In X, bool adjoint, Out W) override { kernel::skew(exec_, X, adjoint, W); }
  void gaussian(RandomStream stream, Index first, Out G) override {
    kernel::gaussian(exec_, stream, first, G);
  }
  void jitter(Index first_row, Out X) override { kernel::jitter(exec_, first_row, X); }
  void sparse_sketch(RandomStream stream, DenseRef<Scalar> A, Out Y) override {
    kernel::sparse_sketch(exec_, scratch_, stream, A, Y);
  }
  void sketch_twice(DenseRef<Scalar> A, RandomStream y_stream, Out Y, RandomStream z_stream, Out Z,
                    Ref<double> total) override {
    kernel::sketch_twice(exec_, scratch_, A, y_stream, Y, z_stream, Z, total);
  }
  void sparse_signs(RandomStream stream, Out Omega) override {
    kernel::sparse_signs(exec_, scratch_, stream, Omega);
  }
  void row_squares(In X, double scale, Ref<double> squares) override {
    kernel::row_squares(exec_, scratch_, X, scale, squares);
  }
  void sum_squares(DenseRef<Scalar> X, double scale, Ref<double> total) override {
    kernel::sum_squares(exec_, scratch_, X, scale, total);
  }

 private:
  Exec exec_;
  Scratch& scratch_;
};

template <class Scalar, class Exec>
class SparseKernelsOn final : public SparseKernels<Scalar> {
  using Rows = CompressedRows<Scalar>;

 public:
  SparseKernelsOn(Exec exec, Scratch& scratch) : exec_(std::move(exec)), scratch_(scratch) {}

  void mark_bad_rows(const Rows& A, Ref<Scalar> faults) override {
    kernel::mark_bad_rows(exec_, A, faults);
  }
  void adjoint(const Rows& A, Index* offsets, std::int32_t* columns, Scalar* values) override {
    kernel::sparse_adjoint(exec_, scratch_, A, offsets, columns, values);
  }
  void multiply(const Rows& A, ConstRef<Scalar> X, Ref<Scalar> Y) override {
    kernel::sparse_multiply(exec_, scratch_, A, X, Y);
  }
  void shifted_row_sums(const Rows& A, ConstRef<Scalar> shifts, double weight,
                        Ref<Scalar> sums) override {
    kernel::shifted_row_sums(exec_, A, shifts, weight, sums);
  }
  void plan_full_rows(const Rows& A, Ref<Scalar> shifts, Index* offsets) override {
    kernel::plan_full_rows(exec_, scratch_, A, shifts, offsets);
  }
  void shift_full_rows(const Rows& A, ConstRef<Scalar> shifts, const Index* offsets,
                       std::int32_t* columns, Scalar* values) override {
    kernel::shift_full_rows(exec_, A, shifts, offsets, columns, values);
  }

 private:
  Exec exec_;
  Scratch& scratch_;
};

template <class Real, class Exec>
class MomentKernelsOn final : public MomentKernels<Real> {
 public:
  explicit MomentKernelsOn(Exec exec) : exec_(std::move(exec)) {}

  void scale(Real factor, Ref<Real> X) override { kernel::scale(exec_, factor, X); }
  void add_squared(Real a, ConstRef<Real> X, Real b, bool absolute, Ref<Real> Y) override {
    kernel::add_squared(exec_, a, X, b, absolute, Y);
  }
  void raise_to_squared(Real a, ConstRef<Real> X, Ref<Real> Y) override {
    kernel::raise_to_squared(exec_, a, X, Y);
  }
  void adam(AdamWeights<Real> weights, Ref<Real> M, Ref<Real> V, Ref<Real> R) override {
    kernel::adam(exec_, weights, M, V, R);
  }

 private:
  Exec exec_;
};

template <class Exec>
KernelSet make_kokkos_kernels(const Exec& exec, Scratch& scratch) {
  return {PerScalar<Kernels>([&](auto scalar) {
            return std::make_unique<KernelsOn<decltype(scalar), Exec>>(exec, scratch);
          }),
          PerScalar<SparseKernels>([&](auto scalar) {
            return std::make_unique<SparseKernelsOn<decltype(scalar), Exec>>(exec, scratch);
          }),
          {std::make_unique<MomentKernelsOn<float, Exec>>(exec),
           std::make_unique<MomentKernelsOn<double, Exec>>(exec)}};
}

}  // namespace rangeholder::detail
