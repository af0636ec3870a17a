// pca and transform, judged by LAPACK's SVD of the standardized matrix. Also eigh and
// interpolative.

#include <iomanip>
#include <sstream>

#include "support/command_fixture.hpp"

namespace rangeholder::test {
namespace {

using testing::HasSubstr;

std::string coordinate_file(const Dense& X) {
  std::ostringstream entries;
  entries << std::setprecision(17);
  Index count = 0;
  for (Index k = 0; k < X.rows * X.cols; ++k) {
    if (X.entries[k] == 0.0) continue;
    entries << k % X.rows + 1 << ' ' << k / X.rows + 1 << ' ' << X.entries[k].real() << '\n';
    ++count;
  }
  return cli::joined("%%MatrixMarket matrix coordinate real general\n", X.rows, " ", X.cols, " ",
                     count, "\n", entries.str());
}

/// Columns in different units: one far from zero, one constant, one of zeros and some with gaps.
Dense measurements(Index rows, bool complex, std::uint64_t seed) {
  Generator generator(complex, seed);
  const Dense mixed =
      generator.gaussian(rows, 4) * generator.gaussian(4, 12) + 0.3 * generator.gaussian(rows, 12);
  return generate(rows, 12, [&](Index i, Index j) -> Complex {
    if (j == 0) return 1e9 + mixed(i, j);
    if (j == 1) return 0.1;
    if (j == 2 || (j > 7 && (i + j) % 3 != 0)) return 0;
    return mixed(i, j) * static_cast<double>(j);
  });
}

class Pca : public WithFiles {
 public:
  Dense standardized(const Dense& X, bool scaled) const {
    Dense centered = less_means(X, read_matrix(path("model/mean.npy")));
    if (!scaled) return centered;
    const Dense scale = read_matrix(path("model/scale.npy"));
    return generate(X.rows, X.cols, [&](Index i, Index j) { return centered(i, j) / scale(j, 0); });
  }

  void check_model(const test::Run& run, const Dense& X, bool scaled) const {
    ASSERT_EQ(run.status, 0) << run.err;
    const Dense Z = standardized(X, scaled);
    const auto rows = static_cast<double>(X.rows);
    EXPECT_LE(norm(Dense(1, X.rows, 1 / rows) * Z), 1e-7);  // The mean of 1e9 is rounded.
    for (Index j = 0; scaled && j < X.cols; ++j) {
      const bool constant = j == 1 || j == 2;
      EXPECT_NEAR(norm(columns(Z, j, j + 1)), constant ? 0 : std::sqrt(rows), 1e-10) << j;
      EXPECT_EQ(read_matrix(path("model/scale.npy"))(j, 0) == 1.0, constant);
    }
    const Dense components = read_matrix(path("model/components.npy"));
    const Dense ratios = read_matrix(path("model/explained_variance_ratio.npy"));
    const std::vector<double> values = singular_values(Z);
    double total = 0;
    for (Index k = 0; k < components.rows; ++k) {
      EXPECT_LT(total, 0.9);  // No component is one too many.
      const double share = std::pow(values[k] / static_cast<double>(norm(Z)), 2);
      EXPECT_NEAR(ratios(k, 0).real(), share, 1e-6 * share);
      total += share;
      const std::vector<Complex> row = block(components, k, 0, 1, X.cols).entries;
      const Complex largest = *std::max_element(
          row.begin(), row.end(), [](Complex a, Complex b) { return std::abs(a) < std::abs(b); });
      EXPECT_NEAR(std::arg(largest), 0, 1e-14);
    }
    EXPECT_GE(total, 0.9);
    EXPECT_LE(orthogonality(adjoint(components)), 1e-14);
    const Dense scores = read_matrix(path("model/scores.npy"));
    EXPECT_TRUE(close(scores, Z * adjoint(components), 1e-12));
    EXPECT_LE(residual(Z, scores, components), std::sqrt(0.1) * norm(Z));
  }

