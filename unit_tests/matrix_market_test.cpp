#include <array>
#include <charconv>
#include <cstdio>

#include "support/files.hpp"

namespace rangeholder::test {
namespace {

using MatrixMarket = WithFiles;

std::string mtx(const std::string& rest) { return "%%MatrixMarket matrix " + rest; }

TEST_F(MatrixMarket, SymmetriesAreMirroredWithTheDiagonalOnce) {
  const Dense symmetric = from_rows({{1, 2}, {2, 3}});
  EXPECT_EQ(read_bytes(mtx("array real symmetric\n2 2\n1\n2\n3\n")), symmetric);
  EXPECT_EQ(read_bytes(mtx("coordinate integer symmetric\n2 2 3\n1 1 1\n2 1 2\n2 2 3\n")),
            symmetric);
  EXPECT_EQ(read_bytes(mtx("coordinate real symmetric\n2 2 3\n1 1 1\n1 2 2\n2 2 3\n")), symmetric);

  const Dense skew = from_rows({{0, -1, -2}, {1, 0, -3}, {2, 3, 0}});
  EXPECT_EQ(read_bytes(mtx("array real skew-symmetric\n3 3\n1\n2\n3\n")), skew);
  EXPECT_EQ(read_bytes(mtx("coordinate real skew-symmetric\n3 3 3\n2 1 1\n3 1 2\n3 2 3\n")), skew);

  const Complex z(2, 5);
  const Dense hermitian = from_rows({{1, std::conj(z)}, {z, 3}});
  EXPECT_EQ(read_bytes(mtx("array complex hermitian\n2 2\n1 0\n2 5\n3 0\n")), hermitian);
  EXPECT_EQ(read_bytes(mtx("coordinate complex hermitian\n2 2 3\n1 1 1 0\n2 1 2 5\n2 2 3 0\n")),
            hermitian);
  EXPECT_EQ(read_bytes(mtx("coordinate complex symmetric\n2 2 1\n2 1 2 5\n")),
            from_rows({{0, z}, {z, 0}}));
  EXPECT_EQ(read_bytes(mtx("coordinate complex skew-symmetric\n2 2 1\n2 1 2 5\n")),
            from_rows({{0, -z}, {z, 0}}));
  EXPECT_EQ(read_bytes(mtx("coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n")),
            from_rows({{1, 1}, {1, 0}}));
}

TEST_F(MatrixMarket, CommonFormattingVariantsGiveTheSameMatrix) {
  for (const std::string& text :
       {mtx("array real general\n1 2\n1.5\n-20\n"), mtx("array real general\n1 2\n1.5\n-20"),
        mtx("array real general\r\n% a note\r\n1 2\r\n1.5\r\n-20\r\n"),
        "\xef\xbb\xbf" + mtx("array real general\n\n 1\t2 \n\n+15E-1\n% a note\n-2.D+01\n\n"),
        std::string("%%MATRIXMARKET Matrix COORDINATE Real GENERAL\n1 2 2\n1 2 -20\n1 1 1.5\n"),
        std::string("%MatrixMarket matrix array real general\n1 2\n1.5\n-20\n"),
        mtx("coordinate real general\n1 2e+00 3\n1 1 1.5\n1.0 0.2e+01 -20\n1 1 1e-400\n"),
        mtx("coordinate real general\n1 2 3\n1 1 1\n1 2 -20\n1 1 .5\n")}) {
    EXPECT_EQ(read_bytes(text), from_rows({{1.5, -20}})) << text;
  }
  EXPECT_EQ(read_bytes(mtx("coordinate real general\n3 2 0\n")), Dense(3, 2));
}

TEST_F(MatrixMarket, WideIntegersKeepTheDigitsThatFloat64Drops) {
  const auto remainders = [&](const std::string& rest) {
    return read_remainders(write("a.mtx", mtx(rest)));
  };
  EXPECT_THAT(remainders("array integer general\n5 1\n7\n+09007199254740993\n"
                         "-9223372036854775805\n99999999999999999999\n1e30\n"),
              testing::ElementsAre(0, 1, 3, -1, 0));
  EXPECT_THAT(remainders("array integer skew-symmetric\n2 2\n9007199254740993\n"),
              testing::ElementsAre(0, 1, -1, 0));
}

/// A column of numbers, with no newline after the last.
std::string column(const std::vector<std::string>& numbers) {
  std::string text = mtx("array real general\n" + std::to_string(numbers.size()) + " 1");
  for (const std::string& number : numbers) text += "\n" + number;
  return text;
}

TEST_F(MatrixMarket, EveryCutInTheLastNumberOfAFixedFormatIsRefused) {
  for (const std::string& text :
       {column({"3.1415927e+00", "-2.7182818e-01", "1.2345678e-12"}),
        column({"1.2500000e-11", "0", "1.0000000e-100", "-1.2345678e-12"}),
        column({"1.234561e-12", "2.345672e-12", "3.456783e-13", "4.567894e-12", "5.678915e-11",
                "6.789126e-12", "7.891237e-12", "8.912348e-12", "9.123459e-12"}),
        column({"0.1250000D+01", "0.1234567D-11"}), column({"1.500", "-22.125", "333.625"}),
        mtx("array complex general\r\n2 1\r\n1.000000E+00 2.500000E+00\r\n3.000000E+00 "
            "4.125000E-03"),
        mtx("coordinate real general\n2 2 2\n1 1 1.500000\n% a note\n2 2 12.345678"),
        mtx("coordinate integer general\n2 2 4\n1 1     5\n1 2   -17\n2 1   300\n2 2  1234"),
        mtx("coordinate pattern general\n200 200 4\n  1   1\n  2  20\n  3   3\n  4 123")}) {
    EXPECT_EQ(read_bytes(text), read_bytes(text + "\n")) << text;
    for (std::size_t size = text.find_last_of(" \n") + 2; size < text.size(); ++size) {
      EXPECT_THROW(read_bytes(text.substr(0, size)), cli::BadInput) << text.substr(0, size);
    }
  }
}

TEST_F(MatrixMarket, ATruncatedNumberIsReportedUnlessANewlineFollows) {
  for (const std::string& text :
       {column({"9.8765432e-12", "2.3456789e-11", "1.2345678"}),
        column({"0.25", "1.2345678e-07", "3.5e-1"}), column({"0.25", "1.2345678", "3."})}) {
    expect_refused(write("cut.mtx", text), "line 5: the file is cut short: it ends in '");
    for (const char* end : {"\n", "\r", " "}) EXPECT_EQ(read_bytes(text + end).rows, 3);
  }
}

TEST_F(MatrixMarket, AWholeFileNeedsNoLastNewline) {
  for (const std::string& text :
       {column({"1.25"}), column({"0.125", "0.375", "0.625", "0.5"}), column({"1.00", "2"}),
        column({"1.23457e-07", "1.23457e-07", "1"}), column({"1.1920929e-07", "1.0"}),
        column({"1.2345678E-1", "2.3456789E-1", "1.2345678"}),
        column({"1.500000e+00", "0", "2.500000e+00", "0"}),
        column({"1.000000e-100", "1.000000e+00", "1.000000e-10"}),
        mtx("array integer general\n4 1\n100\n200\n300\n4"),
        mtx("coordinate pattern general\n20 20 4\n1 10\n2 20\n10 3\n4 1"),
        mtx("array complex general\n3 1\n1.250000 0\n2.500000 0\n3.750000 0")}) {
    EXPECT_EQ(read_bytes(text), read_bytes(text + "\n")) << text;
  }
}

TEST_F(MatrixMarket, ShortestFormNumbersAreNotMistakenForTruncatedOnes) {
  Generator generator(false, 9);
  for (int trial = 0; trial < 1000; ++trial) {
    const double scale = std::pow(10.0, generator.integer(-14, 14));
    std::vector<std::string> numbers;
    for (const Complex entry : generator.gaussian(generator.integer(2, 12), 1).entries) {
      const double value = scale * entry.real();
      std::array<char, 32> text{};
      char* const end = text.data() + text.size();
      if (trial % 3 == 0) std::to_chars(text.data(), end, value);
      if (trial % 3 == 1) std::to_chars(text.data(), end, static_cast<float>(value));
      if (trial % 3 == 2) std::snprintf(text.data(), text.size(), "%g", value);
      numbers.emplace_back(text.data());
    }
    EXPECT_NO_THROW(read_bytes(column(numbers))) << column(numbers);
  }
}

TEST_F(MatrixMarket, ALongFileIsReadInOrderAndItsFaultsAreFoundAtTheirLines) {
  constexpr Index n = 500;
  Generator generator(false, 2);
  Dense expected(n, n);
  std::string entries;
  constexpr Index count = 150000;
  for (Index k = 0; k < count; ++k) {
    const Index i = generator.integer(1, n - 1);
    const Index j = generator.integer(0, i - 1);
    expected(i, j) = expected(j, i) += static_cast<double>(k);
    entries += cli::joined(i + 1, " ", j + 1, " ", k, "\n");
  }
  const auto file = [&](Index declared, const std::string& last) {
    return write("long.mtx", mtx(cli::joined("coordinate real symmetric\n500 500 ", declared, "\n",
                                             entries, last)));
  };
  EXPECT_EQ(read_matrix(file(count, ""), on_threads(3)), expected);
  const std::string padding(1 << 20, '\n');  // The fault is then alone in its chunk.
  const std::string line = cli::joined("line ", count + 3 + padding.size(), ": ");
  expect_refused(file(count, padding + "2 1 1\n"), line + "more than the 150000 entries");
  expect_refused(file(count + 1, padding + "1 2 1\n"), line + "entries lie on both sides");
  expect_refused(file(count + 1, padding + "2 1 x\n"), line + "'x' is not a number");
}

TEST_F(MatrixMarket, ABrokenFileIsRefusedAtItsLine) {
  const std::string general = mtx("coordinate real general\n");
  const std::vector<std::pair<std::string, std::string>> files = {
      {general + "2 2 2\n1 1 1\n", "line 3: the file ends after 1 of its 2 entries"},
      {mtx("array real general\n2 1\n1\n"), "line 3: the file ends after 1 of its 2 entries"},
      {general + "2 2 1\n1 1 1\n2 2 1\n", "line 4: more than the 1 entries"},
      {general + "2 2 1\n0 1 1\n", "line 3: the row is '0'"},
      {general + "2 2 1\n1 3 1\n", "line 3: the column is '3'"},
      {general + "2 2 1\n1 1\n", "line 3: an entry takes 3"},
      {general + "2 2 1\n1 1 1 2\n", "line 3: an entry takes 3"},
      {general + "2 2 1\n1 1 1,5\n", "line 3: '1,5' is not a number"},
      {general + "2 2 1\n1 1 nan\n", "line 3: 'nan' is NaN"},
      {general + "2 2 1\n1 1 1e999\n", "too large for float64"},
      {general + "2 2 1\n1 1 1e-999\n", "too small for float64"},
      {general + "2 2 2\n1 1 1e308\n1 1 1e308\n", "too large for float64"},
      {general + "2 -2 1\n", "line 2: the number of columns is '-2'"},
      {general + "2000000000 2000000000 0\n", "is too large"},
      {general + "3000000000 1 0\n", "the number of rows"},
      {general + "% nothing more\n", "before the line that gives its size"},
      {general + std::string(2 << 20, '1'), "line 2: is longer than 1 MiB"},
      {mtx("array real general\n30000 30000\n1\n"), "line 2: the file is cut short"},
      {mtx("array real general\r1 1\r1\r"), "carriage return"},
      {mtx("array pattern general\n1 1\n"), "cannot be a pattern"},
      {mtx("array real\n1 1\n1\n"), "line 1: the banner"},
      {mtx("array quaternion general\n1 1\n1\n"), "'quaternion' in the banner"},
      {mtx("array real symmetric\n2 3\n"), "must be square"},
      {mtx("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n"),
       "line 4: entries lie on both sides"},
      {mtx("coordinate real skew-symmetric\n2 2 1\n1 1 1\n"), "must be zero"},
      {mtx("coordinate complex hermitian\n2 2 1\n1 1 1 1\n"), "must be real"},
      {"% no banner\n2 2 1\n1 1 1\n", "line 1: "},
      {mtx("array complex hermitian\n1 1\n1 1\n"), "must be real"},
      {general + "2 2 1\n1.5 1 1\n", "line 3: the row is '1.5'"},
      {"\xff\xfe%", "UTF-16"},
      {"", "is empty"}};
  for (const auto& [text, cause] : files) expect_refused(write("bad.mtx", text), cause);
}

}  // namespace
}  // namespace rangeholder::test
