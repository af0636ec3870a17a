// The contract that every provider keeps.

#include "dense/multiply.hpp"
#include "support/qr_checks.hpp"
#include "tpl/compiler.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(Providers);

using detail::Op;

/// X inside a parent of NaN, so that a wrong leading dimension shows.
template <class Fixture>
struct Padded {
  explicit Padded(const Dense& X)
      : parent(Fixture::upload(
            generate(X.rows + 3, X.cols,
                     [&](Index i, Index j) { return i >= 1 && i <= X.rows ? X(i - 1, j) : NAN; }))),
        ref(Fixture::ref(parent).row_range(1, X.rows + 1)) {}

  Dense contents() const {
    const Dense all = download(parent);
    for (Index j = 0; j < all.cols; ++j) {
      EXPECT_TRUE(std::isnan(all(0, j).real()) && std::isnan(all(ref.rows() + 1, j).real()));
    }
    return block(all, 1, 0, ref.rows(), ref.cols());
  }

  typename Fixture::template ViewIn<Kokkos::LayoutLeft> parent;
  detail::Ref<typename Fixture::Scalar> ref;
};

/// The matrix on which `op` gives X.
Dense stored_for(Op op, const Dense& X) {
  if (op == Op::none) return X;
  return op == Op::adjoint ? adjoint(X)
                           : generate(X.cols, X.rows, [&](Index i, Index j) { return X(j, i); });
}

TYPED_TEST(Providers, GemmTakesEveryOperationAndLeadingDimension) {
  auto& provider = this->ctx.backend().template provider<typename TestFixture::Scalar>();
  for (const auto& [m, n, k] :
       {std::array<Index, 3>{1, 1, 1}, {7, 1, 5}, {1, 6, 9}, {4, 3, 3000}, {70, 33, 41}}) {
    const Dense A = this->random.gaussian(m, k);
    const Dense B = this->random.gaussian(k, n);
    const Dense C = this->random.gaussian(m, n);
    const double tolerance = (20 + 2 * std::sqrt(k)) * this->eps;
    for (const Op op_a : {Op::none, Op::transpose, Op::adjoint}) {
      for (const Op op_b : {Op::none, Op::transpose, Op::adjoint}) {
        const Padded<TestFixture> a(stored_for(op_a, A));
        const Padded<TestFixture> b(stored_for(op_b, B));
        const Padded<TestFixture> sum(C);
        provider.gemm({op_a, op_b, -1, a.ref, b.ref}, 1, sum.ref);
        EXPECT_TRUE(close(sum.contents(), C - A * B, tolerance));
        const Padded<TestFixture> product(Dense(m, n, NAN));
        provider.gemm({op_a, op_b, 1, a.ref, b.ref}, 0, product.ref);
        EXPECT_TRUE(close(product.contents(), A * B, tolerance));
      }
    }
  }
}

TYPED_TEST(Providers, AProductOfEightRowsIsRightInEveryWidthOfVector) {
  auto& provider = this->ctx.backend().template provider<typename TestFixture::Scalar>();
  for (const int bytes : {16, 32, 64}) {
    tpl::widest_vector_allowed = bytes;
    for (const auto& [n, k] : {std::array<Index, 2>{1, 1}, {23, 300}, {601, 29}}) {
      const Dense A = this->random.gaussian(8, k);
      const Dense B = this->random.gaussian(k, n);
      const Dense C = this->random.gaussian(8, n);
      const auto a = this->upload(A);
      for (const Op op : {Op::none, Op::transpose}) {
        const Padded<TestFixture> b(stored_for(op, B));
        const Padded<TestFixture> sum(C);
        provider.gemm({Op::none, op, -1, this->ref(a), b.ref}, 1, sum.ref);
        EXPECT_TRUE(close(sum.contents(), C - A * B, 20 * this->eps));
        const Padded<TestFixture> product(Dense(8, n, NAN));
        provider.gemm({Op::none, op, 1, this->ref(a), b.ref}, 0, product.ref);
        EXPECT_TRUE(close(product.contents(), A * B, 20 * this->eps));
      }
    }
  }
}

TYPED_TEST(Providers, APanelGivesReflectorsAndTheirTriangularFactor) {
  auto& provider = this->ctx.backend().template provider<typename TestFixture::Scalar>();
  const Dense G = this->random.gaussian(50, 3);
  const int far = this->single ? 90 : 900;
  for (const Dense& made :
       {this->random.gaussian(1, 1), this->random.gaussian(9, 9), this->random.gaussian(700, 37),
        this->random.decay(140, 128), this->random.gaussian(310, 300), Dense(6, 4), identity(5),
        Dense(700, 20, 1), beside(beside(G, Dense(50, 2)), G), times_power_of_two(G, far),
        times_power_of_two(G, -far)}) {
    const Dense A = this->rounded(made);
    const Index m = A.rows;
    const Index n = A.cols;
    const Padded<TestFixture> y(A);
    const Padded<TestFixture> t(Dense(n, n, NAN));
    provider.factor_panel(y.ref, t.ref);
    const Dense Y = y.contents();
    const Dense V =
        generate(m, n, [&](Index i, Index j) { return i > j ? Y(i, j) : Complex(i == j); });
    const Dense R = generate(n, n, [&](Index i, Index j) { return i <= j ? Y(i, j) : 0; });
    const Dense Q = columns(identity(m), 0, n) - V * (t.contents() * adjoint(block(V, 0, 0, n, n)));
    // The rounding error of a sum of equal terms grows as sqrt(m).
    const double allowance = made == Dense(m, n, 1) ? std::sqrt(m) : 1;
    EXPECT_TRUE(is_qr(Q, R, A, Gauge::raw, allowance * this->eps));
  }
}

