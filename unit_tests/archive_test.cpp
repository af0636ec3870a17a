// Compressed files, archives, pipes, sparse .npz and safetensors.

#include <algorithm>
#include <cstring>

#include "cli/read/matrix_file.hpp"
#include "support/packing.hpp"
#include "support/sample_matrix.hpp"

namespace rangeholder::test {
namespace {

using Archives = WithSample;
using Safetensors = WithSample;
using SparseNpz = WithSample;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::array filters = {"gzip", "bzip2", "xz", "zstd"};

template <class T>
std::string array_file(const std::string& descr, const std::string& shape,
                       const std::vector<T>& values) {
  return npy("{'descr': '" + descr + "', 'fortran_order': False, 'shape': (" + shape + "), }",
             bytes_of(values));
}

TEST_F(Archives, CompressedFilesAndPipesGiveTheSameMatrix) {
  for (const std::string& plain : {npy(A), coordinates(), rows(",")}) {
    expect_sample_from_pipe(plain);
    for (const char* filter : filters) {
      EXPECT_EQ(expect_sample("packed", compressed(plain, filter)), "");
      expect_sample_from_pipe(compressed(plain, filter));
    }
  }
  for (const char* filter : filters) {  // As cat joins them, and as parallel compressors write.
    expect_sample("joined", compressed(rows(",").substr(0, 30), filter) +
                                compressed(rows(",").substr(30), filter));
  }
  expect_sample("padded.gz", compressed(npy(A), "gzip") + std::string(100, '\0'));
}

TEST_F(Archives, QrReadsAPipeOnlyOnce) {
  write("a.csv", rows(","));
  const test::Run run = command({"qr", "a.csv", "/dev/stdin", "--out", "out"}, "cat a.csv | ");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_TRUE(
      close(read_matrix(path("out/Q.npy")) * read_matrix(path("out/R.npy")), beside(A, A), 1e-14));
  EXPECT_EQ(command({"qr", "-", "-"}, "cat a.csv | ").status, 2);
  write("short.csv", "1.5\n");
  EXPECT_THAT(command({"qr", "a.csv", "short.csv"}).err, HasSubstr("has 1 rows, but a.csv has 6"));
}

TEST_F(Archives, SuiteSparsesMatrixHasTheNameOfItsArchive) {
  const std::string other = "%%MatrixMarket matrix array real general\n2 1\n1\n2\n";
  const std::string bytes = compressed(tar({{"lp/", ""},
                                            {"lp/lp_b.mtx", other},
                                            {"lp/lp.mtx", coordinates()},
                                            {"lp/lp_c.mtx", other}}),
                                       "gzip");
  EXPECT_THAT(expect_sample("lp.tar.gz", bytes), HasSubstr("'lp/lp.mtx'"));
  expect_sample("download (1)", bytes);
  expect_sample_from_pipe(bytes);
  expect_sample("flat.tar", tar({{"flat_b.mtx", other}, {"flat.mtx", coordinates()}}));
  const test::Run run = command({"svd", "lp.tar.gz", "--key", "lp_c", "--rank", "1", "--json"});
  EXPECT_EQ(run.field("rows"), "2");
  EXPECT_EQ(run.field("key"), "lp/lp_c.mtx");
}

TEST_F(Archives, TheOnlyMatrixIsReadWhateverLiesBesideIt) {
  const Members members = {{"README.txt", "Measured in 2026 at noon.\n"},
                           {"__MACOSX/data/._a.csv", std::string(9, '\0')},
                           {"../data/a.csv", rows(",")}};
  for (const std::string& bytes :
       {zip(members), zip(members, false), tar(members), compressed(tar(members), "xz"),
        compressed(zip(members), "gzip"), tar({{"a.mtx.gz", compressed(coordinates(), "gzip")}}),
        tar({{"a.npz", zip({{"arr_0.npy", npy(A)}})}})}) {
    expect_sample("archive", bytes);
    expect_sample_from_pipe(bytes);
  }
  // Nothing was unpacked: there are the two inputs, the output folder, stdout and stderr.
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path("")), {}), 5);
}

