// Which files the command writes, replaces and leaves alone in its output folder.

#include <sys/wait.h>

#include <csignal>
#include <set>

#include "cli/messages.hpp"
#include "cli/output_folder.hpp"
#include "support/command_fixture.hpp"
#include "tpl/system.hpp"

namespace rangeholder::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Command, NeverReplacesItsInput) {
  fs::create_symlink(write("B.npy", npy(A)), path("link.npy"));
  for (const auto& [input, out] :
       {std::pair{"B.npy", "."}, {"link.npy", "."}, {"B.npy", "new/.."}}) {
    const test::Run run = command({"qb", input, "--rank", "2", "--out", out});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr("would replace"));
    EXPECT_EQ(read_text(path("B.npy")), npy(A));
  }
}

TEST_F(Command, AFolderHoldsTheFilesOfOneRun) {
  using Names = std::set<std::string>;
  const std::vector<std::pair<std::vector<std::string>, Names>> runs = {
      {{"qb"}, {"Q.npy", "B.npy"}},
      {{"qr"}, {"Q.npy", "R.npy"}},
      {{"svd", "--type", "complex64"}, {"U.npy", "S.npy", "V.npy"}},
      {{"svd", "--center"}, {"U.npy", "S.npy", "V.npy", "mean.npy"}},
      {{"interpolative"}, {"columns.npy", "coefficients.npy"}},
      {{"pca"}, {"components.npy", "mean.npy", "explained_variance_ratio.npy", "scores.npy"}},
      {{"pca", "--scale"},
       {"components.npy", "mean.npy", "explained_variance_ratio.npy", "scores.npy", "scale.npy"}}};
  for (const auto& first : runs) {
    for (const auto& [arguments, names] : runs) {
      ASSERT_EQ(into_out(first.first).status, 0);
      ASSERT_EQ(into_out(arguments).status, 0);
      EXPECT_EQ(files_in_out(), names);
    }
  }
}

TEST_F(Command, MixedOutputsOfTheFirstReleaseAreRemoved) {
  fs::create_directory(path("out"));
  for (const std::string name : {"Q", "B", "R", "U", "S", "V", "mean"}) {
    std::string header = "{'descr': '<f8', 'fortran_order': True, 'shape': ";
    header += name == "S" || name == "mean" ? "(1, ), }" : "(1, 1, ), }";
    header.resize(117, ' ');
    write("out/" + name + ".npy", npy(header, bytes_of<double>({1})));
  }
  EXPECT_EQ(into_out({"qb"}).status, 0);
  EXPECT_THAT(files_in_out(), ElementsAre("B.npy", "Q.npy"));
}

TEST_F(Command, TheUsersOwnFilesAreNeitherRemovedNorReplaced) {
  std::string header = "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 2), }";
  header.resize(117, ' ');
  const std::string from_numpy = npy(header, bytes_of<double>({1, 2, 3, 4}));
  ASSERT_EQ(into_out({"qb"}).status, 0);
  write("out/B.npy", from_numpy);
  write("out/mean.npy", "notes");
  EXPECT_EQ(into_out({"qr"}).status, 0);
  EXPECT_EQ(into_out({"svd"}).status, 0);
  for (const auto& [run, name] : {std::pair{into_out({"qb"}), "out/B.npy"},
                                  {into_out({"svd", "--center"}, "missing.npy"), "out/mean.npy"}}) {
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, HasSubstr(name + std::string(": is not a file that rangeholder wrote")));
  }
  EXPECT_THAT(files_in_out(), ElementsAre("B.npy", "S.npy", "U.npy", "V.npy", "mean.npy"));
  EXPECT_EQ(read_text(path("out/B.npy")), from_numpy);
  EXPECT_EQ(read_text(path("out/mean.npy")), "notes");
}

TEST_F(Command, AnEarlierOutputThatIsReadOrKeptAloneIsNotRemoved) {
  ASSERT_EQ(into_out({"qb"}).status, 0);
  EXPECT_THAT(into_out({"svd"}, "out/B.npy").err, HasSubstr("B.npy: is an input from an earlier"));
  fs::remove(path("out/Q.npy"));
  EXPECT_THAT(into_out({"qr"}).err, HasSubstr("B.npy: seems to be kept from an earlier run"));
  EXPECT_THAT(files_in_out(), ElementsAre("B.npy"));
  EXPECT_EQ(into_out({"qb"}).status, 0);
}

TEST_F(Command, AFileThatAppearsDuringARunIsNotReplaced) {
  {
    cli::OutputFolder out(path("out"), {"Q.npy"}, {});
    out.write("Q.npy", "header", "data");
    write("out/Q.npy", "mine");
    EXPECT_THROW(out.commit(), cli::BadInput);
  }
  EXPECT_THAT(files_in_out(), ElementsAre("Q.npy"));
  EXPECT_EQ(read_text(path("out/Q.npy")), "mine");
}

TEST_F(Command, AFailedWriteLeavesTheOldFiles) {
  write("wide.npy", npy(Generator(false, 5).gaussian(4, 40000)));
  ASSERT_EQ(command({"qb", "a.npy", "--rank", "2", "--out", "out"}).status, 0);
  const std::string old_q = read_text(path("out/Q.npy"));
  // Q fits under the limit on file size, and B does not.
  const test::Run run =
      command({"qb", "wide.npy", "--rank", "4", "--out", "out"}, "ulimit -f 1000; ");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("B.npy"));
  EXPECT_EQ(read_text(path("out/Q.npy")), old_q);
  EXPECT_EQ(std::distance(fs::directory_iterator(path("out")), {}), 2);
}

TEST_F(Command, AKillWhileWritingLeavesNothing) {
  if (const int unnamed = tpl::open_unnamed(path("").c_str());
      unnamed < 0 || ::close(unnamed) != 0) {
    GTEST_SKIP() << "this file system needs a name for every file";
  }
  const pid_t child = fork();
  if (child == 0) {
    cli::OutputFolder out(path("out"), {"Q.npy", "B.npy"}, {});
    out.write("Q.npy", "header", "data");
    std::raise(SIGKILL);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WTERMSIG(status), SIGKILL);
  EXPECT_TRUE(fs::is_empty(path("out")));
}

}  // namespace
}  // namespace rangeholder::test
