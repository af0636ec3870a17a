#include "cli/read/text.hpp"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <condition_variable>
#include <mutex>

#include "cli/read/array.hpp"
#include "cli/read/number_forms.hpp"

namespace rangeholder::cli {
namespace {

/// A chunk and its numbers fit in a core's own cache, and take far longer than a thread's waking.
constexpr Index chunk_bytes = 1 << 19;

/// Each worker in turn takes the next chunk, parses it beside the others, and merges it in order.
class Pipeline {
 public:
  Pipeline(Bytes& bytes, ChunkParser& parser, Index longest_line, const Limits& limits)
      : bytes_(&bytes), parser_(&parser), longest_line_(longest_line), limits_(&limits) {}

  void work(int worker) noexcept {
    Chunk chunk;
    while (take(chunk)) {
      bool parsed = false;
      try {
        parser_->parse(worker, chunk.text());
        parsed = true;
      } catch (...) {  // NOLINT(bugprone-empty-catch): parse_in_order throws it again.
      }
      std::unique_lock lock(merging_);
      turn_changed_.wait(lock, [&] { return turn_ == chunk.number; });
      try {
        if (!failure_) merge(worker, chunk, parsed);
      } catch (...) {
        failure_ = std::current_exception();
        ended_ = true;
      }
      ++turn_;
      turn_changed_.notify_all();
    }
  }

  void finish() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  struct Chunk {
    std::string_view text() const { return {buffer.data(), size}; }

    Array<char> buffer;
    std::size_t size = 0;
    Index number = 0;
    std::exception_ptr failure;  ///< Of reading it.
    std::string long_line;       ///< The start of a line that is too long, in place of any text.
  };

  bool take(Chunk& chunk) {
    const std::lock_guard lock(reading_);
    if (ended_) return false;
    chunk.number = taken_++;
    chunk.size = 0;
    try {
      fill(chunk);
    } catch (...) {
      chunk.failure = std::current_exception();
      chunk.size = 0;
      ended_ = true;
    }
    return true;
  }

  void fill(Chunk& chunk) {
    auto size = static_cast<Index>(unfinished_.size());
    for (bool first = true; chunk.size == 0 && !ended_; first = false) {
      const Index more = std::max(chunk_bytes, size);  // Doubling keeps a long line's cost linear.
      chunk.buffer.reserve(size + more);
      if (first) unfinished_.copy(chunk.buffer.data(), size);
      const Index count = bytes_->read(chunk.buffer.data() + size, more);
      size += count;
      limits_->check_unpacked(bytes_->position());
      const std::string_view text(chunk.buffer.data(), size);
      const bool last = count < more;
      const std::size_t whole = last ? text.size() : parser_->whole_part(text);
      const std::size_t first_line = whole == 0 ? text.size() : std::min(text.find('\n'), whole);
      if (static_cast<Index>(first_line) > longest_line_) {
        chunk.long_line = text.substr(0, chunk_bytes);
        ended_ = true;
        return;
      }
      if (last) ended_ = true;
      chunk.size = whole;
      if (whole > 0) unfinished_ = text.substr(whole);
    }
  }

  void merge(int worker, const Chunk& chunk, bool parsed) {
    if (chunk.failure) std::rethrow_exception(chunk.failure);
    if (!chunk.long_line.empty()) {
      check_line_end(parser_->lines() + 1, chunk.long_line);
      refuse_line(parser_->lines() + 1, "is longer than ", longest_line_ >> 20, " MiB");
    }
    const std::string_view text = chunk.text();
    if (!parsed) parser_->parse_in_order(worker, text);
    parser_->merge(worker, text);
    merged_bytes_ += static_cast<Index>(text.size());
    check_has_numbers(merged_bytes_, parser_->numbers());
    const std::size_t last_line = text.rfind('\n') + 1;
    if (chunk.number == 0) first_lines_ = text.substr(0, last_line);
    if (last_line < text.size()) check_last_number(text.substr(last_line));
  }

  /// Judges a last line with no newline by the form of the file's first lines.
  void check_last_number(std::string_view last_line) const {
    const auto up_to = [](std::string_view line, std::string_view word) {
      return line.substr(0, word.data() + word.size() - line.data());
    };
    const std::string_view last = parser_->last_number(last_line);
    if (last.empty() || up_to(last_line, last).size() < last_line.size()) return;
    NumberForms forms;
    for (std::string_view rest = first_lines_; !rest.empty();) {
      const std::string_view line = take_line(rest);
      const std::string_view word = parser_->last_number(line);
      if (!word.empty()) forms.add(up_to(line, word), word);
    }
    if (forms.shows_cut(last_line, last)) {
      refuse_line(parser_->lines(), "the file is cut short: it ends in ", in_quotes(last),
                  ", which lacks digits that the other lines have; if it is whole, end it with a "
                  "newline");
    }
  }

  Bytes* bytes_;
  ChunkParser* parser_;
  Index longest_line_;
  const Limits* limits_;
  std::atomic<bool> ended_ = false;

  std::mutex reading_;
  std::string unfinished_;  ///< The start of the line that the last chunk stopped before.
  Index taken_ = 0;

  std::mutex merging_;
  std::condition_variable turn_changed_;
  Index turn_ = 0;
  Index merged_bytes_ = 0;
  std::string first_lines_;
  std::exception_ptr failure_;
};

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

void check_line_end(Index number, std::string_view line) {
  if (trimmed(line).find('\r') == std::string_view::npos) return;
  refuse_line(number, "ends in a bare carriage return; save the file with LF or CRLF line ends");
}

void check_has_numbers(Index bytes, Index numbers) {
  constexpr Index free_bytes = Index{128} << 20;
  constexpr Index bytes_a_number = 1024;  // It leaves room for a long name beside one number.
  if (bytes <= free_bytes + bytes_a_number * numbers) return;
  refuse("is too large for its data: its first ", bytes >> 20, " MiB of text hold only ", numbers,
         " numbers");
}

void read_chunks(Bytes& bytes, ChunkParser& parser, Index longest_line,
                 const ReadSettings& settings) {
  Pipeline pipeline(bytes, parser, longest_line, settings.limits);
  if (bytes.size().value_or(INT64_MAX) < chunk_bytes) {
    pipeline.work(0);
  } else {
    settings.workers.run([&](int worker) { pipeline.work(worker); });
  }
  pipeline.finish();
}

}  // namespace rangeholder::cli