TEST_F(Archives, SeveralArraysAreListedUntilAKeyNamesOne) {
  const Members members = {{"y.npy", array_file<int>("<i4", "3,", {1, 2, 3})},
                           {"X.npy", npy(A)},
                           {"cube.npy", array_file<float>("<f4", "1, 1, 2", {1, 2})}};
  for (const bool deflated : {false, true}) {
    for (const char* key : {"X", "X.npy"})
      expect_sample("a.npz", zip(members, deflated), {"--key", key});
  }
  expect_sample_from_pipe(zip(members), {"--key", "X"});
  expect_sample("a.tar", tar({{"a.npz", zip(members)}}), {"--key", "X"});
  expect_sample("b.tar", tar({{"b.csv", "1.5"}, {"a.npz", zip(members)}}), {"--key", "a.npz/X"});
  const std::string list = "--key:\n  'y.npy'  3\n  'X.npy'  6 x 4\n  'cube.npy'  1 x 1 x 2";
  expect_refused("a.npz", "holds 3 arrays; choose one with " + list);
  expect_refused("a.npz", "has no array 'Z'; choose one with " + list, {"--key", "Z"});
  expect_refused("a.npz", "'cube.npy': holds a 3-D array", {"--key", "cube"});
  expect_refused(write("c.zip", zip({{"1/X.npy", npy(A)}, {"2/X.npy", npy(A)}})),
                 "holds 2 arrays called 'X'", {"--key", "X"});
  expect_refused(write("d.zip", zip({{"a.csv", "x,y\n"}, {"b.csv", rows(",")}})), "holds 2 arrays");
  expect_refused(write("e.zip", zip({{"data.txt", "0 1 2\n3 9 5\n"}, {"labels.txt", "1\n5\n"}})),
                 "holds 2 arrays");
  expect_refused(write("m.zip", zip({{"raw/m.mtx", coordinates()}, {"new/m.mtx", coordinates()}})),
                 "holds 2 arrays");
  expect_sample("b.zip", zip({{"a/a.mtx", "wrong"}, {"b/b.mtx", coordinates()}}));
  expect_refused(write("a.npy", npy(A)), "leave out --key", {"--key", "X"});
}

TEST_F(Archives, NamesFromAFileStayText) {
  const std::string name = "a\x1b[2J\"\\\n\xc2\x9b\xff.npy";
  write("one.tar", tar({{name, npy(A)}}));
  EXPECT_EQ(command({"qb", "one.tar", "--rank", "1", "--json"}).field("key"),
            "a\x1b[2J\"\\\n\xc2\x9b\xef\xbf\xbd.npy");
  expect_refused(write("two.tar", tar({{name, npy(A)}, {"caf\xc3\xa9.npy", npy(A)}})),
                 "'a?[2J\"\\???.npy'  6 x 4\n  'caf\xc3\xa9.npy'");
}

TEST_F(Archives, NoCutOrChangedByteGivesAnotherMatrix) {
  const std::string text = rows(",");
  std::vector<std::string> files = {zip({{"a.csv", text}}), zip({{"a.npy", npy(A)}}, false),
                                    compressed(tar({{"a/a.mtx", coordinates()}}), "gzip")};
  for (const char* filter : filters) files.push_back(compressed(text, filter));
  const auto outcome = [&](const std::string& bytes) -> std::string {
    try {
      return read_bytes(bytes) == A ? "same" : "another matrix";
    } catch (const cli::BadInput& refusal) {
      return refusal.what();
    }
  };
  for (const std::string& whole : files) {
    SCOPED_TRACE(cli::printable(whole.substr(0, 4)));
    // libarchive writes zstd with no checksum, which the zstd program adds by default.
    const bool has_checksum = whole != files.back();
    constexpr std::size_t signature = 10;
    for (std::size_t at = signature; at < whole.size(); ++at) {
      EXPECT_THAT(outcome(whole.substr(0, at)), HasSubstr("cut short")) << at;
      std::string changed = whole;
      changed[at] ^= 4;
      if (!has_checksum) continue;
      EXPECT_THAT(outcome(changed), Not("another matrix")) << at;
    }
  }
}

