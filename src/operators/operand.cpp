#include <rangeholder/detail/operand.hpp>

#include "dense/checks.hpp"
#include "dense/multiply.hpp"

namespace rangeholder::detail {
namespace {

/// For column-major X and Y.
template <class Scalar>
void apply_dense(Backend& backend, ConstRef<Scalar> A, bool as_adjoint, ConstRef<Scalar> X,
                 Ref<Scalar> Y) {
  if (!has_blas_layout(A)) A = take_copy(backend, A);
  if (!as_adjoint) return multiply(backend, A, X, Y);
  if (is_column_major(A) || !is_complex<Scalar>) return multiply(backend, adjoint(A), X, Y);
  // BLAS cannot conjugate without transposing, so this goes by (X^H A)^H.
  backend.kernels<Scalar>().conjugate(take_product(backend, adjoint(X), A).transposed(), Y);
}

/// The conjugate of a column, in the caller's frame.
template <class Scalar>
Ref<Scalar> take_conjugate(Backend& backend, ConstRef<Scalar> x) {
  const auto y = backend.scratch().take<Scalar>(x.rows(), 1);
  backend.kernels<Scalar>().conjugate(x, y);
  return y;
}

}  // namespace

template <class Scalar>
void Operands<Scalar>::apply(Backend& backend, const Operand<Scalar>& A, bool adjoint,
                             ConstRef<Scalar> X, Ref<Scalar> Y) {
  const char* call = adjoint ? "apply_adjoint" : "apply";
  check_shape(call, "X", X, (adjoint ? A.rows : A.cols).size, X.cols());
  check_shape(call, "Y", Y, (adjoint ? A.cols : A.rows).size, X.cols());
  auto& kernels = backend.kernels<Scalar>();
  if (X.empty() || Y.empty()) return kernels.zero(Y);
  const Scratch::Frame frame(backend.scratch());
  const auto fits = [&](ConstRef<Scalar> M) {
    return A.dense ? is_column_major(M) : is_compact(M);
  };
  if (!fits(X)) {
    const auto copy = backend.scratch().take<Scalar>(X.row_axis(), X.cols());
    kernels.copy(X, copy);
    X = copy;
  }
  const bool direct = fits(Y) && !may_overlap(X, Y) && !(A.dense && may_overlap(*A.dense, Y));
  const auto out = direct ? Y : backend.scratch().take<Scalar>(Y.row_axis(), Y.cols());
  if (A.dense) {
    apply_dense(backend, A.dense->local(), adjoint, X.local(), out.local());
    if (X.sharded()) sum_over_processes(backend, out);
  } else {
    A.product(adjoint, X, out);
  }
  if (!direct) kernels.copy(out, Y);
}

template <class Scalar>
std::optional<StatedNorm> Operands<Scalar>::norm(Backend& backend, const Operand<Scalar>& A) {
  if (!A.dense) return A.norm ? A.norm() : std::nullopt;
  const Magnitude size = frobenius_norm(backend, *A.dense);
  return StatedNorm{std::ldexp(size.fraction, size.exponent)};
}

template <class Scalar>
Operand<Scalar> Operands<Scalar>::adjoint(Backend& backend, Operand<Scalar> A) {
  if (A.dense && !is_complex<Scalar>) return dense_operand(A.dense->transposed());
  return {A.cols, A.rows, std::nullopt,
          [&backend, A](bool twice, ConstRef<Scalar> X, Ref<Scalar> Y) {
            // An operator that communicates must be called even with empty blocks.
            A.dense ? apply(backend, A, !twice, X, Y) : A.product(!twice, X, Y);
          },
          [&backend, A] { return norm(backend, A); }};
}

template <class Scalar>
void Operands<Scalar>::column_means(Backend& backend, const Operand<Scalar>& A,
                                    ConstRef<Scalar> ones, Ref<Scalar> mean) {
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto weights = backend.scratch().take<Scalar>(A.rows, 1);
  const auto one = ones.row_range(0, std::min<Index>(A.rows.size, 1));
  Processes* const processes = backend.processes();
  check_same_width(backend, "centered", A.cols.size);
  const Axis rows = processes != nullptr ? processes->shard(A.rows.size) : A.rows;
  multiply_add(backend, 1 / static_cast<double>(rows.size), ones, one, 0, weights);
  {
    const Backend::Joined alone(backend, nullptr);
    apply(backend, A, true, weights, mean);
  }
  sum_over_processes(backend, mean);
  kernels.conjugate(mean, mean);
}

template <class Scalar>
Operand<Scalar> Operands<Scalar>::centered(Backend& backend, Operand<Scalar> A,
                                           ConstRef<Scalar> ones, ConstRef<Scalar> mean) {
  const auto product = [&backend, A, ones, mean](bool as_adjoint, ConstRef<Scalar> X,
                                                 Ref<Scalar> Y) {
    const Scratch::Frame frame(backend.scratch());
    apply(backend, A, as_adjoint, X, Y);
    // A - 1 mean^T = A - u v^H.
    ConstRef<Scalar> u = ones;
    ConstRef<Scalar> v = take_conjugate(backend, mean);
    if (as_adjoint) std::swap(u, v);
    subtract_product(backend, u, take_product(backend, detail::adjoint(v), X), Y);
  };
  const auto centered_norm = [&backend, A, ones, mean]() -> std::optional<StatedNorm> {
    const auto whole = norm(backend, A);
    if (!whole || !(whole->value >= 0) || std::isinf(whole->value)) return whole;
    // `mean` need not be A's own: A may be one shard, or a View that has changed. With its own,
    // |A - 1 mean^T|^2 = |A|^2 - |1 own^T|^2 + |1 (own - mean)^T|^2.
    const Scratch::Frame frame(backend.scratch());
    const auto own = backend.scratch().take<Scalar>(A.cols, 1);
    const auto spread_over_rows = [&] {
      const Magnitude size = frobenius_norm(backend, own);
      return std::ldexp(size.fraction * std::sqrt(static_cast<double>(A.rows.size)), size.exponent);
    };
    column_means(backend, A, ones, own);
    const double removed = spread_over_rows();
    backend.kernels<Scalar>().add(-1, mean, own);
    const double added = spread_over_rows();
    const double unit = std::max(whole->value, added);
    if (unit == 0) return whole;
    const auto squared = [&](double x) { return (x / unit) * (x / unit); };
    const double left = squared(whole->value) - squared(removed) + squared(added);
    if (!(left > 0)) return std::nullopt;
    return StatedNorm{unit * std::sqrt(left), whole->doubt / std::min(left, 1.0)};
  };
  return {A.rows, A.cols, std::nullopt, product, centered_norm};
}

#define RANGEHOLDER_INSTANTIATE(Scalar) template struct Operands<Scalar>;
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