// Thin products have a form for each vector width, and each has edges of its own.
TYPED_TEST(Providers, ThinProductsAreRightAtEveryEdge) {
  auto& provider = this->ctx.backend().template provider<typename TestFixture::Scalar>();
  for (const int bytes : {16, 32, 64}) {
    tpl::widest_vector_allowed = bytes;
    for (const Index m : {4, 8, 16, 17, 63, 64, 65, 95, 1025, 3100}) {
      const Dense A = this->random.gaussian(m, this->random.integer(1, 19));
      const Dense C = this->random.gaussian(m, this->random.integer(1, 7));
      const Dense W = this->random.gaussian(A.cols, C.cols);
      const Padded<TestFixture> a(A);
      const Padded<TestFixture> c(C);
      const Padded<TestFixture> w(W);
      const Padded<TestFixture> sum(W);
      provider.gemm({Op::adjoint, Op::none, -1, a.ref, c.ref}, 1, sum.ref);
      EXPECT_LE(norm(sum.contents() - (W - adjoint(A) * C)), 4 * this->eps * norm(A) * norm(C));
      provider.gemm({Op::none, Op::none, -1, a.ref, w.ref}, 1, c.ref);
      EXPECT_TRUE(close(c.contents(), C - A * W, 20 * this->eps));
      provider.gemm({Op::none, Op::none, 1, a.ref, w.ref}, 0, c.ref);
      EXPECT_TRUE(close(c.contents(), A * W, 20 * this->eps));
    }
  }
}

TYPED_TEST(Providers, ATriangleSolvesFromEitherSide) {
  auto& provider = this->ctx.backend().template provider<typename TestFixture::Scalar>();
  for (const Index n : {1, 5, 70}) {
    const Dense R = upper(this->random.gaussian(n, n)) + static_cast<double>(n + 5) * identity(n);
    const Padded<TestFixture> r(
        generate(n, n, [&](Index i, Index j) { return i > j ? NAN : R(i, j); }));
    const Dense B = this->random.gaussian(n, 3);
    for (const Op op : {Op::none, Op::adjoint}) {
      const Padded<TestFixture> left(B);
      const Padded<TestFixture> right(adjoint(B));
      provider.solve_upper(detail::Side::left, op, r.ref, left.ref);
      provider.solve_upper(detail::Side::right, op, r.ref, right.ref);
      EXPECT_TRUE(close(stored_for(op, R) * left.contents(), B, 20 * this->eps));
      EXPECT_TRUE(close(right.contents() * stored_for(op, R), adjoint(B), 20 * this->eps));
    }
  }
}

TYPED_TEST(Providers, AnSvdHasOrthonormalFactorsAtAnyRank) {
  using S = typename TestFixture::Scalar;
  for (const Dense& made :
       {this->random.gaussian(1, 1), this->random.gaussian(33, 33), this->random.decay(90, 90),
        this->random.of_rank(20, 20, 3), Dense(4, 4), identity(6)}) {
    const Dense A = this->rounded(made);
    const auto U = this->poisoned(A.rows, A.rows);
    const auto Vh = this->poisoned(A.rows, A.rows);
    const Kokkos::View<detail::Real<S>*, typename TestFixture::Memory> values("S", A.rows);
    const auto to = detail::output<detail::Real<S>, typename TestFixture::Exec>(values);
    this->ctx.backend().template provider<S>().svd(this->ref(this->upload(A)), {}, to, {});
    const Dense alone = download(values);
    this->ctx.backend().template provider<S>().svd(this->ref(this->upload(A)), this->ref(U), to,
                                                   this->ref(Vh));
    EXPECT_TRUE(close(alone, download(values), 20 * this->eps));
    EXPECT_TRUE(good(from_svd(A, download(U), download(values), adjoint(download(Vh)),
                              {{},
                               {},
                               {},
                               relative(30 * this->eps),
                               this->eps,
                               Status::converged,
                               30 * this->eps,
                               ErrorKind::bound})));
  }
}

TYPED_TEST(Providers, AnEmptyProductIsZero) {
  const auto C = this->poisoned(3, 2);
  detail::multiply(this->ctx.backend(), this->ref(this->poisoned(3, 0)),
                   this->ref(this->poisoned(0, 2)), this->ref(C));
  EXPECT_EQ(download(C), Dense(3, 2));
}

}  // namespace
}  // namespace rangeholder::test
