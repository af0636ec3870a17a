#include "tpl/lapack.hpp"
#include "providers/blas_arguments.hpp"
#include "providers/host_products.hpp"
#include "providers/make_backend.hpp"
#include "providers/recursive_panel.hpp"

namespace rangeholder::detail {
namespace {

template <class Scalar>
class LapackProvider final : public DenseProvider<Scalar> {
 public:
  explicit LapackProvider(Backend& backend)
      : scratch_(backend.scratch()), products_(backend.threads()), panel_(backend, products_) {}

  std::string description() const override { return "lapack (" + tpl::blas_library() + ")"; }

  void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    products_.gemm(product, beta, C);
  }
  Index longest_sum(const Gemm<Scalar>& product) const override {
    return HostProducts<Scalar>::longest_own_sum(product).value_or(
        DenseProvider<Scalar>::longest_sum(product));
  }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override { panel_.factor(Y, T); }

  void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    call_trsm([](auto... arguments) { tpl::trsm(arguments...); }, side, op, R, X);
  }

  void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<Real<Scalar>> S, Ref<Scalar> Vh) override {
    const Scratch::Frame frame(scratch_);
    const Ref<Scalar> A = padded(M);
    const Ref<Scalar> left = padded(U);
    const Ref<Scalar> right = padded(Vh);
    const auto leading = [](const Ref<Scalar>& X) {
      return narrow(std::max<Index>(X.col_stride(), 1));
    };
    const int n = narrow(M.rows());
    copy(M, A);
    tpl::gesdd(U.empty() ? 'N' : 'S', n, n, A.data(), leading(A), S.data(), left.data(),
               leading(left), right.data(), leading(right), work_);
    free_large_work(n);
    copy(left, U);
    copy(right, Vh);
  }

  void herk(const Gemm<Scalar>& product, Ref<Scalar> C) override {
    if (HostProducts<Scalar>::longest_own_sum(product)) return gemm(product, 0, C);
    tpl::herk(blas_letter(product.op_a), narrow(C.rows()), narrow(product.terms()),
              product.A.data(), narrow(product.A.col_stride()), C.data(), narrow(C.col_stride()));
  }

  void eigh(Ref<Scalar> G, Ref<Scalar> V, Ref<Real<Scalar>> L, Ref<Scalar> /*spare*/) override {
    const Scratch::Frame frame(scratch_);
    const Ref<Scalar> A = padded(G);
    const Index n = G.rows();
    copy(G, A);
    tpl::heevd(narrow(n), A.data(), L.data(), work_);
    free_large_work(n);
    std::reverse(L.data(), L.data() + n);
    for (Index j = 0; j < n; ++j) std::copy_n(&A(0, n - 1 - j), n, &V(0, j));
  }

  bool has_indefinite_eigh() const override { return true; }

  bool has_cholesky() const override { return true; }
  bool cholesky(Ref<Scalar> G) override {
    return tpl::potrf(narrow(G.rows()), G.data(), narrow(G.col_stride()));
  }

 private:
  /// Compact room for a square X, which may be X itself. OpenBLAS 0.3.21's zgemv reads one stride
  /// past the end of a row, so a complex matrix needs a spare column.
  Ref<Scalar> padded(Ref<Scalar> X) {
    if (X.empty() || (!is_complex<Scalar> && X.col_stride() == X.rows())) return X;
    return scratch_.take<Scalar>(X.rows(), X.cols() + 1).col_range(0, X.cols());
  }

  static void copy(ConstRef<Scalar> from, Ref<Scalar> to) {
    if (from.data() == to.data()) return;
    for (Index j = 0; j < to.cols(); ++j) std::copy_n(&from(0, j), to.rows(), &to(0, j));
  }

  void free_large_work(Index n) {
    if (n > compiled::kept_work_side) work_ = {};
  }

  Scratch& scratch_;
  tpl::SvdWork<Scalar> work_;
  HostProducts<Scalar> products_;
  RecursivePanel<Scalar> panel_;
};

}  // namespace

PerScalar<DenseProvider> make_lapack_providers(Backend& backend) {
  return PerScalar<DenseProvider>(
      [&](auto scalar) { return std::make_unique<LapackProvider<decltype(scalar)>>(backend); });
}

}  // namespace rangeholder::detail
