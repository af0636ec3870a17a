// A reduced model of the plate in heat_plate.hpp.
//
// While the full model runs, one stream finds modes U of the temperature, with U^T M U = I, and
// another finds modes W of the radiation. DEIM picks points P at which W can be fitted. With u ~ U
// a, a step of the reduced model then touches nothing of the mesh's size:
//
//     U^T (M + dt K) U a_new = a + dt (U^T M F p - U^T M W (P^T W)^-1 (P^T U a)^4)
//
// It is compared with the full model under a schedule of the heaters that the streams have not
// seen.

#include <mpi.h>

#include <Tpetra_Core.hpp>
#include <cstdio>
#include <rangeholder/tpetra.hpp>

#include "heat_plate.hpp"

namespace rh = rangeholder;

namespace heat {
namespace {

/// X^T Y, which every process gets.
Vectors inner(const Vectors& X, const Vectors& Y) {
  const auto comm = X.getMap()->getComm();
  Vectors product(Teuchos::rcp(new Map(X.getNumVectors(), 0, comm, Tpetra::LocallyReplicated)),
                  Y.getNumVectors());
  product.multiply(Teuchos::TRANS, Teuchos::NO_TRANS, 1, X, Y, 0);
  return product;
}

Vectors applied(const Sparse& A, const Vectors& X) {
  Vectors Y(X.getMap(), X.getNumVectors());
  A.apply(X, Y);
  return Y;
}

double norm_in(const Sparse& M, const Vectors& X) {
  Teuchos::Array<double> squares(static_cast<long>(X.getNumVectors()));
  X.dot(applied(M, X), squares());
  double sum = 0;
  for (const double square : squares) sum += square;
  return std::sqrt(sum);
}

/// The columns of the identity at these points.
Vectors selection(const Teuchos::RCP<const Map>& map, const std::vector<Point>& points) {
  Vectors P(map, points.size());
  for (std::size_t j = 0; j < points.size(); ++j) {
    if (map->isNodeGlobalElement(points[j])) P.replaceGlobalValue(points[j], j, 1);
  }
  return P;
}

/// The coefficients a of the reduced model at every step.
Vectors simulate_reduced(rh::Context<>& ctx, const Plate& plate, const Vectors& U, const Vectors& W,
                         Schedule schedule) {
  const std::vector<Point> points = rh::tpetra::deim(ctx, W);
  const Vectors P = selection(plate.map, points);
  const Vectors MU = applied(*plate.mass, U);
  const Vectors F = inner(MU, plate.F);
  const Vectors W_in_U = inner(MU, W);
  const Vectors U_at_points = inner(P, U);
  const auto fit = rh::householder_qr(ctx, rh::tpetra::local_rows(inner(P, W)));
  const auto implicit =
      rh::householder_qr(ctx, rh::tpetra::local_rows(inner(U, applied(*plate.step_matrix, U))));
  const auto solve_by = [&](const auto& qr, const Vector& b, Vector& x) {
    qr.solve(ctx, rh::tpetra::local_rows(b), x.getLocalViewDevice(Tpetra::Access::OverwriteAll));
  };

  Vectors states(F.getMap(), steps);
  Vector a(F.getMap());
  Vector sampled(U_at_points.getMap());
  for (int step = 0; step < steps; ++step) {
    const auto power = schedule((step + 1) * dt);
    sampled.multiply(Teuchos::NO_TRANS, Teuchos::NO_TRANS, 1, U_at_points, a, 0);
    solve_by(fit, radiation(sampled), sampled);
    Vector b(a, Teuchos::Copy);
    b.multiply(Teuchos::NO_TRANS, Teuchos::NO_TRANS, -dt, W_in_U, sampled, 1);
    b.update(dt * power[0], *F.getVector(0), dt * power[1], *F.getVector(1), 1);
    solve_by(implicit, b, a);
    states.getVectorNonConst(step)->assign(a);
  }
  return states;
}

const std::array<Schedule, 2> training = {
    [](double t) { return std::array{t < 0.07 || t > 0.15 ? 2.0 : 0.0, t > 0.1 ? 2.0 : 0.0}; },
    [](double t) { return std::array{10 * t, 1 + std::cos(60 * t)}; }};
const Schedule unseen = [](double t) { return std::array{1 + std::sin(90 * t), 10 * t}; };

/// Builds the model at one tolerance, and returns its relative error in the norm of M.
double model_error(rh::Context<>& ctx, const Plate& plate, const Vectors& truth, double tolerance) {
  rh::StreamingSettings settings;
  settings.keep_v = false;
  rh::tpetra::StreamingSvd<Vectors> states(plate.map, rh::relative(tolerance), settings);
  rh::tpetra::StreamingSvd<Vectors> losses(plate.map, rh::relative(tolerance), settings);
  states.set_inner_product(ctx, plate.mass);
  for (const Schedule schedule : training) {
    plate.simulate(schedule, [&](int /*step*/, const Vector& u) {
      states.append(ctx, u);
      losses.append(ctx, radiation(u));
    });
  }
  const auto pod = states.svd(ctx);  // *pod.u is on the plate's map
  const auto nonlinear = losses.svd(ctx);

  Vectors difference(truth, Teuchos::Copy);
  difference.multiply(Teuchos::NO_TRANS, Teuchos::NO_TRANS, -1, *pod.u,
                      simulate_reduced(ctx, plate, *pod.u, *nonlinear.u, unseen), 1);
  const double error = norm_in(*plate.mass, difference) / norm_in(*plate.mass, truth);
  if (plate.map->getComm()->getRank() == 0) {
    std::printf("%9.0e  %5ld  %6ld  %18.2e  %18.2e\n", tolerance, static_cast<long>(pod.rank),
                static_cast<long>(nonlinear.rank), pod.error, error);
  }
  return pod.converged() && nonlinear.converged() ? error : HUGE_VAL;
}

bool run() {
  const auto comm = Tpetra::getDefaultComm();
  const Plate plate{Teuchos::rcp(new Map(side * side, 0, comm))};
  Vectors truth(plate.map, steps);
  plate.simulate(unseen,
                 [&](int step, const Vector& u) { truth.getVectorNonConst(step)->assign(u); });
  if (comm->getRank() == 0) {
    std::printf("%d unknowns, %zu snapshots, %d processes\n", side * side, training.size() * steps,
                comm->getSize());
    std::printf("tolerance  modes  points  error of the modes  error of the model\n");
  }
  rh::Context<> ctx;
  bool good = true;
  for (const double tolerance : {1e-2, 1e-4, 1e-6})
    good = model_error(ctx, plate, truth, tolerance) < 100 * tolerance && good;
  return good;
}

}  // namespace
}  // namespace heat

int main(int argc, char** argv) {
  // Tpetra would start MPI without asking it to allow Kokkos's threads.
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  bool good = false;
  {
    const Tpetra::ScopeGuard tpetra(&argc, &argv);
    good = heat::run();
  }
  MPI_Finalize();
  return good ? 0 : 1;
}
