#include "support/files.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "cli/read/matrix_file.hpp"

namespace rangeholder::test {
namespace fs = std::filesystem;
namespace {

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

}  // namespace

Dense read_matrix(const fs::path& path, const cli::ReadSettings& settings) {
  const cli::StoredMatrix stored =
      cli::made_dense(cli::open_matrix(path, settings)->read({cli::ElementType::complex128}), {});
  const cli::MatrixHeader& header = stored.header;
  return generate(header.rows, header.cols, [&](Index i, Index j) {
    return stored.data<Complex>()[header.row_major ? i * header.cols + j : i + j * header.rows];
  });
}

cli::ReadSettings on_threads(int count) {
  cli::ReadSettings settings;
  settings.workers = {count, [count](const cli::Workers::Task& task) {
                        std::vector<std::thread> threads;
                        threads.reserve(count);
                        for (int worker = 0; worker < count; ++worker)
                          threads.emplace_back(task, worker);
                        for (std::thread& thread : threads) thread.join();
                      }};
  return settings;
}

std::vector<double> read_remainders(const fs::path& path) {
  const cli::StoredMatrix stored = cli::open_matrix(path)->read({cli::ElementType::float64, true});
  return {stored.remainders.begin(), stored.remainders.end()};
}

std::string read_text(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string npy(const std::string& dictionary, const std::string& data, int version) {
  const std::size_t length = dictionary.size() + 1;
  std::string bytes = "\x93NUMPY";
  bytes +=
      {static_cast<char>(version), 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  if (version > 1) bytes.append(2, '\0');
  return bytes + dictionary + "\n" + data;
}

std::string npy(const Dense& A, bool complex) {
  std::vector<double> values;
  for (Index i = 0; i < A.rows; ++i) {
    for (Index j = 0; j < A.cols; ++j) {
      values.push_back(A(i, j).real());
      if (complex) values.push_back(A(i, j).imag());
    }
  }
  return npy(std::string("{'descr': '") + (complex ? "<c16" : "<f8") +
                 "', 'fortran_order': False, 'shape': (" + std::to_string(A.rows) + ", " +
                 std::to_string(A.cols) + "), }",
             bytes_of(values));
}

std::string Run::field(const std::string& key) const {
  if (out.empty()) throw std::runtime_error("nothing was printed: " + err);
  const nlohmann::json value = nlohmann::json::parse(out).at(key);
  return value.is_string() ? value.get<std::string>() : value.dump();
}

WithFiles::WithFiles() {
  std::string name = fs::temp_directory_path() / "rangeholder-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  folder_ = name;
}

WithFiles::~WithFiles() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

fs::path WithFiles::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

Run WithFiles::command(const std::vector<std::string>& arguments, const std::string& before) const {
  std::string line = "cd " + shell_word(folder_) + "; " + before + shell_word(RANGEHOLDER_COMMAND);
  for (const auto& argument : arguments) line += " " + shell_word(argument);
  const int status = std::system((line + " >stdout 2>stderr").c_str());
  return {WEXITSTATUS(status), read_text(path("stdout")), read_text(path("stderr"))};
}

namespace {

/// An outcome with no factors yet.
Outcome claims(const test::Run& run, const Dense& A, Target target, Index rank) {
  const bool single = run.field("type") == "float32" || run.field("type") == "complex64";
  Outcome outcome{A,
                  {},
                  {},
                  target,
                  single ? std::numeric_limits<float>::epsilon() : 0x1p-52,
                  Status::stopped,
                  std::stod(run.field("error")),
                  run.field("error_kind") == "bound" ? ErrorKind::bound : ErrorKind::measured};
  for (const Status status : {Status::converged, Status::max_rank, Status::rounding_limit}) {
    if (run.field("status") == to_string(status)) outcome.status = status;
  }
  EXPECT_EQ(run.status, outcome.status == Status::converged ? 0 : 3);
  EXPECT_EQ(run.field("rank"), std::to_string(rank));
  EXPECT_EQ(run.field("rows"), std::to_string(A.rows));
  EXPECT_EQ(run.field("cols"), std::to_string(A.cols));
  return outcome;
}

}  // namespace

Outcome WithFiles::written_qb(const test::Run& run, const Dense& A, Target target) const {
  Dense Q = read_matrix(path("out/Q.npy"));
  Outcome outcome = claims(run, A, target, Q.cols);
  outcome.Q = std::move(Q);
  outcome.B = read_matrix(path("out/B.npy"));
  return outcome;
}

Outcome WithFiles::written_svd(const test::Run& run, const Dense& A, Target target) const {
  const Dense S = read_matrix(path("out/S.npy"));
  return from_svd(A, read_matrix(path("out/U.npy")), S, read_matrix(path("out/V.npy")),
                  claims(run, A, target, S.rows));
}

void WithFiles::expect_refused(const fs::path& file, const std::string& cause,
                               std::vector<std::string> more) const {
  more.insert(more.begin(), {"qb", file, "--tol", "0.1", "--out", "refused"});
  const test::Run run = command(more);
  EXPECT_EQ(run.status, 2) << cause;
  EXPECT_THAT(run.err, testing::HasSubstr(file.string() + ": "));
  EXPECT_THAT(run.err, testing::HasSubstr(cause));
  EXPECT_EQ(run.out, "");
  EXPECT_FALSE(fs::exists(path("refused")));
}

}  // namespace rangeholder::test
