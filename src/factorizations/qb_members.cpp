// What a user can do with a finished factorisation.

#include <rangeholder/detail/collective.hpp>
#include <rangeholder/detail/range_finder.hpp>

#include "dense/checks.hpp"
#include "residual/projection.hpp"

namespace rangeholder::detail {

template <class Scalar>
Range<Scalar> Range<Scalar>::clone(Backend& backend) const {
  return {basis.clone(backend), summary, generation, cols, distribution};
}

template <class Scalar>
void Range<Scalar>::q(Backend& backend, Ref<Scalar> Q) const {
  collectively(backend, row_processes(), [&] {
    Q = checked_part("Qb::q", "Q", Q, basis.row_axis(), basis.size());
    update_in_blas_layout(backend, Q, [&](Ref<Scalar> X) { basis.form(backend, 0, X); });
  });
}

template <class Scalar>
void Range<Scalar>::apply_q(Backend& backend, ConstRef<Scalar> X, Ref<Scalar> Y) const {
  collectively(backend, row_processes(), [&] {
    constexpr const char* call = "Qb::apply_q";
    check_same_width(backend, call, X.cols());
    check_shape(call, "X", X, basis.size(), X.cols());
    Y = checked_part(call, "Y", Y, basis.row_axis(), X.cols());
    const Scratch::Frame frame(backend.scratch());
    const auto top = take_copy(backend, X);  // X may be a part of Y.
    const LeftFactor<Scalar> Q{{}, &basis};
    update_in_blas_layout(backend, Y, [&](Ref<Scalar> C) { Q.times(backend, top, C); });
  });
}

template <class Scalar>
void Range<Scalar>::apply_qh(Backend& backend, ConstRef<Scalar> X, Ref<Scalar> Y) const {
  collectively(backend, row_processes(), [&] {
    constexpr const char* call = "Qb::apply_qh";
    check_same_width(backend, call, X.cols());
    X = checked_part(call, "X", X, basis.row_axis(), X.cols());
    check_shape(call, "Y", Y, basis.size(), X.cols());
    const Scratch::Frame frame(backend.scratch());
    const LeftFactor<Scalar> Q{{}, &basis};
    backend.kernels<Scalar>().copy(Q.take_adjoint_times(backend, X, Y.rows()), Y);
  });
}

RANGEHOLDER_INSTANTIATE(struct Range)

}  // namespace rangeholder::detail
