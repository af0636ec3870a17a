// The tall case, sharded by rows over all processes, against process 0 alone while the others
// sleep. Rounds alternate, and the speed-up is the median of their ratios.

#include <chrono>
#include <rangeholder/mpi.hpp>
#include <thread>

#include "matrices.hpp"
#include "panel_times.hpp"
#include "unit_tests/mpi/traffic.hpp"

namespace rangeholder::bench {
namespace {

/// Waits without spinning, which would take cycles from a neighbour on the same core.
void sleep_until_all_arrive() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; done == 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

double over_all(double value, MPI_Op op) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
  return value;
}

class Scaling {
 public:
  Scaling() {
    int processes = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &process_);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    whole_ = of_best_rank<double>(session_, m, n, k, tolerance);
    const Kokkos::pair<Index, Index> own(m * process_ / processes, m * (process_ + 1) / processes);
    shard_ = Matrix<double>("shard", own.second - own.first, n);
    Kokkos::deep_copy(shard_, Kokkos::subview(whole_, own, Kokkos::ALL));
    if (process_ > 0) whole_ = {};
    if (process_ == 0) {
      std::printf("%s, %d processes of %d threads\n", session_.ctx().description().c_str(),
                  processes, Exec().concurrency());
    }
  }

  /// call(distribution, A, A's copy) returns Q and B. Returns whether they meet the tolerance.
  template <class Call>
  bool compare(const char* name, const Call& call) {
    std::vector<double> alone;
    std::vector<double> shared;
    std::vector<double> ratios;
    double error = 0;
    for (int round = 0; round <= 9; ++round) {
      const double one = process_ == 0 ? timed(call, {}, whole_).first : 0;
      sleep_until_all_arrive();
      const auto [all, own_error] = timed(call, rows_, shard_);
      error = own_error;
      const double slowest = over_all(all, MPI_MAX);
      if (round == 0) continue;  // It warms the scratch memory.
      alone.push_back(one);
      shared.push_back(slowest);
      ratios.push_back(one / slowest);
    }
    const double squares = detail::sum_squares(session_.backend(), ref(shard_), 1);
    error = std::sqrt(over_all(error * error * squares, MPI_SUM) / over_all(squares, MPI_SUM));
    if (process_ == 0) {
      std::printf("%-12s alone %.3f s, sharded %.3f s, speed-up %.2f, true error %.2e\n", name,
                  median(alone), median(shared), median(ratios), error);
      std::printf("%12s %d collectives of %ld words, %d roll calls, %ld words down the tree\n", "",
                  sent_.collectives, sent_.collective_words, sent_.synchronizes, sent_.sent_words);
    }
    return error <= tolerance;
  }

  void compare_panels() {
    detail::collectively(session_.backend(), rows_.processes(), [&] {
      constexpr Index own_rows = 8192;
      const detail::Axis rows = rows_.processes() != nullptr ? rows_.processes()->shard(own_rows)
                                                             : detail::Axis(own_rows);
      for (const Index width : panel_widths) {
        const double in_double = gram_over_householder<double>(session_, rows, width);
        const double in_float = gram_over_householder<float>(session_, rows, width);
        if (process_ == 0) {
          std::printf("Gram panel over TSQR at width %3ld: double %.2f, float %.2f\n",
                      static_cast<long>(width), in_double, in_float);
        }
      }
    });
  }

  Context<>& ctx() { return session_.ctx(); }

  static constexpr double tolerance = 1e-6;

 private:
  template <class Call>
  std::pair<double, double> timed(const Call& call, const Distribution& where,
                                  const Matrix<double>& A) {
    const auto copy = copy_of(A);
    Kokkos::fence();
    if (where.shards_rows()) MPI_Barrier(MPI_COMM_WORLD);
    test::traffic = {};
    const Kokkos::Timer timer;
    const auto f = call(where, copy);
    Kokkos::fence();
    const double seconds = timer.seconds();
    sent_ = test::traffic;
    return {seconds, where.shards_rows() ? true_error(session_, A, f) : 0};
  }

  static constexpr Index m = 65536;
  static constexpr Index n = 1024;
  static constexpr Index k = 128;

  Session session_;
  test::Traffic sent_;
  int process_ = 0;
  Distribution rows_ = by_rows(MPI_COMM_WORLD);
  Matrix<double> whole_;
  Matrix<double> shard_;
};

bool run() {
  Scaling scaling;
  scaling.compare_panels();
  Context<>& ctx = scaling.ctx();
  const Target target = relative(Scaling::tolerance);
  using A = const Matrix<double>&;
  using Where = const Distribution&;
  return scaling.compare("qb", [&](Where where, A a) { return qb(ctx, where, a, target); }) &&
         scaling.compare("qb_in_place",
                         [&](Where where, A a) { return qb_in_place(ctx, where, a, target); }) &&
         scaling.compare("svd", [&](Where where, A a) { return svd(ctx, where, a, target); });
}

}  // namespace
}  // namespace rangeholder::bench

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  Kokkos::initialize(argc, argv);
  const bool accurate = rangeholder::bench::run();
  Kokkos::finalize();
  MPI_Finalize();
  return accurate ? 0 : 1;
}
