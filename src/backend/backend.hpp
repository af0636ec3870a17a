#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <rangeholder/detail/matrix_ref.hpp>
#include <utility>
#include <vector>

#include "backend/kernels/kernels.hpp"
#include "backend/processes.hpp"
#include "backend/provider.hpp"
#include "backend/queue.hpp"
#include "backend/recycler.hpp"
#include "backend/scalar.hpp"
#include "backend/scratch.hpp"
#include "backend/threads.hpp"
#include "backend/tuning.hpp"

namespace rangeholder::detail {

/// The queue, scratch memory, kernels and dense providers that an algorithm uses. It hides the
/// execution space, so algorithms are compiled only once for each scalar type.
class Backend {
 public:
  /// Wrappers that replace this process's own kernels and providers during a collective call.
  struct ForShards {
    PerScalar<Kernels> kernels;
    PerScalar<DenseProvider> providers;
  };

  /// While this lives, the backend works with these processes. With null, it works alone.
  class Joined : Immovable {
   public:
    Joined(Backend& backend, Processes* processes)
        : backend_(backend), before_(std::exchange(backend.processes_, processes)) {}
    ~Joined() { backend_.processes_ = before_; }

   private:
    Backend& backend_;
    Processes* before_;
  };

  /// While this lives, the providers may take these liberties with products.
  class Allowing : Immovable {
   public:
    Allowing(Backend& backend, Products products)
        : backend_(backend), before_(std::exchange(backend.products_, products)) {}
    ~Allowing() { backend_.products_ = before_; }

   private:
    Backend& backend_;
    Products before_;
  };

  /// What a backend is made of. The two factories are called once its queue and scratch exist.
  struct Parts {
    std::function<KernelSet(Backend&)> make_kernels;
    std::function<PerScalar<DenseProvider>(Backend&)> make_providers;
    Threads threads{};
    /// How many of the threads may each have kernels and providers of their own.
    Index workers = 1;
    Tuning tuning{};
    /// Makes a backend on a second queue of the same device. A host has none.
    std::function<std::unique_ptr<Backend>()> make_side{};
  };

  /// `host` is the backend that works on pinned memory on the CPU. If it is null, this one does.
  Backend(std::unique_ptr<Queue> queue, Parts parts, std::unique_ptr<Backend> host = nullptr)
      : queue_(std::move(queue)),
        parts_(std::move(parts)),
        recycler_(queue_->on_host() ? nullptr : std::make_shared<Recycler>(queue_)),
        scratch_(*queue_, Memory::own),
        held_(*queue_, Memory::own),
        pinned_(*queue_, Memory::pinned),
        kernels_(parts_.make_kernels(*this)),
        providers_(parts_.make_providers(*this)),
        host_(std::move(host)) {}

  /// Lets a test substitute its own providers.
  void replace_providers(decltype(Parts::make_providers) make) {
    parts_.make_providers = std::move(make);
    providers_ = parts_.make_providers(*this);
    workers_.clear();
    for_shards_.reset();
  }

  const Tuning& tuning() const { return parts_.tuning; }
  void set_tuning(const Tuning& tuning) {
    parts_.tuning = tuning;
    if (side_) side_->set_tuning(tuning);
    workers_.clear();
  }

  Products products() const { return products_; }

  const Threads& threads() const { return parts_.threads; }
  Index workers() const { return parts_.workers; }

  /// Runs task(backend, worker) for `count` workers at once, at most workers(). Each has a backend
  /// of its own, on one thread, and none is joined to other processes. A lone worker gets this one.
  template <class Task>
  void share(const char* label, Index count, const Task& task) {
    const Joined alone(*this, nullptr);
    count == 1 ? task(*this, 0) : run_workers(label, count, std::cref(task));
  }

  /// The size of all the scratch stacks, including the workers', and of the recycled memory.
  std::size_t scratch_bytes() const;
  void release_scratch();

  Queue& queue() { return *queue_; }
  Scratch& scratch() { return scratch_; }
  /// A second stack, for temporary bases: they grow while frames on the first come and go.
  Scratch& held() { return held_; }
  Scratch& pinned() { return pinned_; }

  /// A backend whose work is not ordered with this one's, or this one if there is no second queue.
  Backend& side();

  /// The processes that take part in the current call, or null if this one works alone.
  Processes* processes() const { return processes_; }

  /// These three forward to Processes, and do nothing if this process works alone.
  void synchronize() const {
    if (processes_ != nullptr) processes_->synchronize();
  }
  void maximum(double* values, std::size_t size) const {
    if (processes_ != nullptr) processes_->maximum(values, size);
  }
  void require_same(const char* call, std::initializer_list<Processes::Argument> arguments) const {
    if (processes_ != nullptr) processes_->require_same(call, arguments);
  }

  /// This process's share of the memory that the queue could still allocate.
  double available_bytes() const {
    return queue_->available_bytes(processes_ != nullptr ? processes_->on_this_node() : 1);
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
    return (host_ ? *host_ : *this).providers_.template get<Scalar>();
  }

  /// Uninitialised storage for a result.
  template <class Scalar>
  Owned<Scalar> allocate(const char* label, Index rows, Index cols) {
    const auto bytes = static_cast<std::size_t>(rows * cols) * sizeof(Scalar);
    auto memory =
        recycler_ ? recycler_->allocate(label, bytes) : queue_->allocate(label, bytes, Memory::own);
    const Ref<Scalar> ref(static_cast<Scalar*>(memory.get()), rows, cols);
    return {std::move(memory), ref};
  }

 private:
  struct Worker {
    std::unique_ptr<Backend> backend;
    std::exception_ptr failure;
  };

  void run_workers(const char* label, Index count,
                   const std::function<void(Backend&, Index)>& task);

  std::shared_ptr<Queue> queue_;  // It may own the stream that the rest use, so it ends last.
  Parts parts_;
  Processes* processes_ = nullptr;
  std::unique_ptr<ForShards> for_shards_;
  Products products_ = Products::careful;
  std::shared_ptr<Recycler> recycler_;
  Scratch scratch_;
  Scratch held_;
  Scratch pinned_;
  KernelSet kernels_;
  PerScalar<DenseProvider> providers_;
  std::unique_ptr<Backend> host_;
  std::unique_ptr<Backend> side_;
  std::vector<Worker> workers_;
};

}  // namespace rangeholder::detail
