#pragma once

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cli/element_type.hpp"
#include "cli/messages.hpp"
#include "tpl/system.hpp"

namespace rangeholder::cli {

/// A growing array of plain values. Unlike a vector it leaves new entries unset, and a large one
/// grows by remapping its pages, so that it is never held twice.
template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(Index size) { extend(size); }
  Array(const Array&) = delete;
  Array(Array&& other) noexcept { swap(other); }
  Array& operator=(Array other) noexcept {
    swap(other);
    return *this;
  }
  ~Array() { std::free(data_); }

  T* data() const { return data_; }
  Index size() const { return size_; }
  T& operator[](Index i) const { return data_[i]; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }

  /// It touches no page, so a broken file is refused as quickly as it is read.
  void reserve(Index capacity) {
    if (capacity > capacity_) reallocate(capacity);
  }

  /// Adds entries at the end, and returns the first of them.
  T* extend(Index count) {
    if (size_ + count > capacity_) reallocate(std::max(size_ + count, capacity_ + capacity_ / 4));
    return data_ + std::exchange(size_, size_ + count);
  }

  void append(const T* values, Index count) { std::copy_n(values, count, extend(count)); }

  /// Adds zeros until it has this size.
  void pad_to(Index size) {
    const Index count = size - size_;
    std::fill_n(extend(count), count, T{});
  }

  void shrink_to(Index size) {
    size_ = size;
    if (size < capacity_) reallocate(size);
  }

 private:
  void reallocate(Index capacity) {
    void* const grown = std::realloc(data_, std::max<Index>(capacity, 1) * sizeof(T));
    if (grown == nullptr) refuse("is too large for the memory that this process may use");
    tpl::prefer_huge_pages_for_block(grown);
    data_ = static_cast<T*>(grown);
    capacity_ = capacity;
  }

  void swap(Array& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  Index size_ = 0;
  Index capacity_ = 0;
};

}  // namespace rangeholder::cli
