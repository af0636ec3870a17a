#include "support/streams.hpp"

#include <cmath>

namespace rangeholder::test {

Snapshots in_some_order(Generator& random, const Dense& A) {
  const Index m = A.rows;
  const Index n = A.cols;
  const auto scaled = [&](double last) {
    return generate(m, n, [&](Index i, Index j) {
      return A(i, j) * std::pow(last, static_cast<double>(j) / static_cast<double>(n));
    });
  };
  const Index some = random.integer(1, n);
  switch (random.integer(0, 5)) {
    case 0:
      return {"decaying", scaled(1e-6)};
    case 1:
      return {"growing", 1e-6 * scaled(1e6)};
    case 2:
      return {"repeating", generate(m, n, [&](Index i, Index j) { return A(i, j % some); })};
    case 3:
      return {"zeros first",
              generate(m, n, [&](Index i, Index j) { return j < some - 1 ? 0 : A(i, j); })};
    case 4: {
      const Dense last = random.gaussian(m, 1);
      const auto size =
          static_cast<double>(norm(A) / norm(last)) * std::pow(1e-3, random.uniform());
      return {"new at the end", beside(columns(A, 0, n - 1), size * last)};
    }
    default:
      return {"as they are", A};
  }
}

Dense travelling_pulse(Index rows, Index cols, double sharpness) {
  return generate(rows, cols, [&](Index i, Index j) {
    const double distance = static_cast<double>(i) / static_cast<double>(rows) -
                            static_cast<double>(j) / static_cast<double>(cols);
    return std::exp(-sharpness * distance * distance) + 1e-20;
  });
}

Dense factor_of(Weighting weighting, Index rows, bool complex) {
  const Complex turn = complex ? Complex(0, 1) : 1;
  return generate(rows, rows, [&](Index i, Index j) -> Complex {
    const auto size = std::ldexp(1.0, static_cast<int>(i * 7 % 5) - 12);
    switch (weighting) {
      case Weighting::weights:
        return i == j ? size * static_cast<double>(1 + i % 3) : 0;
      case Weighting::mass:
        return size * (i == j ? 2 : static_cast<double>(j == i + 1) * turn);
      case Weighting::stiffness:
        return static_cast<double>(i == j) - static_cast<double>(j == i + 1);
      default:
        return static_cast<double>(i == j);
    }
  });
}

Outcome in_norm_of(const Dense& L, const Outcome& outcome) {
  const auto times_l = [&](const Dense& X) {
    return generate(X.rows, X.cols, [&](Index i, Index j) {
      return L(i, i) * X(i, j) + (i + 1 < X.rows ? L(i, i + 1) * X(i + 1, j) : 0);
    });
  };
  Outcome weighted = outcome;
  weighted.A = times_l(outcome.A);
  weighted.Q = times_l(outcome.Q);
  return weighted;
}

Index best_rank(const Dense& A, const Target& target) {
  const std::vector<double> values = singular_values(A);
  const long double unit = norm(A);
  const long double allowed = target.tolerance / (target.kind == Target::Kind::absolute ? unit : 1);
  auto rank = static_cast<Index>(values.size());
  for (long double tail = 0; rank > 0; --rank) {
    tail += std::pow(values[rank - 1] / unit, 2);
    if (tail > allowed * allowed) break;
  }
  return rank;
}

}  // namespace rangeholder::test
