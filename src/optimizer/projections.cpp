#include <rangeholder/detail/projections.hpp>

#include "dense/multiply.hpp"
#include "distributed/arguments.hpp"

namespace rangeholder::detail {
namespace {

void check_has_basis(const char* call, const GradientShape& shape) {
  if (!shape.known())
    throw InvalidArgument(message(call, "there is no basis yet; call update first"));
}

/// A user's X as a projection of some rank.
template <class AnyRef>
AnyRef as_projection(const char* call, const char* name, const GradientShape& shape, AnyRef X,
                     Index rank) {
  return checked_part(call, name, X, shape.projected_rows(rank), shape.projected_cols(rank));
}

/// A basis on the right of G is one on the left of G^T.
template <class AnyRef>
AnyRef from_the_left(const GradientShape& shape, AnyRef X) {
  return shape.left() ? X : X.transposed();
}

template <class Real>
ConstRef<Real> whole_basis(const GradientShape& shape, ConstRef<Real> P) {
  return P.over(shape.basis_rows(), P.cols());
}

/// X, or a copy in the caller's frame if BLAS could not read X while it writes the output.
template <class Real>
ConstRef<Real> readable(Backend& backend, ConstRef<Real> X, ConstRef<Real> output) {
  return has_blas_layout(X) && !may_overlap(X, output) ? X : take_copy(backend, X);
}

}  // namespace

template <class Real>
GradientShape Projections<Real>::shape(Backend& backend, const char* call,
                                       const Distribution& distribution,
                                       const GradientShape& before, Index rows, Index cols,
                                       BasisSide side) {
  if (before.known()) {
    check_shape(call, "the gradient", In(nullptr, rows, cols, 1, 1), before.rows.count,
                before.cols.count);
    return before;
  }
  if (distribution.shards_columns()) {
    throw Unsupported(message(call, "gradients can be sharded only by rows"));
  }
  const Shape whole = whole_shape<Real>(backend, call, distribution, rows, cols);
  check_extents(call, "the gradient", rows, cols);
  if (side == BasisSide::shorter) {
    side = whole.rows.size <= whole.cols.size ? BasisSide::left : BasisSide::right;
  }
  backend.require_same(call,
                       {{"whether the basis is on the left", side == BasisSide::left ? 1.0 : 0.0}});
  return {whole.rows, whole.cols, side};
}

template <class Real>
void Projections<Real>::check_basis(Backend& backend, const GradientShape& shape, In P) {
  constexpr const char* call = "Projector::set_basis";
  backend.require_same(call, {{"the rank", static_cast<double>(P.cols())}});
  if (P.cols() == 0) return;
  P = checked_part(call, "the basis", P, shape.basis_rows(), P.cols());
  if (P.cols() > P.rows()) {
    throw InvalidArgument(
        message(call, "the basis has ", P.cols(), " columns, but only ", P.rows(), " rows"));
  }
  checked_norm(backend, call, "basis", P, 1);
}

template <class Real>
void Projections<Real>::overlap(Backend& backend, const GradientShape& shape, In P_new, In P_old,
                                Out C) {
  multiply(backend, whole_basis(shape, P_new).transposed(), whole_basis(shape, P_old), C);
}

template <class Real>
void Projections<Real>::project(Backend& backend, const GradientShape& shape, In P, In G, Out R) {
  constexpr const char* call = "Projector::project";
  check_has_basis(call, shape);
  G = checked_part(call, "G", G, shape.rows, shape.cols);
  R = as_projection(call, "R", shape, R, P.cols());
  const Scratch::Frame frame(backend.scratch());
  G = from_the_left(shape, readable(backend, G, R));
  update_in_blas_layout(backend, from_the_left(shape, R), [&](Out to) {
    multiply(backend, whole_basis(shape, P).transposed(), G, to);
  });
}

template <class Real>
void Projections<Real>::project_back(Backend& backend, const GradientShape& shape, In P, In R,
                                     Out W, double alpha, double beta) {
  constexpr const char* call = "Projector::project_back";
  check_has_basis(call, shape);
  R = as_projection(call, "R", shape, R, P.cols());
  W = checked_part(call, "W", W, shape.rows, shape.cols);
  if (!(std::abs(alpha) + std::abs(beta) <= std::numeric_limits<Real>::max())) {
    throw InvalidArgument(message(call, "alpha is ", alpha, " and beta is ", beta,
                                  ", but both must fit the scalar type"));
  }
  const Scratch::Frame frame(backend.scratch());
  R = from_the_left(shape, readable(backend, R, W));
  update_in_blas_layout(backend, from_the_left(shape, W), [&](Out to) {
    if (beta != 0 && beta != 1)
      backend.moment_kernels<Real>().scale(static_cast<Real>(beta), to.local());
    multiply_add(backend, alpha, whole_basis(shape, P), R, beta == 0 ? 0 : 1, to);
  });
}

// Each process has all the rows of its own moments, seen from the left, so this sends nothing.
template <class Real>
void Projections<Real>::transfer(Backend& backend, const GradientShape& shape, In C, In M, In V,
                                 Out M_new, Out V_new, BiasCorrections corrections) {
  constexpr const char* call = "Projector::transfer_moments";
  check_has_basis(call, shape);
  as_projection(call, "M", shape, M, C.cols());
  as_projection(call, "V", shape, V, C.cols());
  as_projection(call, "M_new", shape, M_new, C.rows());
  as_projection(call, "V_new", shape, V_new, C.rows());
  for (const double correction : {corrections.first, corrections.second}) {
    if (correction > 0 && correction <= 1) continue;
    throw InvalidArgument(
        message(call, "a bias correction is ", correction, ", but must be over 0 and at most 1"));
  }
  // The rule, multiplied through by the second correction.
  const auto weight = static_cast<Real>(corrections.second / std::pow(corrections.first, 2));
  auto& kernels = backend.moment_kernels<Real>();
  const Scratch::Frame frame(backend.scratch());
  const auto m = take_copy(backend, from_the_left(shape, M));
  const auto variance = take_copy(backend, from_the_left(shape, V));
  const auto C_squared = take_copy(backend, C);
  kernels.add_squared(-weight, m, 1, false, variance);
  kernels.add_squared(1, C, 0, false, C_squared);
  const auto first = take_product(backend, C, m);
  const auto second = take_product(backend, C_squared, variance);
  kernels.add_squared(weight, first, 1, true, second);
  backend.kernels<Real>().copy(first, from_the_left(shape, M_new));
  backend.kernels<Real>().copy(second, from_the_left(shape, V_new));
}

template struct Projections<float>;
template struct Projections<double>;

}  // namespace rangeholder::detail
