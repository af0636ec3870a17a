#pragma once

// Distributions over MPI. Link rangeholder::mpi.
//
// Making one is collective, and duplicates the communicator, so the library's messages never meet
// yours. Keep it for many calls. One thread at a time may use it and the results that share it.

#include <mpi.h>

#include <rangeholder/rangeholder.hpp>

namespace rangeholder {

/// How a device's memory reaches MPI. A context on the host ignores it.
enum class DeviceBuffers {
  /// `direct` if MPI says on every process that it is CUDA-aware, unless Kokkos allocates by
  /// cudaMallocAsync. Otherwise it is `staged`.
  automatic,
  staged,  ///< Through pinned host memory, which any MPI can send.
  direct,  ///< MPI is given device pointers, so it must be GPU-aware.
};

/// Each process holds some rows of A, or none. Q and U are sharded alike, and every process gets
/// all of B, R and V. It suits a tall matrix.
///
/// Throws InvalidArgument if MPI is not running, or for a null communicator or an
/// intercommunicator. Throws Unsupported if MPI's thread level does not allow the call.
Distribution by_rows(MPI_Comm comm, DeviceBuffers buffers = DeviceBuffers::automatic);

/// Each process holds some columns of A, or none. B's columns and V's rows are sharded alike, and
/// every process gets all of Q and U. It suits a wide matrix.
Distribution by_columns(MPI_Comm comm, DeviceBuffers buffers = DeviceBuffers::automatic);

/// For an operator that does its own communication, on vectors that are sharded on both sides. Its
/// `rows()` and `cols()` count this process's share of each, and its `frobenius_norm()`, if it has
/// one, is that of the whole. Every process calls its products, even with empty blocks.
Distribution by_rows_and_columns(MPI_Comm comm, DeviceBuffers buffers = DeviceBuffers::automatic);

}  // namespace rangeholder
