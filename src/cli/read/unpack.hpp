#pragma once

// Compressed files and archives, unpacked as they are read. Nothing is ever written to a disk.

#include <exception>
#include <vector>

#include "cli/read/bytes.hpp"

struct archive;

namespace rangeholder::cli {

enum class Packing { none, gzip, bzip2, xz, zstd, tar, zip };

/// Tells it from the first bytes.
Packing packing_of(Bytes& bytes);

inline bool has_members(Packing packing) {
  return packing == Packing::tar || packing == Packing::zip;
}

/// The contents of a compressed file.
SharedBytes decompressed(SharedBytes packed, Packing packing, const Limits& limits);

/// Bytes that are computed from others, from the first to the last.
class Unpacked : public Bytes {
 public:
  Access access() const override;
  void check_rest(Index most) override;

 protected:
  Unpacked(SharedBytes packed, Packing packing, const Limits& limits)
      : packed_(std::move(packed)), packing_(packing), limits_(limits) {}

  virtual Index unpack(char* to, Index most) = 0;
  virtual void restart() = 0;
  Bytes& packed() const { return *packed_; }
  Packing packing() const { return packing_; }

  /// Throws Damaged, now and from every later read.
  [[noreturn]] void fail(bool cut_short, const char* detail);

 private:
  Index fetch(char* to, Index most) final;
  Index jump(Index from, Index target) final;

  SharedBytes packed_;
  Packing packing_;
  Limits limits_;
  std::optional<Damaged> damage_;
};

/// The files in an archive, by libarchive. As Bytes, it is the current one of them.
class Archive final : public Unpacked {
 public:
  Archive(SharedBytes packed, Packing packing, const Limits& limits);

  /// Moves to the next regular file, and returns false after the last.
  bool next_member();

  /// Moves to the start of the member that had this `index()`.
  void go_to(Index index);

  Index index() const { return index_; }
  const std::string& name() const { return name_; }
  std::optional<Index> size() const override { return size_; }
  void check_rest(Index most) override;

 private:
  Index unpack(char* to, Index most) override;
  void restart() override;
  void open();
  bool next_header();
  void check(Index status);

  /// Runs one of libarchive's callbacks, through which no exception may pass.
  template <class Step>
  static Index guarded(void* self, const Step& step);

  std::unique_ptr<archive, int (*)(archive*)> reader_;
  std::vector<char> block_;
  std::exception_ptr failure_;
  bool starved_ = false;   ///< Whether libarchive last asked for bytes past the end.
  bool finished_ = false;  ///< Whether the last member has been passed.
  Index index_ = -1;
  std::string name_;
  std::optional<Index> size_;
};

}  // namespace rangeholder::cli
