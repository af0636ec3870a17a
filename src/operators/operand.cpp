#include <rangeholder/detail/operand.hpp>

#include "dense/checks.hpp"
#include "dense/tiles.hpp"

namespace rangeholder::detail {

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
  const bool direct =
      fits(Y) && !may_overlap(X, Y) && !(A.dense && may_overlap(A.dense->stored, Y));
  const auto out = direct ? Y : backend.scratch().take<Scalar>(Y.row_axis(), Y.cols());
  if (A.dense) {
    const DenseRef<Scalar> own = A.dense->local();
    dense_product(backend, adjoint ? own.transposed() : own, adjoint, X.local(), out.local());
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
  return StatedNorm{size.value()};
}

// Each addition in a plain loop may lose half an ulp of the sum. A sum that was kept in float is
// recognised by the few significant digits of the norm or its square.
template <class Scalar>
StatedNorm Operands<Scalar>::users_norm(double value, Index rows, Index cols) {
  const auto has_few_digits = [](double x) {
    int exponent = 0;
    const double fraction = std::frexp(x, &exponent);
    return std::abs(fraction - static_cast<float>(fraction)) <= 4 * epsilon<double>;
  };
  const bool in_float =
      is_single<Scalar> && (has_few_digits(value) || has_few_digits(value * value));
  const double terms = static_cast<double>(rows) * static_cast<double>(cols) * parts<Scalar>;
  const double lost = terms * (in_float ? epsilon<float> : epsilon<double>) / 2;
  return {value, 1 + lost / usual_slack(std::max<Index>(std::min(rows, cols), 1), epsilon<Scalar>)};
}

template <class Scalar>
Operand<Scalar> Operands<Scalar>::adjoint(Backend& backend, Operand<Scalar> A) {
  if (A.dense && !is_complex<Scalar>) return dense_operand(A.dense->transposed());
  return {A.cols,
          A.rows,
          std::nullopt,
          [&backend, A](bool twice, ConstRef<Scalar> X, Ref<Scalar> Y) {
            // An operator that communicates must be called even with empty blocks.
            A.dense ? apply(backend, A, !twice, X, Y) : A.product(!twice, X, Y);
          },
          [&backend, A] { return norm(backend, A); },
          A.cancelled,
          A.sparse_adjoint,
          A.sparse,
          A.nonzeros};
}

RANGEHOLDER_INSTANTIATE(struct Operands)

}  // namespace rangeholder::detail
