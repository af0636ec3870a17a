#include "mpi/world.hpp"

#include <algorithm>

namespace rangeholder::test {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

std::vector<Dense> from_each(const Dense& X) {
  std::vector<Dense> all;
  for (int root = 0; root < world_size(); ++root) {
    std::array<Index, 2> shape{X.rows, X.cols};
    MPI_Bcast(shape.data(), 2, MPI_INT64_T, root, MPI_COMM_WORLD);
    Dense& copy = all.emplace_back(root == world_rank() ? X : Dense(shape[0], shape[1]));
    MPI_Bcast(copy.entries.data(), static_cast<int>(2 * copy.entries.size()), MPI_DOUBLE, root,
              MPI_COMM_WORLD);
  }
  return all;
}

Dense stacked(const Dense& X) {
  Dense sideways(X.cols, 0);
  for (const Dense& part : from_each(X)) sideways = beside(sideways, adjoint(part));
  return adjoint(sideways);
}

Dense replicated(const Dense& X) {
  for (const Dense& copy : from_each(X)) EXPECT_TRUE(copy == X) << "the processes' copies differ";
  return X;
}

Split Split::even(Index size) {
  Split split;
  for (int rank = 0; rank <= world_size(); ++rank)
    split.edges_.push_back(size * rank / world_size());
  return split;
}

Split Split::all_on_first(Index size) {
  Split split;
  split.edges_.assign(world_size() + 1, size);
  split.edges_.front() = 0;
  return split;
}

Split Split::ragged(Generator& random, Index size) {
  Split split;
  split.edges_ = {0, size};
  for (int rank = 1; rank < world_size(); ++rank) {
    const Index few = std::min(random.integer(0, 3) * random.integer(0, 3), size);
    const Index anywhere = random.integer(0, size);
    split.edges_.push_back(std::array{few, size - few, anywhere}.at(random.integer(0, 2)));
  }
  std::sort(split.edges_.begin(), split.edges_.end());
  return split;
}

}  // namespace rangeholder::test
