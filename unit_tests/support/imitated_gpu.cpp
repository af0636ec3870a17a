#include "support/imitated_gpu.hpp"

#include <cstring>
#include <rangeholder/detail/views.hpp>

#include "backend/kernels/kokkos_kernels.hpp"
#include "providers/gpu_provider.hpp"
#include "providers/make_backend.hpp"
#include "support/imitated_vendor.hpp"

namespace rangeholder::test {

/// An execution space instance, as far as the library's kernels need one.
struct OnLane {
  using memory_space = OnLane;
  Lanes* lanes;
  int lane;
};

/// A step that depends on the order of its items gives other results than on the host.
struct ReversedTeam : detail::TeamOfOne {
  template <class Body>
  void step(Index rows, Index cols, const Body& body) const {
    detail::TeamOfOne::step(rows, cols,
                            [&](Index i, Index j) { body(rows - 1 - i, cols - 1 - j); });
  }
};

}  // namespace rangeholder::test

template <>
struct rangeholder::detail::Launcher<rangeholder::test::OnLane> {
  using Team = test::ReversedTeam;

  template <class Body>
  static void range(const test::OnLane& on, const char* /*label*/, Index count, const Body& body) {
    on.lanes->launch(on.lane, [=] {
      for (Index i = count; i-- > 0;) body(i);
    });
  }

  template <class Body>
  static void teams(const test::OnLane& on, const char* label, Index count, Index /*entries*/,
                    const Body& body) {
    range(on, label, count, [=](Index index) { body(Team{{index}}); });
  }
};

namespace rangeholder::test {
namespace {

class LaneQueue final : public detail::Queue {
 public:
  LaneQueue(std::shared_ptr<Lanes> lanes, int lane) : lanes_(std::move(lanes)), lane_(lane) {}

  bool on_host() const override { return false; }

  std::shared_ptr<void> allocate(const char* label, std::size_t bytes,
                                 detail::Memory /*memory*/) override {
    ++lanes_->counts().allocations;
    const auto view = detail::allocate<char>(Kokkos::DefaultHostExecutionSpace(), label,
                                             static_cast<Index>(bytes), 1);
    std::fill_n(view.data(), bytes, '\xff');
    return {view.data(), [view, lanes = lanes_](void*) { lanes->drain(); }};
  }

  double available_bytes(int /*sharers*/) const override { return HUGE_VAL; }

  void copy(detail::Direction direction, const void* from, void* to, std::size_t bytes) override {
    if (direction == detail::Direction::to_host) lanes_->counts().bytes_to_host += bytes;
    lanes_->enqueue(lane_, [=] { std::memcpy(to, from, bytes); });
  }

  void follow(Queue& /*other*/) override { lanes_->follow(lane_); }
  void fence_others() const override {}

 private:
  void wait(const char* what) override { lanes_->fence(lane_, what); }

  std::shared_ptr<Lanes> lanes_;
  int lane_;
};

detail::Backend::Parts parts_on(OnLane on, bool worst_habits) {
  const auto vendor = std::make_shared<const ImitatedVendor>(*on.lanes, on.lane, worst_habits);
  return {
      [=](detail::Backend& backend) { return detail::make_kokkos_kernels(on, backend.scratch()); },
      [=](detail::Backend& backend) { return detail::make_gpu_providers(on, backend, vendor); },
      {},
      1,
      detail::gpu_tuning()};
}

}  // namespace

std::unique_ptr<detail::Backend> make_imitated_gpu(const std::shared_ptr<Lanes>& lanes,
                                                   bool worst_habits) {
  detail::Backend::Parts parts = parts_on({lanes.get(), 0}, worst_habits);
  parts.make_side = [=] {
    return std::make_unique<detail::Backend>(std::make_unique<LaneQueue>(lanes, 1),
                                             parts_on({lanes.get(), 1}, worst_habits));
  };
  return std::make_unique<detail::Backend>(
      std::make_unique<LaneQueue>(lanes, 0), std::move(parts),
      detail::make_backend(Kokkos::DefaultHostExecutionSpace(), Provider::automatic));
}

}  // namespace rangeholder::test
