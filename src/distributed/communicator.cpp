// The implementation of Processes on MPI.

#include <algorithm>
#include <array>
#include <rangeholder/mpi.hpp>

#include "backend/message.hpp"
#include "backend/processes.hpp"
#include "tpl/mpi.hpp"

namespace rangeholder {
namespace {

using detail::message;

void check_mpi(int code, const char* routine) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw ProviderError(message("Distribution", routine, " failed: ", text.data()));
}

bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

int mpi_thread_level() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return level;
}

bool this_thread_may_call_mpi() {
  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  return is_main != 0 || mpi_thread_level() >= MPI_THREAD_SERIALIZED;
}

/// The other processes cannot be told of this error, since that would take a call of MPI.
void require_thread_that_may_call_mpi(const char* call) {
  if (this_thread_may_call_mpi()) return;
  throw Unsupported(message(call, "only the thread that started MPI may call it; to call from ",
                            "another, ask MPI_Init_thread for MPI_THREAD_SERIALIZED"));
}

/// Until Kokkos has started, any host space but Serial may come to have several threads.
bool kokkos_may_have_threads() {
  using Host = Kokkos::DefaultHostExecutionSpace;
  if (Kokkos::is_initialized()) return Host().concurrency() > 1;
#ifdef KOKKOS_ENABLE_SERIAL
  return !std::is_same_v<Host, Kokkos::Serial>;
#else
  return true;
#endif
}

bool mpi_allows_kokkos_threads() {
  return mpi_thread_level() >= MPI_THREAD_FUNNELED || !kokkos_may_have_threads() ||
         tpl::mpi_single_acts_as_funneled();
}

Unsupported threads_not_allowed(const char* call) {
  Unsupported error(message(call, "MPI was started at MPI_THREAD_SINGLE, which does not allow ",
                            "Kokkos's threads; ask MPI_Init_thread for MPI_THREAD_FUNNELED"));
  return error;
}

/// A duplicate of a user's communicator, on which errors are returned instead of aborting.
class Duplicate : detail::Immovable {
 public:
  explicit Duplicate(MPI_Comm comm) {
    check_mpi(MPI_Comm_dup(comm, &comm_), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  }

  ~Duplicate() {
    // If this thread may not call MPI, the communicator is left to MPI_Finalize.
    if (mpi_is_running() && this_thread_may_call_mpi()) MPI_Comm_free(&comm_);
  }

  MPI_Comm get() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// How many of the processes share this one's memory. It is collective.
int count_on_this_node(MPI_Comm comm) {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  int count = 1;
  MPI_Comm_size(node, &count);
  MPI_Comm_free(&node);
  return count;
}

/// MPI counts in int, so this calls step(data, count) on one piece after another.
template <class T, class Step>
void in_pieces(const char* routine, T* data, std::size_t size, const Step& step) {
  constexpr std::size_t piece = std::size_t{1} << 27;
  require_thread_that_may_call_mpi("Distribution");
  for (std::size_t at = 0; at < size; at += piece) {
    check_mpi(step(data + at, static_cast<int>(std::min(piece, size - at))), routine);
  }
}

class Communicator final : public detail::Processes {
 public:
  Communicator(std::unique_ptr<Duplicate> comm, int own_rank, int size, int sharing_node,
               bool direct)
      : Processes(own_rank, size, sharing_node, direct), comm_(std::move(comm)) {}

 private:
  template <class T>
  void reduce(T* values, std::size_t size, MPI_Datatype type, MPI_Op op) {
    in_pieces("MPI_Allreduce", values, size, [&](T* piece, int length) {
      return MPI_Allreduce(MPI_IN_PLACE, piece, length, type, op, comm_->get());
    });
  }

  void add_up(float* values, std::size_t size) override {
    reduce(values, size, MPI_FLOAT, MPI_SUM);
  }
  void add_up(double* values, std::size_t size) override {
    reduce(values, size, MPI_DOUBLE, MPI_SUM);
  }
  void take_largest(double* values, std::size_t size) override {
    reduce(values, size, MPI_DOUBLE, MPI_MAX);
  }

  void send_to_all(int root, void* data, std::size_t bytes) override {
    in_pieces("MPI_Bcast", static_cast<char*>(data), bytes, [&](char* piece, int length) {
      return MPI_Bcast(piece, length, MPI_BYTE, root, comm_->get());
    });
  }

  void send(int to, const void* data, std::size_t bytes) override {
    in_pieces("MPI_Send", static_cast<const char*>(data), bytes,
              [&](const char* piece, int length) {
                return MPI_Send(piece, length, MPI_BYTE, to, 0, comm_->get());
              });
  }

  void receive(int from, void* data, std::size_t bytes) override {
    in_pieces("MPI_Recv", static_cast<char*>(data), bytes, [&](char* piece, int length) {
      return MPI_Recv(piece, length, MPI_BYTE, from, 0, comm_->get(), MPI_STATUS_IGNORE);
    });
  }

  std::unique_ptr<Duplicate> comm_;
};

Distribution distribute(const char* call, MPI_Comm comm, DeviceBuffers buffers, bool rows,
                        bool columns) {
  if (!mpi_is_running()) {
    throw InvalidArgument(message(call, "MPI is not running; call this after MPI_Init"));
  }
  require_thread_that_may_call_mpi(call);
  if (comm == MPI_COMM_NULL) throw InvalidArgument(message(call, "comm is MPI_COMM_NULL"));
  int joins_two_groups = 0;
  int rank = 0;
  int size = 0;
  MPI_Comm_test_inter(comm, &joins_two_groups);
  if (joins_two_groups != 0) throw InvalidArgument(message(call, "comm is an intercommunicator"));
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const bool threads_allowed = mpi_allows_kokkos_threads();
  if (size == 1) {
    if (!threads_allowed) throw threads_not_allowed(call);
    return {nullptr, rows, columns};
  }

  auto own = std::make_unique<Duplicate>(comm);
  const bool direct = buffers == DeviceBuffers::direct ||
                      (buffers == DeviceBuffers::automatic && tpl::mpi_takes_device_memory());
  // The minimum shows whether each condition holds on every process.
  std::array<int, 6> all{int{direct},  int{rows},     int{!rows},
                         int{columns}, int{!columns}, int{threads_allowed}};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, all.data(), all.size(), MPI_INT, MPI_MIN, own->get()),
            "MPI_Allreduce");
  const auto [all_direct, all_rows, no_rows, all_columns, no_columns, all_allow_threads] = all;
  if (all_allow_threads == 0) throw threads_not_allowed(call);
  if (all_rows == no_rows || all_columns == no_columns) {
    throw InvalidArgument(
        message("Distribution", "the processes ask for different sides to be sharded"));
  }
  const int sharing_node = count_on_this_node(own->get());
  return {std::make_shared<Communicator>(std::move(own), rank, size, sharing_node, all_direct != 0),
          rows, columns};
}

}  // namespace

Distribution by_rows(MPI_Comm comm, DeviceBuffers buffers) {
  return distribute("by_rows", comm, buffers, true, false);
}

Distribution by_columns(MPI_Comm comm, DeviceBuffers buffers) {
  return distribute("by_columns", comm, buffers, false, true);
}

Distribution by_rows_and_columns(MPI_Comm comm, DeviceBuffers buffers) {
  return distribute("by_rows_and_columns", comm, buffers, true, true);
}

}  // namespace rangeholder
