#include <iomanip>
#include <rangeholder/config.hpp>
#include <sstream>

#include "support/command_fixture.hpp"
#include "support/qr_checks.hpp"

namespace rangeholder::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

TEST_F(Command, WritesFactorsThatMeetEachKindOfTarget) {
  for (const auto& [flag, value, target] : {std::tuple{"--tol", "1e-6", relative(1e-6)},
                                            {"--abs-tol", "1e-3", absolute(1e-3)},
                                            {"--rank", "010", rank(10)},
                                            {"--tol", "2", relative(2)}}) {
    std::vector<std::string> arguments = {"qb", "a.npy", flag, value, "--out", "out", "--json"};
    for (int pass = 0; pass < 2; ++pass) {
      const test::Run run = command(arguments);
      const Outcome outcome = written_qb(run, A, target);
      EXPECT_TRUE(good(outcome));
      EXPECT_TRUE(target.kind != Target::Kind::rank || outcome.rank() == 10);
      EXPECT_EQ(run.err, "");
      arguments.emplace_back("--deflate");
    }
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(path("out")), {}), 2);
}

TEST_F(Command, PrintsJsonOrASummaryAndWritesNoFileByDefault) {
  EXPECT_THAT(
      command({"qb", "a.npy", "--rank", "3", "--json"}).out,
      testing::MatchesRegex(
          R"(\{"rows":130,"cols":100,"type":"float64","seconds":[0-9.e-]+,"rank":3,)"
          R"("status":"converged","error":0\.[0-9]+,"error_kind":"measured","method":"[a-z]+"\})"
          "\n"));
  EXPECT_THAT(command({"qb", "a.npy", "--rank", "3"}).out,
              testing::AllOf(HasSubstr("130 x 100, float64"), HasSubstr("rank     3\n")));
  EXPECT_EQ(std::distance(fs::directory_iterator(path("")), {}), 3);  // With stdout and stderr.
}

TEST_F(Command, ComputesInTheRequestedType) {
  for (const char* type : {"float32", "float64", "complex64", "complex128"}) {
    const test::Run run =
        command({"qb", "a.npy", "--tol", "1e-2", "--type", type, "--out", "out", "--json"});
    EXPECT_EQ(run.field("type"), type);
    EXPECT_TRUE(good(written_qb(run, A, relative(1e-2))));
  }
  const std::vector<std::string> single = {"--type", "float32"};
  expect_refused(write("z.npy", npy(A, true)), "imaginary", single);
  expect_refused(write("big.npy", npy(1e50 * A)), "too large for float32", single);
  expect_refused(write("small.npy", npy(1e-50 * A)), "too small for float32", single);
  expect_refused(write("huge.npy", npy(Dense(9, 2, 1e308))), "overflow");
}

TEST_F(Command, AMissedTargetWritesTheBestResultAndSaysWhatWouldHelp) {
  const Dense flat = Generator(false, 4).orthonormal(200, 100);
  write("flat.npy", npy(flat));
  const test::Run capped =
      command({"qb", "flat.npy", "--tol", "0.55", "--max-rank", "20", "--out", "out", "--json"});
  EXPECT_EQ(capped.field("status"), "max_rank");
  EXPECT_NEAR(std::stod(capped.field("error")), 0.8944, 1e-4);
  EXPECT_THAT(capped.err, HasSubstr("raise --max-rank"));
  EXPECT_TRUE(truthful(written_qb(capped, flat, relative(0.55))));

  const test::Run tight = command({"qb", "a.npy", "--tol", "1e-9", "--type", "float32", "--json"});
  EXPECT_EQ(tight.status, 3);
  EXPECT_EQ(tight.field("status"), "rounding_limit");
  EXPECT_THAT(tight.err, HasSubstr("--type float64"));
}

TEST_F(Command, TheSeedChoosesTheResult) {
  const auto q = [&](const char* seed) {
    EXPECT_EQ(command({"qb", "a.npy", "--rank", "5", "--seed", seed, "--out", "out"}).status, 0);
    return read_text(path("out/Q.npy"));
  };
  EXPECT_EQ(q("7"), q("7"));
  EXPECT_NE(q("7"), q("18446744073709551615"));
}

