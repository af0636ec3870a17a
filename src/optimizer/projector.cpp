#include <rangeholder/detail/optimizer.hpp>
#include <rangeholder/detail/range_finder.hpp>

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

/// Returns the projector that find(next) gives a new basis, for gradients of which this process has
/// rows x cols. The first basis fixes their shape and its own side.
template <class Real, class Find>
ErasedProjector<Real> rebased(Backend& backend, const char* call, const ErasedProjector<Real>& old,
                              Index rows, Index cols, const Find& find) {
  return collectively(backend, old.distribution.processes(), [&] {
    ErasedProjector<Real> next = old;
    if (old.shape.known()) {
      check_shape(call, "the gradient", rows, cols, old.shape.rows.count, old.shape.cols.count);
    } else if (old.distribution.shards_columns()) {
      throw Unsupported(message(call, "gradients can be sharded only by rows"));
    } else {
      const Shape whole = whole_shape<Real>(backend, call, old.distribution, rows, cols);
      check_extents(call, "the gradient", rows, cols);
      const bool left = old.side == BasisSide::shorter ? whole.rows.size <= whole.cols.size
                                                       : old.side == BasisSide::left;
      backend.require_same(call, {{"whether the basis is on the left", left}});
      next.side = left ? BasisSide::left : BasisSide::right;
      next.shape = {whole.rows, whole.cols, next.side};
    }
    find(next);
    next.C = backend.allocate<Real>("rangeholder::projector::overlap", next.rank(), old.rank());
    multiply(backend, whole_basis(next.shape, next.P.ref).transposed(),
             whole_basis(next.shape, old.P.ref), next.C.ref);
    return next;
  });
}

}  // namespace

template <class Real>
auto ErasedProjector<Real>::updated(Backend& backend, const MakeBasis<Real>& make, In G,
                                    Options options) const -> ErasedProjector {
  options.power_iterations = options.power_iterations.value_or(1);
  // Training must not lose its basis without notice, so by default a lack of memory throws.
  options.memory_limit = options.memory_limit.value_or(std::numeric_limits<std::size_t>::max());
  return rebased(backend, "Projector::update", *this, G.rows(), G.cols(), [&](auto& next) {
    Owned<Real> B;
    const auto make_b = [&](Index rank) {
      B = {};  // An earlier try goes first, so that the two are never held together.
      const Index cols = from_the_left(next.shape, G).cols();
      return (B = backend.allocate<Real>("rangeholder::qb::b", rank, cols)).ref;
    };
    const Distribution shards = next.shape.left() ? distribution : distribution.transposed();
    const Request<Real> request{shards, dense_operand(from_the_left(next.shape, G)), target,
                                options};
    const Range<Real> range = QbCall<Real>{request, make_b}.run(backend);
    next.P = make(next.shape.basis_rows().count, range.basis.size());
    range.q(backend, next.P.ref);
    next.accuracy = range.summary.accuracy;
  });
}

template <class Real>
auto ErasedProjector<Real>::with_basis(Backend& backend, const MakeBasis<Real>& make, Index rows,
                                       Index cols, In basis) const -> ErasedProjector {
  constexpr const char* call = "Projector::set_basis";
  return rebased(backend, call, *this, rows, cols, [&](auto& next) {
    const Axis axis = next.shape.basis_rows();
    backend.require_same(call, {{"the rank", basis.cols()}});
    if (basis.cols() > 0) {
      const In whole = checked_part(call, "the basis", basis, axis, basis.cols());
      if (whole.cols() > whole.rows()) {
        throw InvalidArgument(message(call, "the basis has ", whole.cols(), " columns, but only ",
                                      whole.rows(), " rows"));
      }
      checked_norm(backend, call, "basis", whole, 1);
    }
    next.P = make(axis.count, basis.cols());
    backend.kernels<Real>().copy(basis, next.P.ref);
    next.accuracy = {};
  });
}

template <class Real>
void ErasedProjector<Real>::project(Backend& backend, In G, Out R) const {
  constexpr const char* call = "Projector::project";
  check_has_basis(call, shape);
  G = checked_part(call, "G", G, shape.rows, shape.cols);
  R = as_projection(call, "R", shape, R, rank());
  const Scratch::Frame frame(backend.scratch());
  G = from_the_left(shape, readable(backend, G, R));
  update_in_blas_layout(backend, from_the_left(shape, R), [&](Out to) {
    multiply(backend, whole_basis(shape, P.ref).transposed(), G, to);
  });
}

template <class Real>
void ErasedProjector<Real>::project_back(Backend& backend, In R, Out W, double alpha,
                                         double beta) const {
  constexpr const char* call = "Projector::project_back";
  check_has_basis(call, shape);
  R = as_projection(call, "R", shape, R, rank());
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
    multiply_add(backend, alpha, whole_basis(shape, P.ref), R, beta == 0 ? 0 : 1, to);
  });
}

// Each process has all the rows of its own moments, seen from the left, so this sends nothing.
template <class Real>
void ErasedProjector<Real>::transfer(Backend& backend, In M, In V, Out M_new, Out V_new,
                                     BiasCorrections corrections) const {
  constexpr const char* call = "Projector::transfer_moments";
  check_has_basis(call, shape);
  as_projection(call, "M", shape, M, C.ref.cols());
  as_projection(call, "V", shape, V, C.ref.cols());
  as_projection(call, "M_new", shape, M_new, rank());
  as_projection(call, "V_new", shape, V_new, rank());
  for (const double correction : {corrections.first, corrections.second}) {
    if (correction > 0 && correction <= 1) continue;
    throw InvalidArgument(
        message(call, "a bias correction is ", correction, ", but must be over 0 and at most 1"));
  }
  // V_new = |(C o C) (V - weight M o M) + weight (C M) o (C M)|.
  const auto weight = static_cast<Real>(corrections.second / std::pow(corrections.first, 2));
  auto& kernels = backend.moment_kernels<Real>();
  const Scratch::Frame frame(backend.scratch());
  const auto m = take_copy(backend, from_the_left(shape, M));
  const auto variance = take_copy(backend, from_the_left(shape, V));
  const auto C_squared = take_copy(backend, C.ref);
  kernels.add_squared(-weight, m, 1, false, variance);
  kernels.add_squared(1, C.ref, 0, false, C_squared);
  const auto first = take_product(backend, C.ref, m);
  const auto second = take_product(backend, C_squared, variance);
  kernels.add_squared(weight, first, 1, true, second);
  backend.kernels<Real>().copy(first, from_the_left(shape, M_new));
  backend.kernels<Real>().copy(second, from_the_left(shape, V_new));
}

template struct ErasedProjector<float>;
template struct ErasedProjector<double>;

}  // namespace rangeholder::detail
