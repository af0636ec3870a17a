#pragma once

// What every kind of matrix becomes inside the library.

#include <functional>
#include <optional>
#include <rangeholder/detail/collective.hpp>
#include <rangeholder/detail/views.hpp>
#include <type_traits>
#include <utility>

namespace rangeholder::detail {

/// An operator's Frobenius norm. Its square may have `doubt` times the usual rounding error.
struct StatedNorm {
  double value;
  double doubt = 1;
};

template <class Scalar>
struct CompressedRows;

/// A dense matrix, or else an operator. It refers to its source and to a context, and owns neither.
template <class Scalar>
struct Operand {
  Axis rows;
  Axis cols;
  std::optional<DenseRef<Scalar>> dense;
  /// Y = A X or A^H X, for compact column-major blocks that are not empty.
  std::function<void(bool adjoint, ConstRef<Scalar> X, Ref<Scalar> Y)> product;
  std::function<std::optional<StatedNorm>()> norm;
  /// If a product is a difference, the norm of the matrix that is subtracted. The product's
  /// rounding error scales with that norm.
  std::function<double()> cancelled{};
  /// The entries of a sparse matrix, and those of its adjoint.
  const CompressedRows<Scalar>* sparse = nullptr;
  const CompressedRows<Scalar>* sparse_adjoint = nullptr;
  /// If the products and the norm are those of our own sparse kernels, how many entries they read.
  std::optional<Index> nonzeros{};
};

template <class Scalar>
Operand<Scalar> dense_operand(const DenseRef<Scalar>& A) {
  return {A.stored.row_axis(), A.stored.col_axis(), A, {}, {}};
}
template <class Scalar>
Operand<Scalar> dense_operand(ConstRef<Scalar> A) {
  return dense_operand(DenseRef(A));
}

template <class Scalar>
struct Operands {
  /// Y = A X or A^H X, for any strides. Throws InvalidArgument for a wrong shape.
  static void apply(Backend& backend, const Operand<Scalar>& A, bool adjoint, ConstRef<Scalar> X,
                    Ref<Scalar> Y);
  static std::optional<StatedNorm> norm(Backend& backend, const Operand<Scalar>& A);
  /// A norm that a user may have found by one plain loop over the entries.
  static StatedNorm users_norm(double value, Index rows, Index cols);

  static Operand<Scalar> adjoint(Backend& backend, Operand<Scalar> A);
};

/// The base of the library's own operators, which have `operand(ctx)`.
struct BuiltIn {};

/// The base of an operator whose `frobenius_norm()` the library found itself.
struct ExactNorm {};

template <class A, class = void>
struct EntryOf {
  using type = ScalarOf<A>;
};
template <class A>
struct EntryOf<A,
               std::enable_if_t<!Kokkos::is_view<A>::value, std::void_t<typename A::scalar_type>>> {
  using type = typename A::scalar_type;
  static_assert(is_scalar<type>,
                "rangeholder: scalar_type must be float, double or a Kokkos::complex of either");
};

/// The scalar type of a View or an operator.
template <class A>
using Entry = typename EntryOf<A>::type;

template <class A, class = void>
struct StatesNorm : std::false_type {};
template <class A>
struct StatesNorm<A, std::void_t<decltype(std::declval<const A&>().frobenius_norm())>>
    : std::true_type {};

template <class Exec, class A>
Operand<Entry<A>> operand(Context<Exec>& ctx, const A& a) {
  using Scalar = Entry<A>;
  if constexpr (Kokkos::is_view<A>::value) {
    return dense_operand(input<Scalar, Exec>(a));
  } else if constexpr (std::is_base_of_v<BuiltIn, A>) {
    return a.operand(ctx);
  } else {
    Operand<Scalar> erased{static_cast<Index>(a.rows()), static_cast<Index>(a.cols()), {}, {}, {}};
    erased.product = [&ctx, &a](bool adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) {
      const Matrix<Scalar, Exec> in(const_cast<Scalar*>(X.data()), X.rows(), X.cols());
      const Matrix<Scalar, Exec> out(Y.data(), Y.rows(), Y.cols());
      if (adjoint) {
        a.apply_adjoint(ctx, in, out);
      } else {
        a.apply(ctx, in, out);
      }
    };
    if constexpr (StatesNorm<A>::value) {
      erased.norm = [&a, rows = erased.rows.size, cols = erased.cols.size] {
        const auto value = static_cast<double>(a.frobenius_norm());
        return std::is_base_of_v<ExactNorm, A> ? StatedNorm{value}
                                               : Operands<Scalar>::users_norm(value, rows, cols);
      };
    }
    return erased;
  }
}

/// The same for a shard. A user's `rows()` or `cols()` may throw on one process alone.
template <class Exec, class A>
Operand<Entry<A>> operand(Context<Exec>& ctx, Processes* processes, const A& a) {
  return collectively(ctx.backend(), Kokkos::is_view<A>::value ? nullptr : processes,
                      [&] { return operand(ctx, a); });
}

/// Gives a built-in operator the members that a user's has.
template <class Derived, class Scalar>
class OperatorBase : public BuiltIn {
 public:
  using scalar_type = Scalar;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  /// Y = A X. It does not wait for the context's instance.
  template <class Exec, class In, class Out>
  void apply(Context<Exec>& ctx, const In& X, const Out& Y) const {
    product(ctx, false, X, Y);
  }

  /// Y = A^H X. It does not wait either.
  template <class Exec, class In, class Out>
  void apply_adjoint(Context<Exec>& ctx, const In& X, const Out& Y) const {
    product(ctx, true, X, Y);
  }

 private:
  friend Derived;
  OperatorBase(Index rows, Index cols) : rows_(rows), cols_(cols) {}

  template <class Exec, class In, class Out>
  void product(Context<Exec>& ctx, bool adjoint, const In& X, const Out& Y) const {
    Operands<Scalar>::apply(ctx.backend(), static_cast<const Derived&>(*this).operand(ctx), adjoint,
                            input<Scalar, Exec>(X), output<Scalar, Exec>(Y));
  }

  Index rows_;
  Index cols_;
};

}  // namespace rangeholder::detail
