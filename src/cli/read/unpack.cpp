#include "cli/read/unpack.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>

namespace rangeholder::cli {
namespace {

using namespace std::string_view_literals;

constexpr Index packed_block = 1 << 16;

/// Far more than any data set has. It bounds the time that an archive of empty files takes.
constexpr Index most_members = 1'000'000;

/// libarchive does not recognise a compressed file of fewer bytes than an empty bzip2 file has.
constexpr Index shortest_stream = 14;

struct Signature {
  Packing packing;
  const char* name;
  std::size_t offset;
  std::string_view bytes;
  int (*enable)(archive*);
};

// A zip file whose first member is a stored tar file can have both signatures, so tar is last.
constexpr std::array<Signature, 6> signatures = {
    {{Packing::gzip, "gzip", 0, "\x1f\x8b", nullptr},
     {Packing::bzip2, "bzip2", 0, "BZh", archive_read_support_filter_bzip2},
     {Packing::xz, "xz", 0, "\xfd\x37zXZ\0"sv, archive_read_support_filter_xz},
     {Packing::zstd, "zstd", 0, "\x28\xb5\x2f\xfd", archive_read_support_filter_zstd},
     {Packing::zip, "zip", 0, "PK\x03\x04", archive_read_support_format_zip_seekable},
     {Packing::tar, "tar", 257, "ustar", archive_read_support_format_tar}}};

const Signature& signature_of(Packing packing) {
  return *std::find_if(signatures.begin(), signatures.end(),
                       [&](const Signature& s) { return s.packing == packing; });
}

/// By zlib, because libarchive 3.6 does not check gzip's CRC.
class Gunzipped final : public Unpacked {
 public:
  Gunzipped(SharedBytes packed, const Limits& limits)
      : Unpacked(std::move(packed), Packing::gzip, limits), block_(packed_block) {
    constexpr int expect_gzip_header = 16;
    if (inflateInit2(&stream_, MAX_WBITS + expect_gzip_header) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzipped() override { inflateEnd(&stream_); }

 private:
  Index unpack(char* to, Index most) override {
    const auto room = static_cast<uInt>(std::min<Index>(most, 1 << 30));
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = room;
    while (stream_.avail_out == room) {
      if (stream_.avail_in == 0) {
        stream_.next_in = reinterpret_cast<Bytef*>(block_.data());
        stream_.avail_in = static_cast<uInt>(packed().read(block_.data(), packed_block));
      }
      if (between_streams_ && stream_.avail_in == 0) return 0;
      if (between_streams_ && *stream_.next_in == 0) {  // Padding, as tapes have.
        ++stream_.next_in;
        --stream_.avail_in;
        continue;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      between_streams_ = status == Z_STREAM_END;
      if (between_streams_) {
        inflateReset(&stream_);  // Files that were joined with cat are one file.
      } else if (status != Z_OK) {
        fail(status == Z_BUF_ERROR, stream_.msg);
      }
    }
    return room - stream_.avail_out;
  }

  void restart() override {
    packed().seek(0);
    inflateReset(&stream_);
    stream_.avail_in = 0;
    between_streams_ = false;
  }

  std::vector<char> block_;
  z_stream stream_{};
  bool between_streams_ = false;
};

}  // namespace

Packing packing_of(Bytes& bytes) {
  constexpr Index tar_header = 512;
  const std::string_view start = bytes.peek(tar_header);
  if (starts_with(start, "PK\x05\x06")) refuse("is an archive with no files in it");
  // A table can hold the plain letters of a signature, but not bzip2's block mark or such bytes.
  const bool binary =
      start.find("1AY&SY") == 4 ||
      std::any_of(start.begin(), start.end(), [](unsigned char c) { return c < '\t' || c > '~'; });
  for (const Signature& signature : signatures) {
    if (signature.packing == Packing::tar && start.find('\0') > signature.offset) continue;
    if (binary && start.size() > signature.offset &&
        starts_with(start.substr(signature.offset), signature.bytes)) {
      return signature.packing;
    }
  }
  return Packing::none;
}

SharedBytes decompressed(SharedBytes packed, Packing packing, const Limits& limits) {
  if (packing == Packing::gzip) return std::make_shared<Gunzipped>(std::move(packed), limits);
  const auto contents = std::make_shared<Archive>(std::move(packed), packing, limits);
  contents->go_to(0);  // To libarchive, a compressed file is an archive of one member.
  return contents;
}

Access Unpacked::access() const { return std::min(packed_->access(), Access::restart); }

void Unpacked::check_rest(Index most) {
  if (discard(most)) packed_->check_rest(most);
}

void Unpacked::fail(bool cut_short, const char* detail) {
  const char* const name = signature_of(packing_).name;
  damage_.emplace(cut_short
                      ? joined("is cut short: its ", name, " data ends early")
                      : joined("is corrupt: its ", name, " data cannot be unpacked (",
                               printable(detail != nullptr ? detail : "no cause given"), ")"));
  throw Damaged(*damage_);
}

Index Unpacked::fetch(char* to, Index most) {
  if (damage_) throw Damaged(*damage_);
  const Index count = unpack(to, most);
  limits_.check_unpacked(position() + count);
  return count;
}

Index Unpacked::jump(Index from, Index target) {
  limits_.check_unpacked(target);
  if (target >= from) return from;
  restart();
  return 0;
}

Archive::Archive(SharedBytes packed, Packing packing, const Limits& limits)
    : Unpacked(std::move(packed), packing, limits),
      reader_(nullptr, archive_read_free),
      block_(packed_block) {
  open();
}

template <class Step>
Index Archive::guarded(void* self, const Step& step) {
  Archive& archive = *static_cast<Archive*>(self);
  try {
    return step(archive, archive.packed());
  } catch (...) {
    archive.failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

void Archive::open() {
  reader_.reset(archive_read_new());
  archive* const reader = reader_.get();
  if (reader == nullptr) throw std::bad_alloc();
  // Where it lacks a decoder, libarchive warns that it would run another program instead.
  if (signature_of(packing()).enable(reader) != ARCHIVE_OK) {
    refuse("is a ", signature_of(packing()).name, " file, which this libarchive cannot unpack");
  }
  if (!has_members(packing())) {
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
  }
  archive_read_set_callback_data(reader, this);
  archive_read_set_read_callback(reader, [](archive*, void* self, const void** block) {
    return guarded(self, [&](Archive& own, Bytes& bytes) {
      *block = own.block_.data();
      const Index count = bytes.read(own.block_.data(), packed_block);
      own.starved_ = count == 0;
      return count;
    });
  });
  archive_read_set_skip_callback(reader, [](archive*, void* self, la_int64_t count) {
    return guarded(self, [&](Archive& /*own*/, Bytes& bytes) {
      const Index from = bytes.position();
      bytes.seek(from + std::min(count, INT64_MAX - from));
      return bytes.position() - from;
    });
  });
  if (packing() == Packing::zip) {
    archive_read_set_seek_callback(reader, [](archive*, void* self, la_int64_t offset, int whence) {
      return guarded(self, [&](Archive& /*own*/, Bytes& bytes) {
        const Index size = bytes.size().value_or(0);
        Index origin = whence == SEEK_END ? size : 0;
        if (whence == SEEK_CUR) origin = bytes.position();
        bytes.seek(origin + std::clamp(offset, -origin, size - origin));
        return bytes.position();
      });
    });
  }
  if (packed().position() != 0) packed().seek(0);
  index_ = -1;
  finished_ = false;
  const int status = archive_read_open1(reader);
  // A zip file is known by the directory at its end.
  if (status != ARCHIVE_OK && packing() == Packing::zip) starved_ = true;
  check(status);
  if (!has_members(packing()) && archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE) {
    fail(packed().peek(1).empty() && packed().position() < shortest_stream, "its header is wrong");
  }
}

void Archive::check(Index status) {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= 0) return;
  const char* const detail = archive_error_string(reader_.get());
  // libarchive reads ahead, so reaching the end does not show by itself that more was needed.
  const std::string_view cause = detail != nullptr ? detail : "";
  const bool truncated = cause.find("runcated") != std::string_view::npos ||
                         cause.find("No progress") != std::string_view::npos ||
                         cause.find("Unrecognized") != std::string_view::npos || cause.empty();
  fail(starved_ && truncated, detail);
}

bool Archive::next_header() {
  archive_entry* entry = nullptr;
  for (Index skipped = 0; index_ + skipped < most_members; ++skipped) {
    const int status = archive_read_next_header(reader_.get(), &entry);
    // A name that is not in the locale's encoding gives a warning.
    check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
    finished_ = status == ARCHIVE_EOF;
    if (finished_) return false;
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) {
      continue;
    }
    const char* const name = archive_entry_pathname(entry);
    name_ = name != nullptr ? name : "?";
    if (starts_with(name_, "./")) name_.erase(0, 2);
    size_.reset();
    if (archive_entry_size_is_set(entry) != 0)
      size_ = std::max<Index>(archive_entry_size(entry), 0);
    if (archive_entry_is_encrypted(entry) != 0) refuse("is encrypted; unpack it first");
    ++index_;
    return true;
  }
  refuse("has over ", most_members, " members");
}

bool Archive::next_member() {
  start_over();
  return next_header();
}

void Archive::go_to(Index index) {
  start_over();
  if (index <= index_ || finished_) open();
  while (index_ < index) {
    if (!next_header()) refuse("is empty");
  }
}

void Archive::restart() { go_to(index_); }

Index Archive::unpack(char* to, Index most) {
  if (finished_) return 0;
  const Index count = archive_read_data(reader_.get(), to, most);
  check(count);
  return count;
}

void Archive::check_rest(Index most) {
  if (!discard(most)) return;
  // The headers of a tar file's other members show whether it is whole.
  const Index end = packed().position() + std::min(most, INT64_MAX - packed().position());
  while (packing() == Packing::tar && !finished_ && packed().position() < end) next_member();
  packed().check_rest(most);
}

}  // namespace rangeholder::cli
