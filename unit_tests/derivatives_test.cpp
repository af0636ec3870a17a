// Derivatives through from_factors or factor, two appends, R and some columns of Q.

#include "support/qr_checks.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(Derivatives);

/// The first matrix, or its two factors, and then two blocks.
using Inputs = std::vector<Dense>;

struct Factors {
  Dense Q;
  Dense R;
};

double inner(const Dense& A, const Dense& B) {
  double sum = 0;
  for (std::size_t i = 0; i < A.entries.size(); ++i)
    sum += (std::conj(A.entries[i]) * B.entries[i]).real();
  return sum;
}

template <class Fixture>
class Chain {
 public:
  Chain(Fixture& fixture, Index start, Index end, Gauge gauge)
      : ctx_(fixture.ctx), start_(start), end_(end), gauge_(gauge) {}

  Factors value(const Inputs& x) const {
    const auto qr = build(x);
    return {download(qr.q_columns(ctx_, start_, end_, gauge_)), download(qr.r(ctx_, gauge_))};
  }

  Factors jvp(const Inputs& x, const Inputs& dx) const {
    const Dense first =
        x.size() == 3 ? dx[0]
                      : download(from_factors_jvp(ctx_, up(x[0]), up(x[1]), up(dx[0]), up(dx[1])));
    const auto [dQ, dR] = build(x).jvp(
        ctx_, up(beside(beside(first, dx[dx.size() - 2]), dx.back())), start_, end_, gauge_);
    return {download(dQ), download(dR)};
  }

  Inputs vjp(const Inputs& x, const Factors& bar) const {
    const Dense Abar = download(build(x).vjp(ctx_, up(bar.Q), up(bar.R), start_, end_, gauge_));
    const Index second = Abar.cols - x.back().cols;
    const Index first = second - x[x.size() - 2].cols;
    const Dense head = columns(Abar, 0, first);
    if (x.size() == 3)
      return {head, columns(Abar, first, second), columns(Abar, second, Abar.cols)};
    const auto [Qbar, Rbar] = from_factors_vjp(ctx_, up(x[0]), up(x[1]), up(head));
    return {download(Qbar), download(Rbar), columns(Abar, first, second),
            columns(Abar, second, Abar.cols)};
  }

 private:
  static auto up(const Dense& X) { return Fixture::upload(X); }

  auto build(const Inputs& x) const {
    auto qr = x.size() == 3 ? householder_qr(ctx_, up(x[0]))
                            : householder_qr_from_factors(ctx_, up(x[0]), up(x[1]));
    qr.append_columns(ctx_, up(x[x.size() - 2]));
    qr.append_columns(ctx_, up(x.back()));
    return qr;
  }

  Context<typename Fixture::Exec>& ctx_;
  Index start_;
  Index end_;
  Gauge gauge_;
};

/// A well-conditioned m x n matrix as 3 + 2 + the rest, with the first block whole or factored.
Inputs split(Generator& random, Index m, Index n, bool factored) {
  const Index k = std::min(m, n);
  const Dense A = beside(random.of_rank(m, k, k), random.gaussian(m, n - k));
  if (!factored) return {columns(A, 0, 3), columns(A, 3, 5), columns(A, 5, n)};
  const Dense phases = upper(random.gaussian(3, 3));
  const Dense R = generate(3, 3, [&](Index i, Index j) {
    return i == j ? phases(i, i) / std::abs(phases(i, i)) : 0.3 * phases(i, j);
  });
  return {columns(A, 0, 3), R, columns(A, 3, 5), columns(A, 5, n)};
}

/// Checks the derivatives with respect to input `which`, for Q-only, R-only and joint losses.
template <class Fixture>
void check_input(Fixture& fixture, const Chain<Fixture>& chain, const Inputs& x,
                 std::size_t which) {
  const double h = Fixture::single ? 4e-3 : 1e-6;
  const double difference_tolerance = Fixture::single ? 2e-2 : 1e-6;
  const double adjoint_tolerance = Fixture::single ? 1e-5 : 1e-12;
  Inputs dx;
  for (const Dense& X : x) dx.emplace_back(X.rows, X.cols);
  dx[which] = Fixture::rounded(0.2 * fixture.random.gaussian(x[which].rows, x[which].cols));
  const auto moved = [&](double step) {
    Inputs y = x;
    y[which] = x[which] + step * (x.size() == 4 && which == 1 ? upper(dx[1]) : dx[which]);
    return chain.value(y);
  };
  const Factors plus = moved(h);
  const Factors minus = moved(-h);
  const Factors d = chain.jvp(x, dx);
  const auto size = static_cast<double>(norm(d.Q) + norm(d.R));
  EXPECT_LE(norm(d.Q - 0.5 / h * (plus.Q - minus.Q)), difference_tolerance * size);
  EXPECT_LE(norm(d.R - 0.5 / h * (plus.R - minus.R)), difference_tolerance * size);

  for (const auto& [q_weight, r_weight] : {std::pair{1.0, 0.0}, {0.0, 1.0}, {1.0, 1.0}}) {
    const Factors bar{Fixture::rounded(q_weight * fixture.random.gaussian(d.Q.rows, d.Q.cols)),
                      Fixture::rounded(r_weight * fixture.random.gaussian(d.R.rows, d.R.cols))};
    const auto loss = [&](const Factors& f) { return inner(bar.Q, f.Q) + inner(bar.R, f.R); };
    const double by_vjp = inner(chain.vjp(x, bar)[which], dx[which]);
    EXPECT_NEAR(by_vjp, loss(d), adjoint_tolerance * size);
    EXPECT_NEAR(by_vjp, (loss(plus) - loss(minus)) / (2 * h), difference_tolerance * size);
  }
}