TEST_F(Archives, DamageIsNamedRatherThanTheNonsenseThatItCauses) {
  std::string stored = zip({{"a.csv", rows(",")}}, false);
  stored[stored.find("3.75")] = 'x';
  expect_refused(write("a.zip", stored), "is corrupt: its zip data");
  std::string long_text;
  for (int copy = 0; copy < 20000; ++copy) long_text += rows(",");
  std::string gzip = compressed("1,x,2,3\n" + long_text, "gzip");
  expect_refused(write("a.gz", gzip), "line 1, column 2");
  gzip[gzip.size() - 6] ^= 1;  // In the CRC.
  expect_refused(write("a.gz", gzip), "is corrupt: its gzip data");
  const std::string whole = tar({{"a/a.mtx", coordinates()}, {"a/b.csv", long_text}});
  expect_refused(write("a.tar", whole.substr(0, 5000)), "is cut short");
}

TEST_F(Archives, OtherContentsAreRefusedWithTheCause) {
  std::string nested = npy(A);
  for (int layer = 0; layer < 5; ++layer) nested = compressed(nested, "gzip");
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {nested, "packed more than 4 times"},
           {zip({}), "no files"},
           {compressed("", "gzip"), "is empty"},
           {compressed("", "xz"), "is empty"},
           {zip({{"[Content_Types].xml", "<a/>"}}), "save the sheet as CSV"},
           {zip({{"model/data.pkl", "."}}), "PyTorch"},
           {std::string("\x89HDF\r\n\x1a\n\0", 9), "is binary"}}) {
    expect_refused(write("bad", bytes), cause);
  }
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(RANGEHOLDER_HAS_DEVICE)  // They map terabytes.
TEST_F(Archives, AFileThatUnpacksToAHundredGigabytesIsRefusedUnderAMemoryLimit) {
  // Streams that are joined unpack as one, so a few megabytes of them are enough.
  const auto bomb = [&](const std::string& start, const std::string& unit) {
    std::string run;
    while (run.size() < 10'000'000) run += unit;
    const std::string piece = compressed(run, "zstd");
    std::string bytes = compressed(start, "zstd");
    for (int copy = 0; copy < 10'000; ++copy) bytes += piece;
    return bytes;
  };
  const std::string zero(1, '\0');
  const auto header = [](const char* shape) { return array_file<char>("<f8", shape, {}); };
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {bomb(header("125000, 100000"), zero), "is too large"},
           {bomb(header("2, 2"), zero), "more bytes after its array"},
           {bomb(zero, zero), "is binary"},
           {bomb("x,y,z\n", "0,0,0\n"), "is too large"},
           {bomb(rows(","), "# and so on, and so on\n"), "is too large for its data"},
           {bomb(rows(","), "1"), "is longer than 64 MiB"},
           {bomb(
                safetensors(
                    R"({"a":{"dtype":"U8","shape":[1],"data_offsets":[99999999999,100000000000]}})",
                    ""),
                zero),
            "is too large"}}) {
    write("bomb", bytes);
    const test::Run run = command({"svd", "bomb", "--rank", "1", "--out", "out"},
                                  "ulimit -v 1000000; export OMP_NUM_THREADS=1; ");
    EXPECT_EQ(run.status, 2) << cause;
    EXPECT_THAT(run.err, AllOf(HasSubstr("bomb: "), HasSubstr(cause)));
    EXPECT_FALSE(std::filesystem::exists(path("out")));
  }
}
#endif

