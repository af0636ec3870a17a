#pragma once

#include <array>

#include "matrices.hpp"
#include "qr/gram_panels.hpp"

namespace rangeholder::bench {

constexpr std::array<Index, 4> panel_widths{16, 32, 64, 128};

/// The time of a Gram panel over that of Householder's, each as the best of seven rounds. The rows
/// may be sharded.
template <class Scalar>
double gram_over_householder(Session& session, detail::Axis rows, Index width) {
  detail::Backend& backend = session.backend();
  detail::Reflectors<Scalar> basis(rows);
  detail::GramPanels<Scalar> panels(backend, basis, {1, 0});
  std::array<double, 2> best{HUGE_VAL, HUGE_VAL};
  for (int round = 0; round < 14; ++round) {
    basis.truncate(0);
    backend.kernels<Scalar>().gaussian({1, 1}, 0, basis.stage(backend, width));
    backend.synchronize();
    const double seconds = session.seconds([&] {
      round % 2 == 0 ? panels.factor(width, panels.least_for(1))
                     : basis.factor_staged(backend, width);
      panels.settle();
    });
    best.at(round % 2) = std::min(best.at(round % 2), seconds);
  }
  return best[0] / best[1];
}

}  // namespace rangeholder::bench
