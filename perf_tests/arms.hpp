#pragma once

// Each way to approximate a matrix, as one timed run.

#include <functional>
#include <memory>

#include "baselines.hpp"
#include "harness.hpp"
#include "matrices.hpp"

namespace rangeholder::bench {

template <class Scalar>
struct Problem {
  Matrix<Scalar> A;
  Index k;           ///< The optimal rank.
  double tolerance;  ///< 0 to run to rank k.

  Index m() const { return static_cast<Index>(A.extent(0)); }
  Index n() const { return static_cast<Index>(A.extent(1)); }
  Target target() const { return tolerance == 0 ? rank(k) : relative(tolerance); }

  /// Whether |A|^2 - |B|^2 has the digits to see the tolerance.
  bool subtraction_can_stop() const {
    return tolerance == 0 || tolerance * tolerance > 100 * detail::epsilon<Scalar>;
  }
};

struct Timing {
  double seconds;
  Index rank;
  std::function<double()> true_error;
};

template <class Scalar>
using Arm = std::function<Timing(Session&, const Problem<Scalar>&)>;

template <class Scalar>
Arm<Scalar> our_qb(bool in_place) {
  return [=](Session& session, const Problem<Scalar>& p) {
    const auto X = in_place ? copy_of(p.A) : p.A;
    std::shared_ptr<Qb<Scalar>> f;
    const double seconds = session.seconds([&] {
      f = std::make_shared<Qb<Scalar>>(in_place ? qb_in_place(session.ctx(), X, p.target())
                                                : qb(session.ctx(), X, p.target()));
    });
    return Timing{seconds, f->rank(), [&session, p, f] { return true_error(session, p.A, *f); }};
  };
}

template <class Scalar>
Timing our_svd(Session& session, const Problem<Scalar>& p) {
  std::shared_ptr<Svd<Scalar>> f;
  const double seconds = session.seconds(
      [&] { f = std::make_shared<Svd<Scalar>>(svd(session.ctx(), p.A, p.target())); });
  return {seconds, f->rank(), [&session, p, f] { return true_error(session, p.A, *f); }};
}

template <class Scalar>
Index baseline_capacity(const Problem<Scalar>& p, Index block) {
  return std::min({p.tolerance == 0 ? p.k : (3 * p.k / block + 1) * block, p.m(), p.n()});
}

/// An empty basis whose blocks have been allocated and written.
template <class Scalar>
detail::Reflectors<Scalar> touched_basis(Session& session, Index rows, Index block,
                                         Index capacity) {
  detail::Reflectors<Scalar> basis(rows);
  while (basis.size() < capacity) {
    const Index width = std::min(block, capacity - basis.size());
    session.backend().kernels<Scalar>().zero(basis.stage(session.backend(), width));
    basis.factor_staged(session.backend(), width, {}, [](auto /*Y*/, auto /*T*/) {});
  }
  basis.truncate(0);
  return basis;
}

template <class Scalar>
Arm<Scalar> published(Index block) {
  return [=](Session& session, const Problem<Scalar>& p) {
    const auto X = copy_of(p.A);
    const auto basis = std::make_shared<detail::Reflectors<Scalar>>(
        touched_basis<Scalar>(session, p.m(), block, baseline_capacity(p, block)));
    const double seconds = session.seconds([&] {
      penke_herten(session.backend(), ref(X), p.tolerance, block, !p.subtraction_can_stop(),
                   *basis);
    });
    return Timing{seconds, basis->size(), [&session, p, X, basis] {
                    const Matrix<Scalar> Q("Q", p.m(), basis->size());
                    basis->form(session.backend(), 0, ref(Q));
                    return true_error(session, p.A, ref(Q), ref(X).row_range(0, basis->size()));
                  }};
  };
}

template <class Scalar>
Arm<Scalar> gram_schmidt(Index block) {
  return [=](Session& session, const Problem<Scalar>& p) {
    const Matrix<Scalar> Q("Q", p.m(), baseline_capacity(p, block));
    const Matrix<Scalar> B("B", baseline_capacity(p, block), p.n());
    Index r = 0;
    const double seconds = session.seconds(
        [&] { r = rand_qb_ei(session.backend(), ref(p.A), p.tolerance, block, ref(Q), ref(B)); });
    return Timing{seconds, r, [&session, p, Q, B, r] {
                    return true_error(session, p.A, ref(Q).col_range(0, r), ref(B).row_range(0, r));
                  }};
  };
}

/// The provider's whole SVD of a square matrix, cut at the optimal rank.
template <class Scalar>
Timing full_svd(Session& session, const Problem<Scalar>& p) {
  const auto X = copy_of(p.A);
  const Matrix<Scalar> U("U", p.n(), p.n());
  const Matrix<Scalar> Vh("Vh", p.n(), p.n());
  const Matrix<detail::Real<Scalar>> S("S", p.n(), 1);
  const double seconds = session.seconds(
      [&] { session.backend().provider<Scalar>().svd(ref(X), ref(U), ref(S), ref(Vh)); });
  const Index r = p.k + 1;  // At k the error equals the tolerance, but for rounding.
  return {seconds, r, [&session, p, U, S, Vh, r] {
            session.backend().kernels<Scalar>().scale_rows(ref(S), ref(Vh));
            return true_error(session, p.A, ref(U).col_range(0, r), ref(Vh).row_range(0, r));
          }};
}

}  // namespace rangeholder::bench
