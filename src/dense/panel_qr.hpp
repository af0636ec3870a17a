#pragma once

#include "dense/multiply.hpp"

namespace rangeholder::detail {

/// Y = P R for a Y as `factor_panel` takes it, with no more columns than rows, in one block. It
/// overwrites Y with reflectors, and keeps the rest in the caller's frame.
template <class Scalar>
class PanelQr {
 public:
  PanelQr(Backend& backend, Ref<Scalar> Y)
      : backend_(backend),
        V_(Y),
        T_(backend.scratch().take<Scalar>(Y.cols(), Y.cols())),
        R_(backend.scratch().take<Scalar>(Y.cols(), Y.cols())) {
    auto& kernels = backend.kernels<Scalar>();
    backend.provider<Scalar>().factor_panel(V_, T_);
    kernels.copy_upper(V_, 0, R_);
    kernels.make_unit_lower(0, V_);
  }

  Ref<Scalar> r() const { return R_; }

  /// Z = P X, where P has Y's shape.
  void times(ConstRef<Scalar> X, Ref<Scalar> Z) const {
    const Scratch::Frame frame(backend_.scratch());
    const auto W = take_product(backend_, adjoint(V_.row_range(0, X.rows())), X);
    multiply_add(backend_, -1, V_, take_product(backend_, T_, W), 0, Z);
    backend_.kernels<Scalar>().add(1, X, Z.row_range(0, X.rows()));
  }

  /// Z = P, with the phases that would make R's diagonal positive. `spare` has R's shape.
  void form_for_positive_r(Ref<Scalar> spare, Ref<Scalar> Z) const {
    backend_.kernels<Scalar>().identity(0, spare);
    backend_.kernels<Scalar>().apply_phases(diagonal(R_), false, spare);
    times(spare, Z);
  }

 private:
  Backend& backend_;
  Ref<Scalar> V_;
  Ref<Scalar> T_;
  Ref<Scalar> R_;
};

/// Replaces Y's columns by orthonormal ones with the same span.
template <class Scalar>
void orthonormalise(Backend& backend, Ref<Scalar> Y) {
  const Scratch::Frame frame(backend.scratch());
  const auto copy = backend.scratch().take<Scalar>(Y.row_axis(), Y.cols());
  backend.kernels<Scalar>().copy(Y, copy);
  const PanelQr<Scalar> qr(backend, copy);
  backend.kernels<Scalar>().identity(0, qr.r());
  qr.times(qr.r(), Y);
}

/// Takes from each column of a nearly orthonormal Y its parts along the earlier ones.
template <class Scalar>
void reorthogonalise(Backend& backend, Ref<Scalar> Y) {
  const Scratch::Frame frame(backend.scratch());
  const auto overlap = take_product(backend, adjoint(Y), Y);
  backend.kernels<Scalar>().copy_upper(overlap, -1, overlap);
  subtract_product(backend, take_copy(backend, Y), overlap, Y);
}

}  // namespace rangeholder::detail
