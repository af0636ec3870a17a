#include "support/lanes.hpp"

#include <cstring>

namespace rangeholder::test {

int Choices::choose(int options) {
  if (options == 1) return 0;
  if (depth_ == path_.size()) path_.push_back({0, options});
  return path_[depth_++].taken;
}

bool Choices::advance() {
  depth_ = 0;
  while (!path_.empty() && ++path_.back().taken == path_.back().options) path_.pop_back();
  return !path_.empty();
}

void Lanes::run_next(int lane) {
  const auto work = std::move(pending_.at(lane).front());
  pending_.at(lane).pop_front();
  work();
}

void Lanes::fence(int lane, const std::string& what) {
  fences_.insert(what);
  if (what == skipped_) return;
  while (!pending_.at(lane).empty()) {
    const bool other_first = !pending_.at(1 - lane).empty() && choices_.choose(2) == 1;
    run_next(other_first ? 1 - lane : lane);
  }
}

void Lanes::before_host_work() {
  for (;;) {
    std::vector<int> busy;
    for (const int lane : {0, 1}) {
      if (!pending_.at(lane).empty()) busy.push_back(lane);
    }
    const int choice = choices_.choose(1 + static_cast<int>(busy.size()));
    if (choice == 0) return;
    run_next(busy[choice - 1]);
  }
}

void Lanes::drain() {
  for (const int lane : {0, 1}) {
    while (!pending_.at(lane).empty()) run_next(lane);
  }
}

namespace {

using detail::ConstRef;
using detail::Ref;

class DeferringQueue final : public detail::Queue {
 public:
  DeferringQueue(Lanes& lanes, int lane) : lanes_(lanes), lane_(lane) {}

  bool on_host() const override { return false; }

  std::shared_ptr<void> allocate(const char* /*label*/, std::size_t bytes,
                                 detail::Memory /*memory*/) override {
    const auto memory = std::make_shared<std::vector<unsigned char>>(bytes, 0xff);
    return {memory->data(), [memory, &lanes = lanes_](void*) { lanes.drain(); }};
  }

  double available_bytes(int /*sharers*/) const override { return HUGE_VAL; }

  void copy(detail::Direction /*direction*/, const void* from, void* to,
            std::size_t bytes) override {
    lanes_.enqueue(lane_, [=] { std::memcpy(to, from, bytes); });
  }

  void fence(const char* what) override { lanes_.fence(lane_, what); }

  std::unique_ptr<Queue> make_sibling() override {
    return std::make_unique<DeferringQueue>(lanes_, 1);
  }

 private:
  Lanes& lanes_;
  int lane_;
};

/// Enqueues calls on a worker.
template <class Worker>
class Deferring : public Worker {
 public:
  Deferring(Lanes& lanes, Worker& worker) : lanes_(lanes), worker_(worker) {}

 protected:
  template <class Method, class... Arguments>
  void defer(Method method, Arguments... arguments) {
    lanes_.enqueue(0, [=, &worker = worker_] { (worker.*method)(arguments...); });
  }

  Lanes& lanes() const { return lanes_; }
  Worker& worker() const { return worker_; }

 private:
  Lanes& lanes_;
  Worker& worker_;
};

template <class Scalar>
class DeferringKernels final : public Deferring<detail::Kernels<Scalar>> {
  using K = detail::Kernels<Scalar>;
  using In = ConstRef<Scalar>;
  using Source = detail::DenseRef<Scalar>;
  using Out = Ref<Scalar>;
  using Deferring<K>::defer;

 public:
  using Deferring<K>::Deferring;

