#pragma once

// A matrix in each of the forms that the library takes.

#include <vector>

#include "support/typed.hpp"

namespace rangeholder::test {

/// A user's operator that checks what it is given, and counts its work.
template <class Fixture>
struct Opaque {
  using scalar_type = typename Fixture::Scalar;
  using Exec = typename Fixture::Exec;
  using Block = Matrix<scalar_type, Exec>;

  explicit Opaque(const Dense& matrix) : A(Fixture::upload(matrix)) {}

  Index rows() const { return static_cast<Index>(A.extent(0)); }
  Index cols() const { return static_cast<Index>(A.extent(1)); }
  void apply(Context<Exec>& ctx, const Block& X, const Block& Y) const {
    product(ctx, false, X, Y);
  }
  void apply_adjoint(Context<Exec>& ctx, const Block& X, const Block& Y) const {
    product(ctx, true, X, Y);
  }

  void product(Context<Exec>& ctx, bool as_adjoint, const Block& X, const Block& Y) const {
    EXPECT_EQ(X.extent(0), A.extent(as_adjoint ? 0 : 1));
    EXPECT_EQ(Y.extent(0), A.extent(as_adjoint ? 1 : 0));
    EXPECT_EQ(X.extent(1), Y.extent(1));
    EXPECT_GT(X.size() * Y.size(), 0);
    (as_adjoint ? adjoint_columns : columns_applied) += static_cast<Index>(X.extent(1));
    detail::Operands<scalar_type>::apply(ctx.backend(), detail::operand(ctx, A), as_adjoint,
                                         Fixture::ref(X), Fixture::ref(Y));
  }

  Block A;
  mutable Index columns_applied = 0;
  mutable Index adjoint_columns = 0;
};

template <class Fixture>
struct WithNorm : Opaque<Fixture> {
  explicit WithNorm(const Dense& matrix)
      : Opaque<Fixture>(matrix), stated(static_cast<double>(norm(download(this->A)))) {}
  double frobenius_norm() const { return stated; }
  double stated;
};

/// Its norm comes from the loop that a user would write.
template <class Fixture>
struct WithPlainNorm : Opaque<Fixture> {
  explicit WithPlainNorm(const Dense& matrix) : Opaque<Fixture>(matrix) {
    using Real = detail::Real<typename Fixture::Scalar>;
    Real sum = 0;
    for (const Complex& entry : matrix.entries) sum += static_cast<Real>(std::norm(entry));
    stated = std::sqrt(sum);
  }
  double frobenius_norm() const { return stated; }
  double stated;
};

template <class Fixture, class T>
auto upload_vector(std::vector<T> host) {
  Kokkos::View<T*, typename Fixture::Memory> view("test", host.size());
  Kokkos::deep_copy(view, Kokkos::View<T*, Kokkos::HostSpace>(host.data(), host.size()));
  return view;
}

/// The entries of A that are not zero, with each row's columns falling.
template <class Fixture>
struct SparseArrays {
  using Scalar = typename Fixture::Scalar;

  explicit SparseArrays(const Dense& A) : rows(A.rows), cols(A.cols) {
    std::vector<std::size_t> starts = {0};
    std::vector<int> columns;
    std::vector<Scalar> entries;
    for (Index i = 0; i < A.rows; ++i) {
      for (Index j = A.cols - 1; j >= 0; --j) {
        if (A(i, j) == 0.0) continue;
        columns.push_back(static_cast<int>(j));
        entries.push_back(to_scalar<Scalar>(A(i, j)));
      }
      starts.push_back(entries.size());
    }
    offsets = upload_vector<Fixture>(starts);
    indices = upload_vector<Fixture>(columns);
    values = upload_vector<Fixture>(entries);
  }

  auto matrix(Context<typename Fixture::Exec>& ctx) const {
    return sparse(ctx, rows, cols, offsets, indices, values);
  }

  Index rows;
  Index cols;
  Kokkos::View<std::size_t*, typename Fixture::Memory> offsets;
  Kokkos::View<int*, typename Fixture::Memory> indices;
  Kokkos::View<Scalar*, typename Fixture::Memory> values;
};

template <class Fixture>
auto as_sparse(Fixture& fixture, const Dense& A) {
  return SparseArrays<Fixture>(A).matrix(fixture.ctx);
}

enum class Form { dense, by_rows, sparse, with_norm, opaque };
inline constexpr std::array every_form = {Form::dense, Form::by_rows, Form::sparse, Form::with_norm,
                                          Form::opaque};
enum class Call { qb, svd };
inline constexpr std::array both_calls = {Call::qb, Call::svd};

template <class Result>
Outcome svd_outcome(Dense A, const Result& f, Target target, double eps) {
  return from_svd(std::move(A), download(f.u()), download(f.s()), download(f.v()),
                  {{}, {}, {}, target, eps, f.status(), f.error(), f.error_kind()});
}

/// `A` is what the operator `a` is, exactly.
template <class Fixture, class Operator>
Outcome run_on(Fixture& fixture, Call call, const Operator& a, const Dense& A, Target target,
               const Options& options = {}) {
  if (call == Call::qb) return fixture.outcome(A, qb(fixture.ctx, a, target, options), target);
  return svd_outcome(A, svd(fixture.ctx, a, target, options), target, Fixture::eps);
}

/// Returns run(a), for the matrix A in that form.
template <class Fixture, class Run>
auto in_form(Fixture& fixture, Form form, const Dense& A, const Run& run) {
  if (form == Form::dense) return run(Fixture::upload(A));
  if (form == Form::by_rows) return run(Fixture::template upload<Kokkos::LayoutRight>(A));
  if (form == Form::sparse) return run(as_sparse(fixture, A));
  if (form == Form::with_norm) return run(WithNorm<Fixture>(A));
  return run(Opaque<Fixture>(A));
}

template <class Fixture>
Outcome run_as(Fixture& fixture, Call call, Form form, const Dense& matrix, Target target,
               const Options& options = {}) {
  const Dense A = Fixture::rounded(matrix);
  return in_form(fixture, form, A,
                 [&](const auto& a) { return run_on(fixture, call, a, A, target, options); });
}

/// The same for the centred matrix. The outcome's A is less the means as they are stored.
template <class Fixture>
Outcome run_centered(Fixture& fixture, Call call, Form form, const Dense& matrix, Target target,
                     const Options& options = {}, Dense* means = nullptr) {
  const Dense A = Fixture::rounded(matrix);
  return in_form(fixture, form, A, [&](const auto& a) {
    const auto C = centered(fixture.ctx, a);
    const Dense mean = download(C.mean());
    if (means != nullptr) *means = mean;
    return run_on(fixture, call, C, less_means(A, mean), target, options);
  });
}

}  // namespace rangeholder::test

// One fixture type for all suites, so that the helpers above are compiled once.
#define RANGEHOLDER_FIXTURE static_cast<Typed<TypeParam>&>(*this)
