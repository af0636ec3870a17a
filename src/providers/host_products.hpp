#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "backend/kernels/short_product.hpp"
#include "backend/kernels/vector_products.hpp"
#include "backend/scalar.hpp"
#include "backend/threads.hpp"
#include "providers/blas_arguments.hpp"
#include "tpl/lapack.hpp"

namespace rangeholder::detail {

/// GEMM on a CPU: by BLAS, unless the shape is so thin or small that BLAS's set-up would dominate.
template <class Scalar>
class HostProducts {
  using T = Real<Scalar>;

 public:
  explicit HostProducts(Threads threads) : threads_(std::move(threads)) {}

  void gemm(const Gemm<Scalar>& product, double beta, const Ref<Scalar>& C) {
    if (is_lone_row(product)) return gemm(with_row_as_column(product), beta, C);
    if constexpr (!is_complex<Scalar>) {
      if (is_short(product)) return short_product(product, beta, C);
    }
    const Route route = choose(product);
    const auto& [op_a, op_b, alpha, A, B] = product;
    if (route == Route::dots) return dots(alpha, A, B, beta, C);
    if (route == Route::combine) return combine(alpha, A, B, beta, C);
    if (route == Route::tiny) return tiny(op_a != Op::none, alpha, A, B, beta, C);
    call_gemm([](auto... arguments) { tpl::gemm(arguments...); }, product, beta, C);
  }

  /// The longest sum for this product, if it goes to a loop of ours that sums in short runs.
  static std::optional<Index> longest_own_sum(const Gemm<Scalar>& product) {
    if (is_lone_row(product)) return longest_own_sum(with_row_as_column(product));
    if (is_short(product)) return longest_short_product;
    return choose(product) == Route::dots ? std::optional(longest_dot_product) : std::nullopt;
  }

  /// x = factor x, for one column.
  void scale(Scalar factor, Ref<Scalar> x) const {
    const Kokkos::complex<T> z = factor;
    threads_.share_rows("rangeholder::scale", threads_.workers_for(x.rows(), 1), x.rows(),
                        [&](Index /*worker*/, Index first, Index last) {
                          kernel::scale_vector(is_complex<Scalar>, (last - first) * parts<Scalar>,
                                               z.real(), z.imag(),
                                               reinterpret_cast<T*>(&x(first, 0)));
                        });
  }

 private:
  enum class Route { dots, combine, tiny, blas };

  /// A lone real row is also a column, which our loops can take.
  static bool is_lone_row(const Gemm<Scalar>& product) {
    return !is_complex<Scalar> && product.op_a == Op::none && product.A.rows() == 1 &&
           product.A.col_stride() == 1;
  }

  static Gemm<Scalar> with_row_as_column(const Gemm<Scalar>& product) {
    const Index n = product.A.cols();
    return {Op::transpose, product.op_b, product.alpha, {product.A.data(), n, 1, 1, n}, product.B};
  }

  static Route choose(const Gemm<Scalar>& product) {
    const auto& [op_a, op_b, alpha, A, B] = product;
    const bool conjugates = op_a == Op::adjoint || (op_a == Op::transpose && !is_complex<Scalar>);
    if (op_b != Op::none || (op_a != Op::none && !conjugates)) return Route::blas;
    const bool is_long = A.rows() * parts<Scalar> >= kernel::least_vector_rows<T>;
    // BLAS shares out the entries of a product, and so has too few here for its threads.
    const bool few_entries = conjugates &&
                             std::max(A.cols(), B.cols()) <= compiled::few_dots_side &&
                             A.rows() > short_plain_sum;
    if ((is_thin(A.cols(), B.cols()) || few_entries) && is_long)
      return conjugates ? Route::dots : Route::combine;
    return A.rows() * A.cols() * B.cols() <= compiled::tiny_product ? Route::tiny : Route::blas;
  }

  static bool is_short(const Gemm<Scalar>& product) {
    return !is_complex<Scalar> && product.op_a == Op::none &&
           product.A.rows() == kernel::short_rows && product.A.col_stride() == kernel::short_rows;
  }

