// MPI's profiling interface lets a program stand between the library and MPI.

#include "traffic.hpp"

#include <mpi.h>

using rangeholder::test::traffic;

// NOLINTBEGIN(readability-*)
int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  if (op == MPI_MAX && count == 3) {
    ++traffic.synchronizes;
  } else {
    ++traffic.collectives;
    traffic.collective_words += count;
  }
  return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Bcast(void* data, int bytes, MPI_Datatype type, int root, MPI_Comm comm) {
  ++traffic.collectives;
  traffic.collective_words += bytes / 8;
  return PMPI_Bcast(data, bytes, type, root, comm);
}

int MPI_Send(const void* data, int bytes, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  traffic.sent_words += bytes / 8;
  return PMPI_Send(data, bytes, type, to, tag, comm);
}
// NOLINTEND(readability-*)