  Dense transformed(const std::string& bytes) const {
    const test::Run run = command({"transform", "model", write("new", bytes), "--out", "new.out"});
    EXPECT_EQ(run.status, 0) << run.err;
    return read_matrix(path("new.out/scores.npy"));
  }
};

TEST_F(Pca, TheModelIsScikitLearnsAndTransformAppliesIt) {
  for (const char* kind : {"dense", "sparse", "complex"}) {
    const bool complex = kind[0] == 'c';
    const auto file = [&](const Dense& X) {
      return kind[0] == 's' ? coordinate_file(X) : npy(X, complex);
    };
    const Dense X = measurements(300, complex, 1);
    const Dense Y = measurements(7, complex, 2);
    write("x", file(X));
    for (const bool scaled : {true, false}) {
      SCOPED_TRACE(cli::joined(kind, " ", scaled));
      std::vector<std::string> arguments = {"pca", "x", "--variance", "0.9", "--out", "model"};
      if (scaled) arguments.emplace_back("--scale");
      check_model(command(arguments), X, scaled);
      EXPECT_EQ(transformed(file(X)), read_matrix(path("model/scores.npy")));
      const Dense V = adjoint(read_matrix(path("model/components.npy")));
      for (const std::string& bytes : {file(Y), npy(Y, complex)}) {
        EXPECT_TRUE(close(transformed(bytes), standardized(Y, scaled) * V, 1e-12));
      }
    }
  }
}

TEST_F(Pca, PrintsEachVarianceAndTheRunningTotal) {
  write("x.csv", "12,5\n8,5\n10,6\n10,4\n");
  EXPECT_THAT(command({"pca", "x.csv", "--variance", "1"}).out,
              HasSubstr("component    variance    share    total\n"
                        "        1       2.667   80.00%   80.00%  ####################.....\n"
                        "        2      0.6667   20.00%  100.00%  #########################\n"));
  EXPECT_THAT(command({"pca", "x.csv", "--rank", "1", "--json"}).field("explained_variance"),
              testing::MatchesRegex(R"(\[2\.66666666[0-9]*\])"));
  write("many.npy", npy(Generator(false, 1).gaussian(60, 40)));
  EXPECT_THAT(command({"pca", "many.npy", "--rank", "30"}).out,
              testing::ContainsRegex("\n       10 [^\n]*\n      \\.\\.\\.\n       30 "));
}

TEST_F(Pca, ScalingSurvivesExtremeUnits) {
  const Dense X = Generator(false, 2).gaussian(50, 3);
  const std::array units = {1e-200, 1.0, 1e200};
  write("plain.npy", npy(X));
  write("units.npy", npy(generate(50, 3, [&](Index i, Index j) { return X(i, j) * units.at(j); })));
  for (const char* name : {"plain", "units"}) {
    ASSERT_EQ(command({"pca", name + std::string(".npy"), "--rank", "2", "--scale", "--out", name})
                  .status,
              0);
  }
  EXPECT_TRUE(
      close(read_matrix(path("units/scores.npy")), read_matrix(path("plain/scores.npy")), 1e-12));
  write("same.npy", npy(Dense(5, 3, 0.1)));
  EXPECT_EQ(command({"pca", "same.npy", "--variance", "0.9", "--scale", "--out", "model", "--json"})
                .field("rank"),
            "0");
  EXPECT_EQ(transformed(npy(X)), Dense(50, 0));
}

TEST_F(Pca, WhatCannotBeDoneIsRefusedWithTheCause) {
  write("x.npy", npy(measurements(30, false, 1)));
  write("row.csv", "1.5,2.5\n");
  ASSERT_EQ(command({"pca", "x.npy", "--rank", "2", "--out", "model"}).status, 0);
  std::filesystem::create_directory(path("mine"));
  write("mine/scale.npy", npy(Dense(12, 1, 2)));
  for (const auto& [arguments, cause] :
       std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"pca", "x.npy", "--variance", "95"}, "such as 0.95"},
           {{"pca", "row.csv", "--rank", "1"}, "needs at least two"},
           {{"pca", "x.npy", "--variance", "0.99", "--type", "float32"}, "use a wider --type"},
           {{"pca", "x.npy", "--variance", "0.99", "--type", "float32", "--scale"}, "wider --type"},
           {{"pca", "x.npy", "--rank", "1", "--out", "mine"}, "scale.npy: is not a file that"},
           {{"transform", "model", "row.csv", "--out", "new"}, "has 2 columns, but the model"},
           {{"transform", "mine", "x.npy", "--out", "new"}, "has no components.npy"},
           {{"transform", "model", "x.npy", "--out", "model"}, "choose another --out"},
           {{"transform", "model", "x.npy"}, "--out is required"}}) {
    const test::Run run = command(arguments);
    EXPECT_EQ(run.status, 2) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
  EXPECT_FALSE(std::filesystem::exists(path("new")));
}

TEST_F(Command, EighAndInterpolativeMeetTheirTolerance) {
  const Dense K = A * adjoint(A) - Dense(A.rows, A.rows, 0.01);
  for (const bool sparse : {false, true}) {
    const Dense H = 0.5 * (K + adjoint(K));
    write("k", sparse ? coordinate_file(H) : npy(H));
    ASSERT_EQ(command({"eigh", "k", "--tol", "1e-6", "--out", "out"}).status, 0);
    const Dense U = read_matrix(path("out/vectors.npy"));
    const Dense values = read_matrix(path("out/values.npy"));
    const Dense scaled =
        generate(U.rows, U.cols, [&](Index i, Index j) { return U(i, j) * values(j, 0); });
    EXPECT_LE(residual(H, scaled, adjoint(U)), 1e-6 * norm(H));
    EXPECT_LT(U.cols, 40);

    write("b", sparse ? coordinate_file(A) : npy(A));
    ASSERT_EQ(command({"interpolative", "b", "--tol", "1e-6", "--out", "out"}).status, 0);
    EXPECT_THAT(read_text(path("out/columns.npy")), HasSubstr("i8"));
    const Dense chosen = read_matrix(path("out/columns.npy"));
    const Dense C = generate(A.rows, chosen.rows, [&](Index i, Index k) {
      return A(i, static_cast<Index>(chosen(k, 0).real()));
    });
    EXPECT_LE(residual(A, C, read_matrix(path("out/coefficients.npy"))), 1e-6 * norm(A));
    EXPECT_LT(C.cols, 80);
  }
  EXPECT_EQ(command({"eigh", "a.npy", "--rank", "2"}).status, 2);
}

TEST_F(Command, TheMethodCanBeChosen) {
  for (const char* method : {"direct", "gram", "krylov", "sampling"}) {
    const test::Run run =
        command({"svd", "a.npy", "--tol", "0.01", "--method", method, "--out", "out", "--json"});
    EXPECT_EQ(run.field("method"), method);
    EXPECT_TRUE(good(written_svd(run, A, relative(0.01))));
  }
  EXPECT_EQ(command({"svd", "a.npy", "--tol", "0.01", "--method", "guess"}).status, 2);
}

}  // namespace
}  // namespace rangeholder::test
