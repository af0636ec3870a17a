#include "cli/read/bytes.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <limits>

#include "cli/read/array.hpp"

namespace rangeholder::cli {
namespace {

/// At this many bytes, the cost of a call is negligible.
constexpr Index bytes_a_call = 1 << 16;

class FileBytes final : public Bytes {
 public:
  explicit FileBytes(const std::filesystem::path& path)
      : file_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY)) {
    struct stat status{};
    if (file_ < 0 || fstat(file_, &status) != 0) refuse(std::strerror(errno));
    if (S_ISREG(status.st_mode)) {
      start_ = lseek(file_, 0, SEEK_CUR);  // A shell may have read some of standard input.
      size_ = status.st_size - start_;
    }
  }
  ~FileBytes() override { close(file_); }

  Access access() const override { return size_ ? Access::random : Access::forward; }
  std::optional<Index> size() const override { return size_; }

 private:
  Index fetch(char* to, Index most) override {
    Index count = 0;
    do {
      count = ::read(file_, to, most);
    } while (count < 0 && errno == EINTR);
    if (count < 0) refuse(std::strerror(errno));
    return count;
  }

  Index jump(Index from, Index target) override {
    if (!size_) return from;
    return lseek(file_, start_ + std::min(target, *size_), SEEK_SET) - start_;
  }

  int file_;
  Index start_ = 0;
  std::optional<Index> size_;
};

class MemoryBytes final : public Bytes {
 public:
  explicit MemoryBytes(Array<char> bytes) : bytes_(std::move(bytes)) {}

  Access access() const override { return Access::random; }
  std::optional<Index> size() const override { return bytes_.size(); }

 private:
  Index fetch(char* to, Index most) override {
    const Index count = std::min(most, bytes_.size() - at_);
    std::copy_n(bytes_.data() + std::exchange(at_, at_ + count), count, to);
    return count;
  }

  Index jump(Index /*from*/, Index target) override {
    at_ = std::min(target, bytes_.size());
    return at_;
  }

  Array<char> bytes_;
  Index at_ = 0;
};

}  // namespace

Index Bytes::fetch_all(char* to, Index count) {
  Index done = 0;
  while (done < count) {
    const Index more = fetch(to + done, count - done);
    if (more == 0) break;
    done += more;
    fetched_ += more;
  }
  return done;
}

std::string_view Bytes::peek(Index count) {
  if (const Index held = fetched_ - position(); held < count) {
    std::string more(count - held, '\0');
    more.resize(fetch_all(more.data(), count - held));
    ahead_.erase(0, std::exchange(used_, 0));
    ahead_ += more;
  }
  return std::string_view(ahead_).substr(used_, count);
}

Index Bytes::read(char* to, Index count) {
  const auto held = static_cast<Index>(ahead_.copy(to, count, used_));
  used_ += held;
  if (held == count) return count;
  ahead_ = std::string();
  used_ = 0;
  return held + fetch_all(to + held, count - held);
}

std::string Bytes::take(Index count) {
  std::string bytes(count, '\0');
  if (read(bytes.data(), count) < count) refuse("is cut short");
  return bytes;
}

Index Bytes::take_little_endian(int bytes) {
  const std::string digits = take(bytes);
  std::uint64_t value = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    value = value << 8 | static_cast<unsigned char>(*digit);
  }
  return static_cast<Index>(std::min<std::uint64_t>(value, std::numeric_limits<Index>::max()));
}

void Bytes::seek(Index target) {
  if (target <= fetched_ && target >= fetched_ - static_cast<Index>(ahead_.size())) {
    used_ += target - position();
    return;
  }
  const Index from = fetched_;
  ahead_.clear();
  used_ = 0;
  fetched_ = jump(from, target);
  discard(target - fetched_);
}

bool Bytes::discard(Index most) {
  std::string dropped(std::min(most, bytes_a_call), '\0');
  for (Index left = most; left > 0; left -= bytes_a_call) {
    const Index count = std::min(left, bytes_a_call);
    if (read(dropped.data(), count) < count) return true;
  }
  return false;
}

void Bytes::start_over() {
  ahead_.clear();
  used_ = fetched_ = 0;
}

SharedBytes open_bytes(const std::filesystem::path& path) {
  return std::make_shared<FileBytes>(path);
}

SharedBytes held_in_memory(Bytes& bytes, const Limits& limits) {
  const std::string what =
      "an archive that is read from a pipe or from another archive is held in "
      "memory, and this one";
  limits.check_memory(what, static_cast<double>(bytes.size().value_or(0)));
  Array<char> all;
  Index size = 0;
  while (size == all.size()) {
    limits.check_memory(what, static_cast<double>(size));
    size += bytes.read(all.extend(bytes_a_call), bytes_a_call);
  }
  all.shrink_to(size);
  bytes.check_rest(std::numeric_limits<Index>::max());
  return std::make_shared<MemoryBytes>(std::move(all));
}

}  // namespace rangeholder::cli
