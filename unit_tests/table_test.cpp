// Delimited text, as people and their programs save it.

#include <sstream>

#include "cli/read/matrix_file.hpp"
#include "support/sample_matrix.hpp"

namespace rangeholder::test {
namespace {

using testing::HasSubstr;

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
  return text;
}

/// Puts the start before each line, with the line's number for its @.
std::string named(const std::string& text, const std::string& start, int first = 0) {
  std::istringstream lines(text);
  std::string all;
  for (std::string line; std::getline(lines, line); ++first) {
    all += replaced(start, "@", std::to_string(first)) + line + "\n";
  }
  return all;
}

class Tables : public WithSample {
 public:
  std::string with_commas(const std::string& delimiter, const char* format = "%.17g") const {
    return replaced(rows(delimiter, format), ".", ",");
  }

  /// The notes that reading the text gives, after checking that it gives the sample.
  std::string notes_on(const std::string& text) const {
    std::string notes;
    cli::ReadSettings settings;
    settings.note = [&](const std::string& note) { notes += note + "\n"; };
    EXPECT_NO_THROW(EXPECT_EQ(read_matrix(write("table", text), settings), A) << text) << text;
    return notes;
  }
};

TEST_F(Tables, PlainNumbersNeedNoNote) {
  const std::string csv = rows(",");
  for (const std::string& text : {csv,
                                  rows("\t"),
                                  rows(";"),
                                  rows(" ", "%.18e"),
                                  rows("", "%12.3f"),
                                  rows(", "),
                                  rows(",\t"),
                                  rows(" \t "),
                                  rows(";", "%.3f"),
                                  rows(",", "%+g"),
                                  rows(",", "\"%g\""),
                                  rows(" ", "\"%g\""),
                                  rows("\t", "\"%g\""),
                                  replaced(rows(" ", "%.5E"), "E", "D"),
                                  "\xef\xbb\xbf" + csv,
                                  replaced(csv, "\n", "\r\n"),
                                  replaced(csv, "\n", ",\n"),
                                  replaced(csv, "\n", "  \n\n \n"),
                                  replaced(csv, "\n", " # checked\n"),
                                  csv.substr(0, csv.size() - 1),
                                  "# w x y z, in 5\" steps\n" + csv + "#1,2,3,4\n"}) {
    EXPECT_EQ(notes_on(text), "") << text;
  }
}

TEST_F(Tables, HeadersTitlesAndNamesAreLeftOutWithANote) {
  const std::string csv = rows(",");
  const std::string header = "line 1 was taken as the header";
  const std::string names = "column 1 was taken as the rows' names";
  for (const auto& [text, note] : std::vector<std::pair<std::string, std::string>>{
           {"w,x,y,z\n" + csv, header + ": 'w,x,y,z'"},
           {"w x y z\n" + rows(" "), header},
           {"1stFloor,x,\"y, in\nmetres\",\"z \"\"raw\"\"\"\n" + csv, header},
           {"Gr\xf6\xdf"
            "e;x;y;z\r\n" +
                with_commas(";"),
            "commas were taken as decimal marks"},
           {with_commas("\t"), "decimal marks"},
           {with_commas(" "), "decimal marks"},
           {with_commas(",", "\"%g\""), "decimal marks"},
           {"Results of run 5\n" + csv, "line 1 was taken as a title"},
           {"Results,,,\nRows,6,,\n,,,\nw,x,y,z\n" + csv, "lines 1 to 2 were taken as a title"},
           {"sep=;\nw;x;y;z\n" + rows(";"), "line 2 was taken as the header"},
           {"w,x,y,z\n,kg,m,s\n" + csv, "line 2 was taken as the header"},
           {replaced(csv, "\n0.5,", "\n,,,\n0.5,"), "1 row(s) of empty cells"},
           // pandas, with and without its index and its own names for the columns.
           {",w,x,y,z\n" + named(csv, "@,"), names + ", from '0'"},
           {",0,1,2,3\n" + named(csv, "@,", 17), names},
           {"\t0\t1\t2\t3\n" + named(rows("\t"), "@\t"), names},
           {"0,1,2,3\n" + csv, header},
           {",v,v,w,w\n,min,max,min,max\nk,,,,\n" + named(csv, "@,", 10), names},
           {",v,v,w,w\n,1,2,1,2\n" + named(csv, "row @,"), "line 2 was taken as the header"},
           {"Unnamed: 0,w,x,y,z\n" + named(csv, "@,"), names},
           {",2001,2002,2004,2008\n" + named(csv, "place @,"), header},
           {"date,w,x,y,z\n" + named(csv, "2026-01-0@,", 1), names},
           {"Tag;w;x;y;z\n" + named(with_commas(";"), "0@.01.2026;", 1), names},
           // R's write.csv, write.csv2 and write.table.
           {"\"\",\"w\",\"x\",\"y\",\"z\"\n" + named(csv, "\"@\",", 1), names},
           {"\"\";\"w\";\"x\";\"y\";\"z\"\n" + named(with_commas(";"), "\"@\";", 1), names},
           {"\"w\" \"x\" \"y\" \"z\"\n" + named(rows(" "), "\"@\" ", 7), names},
           {"w\tx\ty\tz\n" + named(rows("\t"), "@\t", 1), names},
           {named(csv, "\"Smith,\nJ. @\","), names},
           {named(csv, "Run #@,"), names},
           {named(csv, ","), names}}) {
    EXPECT_THAT(notes_on(text), HasSubstr(note)) << text;
  }
  EXPECT_THAT(expect_sample("a.csv", ",w,x,y,z\r\n" + named(csv, "@,")),
              testing::AllOf(HasSubstr("a.csv: " + header), HasSubstr("a.csv: " + names)));
  expect_sample("a.txt", rows(" ", "%.18e"));
  expect_sample("a.tsv", rows("\t"));
}

TEST_F(Tables, NoNumberIsTakenForAName) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, Dense>>{
           {"id,x\n0,1.5\n1,2.5\n", from_rows({{0, 1.5}, {1, 2.5}})},
           {"0,1,2\n3,4,5\n", from_rows({{0, 1, 2}, {3, 4, 5}})},
           {"1,2,3\n4,5,6\n7,8,10\n", from_rows({{1, 2, 3}, {4, 5, 6}, {7, 8, 10}})},
           {"1,2\n3,4\n", from_rows({{1, 2}, {3, 4}})},
           {"x\n1.5\n\n1e-400\n", from_rows({{1.5}, {0}})},
           {"7", Dense(1, 1, 7)}}) {
    EXPECT_EQ(read_bytes(text), expected) << text;
  }
}