TEST_F(Command, WrongUsageIsStatusTwo) {
  const std::vector<std::vector<std::string>> wrong = {
      {},
      {"qb"},
      {"qb", "a.npy"},
      {"qb", "a.npy", "--tol", "1", "--rank", "2"},
      {"qb", "a.npy", "--tol", "-1"},
      {"qb", "a.npy", "--tol", "nan"},
      {"qb", "a.npy", "--tol", ""},
      {"qb", "a.npy", "--rank", "1.5"},
      {"qb", "a.npy", "--rank", "1", "--seed", "-1"},
      {"qb", "a.npy", "--rank", "1", "--type", "int8"},
      {"qb", "a.npy", "--rank", "1", "--out", "a.npy/x"}};
  for (const auto& arguments : wrong) {
    const test::Run run = command(arguments);
    EXPECT_EQ(run.status, 2) << testing::PrintToString(arguments);
    EXPECT_NE(run.err, "");
  }
  EXPECT_THAT(command({"sdv", "a.npy"}).err, HasSubstr("'sdv' is not one of pca"));
  EXPECT_THAT(command({"qb", "a.npy", "--tolerance", "1"}).err,
              HasSubstr("qb does not take '--tolerance'"));
  expect_refused(path("missing.npy"), "No such file");
  expect_refused(path("."), "Is a directory");
}

#ifndef __SANITIZE_ADDRESS__  // It reserves terabytes.
TEST_F(Command, AFileTooLargeForTheMemoryLimitIsRefused) {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  const auto hollow = [&](const std::string& name, const std::string& start, std::size_t more) {
    fs::resize_file(write(name, start), start.size() + more);
    return name;
  };
  const std::string header =
      npy("{'descr': '|u1', 'fortran_order': False, 'shape': (20000, 20000), }", "");
  for (const std::string& name :
       {hollow("dense.npy", header, 400000000),
        hollow("wide.mtx", banner + "2000000 2000000 0\n", 0),
        hollow("full.mtx", banner + "10000 10000 100000000\n", 500000000)}) {
    const test::Run run = command({"qb", name, "--tol", "0.1"}, "ulimit -d 4000000; ");
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("is too large"));
  }
}
#endif

TEST_F(Command, SvdCentersDenseAndSparseFiles) {
  const Dense X = generate(30, 20, [&](Index i, Index j) {
    return (i + j) % 3 == 0 ? 1 + std::floor(1e3 * A(i, j).real()) : 0;
  });
  std::string text = "%%MatrixMarket matrix coordinate real general\n30 20 200\n";
  for (Index k = 0; k < 600; ++k) {
    if ((k / 20 + k % 20) % 3 != 0) continue;
    text += std::to_string(k / 20 + 1) + " " + std::to_string(k % 20 + 1) + " " +
            std::to_string(X(k / 20, k % 20).real()) + "\n";
  }
  for (const auto& file : {write("x.npy", npy(X)), write("x.mtx", text)}) {
    const test::Run run = command(
        {"svd", file, "--tol", "0.2", "--center", "--power", "2", "--out", "out", "--json"});
    const Dense mean = adjoint(read_matrix(path("out/mean.npy")));
    EXPECT_TRUE(close(mean, Dense(1, 30, 1.0 / 30) * X, 1e-14));
    EXPECT_TRUE(good(written_svd(run, X - Dense(30, 1, 1) * mean, relative(0.2))));
  }
}

TEST_F(Command, LargeMeansAreFoundToAnUlpOrRefused) {
  const Dense spread = Generator(false, 6).of_rank(500, 100, 5);
  write("far.npy", npy(spread + Dense(500, 100, 1e6)));
  const test::Run run =
      command({"svd", "far.npy", "--tol", "1e-4", "--center", "--out", "out", "--json"});
  EXPECT_EQ(run.field("rank"), "5");
  const Dense offset = adjoint(read_matrix(path("out/mean.npy"))) - Dense(1, 100, 1e6);
  EXPECT_LE(norm(offset - Dense(1, 500, 1.0 / 500) * spread), 10 * 0x1p-34);  // Half an ulp each.

  const test::Run narrowed =
      command({"svd", "far.npy", "--tol", "0.01", "--center", "--type", "float32"});
  EXPECT_EQ(narrowed.status, 2);
  EXPECT_THAT(narrowed.err, HasSubstr("use a wider --type"));
}

TEST_F(Command, SvdReportsAMissedTargetAndTheNormCanBeChosen) {
  const Dense flat = Generator(false, 5).orthonormal(200, 100);
  write("flat.npy", npy(flat));
  const test::Run run =
      command({"svd", "flat.npy", "--tol", "0.55", "--max-rank", "20", "--out", "out", "--json"});
  const Outcome cut = written_svd(run, flat, relative(0.55));
  EXPECT_EQ(cut.status, Status::max_rank);
  EXPECT_NEAR(cut.error, 0.8944, 1e-4);
  EXPECT_THAT(run.err, HasSubstr("--max-rank"));
  const test::Run spectral =
      command({"qb", "a.npy", "--norm", "spectral", "--tol", "1e-3", "--out", "out", "--json"});
  EXPECT_TRUE(good(written_qb(spectral, A, relative(1e-3, Norm::spectral))));
  EXPECT_EQ(command({"qb", "a.npy", "--norm", "spectral", "--tol", "1e-3", "--deflate"}).status, 2);
  EXPECT_EQ(command({"svd", "a.npy", "--norm", "spectral", "--rank", "3"}).status, 2);
}