TYPED_TEST(Derivatives, MatchCentralDifferencesAndEachOther) {
  for (const auto& [m, n] : {std::pair<Index, Index>{12, 7}, {7, 7}, {6, 11}, {4, 11}}) {
    for (const bool factored : {false, true}) {
      const Inputs x = split(this->random, m, n, factored);
      for (const Gauge gauge : {Gauge::raw, Gauge::positive_diagonal}) {
        for (const auto& [start, end] :
             {std::pair<Index, Index>{0, std::min(m, n)}, {1, 3}, {2, 2}}) {
          for (std::size_t which = 0; which < x.size(); ++which) {
            SCOPED_TRACE(testing::Message()
                         << m << " x " << n << ", input " << which << " of " << x.size());
            check_input<Typed<TypeParam>>(*this, Chain<Typed<TypeParam>>(*this, start, end, gauge),
                                          x, which);
          }
        }
      }
    }
  }
}

// Every reflector is zero here, and the raw gauge jumps, but the positive one is smooth.
TYPED_TEST(Derivatives, ExistAtTheIdentity) {
  const Dense eye = identity(7);
  const Inputs x = {columns(eye, 0, 3), columns(eye, 3, 5), columns(eye, 5, 7)};
  for (std::size_t which = 0; which < 3; ++which) {
    check_input<Typed<TypeParam>>(
        *this, Chain<Typed<TypeParam>>(*this, 0, 7, Gauge::positive_diagonal), x, which);
  }
}

TYPED_TEST(Derivatives, WorkOnAnEarlierStateAndIgnoreRbarsLowerPart) {
  const Dense A = this->random.gaussian(9, 7);
  const auto Qbar = this->upload(this->random.gaussian(9, 4));
  const Dense Rbar = upper(this->random.gaussian(4, 4));
  const Dense poisoned_below =
      generate(4, 4, [&](Index i, Index j) { return i > j ? NAN : Rbar(i, j); });
  const auto whole = householder_qr(this->ctx, this->upload(A));
  const auto part = householder_qr(this->ctx, this->upload(columns(A, 0, 4)));
  EXPECT_TRUE(
      close(download(whole.leading(4).vjp(this->ctx, Qbar, this->upload(poisoned_below), 0, 4)),
            download(part.vjp(this->ctx, Qbar, this->upload(Rbar), 0, 4)), 50 * this->eps));
}

TYPED_TEST(Derivatives, RefuseDependentColumnsAndWrongInput) {
  auto& context = this->ctx;
  const auto zeros = [&](Index m, Index n) { return this->upload(Dense(m, n)); };
  const Dense G = this->random.gaussian(6, 2);
  for (const Dense& A : {beside(G, G), Dense(6, 4), this->random.of_rank(6, 4, 3)}) {
    const auto qr = householder_qr(context, this->upload(A));
    EXPECT_THAT([&] { qr.jvp(context, zeros(6, 4), 0, 4); }, throws<SingularMatrix>("jvp"));
    EXPECT_THAT([&] { qr.vjp(context, zeros(6, 4), zeros(4, 4), 0, 4); },
                throws<SingularMatrix>("vjp"));
  }
  const auto qr = householder_qr(context, this->upload(G));
  EXPECT_THAT([&] { qr.jvp(context, zeros(6, 3), 0, 2); }, throws<InvalidArgument>("dA is 6 x 3"));
  EXPECT_THAT([&] { qr.jvp(context, zeros(6, 2), 0, 3); }, throws<InvalidArgument>("end = 3"));
  EXPECT_THAT([&] { qr.jvp(context, this->poisoned(6, 2), 0, 2); }, throws<NonFiniteInput>("dA"));
  EXPECT_THAT([&] { qr.vjp(context, zeros(6, 2), zeros(2, 2), 0, 1); },
              throws<InvalidArgument>("Qbar is 6 x 2"));
  EXPECT_EQ(download(qr.leading(0).vjp(context, zeros(6, 0), zeros(0, 0), 0, 0)), Dense(6, 0));
  EXPECT_EQ(download(householder_qr(context, zeros(0, 3)).jvp(context, zeros(0, 3), 0, 0).second),
            Dense(0, 3));
}

}  // namespace
}  // namespace rangeholder::test