  void zero(Out X) override { defer(&K::zero, X); }
  void identity(Index first, Out X) override { defer(&K::identity, first, X); }
  void copy(In from, Out to) override { defer(&K::copy, from, to); }
  void subtract(In X, In Y, Out to) override { defer(&K::subtract, X, Y, to); }
  void widen(In from, Ref<detail::Wide<Scalar>> to) override { defer(&K::widen, from, to); }
  void narrow(ConstRef<detail::Wide<Scalar>> from, Out to) override { defer(&K::narrow, from, to); }
  void copy_upper(In from, Index at, Out to) override { defer(&K::copy_upper, from, at, to); }
  void make_unit_lower(Index at, Out X) override { defer(&K::make_unit_lower, at, X); }
  void rescale(In from, int power, Out to) override { defer(&K::rescale, from, power, to); }
  void add(int sign, In X, Out Y) override { defer(&K::add, sign, X, Y); }
  void conjugate(In from, Out to) override { defer(&K::conjugate, from, to); }
  void scale_rows(ConstRef<detail::Real<Scalar>> s, Out X) override { defer(&K::scale_rows, s, X); }
  void largest_entries(In X, Out d) override { defer(&K::largest_entries, X, d); }
  void apply_phases(In d, bool conj, Out X) override { defer(&K::apply_phases, d, conj, X); }
  void equilibrate(Out X) override { defer(&K::equilibrate, X); }
  void skew(In X, bool adjoint, Out W) override { defer(&K::skew, X, adjoint, W); }
  void gaussian(detail::RandomStream s, Index at, Out G) override { defer(&K::gaussian, s, at, G); }
  void sparse_sketch(detail::RandomStream s, Source A, Out Y) override {
    defer(&K::sparse_sketch, s, A, Y);
  }
  void sketch_twice(Source A, detail::RandomStream y, Out Y, detail::RandomStream z, Out Z,
                    Ref<double> total) override {
    defer(&K::sketch_twice, A, y, Y, z, Z, total);
  }
  void sparse_signs(detail::RandomStream s, Out X) override { defer(&K::sparse_signs, s, X); }
  void row_squares(In X, double s, Ref<double> to) override { defer(&K::row_squares, X, s, to); }
  void sum_squares(Source X, double s, Ref<double> to) override {
    defer(&K::sum_squares, X, s, to);
  }
};

template <class Scalar>
class DeferringProvider final : public Deferring<detail::DenseProvider<Scalar>> {
  using P = detail::DenseProvider<Scalar>;

 public:
  /// The provider that stands for the host's factors its panels at once.
  DeferringProvider(Lanes& all_lanes, P& provider, bool is_host)
      : Deferring<P>(all_lanes, provider), is_host_(is_host) {}

  std::string description() const override { return "deferring"; }

  void gemm(const detail::Gemm<Scalar>& product, double beta, Ref<Scalar> C) override {
    this->defer(&P::gemm, product, beta, C);
  }

  void factor_panel(Ref<Scalar> Y, Ref<Scalar> T) override {
    if (!is_host_) return this->defer(&P::factor_panel, Y, T);
    this->lanes().before_host_work();
    this->worker().factor_panel(Y, T);
  }

  void solve_upper(detail::Side side, detail::Op op, ConstRef<Scalar> R, Ref<Scalar> X) override {
    this->defer(&P::solve_upper, side, op, R, X);
  }

  void svd(Ref<Scalar> M, Ref<Scalar> U, Ref<detail::Real<Scalar>> S, Ref<Scalar> Vh) override {
    this->defer(&P::svd, M, U, S, Vh);
  }

 private:
  bool is_host_;
};

}  // namespace

std::unique_ptr<detail::Backend> make_deferring_backend(Lanes& lanes, detail::Backend& worker) {
  const auto providers = [&](bool is_host) {
    return detail::PerScalar<detail::DenseProvider>([&](auto scalar) {
      using Scalar = decltype(scalar);
      return std::make_unique<DeferringProvider<Scalar>>(lanes, worker.provider<Scalar>(), is_host);
    });
  };
  const auto kernels = [&](detail::Backend&) {
    detail::PerScalar<detail::Kernels> dense([&](auto scalar) {
      using Scalar = decltype(scalar);
      return std::make_unique<DeferringKernels<Scalar>>(lanes, worker.kernels<Scalar>());
    });
    return detail::KernelSet{std::move(dense),
                             detail::PerScalar<detail::SparseKernels>([](auto) { return nullptr; }),
                             {}};
  };
  const auto backend = [&](bool is_host, std::unique_ptr<detail::Backend> host) {
    return std::make_unique<detail::Backend>(
        std::make_unique<DeferringQueue>(lanes, 0),
        detail::Backend::Parts{kernels,
                               [&](detail::Backend&) { return providers(is_host); },
                               {},
                               1,
                               detail::gpu_tuning()},
        std::move(host));
  };
  return backend(false, backend(true, nullptr));
}

}  // namespace rangeholder::test