  /// For a long matrix of `a` columns, and `b` columns in the other factor.
  static bool is_thin(Index a, Index b) {
    return std::min(a, b) <= compiled::thin_side && std::max(a, b) <= compiled::thin_other_side;
  }

  template <class Entry = const T>
  static kernel::Columns<Entry> from_row(const ConstRef<Scalar>& X, Index first) {
    return {reinterpret_cast<Entry*>(const_cast<Scalar*>(&X(first, 0))),
            X.col_stride() * parts<Scalar>, X.cols()};
  }

  static void store(double alpha, Scalar product, double beta, Scalar& c) {
    c = beta == 0 ? static_cast<T>(alpha) * product : static_cast<T>(alpha) * product + c;
  }

  /// C = alpha A^H B + beta C.
  void dots(double alpha, const ConstRef<Scalar>& A, const ConstRef<Scalar>& B, double beta,
            const Ref<Scalar>& C) {
    const Index count = C.rows() * C.cols() * parts<Scalar>;
    const Index workers = threads_.workers_for(A.rows(), count);
    const Index stride = workers == 1 ? count : count + 16;  // No two workers share a cache line.
    sums_.assign(workers * stride, 0.0);
    threads_.share_rows(
        "rangeholder::dots", workers, A.rows(), [&](Index worker, Index first, Index last) {
          kernel::add_dots(is_complex<Scalar>, (last - first) * parts<Scalar>, from_row(A, first),
                           from_row(B, first), &sums_[worker * stride]);
        });
    for (Index worker = 1; worker < workers; ++worker) {
      for (Index i = 0; i < count; ++i) sums_[i] += sums_[worker * stride + i];
    }
    const double* sum = sums_.data();
    for (Index j = 0; j < C.cols(); ++j) {
      for (Index i = 0; i < C.rows(); ++i, sum += parts<Scalar>) {
        store(alpha, from_parts<Scalar>(sum[0], sum[parts<Scalar> - 1]), beta, C(i, j));
      }
    }
  }

  /// C = alpha A W + beta C.
  void combine(double alpha, const ConstRef<Scalar>& A, const ConstRef<Scalar>& W, double beta,
               const Ref<Scalar>& C) const {
    const Index workers = threads_.workers_for(A.rows(), W.rows() * W.cols() * parts<Scalar>);
    threads_.share_rows("rangeholder::combine", workers, A.rows(),
                        [&](Index /*worker*/, Index first, Index last) {
                          kernel::add_product(is_complex<Scalar>, (last - first) * parts<Scalar>,
                                              static_cast<T>(alpha), from_row(A, first),
                                              from_row(W, 0), beta == 0, from_row<T>(C, first));
                        });
  }

  void short_product(const Gemm<Scalar>& product, double beta, const Ref<Scalar>& C) const {
    const auto B = product.op_b == Op::none ? product.B : product.B.transposed();
    threads_.share_rows(
        "rangeholder::short_product", threads_.workers_for(C.cols(), C.rows() * B.rows()), C.cols(),
        [&](Index /*worker*/, Index first, Index last) {
          for (Index j = first; j < last && beta == 0; ++j)
            std::fill_n(&C(0, j), kernel::short_rows, T(0));
          kernel::add_short_product<T>(
              static_cast<T>(product.alpha), product.A.data(),
              {&B(0, first), B.rows(), last - first, B.row_stride(), B.col_stride()}, &C(0, first),
              C.col_stride());
        });
  }

  static void tiny(bool conjugates, double alpha, const ConstRef<Scalar>& A,
                   const ConstRef<Scalar>& B, double beta, const Ref<Scalar>& C) {
    for (Index j = 0; j < C.cols(); ++j) {
      for (Index i = 0; i < C.rows(); ++i) {
        Scalar sum(0);
        for (Index k = 0; k < B.rows(); ++k)
          sum += (conjugates ? conjugate(A(k, i)) : A(i, k)) * B(k, j);
        store(alpha, sum, beta, C(i, j));
      }
    }
  }

  Threads threads_;
  std::vector<double> sums_;
};

}  // namespace rangeholder::detail
