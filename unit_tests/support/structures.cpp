#include "support/structures.hpp"

#include <array>
#include <cmath>

namespace rangeholder::test {
namespace {

Index log_uniform(Generator& random, double least, double most) {
  return static_cast<Index>(least * std::pow((most + 1) / least, random.uniform()));
}

/// Each class of shapes takes about the same share of the time.
std::pair<Index, Index> tall_shape(Generator& random) {
  const Index draw = random.integer(0, 1999);
  if (draw == 0) return {1000000, 2};
  if (draw < 20) return {log_uniform(random, 30000, 200000), random.integer(1, 4)};
  if (draw < 30) return {log_uniform(random, 700, 3000), random.integer(24, 110)};
  if (draw < 80) return {random.integer(96, 250), random.integer(96, 120)};
  if (draw < 400) return {log_uniform(random, 1000, 12000), log_uniform(random, 1, 6)};
  return {log_uniform(random, 2, 600), log_uniform(random, 1, 24)};
}

Structured tall_matrix(Generator& random, double tolerance, double eps) {
  const auto shape = tall_shape(random);
  const Index m = shape.first;
  const Index n = shape.second;
  const Dense levels = random.gaussian(1, n);
  const Index period = log_uniform(random, 2, 60);
  const auto noise = [&] { return 2 * random.uniform() - 1; };
  const auto made = [&](const char* kind, const std::function<Complex(Index, Index)>& entry) {
    return Structured{kind, generate(m, n, entry)};
  };
  switch (random.integer(0, 9)) {
    case 0:
      return made("one sign", [&](Index, Index j) { return levels(0, j) * random.uniform(); });
    case 1:
      return made("Hilbert", [](Index i, Index j) { return 1 / static_cast<double>(1 + i + j); });
    case 2:
      return made("constant", [&](Index, Index j) { return levels(0, period % 2 * j); });
    case 3: {
      const double size = tolerance * (0.5 + 3 * random.uniform());
      return made("nearly constant",
                  [&](Index, Index j) { return levels(0, j) * (1 + size * noise()); });
    }
    case 4: {
      const double fill = std::array{1.0, -9999.0, 1e20, 1e30}.at(random.integer(0, 3));
      return made("fill values",
                  [&](Index, Index j) { return j % period == 0 ? fill : levels(0, j) * noise(); });
    }
    case 5: {
      const double offset = std::pow(eps, -random.uniform());
      return made("large offsets", [&](Index i, Index j) {
        return offset * levels(0, j) + std::sin(static_cast<double>(i * (j % 3 + 1)) / 100) +
               noise() / static_cast<double>(period);
      });
    }
    case 6:
      return made("pattern of 0 and 1",
                  [&](Index i, Index j) { return ((i + 3 * j) % period != 0) == (m % 2 == 0); });
    case 7:
      return made("random 0 and 1",
                  [&](Index, Index j) { return random.uniform() < std::abs(levels(0, j)) / 2; });
    case 8: {
      const double last = std::pow(eps, random.uniform());
      return made("graded rows", [&](Index i, Index j) {
        return levels(0, j) * (1 + noise()) *
               std::pow(last, static_cast<double>(i) / static_cast<double>(m));
      });
    }
    default: {
      const Dense few = random.gaussian(period, period);
      const bool sorted = random.integer(0, 1) == 0;
      return made("duplicates", [&](Index i, Index j) {
        return few(sorted ? i * period / m : i % period, j % period);
      });
    }
  }
}

}  // namespace

Structured structured_matrix(Generator& random, double tolerance, double eps) {
  Structured made = tall_matrix(random, tolerance, eps);
  if (random.integer(0, 2) == 0) made.A = adjoint(made.A);
  return made;
}

}  // namespace rangeholder::test
