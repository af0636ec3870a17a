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
      : products_(backend.threads()), panel_(backend, products_) {}

  std::string description() const override { return "lapack (" + tpl::blas_library() + ")"; }

  void gemm(const Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    products_.gemm(product, beta, C);
  }
  Index longest_sum(const Gemm<Scalar>& product) const override {
    if (HostProducts<Scalar>::sums_in_runs(product)) return longest_dot_product;
    return DenseProvider<Scalar>::longest_sum(product);
  }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override { panel_.factor(Y, T); }

  void solve_upper(Side side, Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    call_trsm([](auto... arguments) { tpl::trsm(arguments...); }, side, op, R, X);
  }

  void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<Real<Scalar>> S, Ref<Scalar> Vh) override {
    // OpenBLAS 0.3.21's zgemv reads one stride past the end of a row, so each matrix gets a spare
    // column.
    const Index n = M.rows();
    padded_.resize(3 * n * (n + 1));
    const auto part = [&](Index i) { return Ref<Scalar>(&padded_[i * n * (n + 1)], n, n); };
    const auto copy = [&](ConstRef<Scalar> from, Ref<Scalar> to) {
      for (Index j = 0; j < to.cols(); ++j) std::copy_n(&from(0, j), n, &to(0, j));
    };
    const int size = narrow(n);
    copy(M, part(0));
    tpl::gesdd(U.empty() ? 'N' : 'S', size, size, part(0).data(), size, S.data(), part(1).data(),
               size, part(2).data(), size, svd_work_);
    copy(part(1), U);
    copy(part(2), Vh);
  }

  void herk(const Gemm<Scalar>& product, Ref<Scalar> C) override {
    if (HostProducts<Scalar>::sums_in_runs(product)) return gemm(product, 0, C);
    tpl::herk(blas_letter(product.op_a), narrow(C.rows()), narrow(product.terms()),
              product.A.data(), narrow(product.A.col_stride()), C.data(), narrow(C.col_stride()));
  }

  void eigh(Ref<Scalar> G, Ref<Scalar> V, Ref<Real<Scalar>> L, Ref<Scalar> /*spare*/) override {
    const Index n = G.rows();
    padded_.resize(n * (n + 1));  // It has a spare column, as above.
    for (Index j = 0; j < n; ++j) std::copy_n(&G(0, j), j + 1, &padded_[j * n]);
    tpl::heevd(narrow(n), padded_.data(), L.data(), svd_work_);
    std::reverse(L.data(), L.data() + n);
    for (Index j = 0; j < n; ++j) std::copy_n(&padded_[(n - 1 - j) * n], n, &V(0, j));
  }

  bool has_cholesky() const override { return true; }
  bool cholesky(Ref<Scalar> G) override {
    return tpl::potrf(narrow(G.rows()), G.data(), narrow(G.col_stride()));
  }

 private:
  std::vector<Scalar> padded_;
  tpl::SvdWork<Scalar> svd_work_;
  HostProducts<Scalar> products_;
  RecursivePanel<Scalar> panel_;
};

}  // namespace

PerScalar<DenseProvider> make_lapack_providers(Backend& backend) {
  return PerScalar<DenseProvider>(
      [&](auto scalar) { return std::make_unique<LapackProvider<decltype(scalar)>>(backend); });
}

}  // namespace rangeholder::detail
