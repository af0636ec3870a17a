// Centring files of integers that have more digits than the scalar type holds.

#include <sstream>

#include "support/command_fixture.hpp"

namespace rangeholder::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

/// Integers that are too wide for a scalar type: `base` plus a matrix of small ones.
template <class T>
struct WideIntegers {
  std::string npy_file(const std::string& descr) const {
    std::vector<T> values;
    values.reserve(small.entries.size());
    for (const Complex entry : small.entries) values.push_back(base + static_cast<T>(entry.real()));
    return npy("{'descr': '" + descr + "', 'fortran_order': True, 'shape': (" +
                   std::to_string(small.rows) + ", " + std::to_string(small.cols) + "), }",
               bytes_of(values));
  }

  std::string matrix_market_file(bool sparse) const {
    std::ostringstream text;
    text << "%%MatrixMarket matrix " << (sparse ? "coordinate" : "array") << " integer general\n"
         << small.rows << " " << small.cols;
    if (sparse) text << " " << small.entries.size();
    for (Index j = 0; j < small.cols; ++j) {
      for (Index i = 0; i < small.rows; ++i) {
        text << "\n";
        if (sparse) text << i + 1 << " " << j + 1 << " ";
        text << base + static_cast<T>(small(i, j).real());
      }
    }
    return text.str() + "\n";
  }

  /// The matrix less a column of means, exactly. A double must hold the base.
  Dense less(const Dense& mean) const {
    return generate(small.rows, small.cols, [&](Index i, Index j) {
      return small(i, j) - (mean(j, 0) - static_cast<double>(base));
    });
  }

  T base;
  Dense small;
};

Dense random_integers(Index most) {
  Generator generator(false, 8);
  return generate(500, 6,
                  [&](Index, Index) { return static_cast<double>(generator.integer(0, most)); });
}

constexpr std::int64_t nanoseconds = 1'700'000'000'000'000'000;

TEST_F(Command, WideIntegersAreCenteredBeforeTheyAreRounded) {
  const auto check = [&](const auto& integers, const std::string& bytes, const char* type,
                         const char* tolerance, double ulp) {
    SCOPED_TRACE(bytes.substr(10, 30) + type);
    const test::Run run = command({"svd", write("wide", bytes), "--center", "--tol", tolerance,
                                   "--type", type, "--out", "out", "--json"});
    ASSERT_EQ(run.status, 0) << run.err;
    const Dense centered = integers.less(read_matrix(path("out/mean.npy")));
    EXPECT_TRUE(good(written_svd(run, centered, relative(std::stod(tolerance)))));
    for (const Complex sum : (Dense(1, centered.rows, 1) * centered).entries) {
      EXPECT_LE(std::abs(sum) / static_cast<double>(centered.rows), ulp / 2);
    }
  };
  const Dense small = random_integers(1'000'000);
  for (const std::int64_t base : {nanoseconds, -nanoseconds}) {
    const WideIntegers<std::int64_t> times{base, small};
    check(times, times.npy_file("<i8"), "float64", "1e-6", 256);
    check(times, times.npy_file("<i8"), "complex128", "1e-6", 256);
    check(times, times.matrix_market_file(false), "float64", "1e-6", 256);
  }
  const WideIntegers<std::uint64_t> top{0xffff'ffff'fff0'0000, small};
  check(top, top.npy_file("<u8"), "float64", "1e-6", 2048);
  check(top, top.matrix_market_file(false), "float64", "1e-6", 2048);
  const WideIntegers<std::int32_t> seconds{1'700'000'000, small};
  check(seconds, seconds.npy_file("<i4"), "float32", "1e-2", 128);
  const WideIntegers<std::int64_t> counts{std::int64_t{1} << 36, small};
  check(counts, counts.npy_file("<i8"), "complex64", "1e-4", 8192);
}

TEST_F(Command, CenteringASkewSymmetricArrayIncludesItsDiagonal) {
  write("skew.mtx", "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n3\n6\n12\n");
  const test::Run run =
      command({"svd", "skew.mtx", "--center", "--tol", "1e-9", "--out", "out", "--json"});
  EXPECT_EQ(read_matrix(path("out/mean.npy")), from_rows({{3}, {3}, {-6}}));
  const Dense centered = from_rows({{-3, -6, 0}, {0, -3, -6}, {3, 9, 6}});
  EXPECT_TRUE(good(written_svd(run, centered, relative(1e-9))));
}

TEST_F(Command, IntegersThatCannotBeCenteredAccuratelyAreRefusedWithTheCause) {
  const auto check = [&](const std::string& bytes, const char* type, const char* cause) {
    const test::Run run = command(
        {"svd", write("wide", bytes), "--center", "--tol", "0.1", "--type", type, "--out", "out"});
    EXPECT_EQ(run.status, 2) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
    EXPECT_FALSE(fs::exists(path("out")));
  };
  const WideIntegers<std::int64_t> times{nanoseconds, random_integers(1'000'000)};
  check(times.npy_file("<i8"), "float32", "float32 rounds them by more than the entries vary");
  check(
      "%%MatrixMarket matrix coordinate integer general\n2 1 2\n"
      "1 1 9007199254740993\n2 1 9007199254740992\n",
      "float64", "integers have more digits than float64");
  check("%%MatrixMarket matrix coordinate integer general\n2 1 2\n1 1 16777217\n2 1 16777216\n",
        "float32", "integers have more digits than float32");
  // Each value is exact here, but the sum of the repeated ones is not.
  check(
      "%%MatrixMarket matrix coordinate integer general\n2 1 3\n"
      "1 1 9007199254740992\n1 1 1\n2 1 9007199254740000\n",
      "float64", "integers have more digits than float64");
}

TEST_F(Command, ACoordinateFileOfWideIntegersGetsATrueErrorOrIsRefused) {
  const WideIntegers<std::int64_t> times{nanoseconds, random_integers(1'000'000)};
  write("times.mtx", times.matrix_market_file(true));
  const test::Run run =
      command({"svd", "times.mtx", "--center", "--tol", "1e-6", "--out", "out", "--json"});
  if (run.status == 2) {
    EXPECT_THAT(run.err, HasSubstr("integers have more digits than float64"));
  } else {
    const Dense centered = times.less(read_matrix(path("out/mean.npy")));
    EXPECT_TRUE(truthful(written_svd(run, centered, relative(1e-6))));
  }
}

TEST_F(Command, RoundingThatCenteringDoesNotMagnifyIsAccepted) {
  write("signs.mtx",
        "%%MatrixMarket matrix coordinate integer general\n4 1 2\n"
        "1 1 1700000000000000100\n2 1 -1300000000000000100\n");
  for (const char* rank : {"0", "1"}) {
    EXPECT_EQ(command({"svd", "signs.mtx", "--center", "--rank", rank}).status, 0);
  }
  EXPECT_EQ(command({"svd", "a.npy", "--center", "--rank", "100", "--type", "float32"}).status, 0);
}

}  // namespace
}  // namespace rangeholder::test
