#include "support/problems.hpp"

#include <array>
#include <cmath>
#include <cstdlib>

namespace rangeholder::test {
namespace {

std::pair<Index, Index> random_shape(Generator& random) {
  switch (random.integer(0, 5)) {
    case 0:
      return {random.integer(1, 40), random.integer(1, 40)};
    case 1:
      return {random.integer(300, 1200), random.integer(1, 110)};
    case 2:
      return {random.integer(1, 110), random.integer(300, 1200)};
    default:
      return {random.integer(90, 260), random.integer(90, 260)};
  }
}

struct Made {
  const char* kind;
  Dense A;
  bool long_sums_round_badly;
};

Made random_matrix(Generator& random, double tolerance) {
  const auto shape = random_shape(random);
  const Index m = shape.first;
  const Index n = shape.second;
  const Index r = random.integer(1, 40);
  const double rate = std::pow(10, -1.5 * random.uniform());
  const auto noisy = [&](const Dense& signal) {
    const Dense noise = random.gaussian(m, n);
    const double level = (0.5 + random.uniform()) * tolerance;
    return signal + static_cast<double>(level * norm(signal) / norm(noise)) * noise;
  };
  const auto falling = [&](Index i) { return std::exp(-rate * static_cast<double>(i)); };
  switch (random.integer(0, 9)) {
    case 0:
      return {"flat", random.gaussian(m, n), false};
    case 1:
      return {"algebraic",
              random.with_spectrum(m, n, m, [&](Index i) { return std::pow(i + 1, -4 * rate); }),
              false};
    case 2:
      return {"exact rank", random.of_rank(m, n, r), false};
    case 3:
      return {"noise near the tolerance", noisy(random.of_rank(m, n, r)), false};
    case 4: {
      const double last = (0.5 + random.uniform()) * tolerance * std::sqrt(r);
      return {"one value near the tolerance",
              random.with_spectrum(m, n, r + 1, [&](Index i) { return i < r ? 1 : last; }), false};
    }
    case 5:
      return {"nearly constant", noisy(Dense(m, n, 0.1 + random.uniform())), true};
    case 6: {
      const Dense few = random.gaussian(r, n);
      return {"repeated rows", generate(m, n, [&](Index i, Index j) { return few(i * r / m, j); }),
              true};
    }
    case 7: {
      const Dense G = random.gaussian(m, n);
      return {"sparse and graded",
              generate(m, n,
                       [&](Index i, Index j) {
                         return (i + 3 * j) % r == 0 ? G(i, j) * falling(n - 1 - j) : 0;
                       }),
              false};
    }
    default:
      return {"geometric", random.with_spectrum(m, n, m, falling), false};
  }
}

}  // namespace

int trials() {
  const char* requested = std::getenv("RANGEHOLDER_TEST_TRIALS");
  return requested != nullptr ? std::atoi(requested) : 120;
}

Method random_method(Generator& random, bool can_be_direct, bool states_norm,
                     const Target& target) {
  const Method method =
      std::array{Method::sampling, Method::krylov, Method::gram, Method::direct}.at(
          random.integer(0, 3));
  const bool subtracts = target.kind != Target::Kind::rank && target.norm == Norm::frobenius;
  const bool refused = method == Method::direct
                           ? !can_be_direct
                           : method == Method::krylov && subtracts && !states_norm;
  return random.integer(0, 1) == 0 || refused ? Method::automatic : method;
}

Problem random_problem(Generator& random, double eps) {
  // From 10 eps to 1, with a share at the edge of the promise.
  const double tolerance =
      random.integer(0, 7) == 0 ? 100 * eps : std::pow(10 * eps, random.uniform());
  const Made made = random_matrix(random, tolerance);
  const Index reach = eps > 1e-10 ? 85 : 940;
  const auto exponent =
      static_cast<int>(random.integer(0, 2) == 0 ? random.integer(-reach, reach) : 0);
  const long double size = norm(made.A);
  const int to_unit_norm = size == 0 ? 0 : -std::ilogb(size);

  Problem p{
      made.kind,
      times_power_of_two(made.A, exponent + to_unit_norm),
      relative(tolerance),
      {},
      tolerance >=
          eps * (made.long_sums_round_badly ? std::max(100.0, 20 * std::sqrt(made.A.rows)) : 100)};
  const Index target = random.integer(0, 7);
  if (target == 0) p.target = absolute(static_cast<double>(1.001 * tolerance * norm(p.A)));
  if (target == 1) p.target = rank(random.integer(0, 80));
  if (random.integer(0, 7) == 0) {
    p.options.max_rank = random.integer(0, 60);
    p.must_converge = false;
  }
  if (random.integer(0, 2) == 0) p.options.block_size = random.integer(1, 140);
  p.options.sketch =
      std::array{Sketch::automatic, Sketch::gaussian, Sketch::sparse_sign}.at(random.integer(0, 2));
  p.options.seed = random.integer(0, 1000000);
  p.options.panel =
      std::array{Panel::device, Panel::host, Panel::host_overlapped}.at(random.integer(0, 2));
  return p;
}

}  // namespace rangeholder::test