TEST_F(Tables, WhatIsAmbiguousIsRefusedUntilAnOptionDecides) {
  struct Case {
    std::string text;
    std::string cause;
    std::vector<std::string> option;
    std::string shape;
  };
  for (const auto& [text, cause, option, shape] : std::vector<Case>{
           {"0,1,2\n5,3,8\n", "line 1: '0,1,2' could be data or", {"--header"}, "1 x 3"},
           {"0,1,2\n5,3,8\n", "--no-header", {"--no-header"}, "2 x 3"},
           {"400,410,425,450\n" + rows(","), "could be data or", {"--header"}, "6 x 4"},
           {"land,2001,2002,2003\nPeru,5,3,8\n", "could be data or", {"--header"}, "1 x 3"},
           {"x,2,y\n5,3,8\n",
            "line 1, column 1: 'x' is not a number; if that line is a header",
            {"--header"},
            "1 x 3"},
           {"g,1,2\nx,1.5,2.5\n", "could be data or", {"--header"}, "1 x 2"},
           {"s,4.5,5,5.5,6,6.5,7,7.5,8\nx,1,0,1,0,1,0,1,0\n", "could be", {"--header"}, "1 x 8"},
           {",,a\np,0,1.5\np,1,2.5\n", "two columns have no name", {"--row-names"}, "2 x 2"},
           {"x\n1,234.5\n2,345.6\n", "could separate thousands", {"--decimal", "point"}, "2 x 2"},
           {"1,234;5,678\n", "the comma in '1,234' could be", {"--decimal", "comma"}, "1 x 2"},
           {"1.234;987\n", "the point in '1.234' could be", {"--decimal", "point"}, "1 x 2"},
           {"1,05\n2,5\n", "could be two integers or one number", {"--decimal", "comma"}, "2 x 1"},
           {"x\n1,5\n2,5\n", "could be two integers", {"--decimal", "point"}, "2 x 2"},
           {"a,1.5\nb,2.5\n7,3.5\n",
            "line 3, column 1: '7' looks like a number",
            {"--row-names"},
            "3 x 1"},
           {"a,1.5\nb,2.5\nTotal,4\n", "last row is called 'Total'", {"--row-names"}, "3 x 1"},
           {"5 kg,1.5\n6 kg,2.5\n", "line 1, column 1: '5 kg' is not", {"--row-names"}, "2 x 1"}}) {
    expect_refused(write("a.csv", text), cause);
    std::vector<std::string> arguments = {"qb", "a.csv", "--rank", "1"};
    arguments.insert(arguments.end(), option.begin(), option.end());
    EXPECT_THAT(command(arguments).out, HasSubstr("matrix   " + shape)) << text;
  }
}

