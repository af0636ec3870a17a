#pragma once

#include <array>
#include <cstdio>

#include "support/files.hpp"

namespace rangeholder::test {

/// The fixture of the tests that save one matrix in many ways.
class WithSample : public WithFiles {
 public:
  /// The rows as text, in a format of printf's, with a delimiter between the numbers.
  std::string rows(const std::string& delimiter, const char* format = "%.17g") const {
    std::string text;
    for (Index i = 0; i < A.rows; ++i) {
      for (Index j = 0; j < A.cols; ++j) {
        std::array<char, 64> number{};
        std::snprintf(number.data(), number.size(), format, A(i, j).real());
        text += number.data() + (j + 1 < A.cols ? delimiter : "\n");
      }
    }
    return text;
  }

  std::string coordinates() const {
    std::string text = "%%MatrixMarket matrix coordinate real general\n6 4 24\n";
    for (Index k = 0; k < 24; ++k) {
      text += cli::joined(k % 6 + 1, " ", k / 6 + 1, " ", A.entries[k].real(), "\n");
    }
    return text;
  }

  /// Expects the command to find the matrix and its singular values. `more` has further
  /// arguments. Returns what the command said on standard error.
  std::string expect_sample(const std::string& name, const std::string& bytes,
                            std::vector<std::string> more = {}) const {
    write(name, bytes);
    more.insert(more.begin(), {"svd", name});
    return expect_sample_from(more, "");
  }

  /// The same, through a pipe.
  void expect_sample_from_pipe(const std::string& bytes, std::vector<std::string> more = {}) const {
    write("piped", bytes);
    more.insert(more.begin(), {"svd", "-"});
    expect_sample_from(more, "cat piped | ");
  }

  /// Each entry is exact in bfloat16, and in three decimals.
  const Dense A = from_rows({{1.5, -2.25, 0.125, 4.5},
                             {0.5, 3.75, -1.5, 2.125},
                             {-6.5, 0.25, 2.5, 1.375},
                             {2.75, 1.125, 7.5, -0.5},
                             {0.375, -4.5, 1.25, 3.25},
                             {5.5, 2.5, -0.75, 0.625}});

 private:
  std::string expect_sample_from(std::vector<std::string> arguments,
                                 const std::string& before) const {
    arguments.insert(arguments.end(),
                     {"--rank", "4", "--type", "float64", "--out", "out", "--json"});
    const test::Run run = command(arguments, before);
    EXPECT_EQ(run.status, 0) << run.err;
    if (run.status != 0) return run.err;
    const Outcome outcome = written_svd(run, A, rank(4));
    const std::vector<double> values = singular_values(A);
    EXPECT_TRUE(close(outcome.S, generate(4, 1, [&](Index i, Index) { return values[i]; }), 1e-13))
        << arguments[1];
    EXPECT_TRUE(close(outcome.Q * outcome.B, A, 1e-13)) << arguments[1];
    return run.err;
  }
};

}  // namespace rangeholder::test
