// A reduced model of the heat equation, u' = -K u + f(t), on the unit square.
//
// Two heaters sit in the plate. We solve one schedule of them in full, take a POD basis U of the
// snapshots, and solve another schedule in that basis: a' = -(U^T K U) a + U^T f(t), u ~ U a.

#include <mpi.h>

#include <Tpetra_Core.hpp>
#include <Tpetra_CrsMatrix.hpp>
#include <Tpetra_Vector.hpp>
#include <array>
#include <cmath>
#include <cstdio>
#include <rangeholder/tpetra.hpp>

namespace rh = rangeholder;

namespace {

using Map = Tpetra::Map<>;
using Sparse = Tpetra::CrsMatrix<double>;
using Vector = Tpetra::Vector<double>;
using Vectors = Tpetra::MultiVector<double>;
using Point = Map::global_ordinal_type;
using Schedule = std::array<double, 2> (*)(double time);

constexpr int side = 96;
constexpr int steps = 200;
constexpr double h = 1.0 / (side + 1);
constexpr double dt = 1e-3;

/// I + dt K, for the five-point Laplacian K with a cold edge: one step of backward Euler.
Teuchos::RCP<Sparse> step_matrix(const Teuchos::RCP<const Map>& map) {
  auto M = Teuchos::rcp(new Sparse(map, 5));
  for (Point p = map->getMinGlobalIndex(); p <= map->getMaxGlobalIndex(); ++p) {
    const auto add = [&](bool inside, Point q, double value) {
      if (inside) M->insertGlobalValues(p, 1, &value, &q);
    };
    const double coupling = dt / (h * h);
    add(true, p, 1 + 4 * coupling);
    add(p % side > 0, p - 1, -coupling);
    add(p % side < side - 1, p + 1, -coupling);
    add(p / side > 0, p - side, -coupling);
    add(p / side < side - 1, p + side, -coupling);
  }
  M->fillComplete();
  return M;
}

Vectors heaters(const Teuchos::RCP<const Map>& map) {
  Vectors F(map, 2);
  for (Point p = map->getMinGlobalIndex(); p <= map->getMaxGlobalIndex(); ++p) {
    const std::lldiv_t cell = std::lldiv(p, side);
    const double x = h * static_cast<double>(cell.rem + 1);
    const double y = h * static_cast<double>(cell.quot + 1);
    F.replaceGlobalValue(p, 0, std::exp(-200 * (std::pow(x - 0.3, 2) + std::pow(y - 0.3, 2))));
    F.replaceGlobalValue(p, 1, std::exp(-200 * (std::pow(x - 0.7, 2) + std::pow(y - 0.6, 2))));
  }
  return F;
}

/// Conjugate gradients, from the x given.
void solve(const Sparse& M, const Vector& b, Vector& x) {
  Vector r(b, Teuchos::Copy);
  Vector Mp(b.getMap());
  M.apply(x, r, Teuchos::NO_TRANS, -1, 1);
  Vector p(r, Teuchos::Copy);
  const double goal = 1e-24 * b.dot(b);
  for (double squares = r.dot(r); squares > goal;) {
    M.apply(p, Mp);
    const double step = squares / p.dot(Mp);
    x.update(step, p, 1);
    r.update(-step, Mp, 1);
    const double before = std::exchange(squares, r.dot(r));
    p.update(1, r, squares / before);
  }
}

/// Every state from u = 0. `advance(b, u)` solves (I + dt K) u = b, in full or in the basis.
template <class Advance>
Vectors simulate(const Vectors& F, Schedule schedule, const Advance& advance) {
  Vectors states(F.getMap(), steps);
  Vector u(F.getMap());
  for (int step = 0; step < steps; ++step) {
    const auto power = schedule((step + 1) * dt);
    Vector b(u, Teuchos::Copy);
    b.update(dt * power[0], *F.getVector(0), dt * power[1], *F.getVector(1), 1);
    advance(b, u);
    states.getVectorNonConst(step)->assign(u);
  }
  return states;
}

double frobenius_norm(const Vectors& X) {
  Teuchos::Array<double> norms(static_cast<long>(X.getNumVectors()));
  X.norm2(norms());
  double squares = 0;
  for (const double norm : norms) squares += norm * norm;
  return std::sqrt(squares);
}

/// The relative error of the reduced model in the basis U, against the states of the full one.
double reduced_error(rh::Context<>& ctx, const Sparse& M, const Vectors& F, const Vectors& U,
                     Schedule schedule, const Vectors& full) {
  const std::size_t rank = U.getNumVectors();
  const auto small =
      Teuchos::rcp(new Map(rank, 0, U.getMap()->getComm(), Tpetra::LocallyReplicated));
  Vectors MU(U.getMap(), rank);
  Vectors small_M(small, rank);
  Vectors small_F(small, 2);
  M.apply(U, MU);
  small_M.multiply(Teuchos::TRANS, Teuchos::NO_TRANS, 1, U, MU, 0);
  small_F.multiply(Teuchos::TRANS, Teuchos::NO_TRANS, 1, U, F, 0);

  const auto qr = rh::householder_qr(ctx, rh::tpetra::local_rows(small_M));
  const Vectors states = simulate(small_F, schedule, [&](const Vector& b, Vector& a) {
    qr.solve(ctx, rh::tpetra::local_rows(b), a.getLocalViewDevice(Tpetra::Access::OverwriteAll));
  });
  Vectors error(full, Teuchos::Copy);
  error.multiply(Teuchos::NO_TRANS, Teuchos::NO_TRANS, -1, U, states, 1);
  return frobenius_norm(error) / frobenius_norm(full);
}

bool run() {
  const auto comm = Tpetra::getDefaultComm();
  const auto map = Teuchos::rcp(new Map(side * side, 0, comm));
  const auto M = step_matrix(map);
  const Vectors F = heaters(map);
  const auto in_full = [&](const Vector& b, Vector& u) { solve(*M, b, u); };
  const Schedule training = [](double t) {
    return std::array{t < 0.05 ? 1.0 : 0.0, t > 0.1 ? 1.0 : 0.0};
  };
  const Schedule unseen = [](double t) { return std::array{1 + std::sin(90 * t), 10 * t}; };
  const Vectors snapshots = simulate(F, training, in_full);
  const Vectors truth = simulate(F, unseen, in_full);

  const bool prints = comm->getRank() == 0;
  if (prints) {
    std::printf("%d unknowns, %d snapshots, %d processes\n", side * side, steps, comm->getSize());
    std::printf("tolerance  rank  error of the basis  error of the reduced model\n");
  }
  rh::Context<> ctx;
  bool good = true;
  for (const double tolerance : {1e-2, 1e-4, 1e-6, 1e-8}) {
    const auto pod = rh::tpetra::svd(ctx, snapshots, rh::relative(tolerance));
    const Vectors& U = *pod.u;  // on the snapshots' map
    const double error = reduced_error(ctx, *M, F, U, unseen, truth);
    if (prints) {
      std::printf("%9.0e  %4ld  %18.2e  %26.2e\n", tolerance, static_cast<long>(pod.rank),
                  pod.error, error);
    }
    good = good && pod.converged() && error < 100 * tolerance;
  }
  return good;
}

}  // namespace

int main(int argc, char** argv) {
  // Tpetra would start MPI without asking it to allow Kokkos's threads.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  bool good = false;
  {
    const Tpetra::ScopeGuard tpetra(&argc, &argv);
    good = run();
  }
  MPI_Finalize();
  return good ? 0 : 1;
}
