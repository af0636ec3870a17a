#pragma once

#include <cstddef>
#include <exception>
#include <initializer_list>
#include <rangeholder/detail/axis.hpp>

#include "backend/interface.hpp"

namespace rangeholder::detail {

/// What every process throws once one has failed. It is not a std::exception, so nothing catches it
/// before `run_collectively`, which rethrows the original error.
struct SharedFailure {
  std::exception_ptr error;
};

/// The processes that share a matrix, and the communication between them.
///
/// Each exchange begins with `synchronize`, an all-reduce of three numbers. A process that has
/// thrown joins that all-reduce through `fail`, so the others learn of it at their next exchange.
class Processes : public Interface {
 public:
  static constexpr int nobody = -1;

  Processes(int rank, int count, int on_this_node, bool takes_device_memory)
      : rank_(rank),
        count_(count),
        on_this_node_(on_this_node),
        takes_device_memory_(takes_device_memory) {}

  int rank() const { return rank_; }
  int count() const { return count_; }
  /// How many of them share this node's memory, this one included. It can differ between nodes.
  int on_this_node() const { return on_this_node_; }
  /// Whether `sum`, `broadcast` and the data of `pass` may be in a device's memory.
  bool takes_device_memory() const { return takes_device_memory_; }

  /// Throws SharedFailure if a process has failed, or is at another `step`.
  void synchronize(std::size_t step = 0);

  /// Reports an error to the others' next `synchronize`. Returns the error that all must throw,
  /// which is that of the lowest-ranked process that failed.
  std::exception_ptr fail(const std::exception_ptr& error);

  /// Sums over the processes. Every process gets the same bits.
  template <class T>
  void sum(T* values, std::size_t size) {
    synchronize(size * sizeof(T));
    add_up(values, size);
  }
  void maximum(double* values, std::size_t size) {
    synchronize(size);
    take_largest(values, size);
  }

  /// Sends process 0's data to all the others.
  void broadcast(void* data, std::size_t bytes) {
    synchronize(bytes);
    send_to_all(0, data, bytes);
  }

  /// One level of a tree: sends a number and the data to one process, or receives them from one, or
  /// does neither.
  void pass(int to, int from, Index& number, void* data, std::size_t bytes);

  /// Builds a sharded axis from the `count` of indices that each process holds.
  Axis shard(Index count);

  /// A number, a flag or an enumerator, with its name for a message.
  struct Argument {
    template <class Number>
    Argument(const char* called, Number number)
        : name(called), value(static_cast<double>(number)) {}

    const char* name;
    double value;
  };
  /// Throws InvalidArgument unless every process is in this call, with these values.
  void require_same(const char* call, std::initializer_list<Argument> arguments);

 private:
  virtual void add_up(float* values, std::size_t size) = 0;
  virtual void add_up(double* values, std::size_t size) = 0;
  virtual void take_largest(double* values, std::size_t size) = 0;
  virtual void send_to_all(int root, void* data, std::size_t bytes) = 0;
  virtual void send(int to, const void* data, std::size_t bytes) = 0;
  virtual void receive(int from, void* data, std::size_t bytes) = 0;

  std::exception_ptr exchange_state(std::size_t step, const std::exception_ptr& error);

  int rank_;
  int count_;
  int on_this_node_;
  bool takes_device_memory_;
};

}  // namespace rangeholder::detail
