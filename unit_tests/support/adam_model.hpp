#pragma once

// AdamW and the rule for carrying its moments, as the papers write them.

#include <cmath>
#include <rangeholder/adam_settings.hpp>

#include "support/dense.hpp"

namespace rangeholder::test {

template <class Function>
Dense entrywise(const Dense& A, const Dense& B, const Function& f) {
  return generate(A.rows, A.cols,
                  [&](Index i, Index j) { return f(A(i, j).real(), B(i, j).real()); });
}

inline Dense squared(const Dense& A) { return entrywise(A, A, std::multiplies<>()); }

struct AdamModel {
  /// The direction of the next step.
  Dense advance(const AdamSettings& s, const Dense& G) {
    ++steps;
    M = s.beta1 * M + (1 - s.beta1) * G;
    V = s.beta2 * V + (1 - s.beta2) * squared(G);
    const BiasCorrections c = corrections(s);
    return entrywise(M, V, [&](double m, double v) {
      return m / c.first / (std::sqrt(v / c.second) + s.epsilon);
    });
  }

  BiasCorrections corrections(const AdamSettings& s) const {
    return {1 - std::pow(s.beta1, steps), 1 - std::pow(s.beta2, steps)};
  }

  /// For a basis on the left, with C = P_new^T P_old.
  void carry(const Dense& C, BiasCorrections c) {
    const Dense m = (1 / c.first) * M;
    const Dense v = squared(C) * ((1 / c.second) * V - squared(m)) + squared(C * m);
    M = C * M;
    V = entrywise(v, v, [&](double x, double) { return c.second * std::abs(x); });
  }

  Dense M;
  Dense V;
  int steps = 0;
};

}  // namespace rangeholder::test
