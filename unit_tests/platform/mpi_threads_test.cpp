// MPI starts once in a process, so this program is run once for each suite. Its argument names the
// level of thread support.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <future>
#include <rangeholder/mpi.hpp>
#include <string>

#include "backend/processes.hpp"

namespace {

const char* pretended_version = nullptr;
bool pretends_two_nodes = false;

}  // namespace

// MPI's profiling interface lets the test stand between the library and MPI.
// NOLINTBEGIN(readability-*)
int MPI_Get_library_version(char* version, int* length) {
  if (pretended_version == nullptr) return PMPI_Get_library_version(version, length);
  *length = std::snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", pretended_version);
  return MPI_SUCCESS;
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm* node) {
  if (!pretends_two_nodes) return PMPI_Comm_split_type(comm, type, key, info, node);
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return MPI_Comm_split(comm, rank == 0 ? 0 : 1, key, node);
}
// NOLINTEND(readability-*)

namespace rangeholder {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

template <class Body>
void on_another_thread(const Body& body) {
  std::async(std::launch::async, body).get();
}

void expect_sum_over_processes(const Distribution& rows) {
  double one = 1;
  rows.processes()->sum(&one, 1);
  EXPECT_EQ(one, rows.processes()->count());
}

void expect_other_threads_refused() {
  const auto refuses = ThrowsMessage<Unsupported>(HasSubstr("MPI_THREAD_SERIALIZED"));
  EXPECT_THAT([] { on_another_thread([] { by_rows(MPI_COMM_WORLD); }); }, refuses);
  const Distribution rows = by_rows(MPI_COMM_WORLD);
  EXPECT_THAT([&] { on_another_thread([&] { expect_sum_over_processes(rows); }); }, refuses);
  expect_sum_over_processes(rows);
}

TEST(Single, OpenMpiAndMpichWorkFromTheMainThreadOnly) {
  for (const char* version : {"Open MPI v4.1.4, package: Debian", "MPICH Version:\t4.0.2"}) {
    pretended_version = version;
    expect_other_threads_refused();
  }
}

TEST(Single, AnotherMpiIsRefusedOnEveryProcessBesideThreads) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  pretended_version = rank == 1 ? "Another MPI 1.0" : "Open MPI v4.1.4";
  if (Kokkos::DefaultHostExecutionSpace().concurrency() == 1) {
    expect_sum_over_processes(by_rows(MPI_COMM_WORLD));
    return;
  }
  const auto refuses = ThrowsMessage<Unsupported>(HasSubstr("MPI_THREAD_FUNNELED"));
  EXPECT_THAT([] { by_rows(MPI_COMM_WORLD); }, refuses);
  pretended_version = "Another MPI 1.0";
  EXPECT_THAT([] { by_rows(MPI_COMM_SELF); }, refuses);
}

TEST(Funneled, AnyMpiWorksFromTheMainThreadOnly) {
  pretended_version = "Another MPI 1.0";
  expect_other_threads_refused();
}

TEST(Funneled, EachProcessCountsThoseOnItsNode) {
  pretends_two_nodes = true;
  const Distribution apart = by_rows(MPI_COMM_WORLD);
  pretends_two_nodes = false;
  const detail::Processes& processes = *apart.processes();
  EXPECT_EQ(processes.on_this_node(), processes.rank() == 0 ? 1 : processes.count() - 1);
  EXPECT_THAT(by_rows(MPI_COMM_WORLD).processes()->on_this_node(),
              testing::AllOf(testing::Ge(1), testing::Le(processes.count())));
}

TEST(Serialized, AnotherThreadWorks) {
  on_another_thread([] { expect_sum_over_processes(by_rows(MPI_COMM_WORLD)); });
}

}  // namespace
}  // namespace rangeholder

int main(int argc, char** argv) {
  const std::string suite = argc > 1 ? argv[1] : "Single";
  int level = MPI_THREAD_SINGLE;
  if (suite == "Funneled") level = MPI_THREAD_FUNNELED;
  if (suite == "Serialized") level = MPI_THREAD_SERIALIZED;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, level, &provided);
  GTEST_FLAG_SET(filter, suite + ".*");
  testing::InitGoogleTest(&argc, argv);
  int status = 0;
  if (provided == level) {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    status = RUN_ALL_TESTS();
  } else {
    std::puts("Skipped: this MPI provides another level");
  }
  MPI_Finalize();
  return status;
}