/// The members of a sparse 3 x 4 .npz, beside those given.
std::string sparse_npz(const std::string& format, Members members, bool deflated = true) {
  members.emplace_back("format.npy", array_file<char>("|S3", "", {format.begin(), format.end()}));
  members.emplace_back("shape.npy", array_file<std::int64_t>("<i8", "2,", {3, 4}));
  return zip(members, deflated);
}

Members::value_type integers(const std::string& name, const std::vector<int>& values) {
  return {name + ".npy", array_file("<i4", std::to_string(values.size()) + ",", values)};
}

Members::value_type data(const std::string& shape, const std::vector<double>& values) {
  return {"data.npy", array_file("<f8", shape, values)};
}

TEST_F(SparseNpz, EveryFormatOfSciPyGivesTheSameMatrix) {
  const Dense expected = from_rows({{1, 2, 0, 0}, {0, 3, 0, 0}, {0, 0, 4, 5}});
  const auto five = data("5,", {1, 2, 3, 4, 5});
  for (const std::string& bytes :
       {sparse_npz("csr",
                   {integers("indices", {0, 1, 1, 2, 3}), integers("indptr", {0, 2, 3, 5}), five}),
        sparse_npz("csr",
                   {integers("indices", {1, 0, 1, 1, 3, 2}), integers("indptr", {0, 3, 4, 6}),
                    data("6,", {0.5, 1, 1.5, 3, 5, 4})},
                   false),
        sparse_npz("csc", {integers("indices", {0, 0, 1, 2, 2}),
                           integers("indptr", {0, 1, 3, 4, 5}), five}),
        sparse_npz("coo", {integers("row", {2, 0, 0, 1, 2}), integers("col", {3, 0, 1, 1, 2}),
                           integers("data", {5, 1, 2, 3, 4})}),
        sparse_npz(
            "coo",
            {{"coords.npy", array_file<int>("<i4", "2, 5", {0, 0, 1, 2, 2, 0, 1, 1, 2, 3})}, five}),
        sparse_npz("bsr", {integers("indices", {0, 0, 1}), integers("indptr", {0, 1, 2, 3}),
                           data("3, 1, 2", {1, 2, 0, 3, 4, 5})}),
        sparse_npz("dia", {integers("offsets", {0, 1}), data("2, 4", {1, 3, 4, 9, 9, 2, 0, 5})})}) {
    EXPECT_EQ(read_bytes(bytes), expected);
    EXPECT_TRUE(cli::open_matrix(path("matrix"))->header().sparse);
    const test::Run run = command({"svd", "matrix", "--tol", "1e-9", "--out", "out", "--json"});
    EXPECT_TRUE(good(written_svd(run, expected, relative(1e-9))));
  }
  expect_refused("matrix", "one sparse matrix; leave out --key", {"--key", "data"});
}

TEST_F(SparseNpz, PartsThatDoNotFitAreRefused) {
  const auto two = data("2,", {1, 2});
  const auto csr = [&](const std::vector<int>& indices, const std::vector<int>& offsets) {
    return sparse_npz("csr", {integers("indices", indices), integers("indptr", offsets), two});
  };
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {csr({0, 4}, {0, 1, 2, 2}), "'indices' has a value outside 0 to 3"},
           {csr({0, -1}, {0, 1, 2, 2}), "'indices' has a value outside"},
           {csr({0}, {0, 1, 2, 2}), "'indices' has the wrong type or size"},
           {csr({0, 1}, {0, 2, 1, 2}), "'indptr' does not rise"},
           {sparse_npz("coo", {integers("row", {0, 1}), two}), "it has no 'col'"},
           {sparse_npz("coo", {integers("row", {0}), data("1,", {NAN})}), "is NaN"},
           {sparse_npz("bsr", {integers("indices", {0}), data("1, 2, 1", {1, 2})}), "do not tile"},
           {sparse_npz("lil", {integers("row", {0}), two}), "unknown format 'lil'"}}) {
    expect_refused(write("bad.npz", bytes), cause);
  }
}