TEST_F(Tables, AFaultyCellIsRefusedWithItsLineAndColumn) {
  const std::string csv = "w,x,y,z\n" + rows(",");
  const std::string place = "line 3, column 2: ";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {replaced(csv, "3.75", ""), place + "the value is missing"},
           {replaced(csv, "3.75", "NA"), place + "'NA' is a missing"},
           {replaced(csv, "3.75", "nan"), place + "'nan' is a missing"},
           {replaced(csv, "3.75", "1e999"), place + "'1e999' is too large"},
           {replaced(csv, "3.75", "3.75%"), place + "'3.75%' is not a number; save it without"},
           {replaced(csv, "3.75", "\"1,234.5\""), place + "'1,234.5' is not a number"},
           {replaced(csv, "3.75", "\"3,75\""),
            place + "'3,75' is not a number, as the decimal mark"},
           {replaced(csv, "3.75", "0x10"), place + "'0x10' is not a number"},
           {replaced(csv, "3.75", "3,75"), "line 3, column 5: the row has 5 cells"},
           {replaced(csv, "3.75", "\"3.75"), "line 3: has a quote that is not closed"},
           {replaced(csv, ",2.125", ""), "line 3, column 4: the value is missing"},
           {replaced(csv, "\n0.5,", "\n#N/A,"), "line 3, column 1: '#N/A' is a missing"},
           {csv + "Total,1,2,3\n", "line 8, column 1: 'Total' is not a number"},
           {"v," + csv, "line 2, column 5: the value is missing"},
           {"x,y\n1,5,2,5\n", "line 1: has 2 names, but the rows have 4 cells"},
           {"1.5,2\n" + rows(","), "line 1, column 3: the value is missing"},
           {"NA,NA,NA,NA\n" + rows(","), "line 1, column 1: 'NA' is a missing"},
           {replaced(rows(","), "1.5,-2.25", ",-2.25"), "line 1, column 1: the value is missing"},
           {"x\n1.5\n\"\"\n2.5\n", "line 3, column 1: the value is missing"},
           {"x,y,kind\n1.5,2.5,iris\n", "line 2, column 3: 'iris' is not a number"},
           {"a;b\n1,5;2\n#WERT!;3\n", "line 3, column 1: '#WERT!' is a missing"},
           {"a,b\n1.5,2\n#####,3\n", "line 3: '#####' could start a comment"},
           {"g,a,b\nx,,\ny,1.5,2.5\n", "line 2, column 2: the value is missing"},
           {"#a,1.5\nb,2.5\n", "line 1: '#a' could start a comment"},
           {"1.5;2.5\n1,5;2,5\n1,25;2,5\n", "line 1, column 1: '1.5' is not a number, as the"},
           {rows(",", "%.6e").substr(0, rows(",", "%.6e").size() - 5),
            "line 6: the file is cut short"},
           {"1e-400,0\n", "too small for float64"},
           {"w,x\n", "has no row of real numbers"},
           {replaced(csv, "\n", "\r"), "carriage return"}}) {
    expect_refused(write("bad.csv", text), cause);
  }
}

TEST_F(Tables, ALongTableIsReadInOrderOnAnyNumberOfThreads) {
  constexpr Index height = 60000;
  const Dense expected =
      generate(height, 2, [](Index i, Index j) { return 0.5 + double(i * (j + 1)); });
  std::string text = "name,x,y\n";
  for (Index i = 0; i < height; ++i) {
    text += cli::joined("\"a name over\ntwo lines, for row ", i, "\",", i, ".5,", 2 * i, ".5\n");
  }
  for (const int threads : {1, 4})
    EXPECT_EQ(read_matrix(write("a.csv", text), on_threads(threads)), expected);
  expect_refused(write("a.csv", text + "last,1,\n" + text), "line 120002, column 3: the value is");

  std::string wide;
  for (Index j = 0; j < 400000; ++j) wide += "0.25 ";
  EXPECT_EQ(read_matrix(write("wide", wide + "\n" + wide), on_threads(2)), Dense(2, 400000, 0.25));
}

TEST_F(Tables, WideIntegersAreCenteredBeforeTheyAreRounded) {
  write("times.csv", "t,x\n1700000000000001025,1.5\n1699999999999998975,-1.5\n");
  ASSERT_EQ(command({"svd", "times.csv", "--center", "--rank", "1", "--out", "out"}).status, 0);
  EXPECT_NEAR(read_matrix(path("out/S.npy"))(0, 0).real(), std::sqrt(2) * std::hypot(1025, 1.5),
              1e-10);
}

}  // namespace
}  // namespace rangeholder::test
