#pragma once

// The full model: a square plate with a cold edge and two heaters, which also loses heat by
// radiation.
//
//     M u' = -K u + M (F p(t) - u^4)
//
// M and K are the mass and stiffness matrices of bilinear elements on a graded mesh, and p(t) is
// the heaters' power. A step solves (M + dt K) u_new = M (u + dt (F p - u^4)).

#include <Tpetra_CrsMatrix.hpp>
#include <Tpetra_Vector.hpp>
#include <array>
#include <cmath>
#include <utility>

namespace heat {

using Map = Tpetra::Map<>;
using Sparse = Tpetra::CrsMatrix<double>;
using Vector = Tpetra::Vector<double>;
using Vectors = Tpetra::MultiVector<double>;
using Point = Map::global_ordinal_type;
using Schedule = std::array<double, 2> (*)(double time);

constexpr int side = 64;
constexpr int steps = 200;
constexpr double dt = 1e-3;

/// The place of mesh line i. Lines -1 and `side` are the edges.
inline double place(Point i) {
  const double s = static_cast<double>(i + 1) / (side + 1);
  return s * (1 + s) / 2;
}

/// The entries (i, j) of the mass and the stiffness matrix in one dimension, for |i - j| <= 1.
inline std::pair<double, double> entries(Point i, Point j) {
  const double h = std::abs(place(j) - place(i));
  if (i != j) return {h / 6, -1 / h};
  const double left = place(i) - place(i - 1);
  const double right = place(i + 1) - place(i);
  return {(left + right) / 3, 1 / left + 1 / right};
}

/// M + weight K.
inline Teuchos::RCP<Sparse> assemble(const Teuchos::RCP<const Map>& map, double weight) {
  auto A = Teuchos::rcp(new Sparse(map, 9));
  for (Point p = map->getMinGlobalIndex(); p <= map->getMaxGlobalIndex(); ++p) {
    for (int k = 0; k < 9; ++k) {
      const Point x = p % side + k % 3 - 1;
      const Point y = p / side + k / 3 - 1;
      if (x < 0 || x >= side || y < 0 || y >= side) continue;
      const auto [mx, kx] = entries(p % side, x);
      const auto [my, ky] = entries(p / side, y);
      const double value = mx * my + weight * (kx * my + mx * ky);
      const Point q = x + side * y;
      A->insertGlobalValues(p, 1, &value, &q);
    }
  }
  A->fillComplete();
  return A;
}

inline Vectors heaters(const Teuchos::RCP<const Map>& map) {
  Vectors F(map, 2);
  for (Point p = map->getMinGlobalIndex(); p <= map->getMaxGlobalIndex(); ++p) {
    const auto bump = [&](double x, double y) {
      return 1000 *
             std::exp(-200 * (std::pow(place(p % side) - x, 2) + std::pow(place(p / side) - y, 2)));
    };
    F.replaceGlobalValue(p, 0, bump(0.3, 0.3));
    F.replaceGlobalValue(p, 1, bump(0.7, 0.6));
  }
  return F;
}

/// u^4, entry by entry.
inline Vector radiation(const Vector& u) {
  Vector square(u.getMap());
  Vector fourth(u.getMap());
  square.elementWiseMultiply(1, u, u, 0);
  fourth.elementWiseMultiply(1, square, square, 0);
  return fourth;
}

/// Conjugate gradients, from the x given.
inline void solve(const Sparse& A, const Vector& b, Vector& x) {
  Vector r(b, Teuchos::Copy);
  Vector Ap(b.getMap());
  A.apply(x, r, Teuchos::NO_TRANS, -1, 1);
  Vector p(r, Teuchos::Copy);
  const double goal = 1e-24 * b.dot(b);
  for (double squares = r.dot(r); squares > goal;) {
    A.apply(p, Ap);
    const double step = squares / p.dot(Ap);
    x.update(step, p, 1);
    r.update(-step, Ap, 1);
    const double before = std::exchange(squares, r.dot(r));
    p.update(1, r, squares / before);
  }
}

struct Plate {
  Teuchos::RCP<const Map> map;
  Teuchos::RCP<Sparse> mass = assemble(map, 0);
  Teuchos::RCP<Sparse> step_matrix = assemble(map, dt);
  Vectors F = heaters(map);

  /// Runs from u = 0, and calls observe(step, u) after each step.
  template <class Observe>
  void simulate(Schedule schedule, const Observe& observe) const {
    Vector u(map);
    Vector b(map);
    for (int step = 0; step < steps; ++step) {
      const auto power = schedule((step + 1) * dt);
      Vector next = radiation(u);
      next.update(1, u, -dt);
      next.update(dt * power[0], *F.getVector(0), dt * power[1], *F.getVector(1), 1);
      mass->apply(next, b);
      solve(*step_matrix, b, u);
      observe(step, u);
    }
  }
};

}  // namespace heat
