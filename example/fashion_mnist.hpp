#pragma once

// Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017; MIT licence), as Debian's dataset-fashion-mnist
// installs it.

#include <zlib.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace fashion_mnist {

constexpr int side = 28;
constexpr int pixels = side * side;
constexpr int training_images = 60000;
constexpr int test_images = 10000;
constexpr int classes = 10;

/// The first `count` bytes after the header of one of its files.
inline std::vector<unsigned char> read(const std::string& name, int header_bytes, int count) {
  const std::string path = "/usr/share/datasets/fashion-mnist/" + name;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  std::vector<unsigned char> bytes(count);
  if (!file || gzseek(file.get(), header_bytes, SEEK_SET) < 0 ||
      gzread(file.get(), bytes.data(), count) != count) {
    throw std::runtime_error("cannot read " + path + "; install dataset-fashion-mnist");
  }
  return bytes;
}

/// One image after another, each by rows.
inline std::vector<unsigned char> images(const std::string& set, int count) {
  return read(set + "-images-idx3-ubyte.gz", 16, count * pixels);
}

inline std::vector<unsigned char> labels(const std::string& set, int count) {
  return read(set + "-labels-idx1-ubyte.gz", 8, count);
}

}  // namespace fashion_mnist
