#pragma once

#include <functional>

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// Does what DenseProvider::factor_panel does, on the host. `meanwhile`, if there is one, enqueues
/// work that neither reads nor writes Y and T, and the panel then travels on the side queue:
///
///     main   pack | meanwhile . . . . . . . . . . . . . . . . . unpack
///     side        | download |                  | upload |
///     host                   | factor the panel |
template <class Scalar>
void factor_on_host(Backend& backend, Ref<Scalar> Y, Ref<Scalar> T,
                    const std::function<void()>& meanwhile) {
  auto& kernels = backend.kernels<Scalar>();
  Queue& lane = meanwhile ? backend.side().queue() : backend.queue();
  const Scratch::Frame frame(backend.scratch());
  const Scratch::Frame pinned_frame(backend.pinned());
  // Y and then T, in one piece: a copy between memory spaces must be contiguous.
  const Index width = Y.cols();
  const auto y_of = [&](Scalar* both) { return Ref<Scalar>(both, Y.rows(), width); };
  const auto t_of = [&](Scalar* both) {
    return Ref<Scalar>(both + Y.rows() * width, width, width);
  };
  Scalar* const device = backend.scratch().take<Scalar>(Y.rows() + width, width).data();
  Scalar* const host = backend.pinned().take<Scalar>(Y.rows() + width, width).data();

  kernels.copy(Y, y_of(device));
  if (meanwhile) {
    backend.queue().fence("the packed panel");
    meanwhile();
  }
  lane.copy(Direction::to_host, device, host, Y.rows() * width * sizeof(Scalar));
  lane.fence("the downloaded panel");
  backend.host_provider<Scalar>().factor_panel(y_of(host), t_of(host));
  lane.copy(Direction::from_host, host, device, (Y.rows() + width) * width * sizeof(Scalar));
  if (meanwhile) lane.fence("the uploaded reflectors");
  kernels.copy(y_of(device), Y);
  kernels.copy_upper(t_of(device), 0, T);
}

}  // namespace rangeholder::detail