TEST_F(Command, ACoordinateFileStaysSparse) {
  write("wide.mtx",
        "%%MatrixMarket matrix coordinate real general\n300000 300000 2\n1 5 3\n300000 300000 4\n");
  EXPECT_EQ(command({"svd", "wide.mtx", "--tol", "1e-9", "--json"}).field("rank"), "2");
}

TEST_F(Command, ACoordinateFileWithFillValuesIsCentredAsAnArrayIs) {
  const Dense X = beside(Generator(false, 9).gaussian(200, 5), Dense(200, 1, 1e20));
  std::ostringstream text;
  text << "%%MatrixMarket matrix coordinate real general\n200 6 1200\n" << std::setprecision(17);
  for (Index at = 0; at < 1200; ++at) {
    text << at % 200 + 1 << ' ' << at / 200 + 1 << ' ' << X.entries[at].real() << '\n';
  }
  write("fill.mtx", text.str());
  const test::Run run =
      command({"svd", "fill.mtx", "--center", "--tol", "0.1", "--out", "out", "--json"});
  EXPECT_EQ(run.field("rank"), "5");
  EXPECT_TRUE(
      good(written_svd(run, less_means(X, read_matrix(path("out/mean.npy"))), relative(0.1))));
}

TEST_F(Command, ATargetThatNeedsTooMuchMemorySaysHowMuch) {
  constexpr int n = 50000;
  std::string text = "%%MatrixMarket matrix coordinate pattern general\n50000 50000 50000\n";
  for (int i = 1; i <= n; ++i) text += std::to_string(i) + " " + std::to_string(i) + "\n";
  write("flat.mtx", text);
  const auto check = [&](const test::Run& run) {
    ASSERT_EQ(run.status, 3) << run.err;
    EXPECT_EQ(run.field("status"), "memory_limit");
    const double found = std::stod(run.field("rank"));
    EXPECT_GT(found, 10);
    EXPECT_NEAR(std::stod(run.field("error")), std::sqrt(1 - found / n), 1e-6);
    EXPECT_NEAR(std::stod(run.field("needed_rank")), 0.99 * n, 0.02 * n);
    EXPECT_GT(std::stod(run.field("needed_memory")), 8.0 * n * n);
    EXPECT_THAT(run.err, HasSubstr("limit on memory"));
    EXPECT_THAT(run.err, HasSubstr("needs a rank of about " + run.field("needed_rank")));
  };
  for (const char* name : {"qb", "svd"}) {
    check(command({name, "flat.mtx", "--tol", "0.1", "--json", "--memory-limit", "150MiB"}));
    // A sanitizer and a GPU's driver each map more address space than any such limit allows.
#if !defined(__SANITIZE_ADDRESS__) && !defined(RANGEHOLDER_HAS_DEVICE)
    check(command({name, "flat.mtx", "--tol", "0.1", "--json"},
                  "ulimit -v 650000; export OMP_NUM_THREADS=1;"));
#endif
  }
}

TEST_F(Command, QrAppendsEachFileInTheWidestType) {
  const Dense Z = Generator(true, 4).gaussian(130, 50);
  write("z.npy", npy(Z, true));
  const test::Run run =
      command({"qr", "a.npy", "z.npy", "--gauge", "positive", "--out", "out", "--json"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, testing::MatchesRegex(
                           R"(\{"rows":130,"cols":150,"type":"complex128","seconds":[0-9.e-]+\})"
                           "\n"));
  EXPECT_TRUE(is_qr(read_matrix(path("out/Q.npy")), read_matrix(path("out/R.npy")), beside(A, Z),
                    Gauge::positive_diagonal, detail::epsilon<double>));

  write("short.npy", npy(Dense(3, 2)));
  const test::Run refused = command({"qr", "a.npy", "short.npy", "--out", "none"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("short.npy: has 3 rows, but a.npy has 130"));
  EXPECT_FALSE(fs::exists(path("none")));
  EXPECT_EQ(command({"qr", "a.npy", "out/R.npy", "--out", "out"}).status, 2);
}

TEST_F(Command, InfoNamesTheBuild) {
  const test::Run run = command({"info"});
  EXPECT_EQ(run.status, 0);
  for (const char* word : {RANGEHOLDER_VERSION, "Kokkos", "lapack (", "threads"}) {
    EXPECT_THAT(run.out, HasSubstr(word));
  }
}

}  // namespace
}  // namespace rangeholder::test
