#include <algorithm>

#include "cli/read/npy.hpp"
#include "support/files.hpp"

namespace rangeholder::test {
namespace {

using Npy = WithFiles;

std::string dictionary(const std::string& descr, const std::string& shape = "(2, 3)",
                       const std::string& fortran = "False") {
  return "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
}

Dense counting() { return from_rows({{0, 1, 2}, {3, 4, 5}}); }

template <class T>
void check_type(const WithFiles& files, const std::string& code) {
  std::string data = bytes_of<T>({0, 1, 2, 3, 4, 5});
  EXPECT_EQ(files.read_bytes(npy(dictionary("<" + code), data)), counting()) << code;
  for (auto at = data.begin(); at != data.end(); at += sizeof(T)) std::reverse(at, at + sizeof(T));
  EXPECT_EQ(files.read_bytes(npy(dictionary(">" + code), data)), counting()) << code;
}

TEST_F(Npy, EveryTypeInEitherByteOrder) {
  check_type<float>(*this, "f4");
  check_type<double>(*this, "f8");
  check_type<std::int8_t>(*this, "i1");
  check_type<std::int16_t>(*this, "i2");
  check_type<std::int32_t>(*this, "i4");
  check_type<std::int64_t>(*this, "i8");
  check_type<std::uint8_t>(*this, "u1");
  check_type<std::uint16_t>(*this, "u2");
  check_type<std::uint32_t>(*this, "u4");
  check_type<std::uint64_t>(*this, "u8");
  EXPECT_EQ(read_bytes(npy(dictionary("|i1", "(1, 1)"), "\xff")), Dense(1, 1, -1));
  EXPECT_EQ(read_bytes(npy(dictionary("|u1", "(1, 1)"), "\xff")), Dense(1, 1, 255));
  EXPECT_EQ(read_bytes(npy(dictionary("|b1", "(1, 2)"), {1, 0})), from_rows({{1, 0}}));
  EXPECT_EQ(read_bytes(npy(dictionary("<f2"),
                           bytes_of<std::uint16_t>({0, 0x3c00, 0xc000, 0x7bff, 1, 0x3555}))),
            from_rows({{0, 1, -2}, {65504, 0x1p-24, 0.333251953125}}));
  EXPECT_EQ(read_bytes(npy(dictionary(">c8", "(1, 1)"), {'\x3f', '\x80', 0, 0, '\xc0', 0, 0, 0})),
            Dense(1, 1, {1, -2}));
}

TEST_F(Npy, WideIntegersKeepTheDigitsThatFloat64Drops) {
  const auto remainders = [&](const std::string& descr, const std::string& data) {
    return read_remainders(write("a.npy", npy(dictionary(descr, "(3,)"), data)));
  };
  std::string data = bytes_of<std::int64_t>({INT64_MIN, INT64_MIN + 3, INT64_MAX});
  EXPECT_THAT(remainders("<i8", data), testing::ElementsAre(0, 3, -1));
  std::reverse(data.begin(), data.end());
  EXPECT_THAT(remainders(">i8", data), testing::ElementsAre(-1, 3, 0));
  EXPECT_THAT(remainders("<u8", bytes_of<std::uint64_t>({7, (1ULL << 53) + 1, UINT64_MAX})),
              testing::ElementsAre(0, 1, -1));
}

TEST_F(Npy, OrdersVersionsAndSpellingsOfTheHeader) {
  const std::string data = bytes_of<double>({0, 1, 2, 3, 4, 5});
  for (const int version : {1, 2, 3}) {
    EXPECT_EQ(read_bytes(npy(dictionary("<f8"), data, version)), counting());
  }
  EXPECT_EQ(read_bytes(npy(dictionary("<f8", "(2, 3)", "True"), data)),
            from_rows({{0, 2, 4}, {1, 3, 5}}));
  EXPECT_EQ(read_bytes(npy(dictionary("<f8", "(2L, 3L)"), data)), counting());
  EXPECT_EQ(read_bytes(npy(R"({"shape":(2,3),"fortran_order":False,"descr":"<f8"})", data)),
            counting());
  EXPECT_EQ(read_bytes(npy(dictionary("<f8", "(6,)"), data)),
            adjoint(from_rows({{0, 1, 2, 3, 4, 5}})));
  EXPECT_EQ(read_bytes(npy(dictionary("<f8", "(0, 4)"), "")), Dense(0, 4));
}

TEST_F(Npy, AFileKeepsItsFloatingType) {
  for (const auto& [descr, bytes, type] : {std::tuple{"<f2", 2, "float32"},
                                           {"<f4", 4, "float32"},
                                           {"<i2", 2, "float64"},
                                           {"<c8", 8, "complex64"},
                                           {"<c16", 16, "complex128"}}) {
    write("a.npy", npy(dictionary(descr, "(1, 1)"), std::string(bytes, '\0')));
    EXPECT_EQ(command({"qb", "a.npy", "--tol", "0.1", "--json"}).field("type"), type);
  }
}

TEST_F(Npy, TheHeaderWrittenIsNumpys) {
  const std::string text = "{'descr': '<c8', 'fortran_order': True, 'shape': (3, 12, ), }";
  EXPECT_EQ(cli::npy_header(cli::npy_descr(cli::ElementType::complex64), {3, 12}),
            npy(text + std::string(117 - text.size(), ' '), ""));
}

TEST_F(Npy, AFileThatIsNotAMatrixIsRefused) {
  const std::string data = bytes_of<double>({0, 1, 2, 3, 4, 5});
  const std::string whole = npy(dictionary("<f8"), data);
  const std::vector<std::pair<std::string, std::string>> files = {
      {whole.substr(0, whole.size() - 1), "cut short"},
      {whole.substr(0, 20), "cut short"},
      {whole + whole, "more than one array"},
      {npy(dictionary("<f8", "(1, 2, 3)"), data), "3-D array"},
      {npy(dictionary("<f8", "()"), data.substr(0, 8)), "0-D array"},
      {npy(dictionary("<f8", "(2000000000, 2000000000)"), data), "cut short"},
      {npy(dictionary("<f8", "(99999999999999999999, 2)"), data), "'shape'"},
      {npy(dictionary("<f8", "(-2, -3)"), data), "'shape'"},
      {npy(dictionary("<f8", "(2, 3"), data), "'shape'"},
      {npy(dictionary("<f8", "(2, 3)", "1"), data), "'fortran_order'"},
      {npy(dictionary("|O"), data), "dtype '|O'"},
      {npy("{'descr': [('a', '<f8')], 'fortran_order': False, 'shape': (6,), }", data), "records"},
      {npy(dictionary("\x1b[2J\n\xff"), data),
       "dtype '?[2J?"
       "?'"},  // Found by the fuzzer.
      {npy("{}", data), "no 'descr'"},
      {npy(dictionary("<f8"), data, 4), "version 4"},
      {npy(dictionary("<f8"), bytes_of<double>({0, 1, 2, 3, 4, NAN})), "[1, 2] is NaN"},
      {npy(dictionary("<f2", "(1, 1)"), bytes_of<std::uint16_t>({0x7c00})), "infinite"}};
  for (const auto& [bytes, cause] : files) expect_refused(write("bad.npy", bytes), cause);
}

}  // namespace
}  // namespace rangeholder::test
