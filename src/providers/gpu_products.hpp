#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "backend/backend.hpp"
#include "backend/kernels/entrywise.hpp"
#include "providers/blas_arguments.hpp"
#include "tpl/gpu_arguments.hpp"

namespace rangeholder::detail {
namespace kernel {

/// C = beta C + the matrices like C that stand side by side in `sums` + a product of a few terms.
template <class Exec, class Scalar>
void add_up_runs(const Exec& exec, ConstRef<Scalar> sums, const Gemm<Scalar>& rest, double beta,
                 Ref<Scalar> C) {
  const ConstRef<Scalar> A = rest.op_a == Op::none ? rest.A : rest.A.transposed();
  const ConstRef<Scalar> B = rest.op_b == Op::none ? rest.B : rest.B.transposed();
  const bool conjugate_a = rest.op_a == Op::adjoint;
  const bool conjugate_b = rest.op_b == Op::adjoint;
  const double alpha = rest.alpha;
  for_each_entry(
      exec, "rangeholder::add_up_runs", C.rows(), C.cols(), RANGEHOLDER_LAMBDA(Index i, Index j) {
        using T = Wide<Scalar>;
        T last = 0;
        for (Index k = 0; k < A.cols(); ++k) {
          last += T(conjugate_a ? conjugate(A(i, k)) : A(i, k)) *
                  T(conjugate_b ? conjugate(B(k, j)) : B(k, j));
        }
        CompensatedSum<T> total;
        total.add(last * alpha);
        for (Index c = j; c < sums.cols(); c += C.cols()) total.add(T(sums(i, c)));
        if (beta != 0) total.add(T(C(i, j)));
        C(i, j) = narrowed<Scalar>(total.value());
      });
}

}  // namespace kernel

/// GEMM and HERK by a GPU's BLAS. It cuts long sums into runs itself, and takes them in one batch,
/// so that a long product is two launches and keeps the whole device busy.
template <class Scalar, class Exec, class Library>
class GpuProducts {
 public:
  GpuProducts(Exec exec, Backend& backend, const Library& library)
      : exec_(std::move(exec)), backend_(backend), library_(library) {}

  Index longest_sum(const Gemm<Scalar>& product) const {
    constexpr Index largest_batch =
        32768;  // A grid's side has a limit, and runs may be half as long.
    const Index fit = backend_.tuning().partial_sums / (product.height() * product.width());
    return longest_run(product) * std::clamp<Index>(fit, 1, largest_batch);
  }

  void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) {
    const Index longest = longest_run(product);
    if (product.terms() > longest) return in_runs(product, longest, beta, C);
    tpl::Batch alone;
    alone.rough = backend_.products() == Products::rough;
    call(alone, product, beta, C);
  }

  void herk(const Gemm<Scalar>& product, Ref<Scalar> C) {
    const Index run = longest_run(product);
    if (C.rows() < backend_.tuning().herk_side || product.terms() > run * runs_in_a_level)
      return gemm(product, 0, C);
    for (Index first = 0; first < product.terms(); first += run) {
      const Gemm<Scalar> part = product.part(first, std::min(first + run, product.terms()));
      library_.herk(blas_letter(part.op_a), narrow(C.rows()), narrow(part.terms()), part.A.data(),
                    narrow(part.A.col_stride()), Real<Scalar>(first == 0 ? 0 : 1), C.data(),
                    narrow(C.col_stride()));
    }
  }

 private:
  Index longest_run(const Gemm<Scalar>& product) const {
    const Products allowed = backend_.products();
    if (allowed == Products::plain || allowed == Products::rough) return max_extent;
    const bool wide = std::min(product.height(), product.width()) >= compiled::wide_gpu_result;
    if (wide && allowed == Products::careful) return wide_gpu_plain_sum;
    // The shortest runs are worth a launch down long columns, but not across a square factor.
    return product.height() == product.terms() ? longest_plain_sum : usual_longest_sum(product);
  }

  void call(const tpl::Batch& batch, const Gemm<Scalar>& product, double beta, Ref<Scalar> C) {
    call_gemm([&](auto... arguments) { library_.template gemm<Scalar>(batch, arguments...); },
              product, beta, C);
  }

  /// The runs are equal and nearly fill the terms, so the few left over need no product of their
  /// own.
  void in_runs(const Gemm<Scalar>& product, Index longest, double beta, Ref<Scalar> C) {
    // Tensor cores want their operands to start on 16 bytes. Short runs are for small products.
    const Index alignment = longest > short_plain_sum ? 4 : 1;
    constexpr Index few_terms = 256;  // A thread takes so many in the time of a launch,
    constexpr Index few_runs = 256;   // or adds up so many runs.
    const Index terms = product.terms();
    const Index run = terms / ceil_div(terms, longest) / alignment * alignment;
    const Index whole = terms / run;
    const bool needs_product = terms % run > few_terms;
    Index count = whole + (needs_product ? 1 : 0);

    const Scratch::Frame frame(backend_.scratch());
    const auto sums = backend_.scratch().template take<Scalar>(C.rows(), C.cols() * count);
    const auto of_runs = [&](Index first, Index last) {
      return sums.col_range(first * C.cols(), last * C.cols());
    };
    call({narrow(whole), product.op_a == Op::none ? run * product.A.col_stride() : run,
          product.op_b == Op::none ? run : run * product.B.col_stride(), C.rows() * C.cols()},
         product.part(0, run), 0, of_runs(0, 1));
    if (needs_product) call({}, product.part(whole * run, terms), 0, of_runs(whole, count));
    for (; count > few_runs; count -= count / 2)
      kernel::add(exec_, 1, of_runs(count - count / 2, count), of_runs(0, count / 2));
    kernel::add_up_runs(exec_, of_runs(0, count),
                        product.part(needs_product ? terms : whole * run, terms), beta, C);
  }

  Exec exec_;
  Backend& backend_;
  const Library& library_;
};

}  // namespace rangeholder::detail
