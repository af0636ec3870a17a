// Compresses the interactions 1 / |x - y| between two clouds of points, as a fast multipole or
// hierarchical-matrix code would, and checks each result against the matrix itself.
//
//   kernel_matrix [POINTS]

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <rangeholder/rangeholder.hpp>

namespace rh = rangeholder;
using Matrix = rh::Matrix<double>;

namespace {

/// Coordinate `axis` of point i of a low-discrepancy sequence in the unit cube.
KOKKOS_INLINE_FUNCTION double coordinate(int i, int axis) {
  double step = 1;
  for (int a = 0; a <= axis; ++a) step /= 1.2207440846057595;
  return ::fmod(0.5 + step * i, 1.0);
}

/// Two unit cubes of points, with a gap of a quarter between them.
Matrix kernel_matrix(int points) {
  Matrix A("A", points, points);
  const Matrix x("x", 3, 2 * points);
  Kokkos::parallel_for(
      2 * points, KOKKOS_LAMBDA(int i) {
        for (int axis = 0; axis < 3; ++axis) x(axis, i) = coordinate(i, axis);
        if (i >= points) x(0, i) += 1.25;
      });
  Kokkos::parallel_for(
      points, KOKKOS_LAMBDA(int j) {
        for (int i = 0; i < points; ++i) {
          double squares = 0;
          for (int axis = 0; axis < 3; ++axis) {
            const double d = x(axis, i) - x(axis, points + j);
            squares += d * d;
          }
          A(i, j) = 1 / ::sqrt(squares);
        }
      });
  return A;
}

/// |A - QB|_F, by plain loops that do not use the library.
double residual(const Matrix& A, const Matrix& Q, const Matrix& B) {
  constexpr int run = 64;
  const int m = A.extent_int(0);
  const int n = A.extent_int(1);
  double squares = 0;
  Kokkos::parallel_reduce((m + run - 1) / run * n,
                          KOKKOS_LAMBDA(int item, double& sum) {
                            const int j = item % n;
                            const int first = item / n * run;
                            const int rows = m - first < run ? m - first : run;
                            Kokkos::Array<double, run> r{};
                            for (int i = 0; i < rows; ++i) r[i] = A(first + i, j);
                            for (int k = 0; k < Q.extent_int(1); ++k) {
                              const double b = B(k, j);
                              for (int i = 0; i < rows; ++i) r[i] -= Q(first + i, k) * b;
                            }
                            for (int i = 0; i < rows; ++i) sum += r[i] * r[i];
                          },
                          squares);
  return std::sqrt(squares);
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int points = argc > 1 ? std::atoi(argv[1]) : 4000;
  if (points < 1 || points > 40000) {
    std::fputs("usage: kernel_matrix [POINTS], from 1 to 40000\n", stderr);
    return 2;
  }
  const Matrix A = kernel_matrix(points);
  const double norm = residual(A, Matrix(), Matrix());
  std::printf("1 / |x - y| between two clouds of %d points\n\n", points);
  std::printf("tolerance   rank   reported error        true error   seconds\n");

  rh::Context<> ctx;
  bool all_met = true;
  for (const double tolerance : {1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12}) {
    const Kokkos::Timer timer;
    const auto f = rh::qb(ctx, A, rh::relative(tolerance));
    ctx.exec().fence();
    const double seconds = timer.seconds();
    const double truth = residual(A, f.q(ctx), f.b()) / norm;
    std::printf("%9.0e %6d   %.2e %-10s   %10.2e %9.3f\n", tolerance, static_cast<int>(f.rank()),
                f.error(), rh::to_string(f.error_kind()), truth, seconds);
    all_met = all_met && f.converged() && truth <= tolerance;
  }
  return all_met ? 0 : 1;
}
