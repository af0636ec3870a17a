#pragma once

// The bytes of a file, whether they come from a disk, a pipe or an archive.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "backend/interface.hpp"
#include "cli/read/settings.hpp"

namespace rangeholder::cli {

/// Compressed data or an archive is corrupt or cut short.
class Damaged : public BadInput {
 public:
  using BadInput::BadInput;
};

enum class Access {
  forward,  ///< What has been read is gone.
  restart,  ///< Going back means reading again from the start.
  random,
};

class Bytes : public detail::Interface {
 public:
  /// The next bytes, without moving past them. There are fewer only at the end.
  std::string_view peek(Index count);

  /// Returns how many bytes were read, which is fewer than `count` only at the end.
  Index read(char* to, Index count);

  /// Refuses if there are fewer than `count` bytes.
  std::string take(Index count);

  /// An unsigned integer whose lowest byte comes first. A huge one gives the largest Index.
  Index take_little_endian(int bytes);

  Index position() const { return fetched_ - static_cast<Index>(ahead_.size()) + used_; }

  /// Moves to that position, or to the end if that comes first. Going back needs `access()`.
  void seek(Index target);

  virtual Access access() const = 0;
  virtual std::optional<Index> size() const { return std::nullopt; }

  /// Throws Damaged if a checksum fails. Checksums follow their data, so this reads on to the end,
  /// but it gives up after about `most` bytes.
  virtual void check_rest(Index /*most*/) {}

 protected:
  /// Reads at least one byte, unless it is at the end.
  virtual Index fetch(char* to, Index most) = 0;

  /// Moves to `target` or a position before it, as near as it can without reading. Returns that
  /// position.
  virtual Index jump(Index from, Index target) = 0;

  /// Starts again at position zero, because `fetch` now gives other bytes.
  void start_over();

  /// Reads and drops up to `most` bytes, and returns whether that reached the end.
  bool discard(Index most);

 private:
  Index fetch_all(char* to, Index count);

  std::string ahead_;  ///< Bytes that were fetched for `peek`, of which `used_` have been read.
  Index used_ = 0;
  Index fetched_ = 0;
};

using SharedBytes = std::shared_ptr<Bytes>;

/// Opens a file, a pipe or, for "-", standard input.
SharedBytes open_bytes(const std::filesystem::path& path);

/// Reads bytes that have not been read yet into memory, which gives them random access.
SharedBytes held_in_memory(Bytes& bytes, const Limits& limits);

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

}  // namespace rangeholder::cli
