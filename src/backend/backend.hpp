#pragma once

#include <memory>
#include <rangeholder/detail/matrix_ref.hpp>
#include <string>
#include <utility>

#include "backend/provider.hpp"
#include "base/processes.hpp"
#include "base/queue.hpp"
#include "base/scalar.hpp"
#include "base/scratch.hpp"
#include "kernels/kernels.hpp"

namespace rangeholder::detail {

/// All that an algorithm may ask of a machine. With the execution space erased here, algorithms
/// are compiled once for each scalar type, whatever the spaces.
class Backend {
 public:
  /// What stands in for this process's own kernels and providers while it is joined to others.
  struct ForShards {
    PerScalar<Kernels> kernels;
    PerScalar<DenseProvider> providers;
  };

  /// While this lives, the backend works with these processes, or with null alone.
  class Joined {
   public:
    Joined(Backend& backend, Processes* processes)
        : backend_(backend), before_(std::exchange(backend.processes_, processes)) {}
    Joined(const Joined&) = delete;
    Joined& operator=(const Joined&) = delete;
    Joined(Joined&&) = delete;
    Joined& operator=(Joined&&) = delete;
    ~Joined() { backend_.processes_ = before_; }

   private:
    Backend& backend_;
    Processes* before_;
  };

  /// `make_kernels` and `make_providers` are called with this backend, whose queue and scratch are
  /// ready. `host_providers` work on pinned memory, at once.
  template <class MakeKernels, class MakeProviders>
  Backend(std::unique_ptr<Queue> queue, const MakeKernels& make_kernels,
          const MakeProviders& make_providers, PerScalar<DenseProvider> host_providers)
      : queue_(std::move(queue)),
        scratch_(*queue_, Memory::own),
        held_(*queue_, Memory::own),
        pinned_(*queue_, Memory::pinned),
        kernels_(make_kernels(*this)),
        providers_(make_providers(*this)),
        host_providers_(std::move(host_providers)) {}

  Queue& queue() { return *queue_; }
  Scratch& scratch() { return scratch_; }
  /// A second stack, for temporary bases: they grow while frames on the first come and go.
  Scratch& held() { return held_; }
  Scratch& pinned() { return pinned_; }

  /// A second queue, for copies that overlap the first one's work.
  Queue& side_queue() {
    if (!side_queue_) side_queue_ = queue_->make_sibling();
    return *side_queue_;
  }

  /// Those that share the present call, or null.
  Processes* processes() const { return processes_; }

  /// As in Processes. Alone, they do nothing.
  void roll_call() const {
    if (processes_ != nullptr) processes_->roll_call();
  }
  void require_same(const char* call, std::initializer_list<Processes::Argument> arguments) const {
    if (processes_ != nullptr) processes_->require_same(call, arguments);
  }

  bool can_join() const { return for_shards_ != nullptr; }
  void prepare_to_join(ForShards wrappers) {
    for_shards_ = std::make_unique<ForShards>(std::move(wrappers));
  }

  template <class Scalar>
  Kernels<Scalar>& kernels() {
    return (processes_ != nullptr ? for_shards_->kernels : kernels_.dense).get<Scalar>();
  }

  template <class Scalar>
  SparseKernels<Scalar>& sparse_kernels() {
    return kernels_.sparse.get<Scalar>();
  }

  template <class Real>
  MomentKernels<Real>& moment_kernels() {
    return *std::get<std::unique_ptr<MomentKernels<Real>>>(kernels_.moments);
  }

  template <class Scalar>
  DenseProvider<Scalar>& provider() {
    return (processes_ != nullptr ? for_shards_->providers : providers_).get<Scalar>();
  }

  template <class Scalar>
  DenseProvider<Scalar>& host_provider() {
    return host_providers_.get<Scalar>();
  }

  /// Uninitialised storage for a result.
  template <class Scalar>
  Owned<Scalar> allocate(const char* label, Index rows, Index cols) {
    auto memory = queue_->allocate(label, static_cast<std::size_t>(rows * cols) * sizeof(Scalar),
                                   Memory::own);
    const Ref<Scalar> ref(static_cast<Scalar*>(memory.get()), rows, cols);
    return {std::move(memory), ref};
  }

 private:
  Processes* processes_ = nullptr;
  std::unique_ptr<ForShards> for_shards_;
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<Queue> side_queue_;
  Scratch scratch_;
  Scratch held_;
  Scratch pinned_;
  KernelSet kernels_;
  PerScalar<DenseProvider> providers_;
  PerScalar<DenseProvider> host_providers_;
};

}  // namespace rangeholder::detail
