// Real matrices and other programs' files, from the folder that RANGEHOLDER_TEST_DATA names.
// docs/development.md says where they come from.

#include <cstdlib>
#include <map>

#include "support/files.hpp"
#include "support/typed.hpp"

namespace rangeholder::test {
namespace {

namespace fs = std::filesystem;

class PublicData : public WithFiles {
 public:
  void SetUp() override {
    const char* folder = std::getenv("RANGEHOLDER_TEST_DATA");
    if (folder == nullptr) GTEST_SKIP() << "RANGEHOLDER_TEST_DATA is not set";
    data = fs::absolute(folder);
  }

  fs::path data;
};

struct RealMatrix {
  const char* file;
  double norm;
  std::map<double, Index> optimal_rank;  // By relative tolerance, from LAPACK's SVD.
};

std::vector<RealMatrix> real_matrices() {
  const auto ranks = [](Index a, Index b, Index c) {
    return std::map<double, Index>{{1e-1, a}, {1e-2, b}, {1e-4, c}};
  };
  return {{"camera.npy", 76080.2272801547, ranks(21, 263, 486)},
          {"lp_e226.mtx", 3499.96615623873, ranks(8, 30, 222)},
          {"west0479.mtx", 710459.151843393, ranks(5, 9, 82)},
          {"494_bus.mtx", 57513.1596173414, ranks(15, 135, 455)},
          {"plskz362.mtx", 8.15234790038204, ranks(233, 258, 338)},
          {"young1c.mtx", 6484.53319915921, ranks(601, 802, 841)},
          {"Erdos971.mtx", 51.2640224719052, ranks(291, 383, 412)},
          {"ash219.mtx", 20.9284495364563, ranks(82, 85, 85)},
          {"Ragusa16.mtx", 15.3948043183407, ranks(12, 17, 18)}};
}

TEST_F(PublicData, BothRangeFindersKeepThePromiseOnRealMatrices) {
  for (const RealMatrix& matrix : real_matrices()) {
    SCOPED_TRACE(matrix.file);
    const fs::path file = data / "real" / matrix.file;
    const Dense A = read_matrix(file);
    EXPECT_NEAR(norm(A), matrix.norm, 1e-13 * matrix.norm);
    for (const auto& [tolerance, optimal] : matrix.optimal_rank) {
      std::vector<std::string> arguments = {"qb",    file,  "--tol", std::to_string(tolerance),
                                            "--out", "out", "--json"};
      for (int pass = 0; pass < 2; ++pass) {
        const Outcome outcome = written_qb(command(arguments), A, relative(tolerance));
        EXPECT_TRUE(good(outcome));
        EXPECT_GE(outcome.rank(), optimal);
        EXPECT_LE(outcome.rank(), 3 * optimal + 2);
        arguments.emplace_back("--deflate");
      }
    }
  }
}

TEST_F(PublicData, SvdIsNearTheOptimalRankInBothNorms) {
  for (const RealMatrix& matrix : real_matrices()) {
    SCOPED_TRACE(matrix.file);
    const fs::path file = data / "real" / matrix.file;
    const Dense A = read_matrix(file);
    const std::vector<double> values = singular_values(A);
    const auto run = [&](double tolerance, Norm norm) {
      const Outcome o = written_svd(
          command({"svd", file, "--tol", std::to_string(tolerance), "--norm",
                   norm == Norm::spectral ? "spectral" : "frobenius", "--out", "out", "--json"}),
          A, relative(tolerance, norm));
      EXPECT_TRUE(good(o));
      return static_cast<double>(o.rank());
    };
    for (const double tolerance : {2e-1, 1e-1, 1e-2, 1e-4}) {
      auto optimal = values.size();
      for (double tail = 0;
           (tail = std::hypot(tail, values[optimal - 1])) <= tolerance * matrix.norm;)
        --optimal;
      EXPECT_LE(run(tolerance, Norm::frobenius), 1.05 * static_cast<double>(optimal) + 2)
          << tolerance;
    }
    for (const double tolerance : {1e-1, 1e-2}) {
      const auto allowed = std::count_if(values.begin(), values.end(),
                                         [&](double s) { return s > tolerance * values[0] / 1.1; });
      EXPECT_LE(run(tolerance, Norm::spectral), 1.05 * static_cast<double>(allowed) + 2)
          << tolerance;
    }
  }
}

template <class Scalar>
void check_every_seed(const Dense& A) {
  struct Fixture : Typed<On<Scalar, Device>> {
    void TestBody() override {}
  } fixture;
  Options options;
  for (options.seed = 0; options.seed < 50; ++options.seed) {
    for (const Finder finder : every_finder) {
      EXPECT_TRUE(good(fixture.run(finder, A, relative(100 * fixture.eps), options)));
    }
  }
}

TEST_F(PublicData, AFlatTallMatrixConvergesAtAHundredEpsForEverySeed) {
  const Dense A = read_matrix(data / "real/ash219.mtx");
  check_every_seed<float>(A);
  check_every_seed<double>(A);
}

TEST_F(PublicData, EveryFormatSampleIsReadRightlyOrRefused) {
  const Dense c_order = from_rows({{0, 1, 2}, {3, 4, 5}});
  const Dense f_order = from_rows({{0, 2, 4}, {1, 3, 5}});
  const Dense array = from_rows({{1, 11}, {2, 22}, {3, 33}});
  const Dense nist = from_rows({{1, 0, 0, 6, 0},
                                {0, 10.5, 0, 0, 0},
                                {0, 0, 0.015, 0, 0},
                                {0, 250.5, 0, -280, 33.32},
                                {0, 0, 0, 0, 12}});
  const Complex i(0, 1);
  std::map<std::string, Dense> expected = {
      {"data_float32_2x3_corder", c_order},
      {"data_float32_2x3_forder", f_order},
      {"data_float64_2x3_corder", c_order},
      {"data_float64_2x3_forder", f_order},
      {"data_int32_2x3_corder", c_order},
      {"data_float64_6x1_corder", adjoint(from_rows({{0, 1, 2, 3, 4, 5}}))},
      {"eye3_pattern", identity(3)},
      {"matrix_array_complex_general", array},
      {"matrix_array_integer_general", array},
      {"matrix_array_real_general", array},
      {"nist_ex1", nist},
      {"nist_ex1_freeformat", nist},
      {"row_3by4", from_rows({{1, 2, 3, 4}, {0, 0, 0, 0}, {0, 0, 0, 0}})}};
  const auto twins = [&](const std::string& name, const std::vector<std::vector<Complex>>& rows) {
    expected[name] = expected[name + "_general"] = from_rows(rows);
  };
  twins("array_hermitian", {{1, 22. - i, 33. - i}, {22. + i, 2, 44. - i}, {33. + i, 44. + i, 3}});
  twins("array_skew-symmetric", {{0, -22, -33}, {22, 0, -44}, {33, 44, 0}});
  twins("array_symmetric", {{1, 22, 33}, {22, 2, 44}, {33, 44, 3}});
  twins("coordinate_hermitian_row",
        {{0, 0, 10. - i}, {0, 0, 20. - 2. * i}, {10. + i, 20. + 2. * i, 30}});
  twins("coordinate_skew_symmetric_row", {{0, 0, -10}, {0, 0, -20}, {10, 20, 0}});
  twins("coordinate_symmetric_row", {{0, 0, 10}, {0, 0, 20}, {10, 20, 30}});

  for (const auto& entry : fs::directory_iterator(data / "formats")) {
    SCOPED_TRACE(entry.path());
    const auto matrix = expected.extract(entry.path().stem());
    if (!matrix) {
      expect_refused(entry.path(), "-D array, not a matrix");
      continue;
    }
    EXPECT_EQ(read_matrix(entry.path()), matrix.mapped());
    const test::Run run = command({"qb", entry.path(), "--tol", "2e-5", "--out", "out", "--json"});
    EXPECT_TRUE(good(written_qb(run, matrix.mapped(), relative(2e-5))));
  }
  EXPECT_THAT(expected, testing::IsEmpty());
}

}  // namespace
}  // namespace rangeholder::test
