#include "support/packing.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <cstdint>
#include <memory>
#include <stdexcept>

namespace rangeholder::test {
namespace {

std::string packed_as(const char* format, const char* filter, const char* options,
                      const Members& members) {
  std::string bytes;
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_write_new(), archive_write_free);
  archive* const writer = owner.get();
  const auto check = [&](la_ssize_t status) {
    if (status < 0) throw std::runtime_error(archive_error_string(writer));
  };
  check(archive_write_set_format_by_name(writer, format));
  if (filter != nullptr) check(archive_write_add_filter_by_name(writer, filter));
  check(archive_write_set_options(writer, options));
  check(archive_write_set_bytes_in_last_block(writer, 1));
  const auto append = [](archive*, void* to, const void* data, std::size_t size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
  };
  check(archive_write_open(writer, &bytes, nullptr, append, nullptr));
  for (const auto& [name, data] : members) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), name.back() == '/' ? AE_IFDIR : AE_IFREG);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(data.size()));
    check(archive_write_header(writer, entry.get()));
    if (!data.empty()) check(archive_write_data(writer, data.data(), data.size()));
  }
  check(archive_write_close(writer));
  return bytes;
}

}  // namespace

std::string compressed(const std::string& bytes, const char* filter) {
  return packed_as("raw", filter, "", {{"data", bytes}});
}

std::string tar(const Members& members) { return packed_as("gnutar", nullptr, "", members); }

std::string zip(const Members& members, bool deflated) {
  return packed_as("zip", nullptr, deflated ? "compression=deflate" : "compression=store", members);
}

std::string safetensors(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace rangeholder::test
