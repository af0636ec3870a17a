#pragma once

// Matrices as users have them: long, of one sign, far from zero mean, and full of repeats. Their
// rounding errors do not cancel, as those of a random matrix do.

#include <string>

#include "support/dense.hpp"

namespace rangeholder::test {

struct Structured {
  std::string kind;
  Dense A;
};

/// Most are small, and a few are as long as 10^6 x 2 or 2 x 10^6. Some have a part of about the
/// relative size `tolerance`, which is hard to judge.
Structured structured_matrix(Generator& random, double tolerance, double eps);

}  // namespace rangeholder::test
