// A matrix whose rows are spread over the processes. Run it with mpirun.

#include <cstdio>
#include <rangeholder/mpi.hpp>

namespace rh = rangeholder;

namespace {

/// This process's rows of a smooth kernel.
rh::Matrix<double> my_rows(int process, int processes) {
  const rh::Index rows = 20000;
  const rh::Index cols = 500;
  const rh::Index first = rows * process / processes;
  const rh::Matrix<double> A("A", rows * (process + 1) / processes - first, cols);
  Kokkos::parallel_for(
      "fill", A.extent(0), KOKKOS_LAMBDA(rh::Index i) {
        for (rh::Index j = 0; j < cols; ++j) {
          const double gap = static_cast<double>(first + i) / rows - static_cast<double>(j) / cols;
          A(i, j) = 1 / (1 + 100 * gap * gap);
        }
      });
  return A;
}

bool run() {
  int process = 0;
  int processes = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  const auto A = my_rows(process, processes);

  rh::Context<> ctx;
  const rh::Distribution rows = rh::by_rows(MPI_COMM_WORLD);
  const auto f = rh::svd(ctx, rows, A, rh::relative(1e-8));  // A is this process's rows
  const auto U = f.u();                                      // this process's rows of U
  const auto V = f.v();                                      // all of V

  std::printf("process %d has %zu rows of U and %zu of V, at rank %ld with error %.2e\n", process,
              U.extent(0), V.extent(0), static_cast<long>(f.rank()), f.error());
  return f.converged();
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  Kokkos::initialize(argc, argv);
  const bool converged = run();
  Kokkos::finalize();
  MPI_Finalize();
  return converged ? 0 : 1;
}