std::string tensor(const std::string& name, const std::string& dtype, const std::string& shape,
                   Index first, Index end) {
  return cli::joined('"', name, R"(":{"dtype":")", dtype, R"(","shape":[)", shape,
                     R"(],"data_offsets":[)", first, ',', end, "]}");
}

TEST_F(Safetensors, EachFloatingTypeGivesTheSameMatrix) {
  std::vector<double> doubles;
  std::vector<float> floats;
  std::vector<std::uint16_t> bfloats;
  std::vector<std::uint16_t> halves;
  for (const Complex entry : adjoint(A).entries) {
    doubles.push_back(entry.real());
    floats.push_back(static_cast<float>(entry.real()));
    std::uint32_t bits = 0;
    std::memcpy(&bits, &floats.back(), sizeof bits);
    bfloats.push_back(bits >> 16);
    halves.push_back((bits >> 16 & 0x8000) | ((bits >> 23 & 255) - 112) << 10 |
                     (bits >> 13 & 1023));
  }
  const std::string bytes = safetensors(
      R"({"__metadata__":{"format":"pt"},)" + tensor("h.0.w", "F64", "6,4", 0, 192) + "," +
          tensor("h.1.w", "F32", "6,4", 192, 288) + "," + tensor("h.2.w", "BF16", "6,4", 288, 336) +
          "," + tensor("h.3.w", "F16", "6,4", 336, 384) + "}  ",
      bytes_of(doubles) + bytes_of(floats) + bytes_of(bfloats) + bytes_of(halves));
  for (const char* key : {"h.0.w", "h.1.w", "h.2.w", "h.3.w"}) {
    expect_sample("model.safetensors", bytes, {"--key", key});
    expect_sample_from_pipe(compressed(bytes, "gzip"), {"--key", key});
  }
  EXPECT_EQ(
      command({"qb", "model.safetensors", "--rank", "1", "--key", "h.2.w", "--json"}).field("type"),
      "float32");
  expect_refused("model.safetensors", "holds 4 arrays; choose one with --key:\n  'h.0.w'  6 x 4\n");
  expect_refused("model.safetensors", "has no array 'h'", {"--key", "h"});
  write("cut", bytes.substr(0, bytes.size() - 1));
  expect_refused("cut", "is cut short", {"--key", "h.0.w"});
  EXPECT_THAT(command({"qb", "-", "--rank", "1", "--key", "h.0.w"}, "cat cut | ").err,
              HasSubstr("standard input: is cut short"));
}

TEST_F(Safetensors, OnlyTheTensorThatIsAskedForIsRead) {
  constexpr Index terabyte = Index{1} << 40;
  const std::string start =
      safetensors("{" + tensor("huge", "U8", std::to_string(terabyte), 0, terabyte) + "," +
                      tensor("small", "F32", "2,2", terabyte, terabyte + 16) + "}",
                  "");
  std::filesystem::resize_file(write("model", start), start.size() + terabyte + 16);
  cli::ReadSettings settings;
  settings.key = "small";
  EXPECT_EQ(read_matrix(path("model"), settings), Dense(2, 2));
}

TEST_F(Safetensors, ABrokenHeaderIsRefused) {
  const auto one = [](const std::string& dtype, const std::string& shape, Index end) {
    return safetensors("{" + tensor("a", dtype, shape, 0, end) + "}", std::string(8, '\x7f'));
  };
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {one("F32", "2,2", 8), "offsets do not fit"},
           {one("F32", "-2,-1", 8), "not whole numbers"},
           {one("F32", "1,1,2", 8), "3-D array"},
           {one("F8_E4M3", "2,4", 8), "dtype 'F8_E4M3'"},
           {one("F16", "2,2", 8), "[0, 0] is NaN"},
           {safetensors("{}", ""), "holds no tensor"},
           {safetensors(R"({"a":1})", ""), "header cannot be read"},
           {safetensors("{" + std::string(100000, '['), ""), "header cannot be read"}}) {
    expect_refused(write("bad", bytes), cause);
  }
}

}  // namespace
}  // namespace rangeholder::test
