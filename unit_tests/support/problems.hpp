#pragma once

#include <rangeholder/options.hpp>
#include <rangeholder/target.hpp>
#include <string>

#include "support/dense.hpp"

namespace rangeholder::test {

struct Problem {
  std::string kind;
  Dense A;
  Target target;
  Options options;
  bool must_converge;
};

/// How many problems a property test tries: RANGEHOLDER_TEST_TRIALS, or 120.
int trials();

/// A random shape, spectrum or structure, scale, target and set of options.
Problem random_problem(Generator& random, double eps);

/// A method that `qb` and `svd` can both use for such a matrix and target. Half are automatic.
Method random_method(Generator& random, bool can_be_direct, bool states_norm, const Target& target);

}  // namespace rangeholder::test
