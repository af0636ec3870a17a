#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <rangeholder/detail/axis.hpp>
#include <rangeholder/types.hpp>
#include <type_traits>
#include <utility>

namespace rangeholder::detail {

template <class Scalar>
struct RealOf {
  using type = Scalar;
};
template <class T>
struct RealOf<Kokkos::complex<T>> {
  using type = T;
};

template <class Scalar>
using Real = typename RealOf<Scalar>::type;

/// The same kind of number in double precision.
template <class Scalar>
using Wide =
    std::conditional_t<std::is_same_v<Scalar, Real<Scalar>>, double, Kokkos::complex<double>>;

/// A matrix in a backend's memory, not owned: what every View becomes inside the library.
///
/// Its shape and blocks are those of the whole matrix, so algorithms never ask which process holds
/// what. Its data and entries are those of `local()`, which is all that a kernel is given.
template <class Scalar>
class ConstRef {
 public:
  ConstRef() = default;
  KOKKOS_INLINE_FUNCTION ConstRef(const Scalar* data, Axis rows, Axis cols, Index row_stride,
                                  Index col_stride)
      : data_(data),
        rows_(rows.size),
        cols_(cols.size),
        row_stride_(row_stride),
        col_stride_(col_stride) {
    if (rows.sharded) shard_ = {Cut::rows, rows.first, rows.count};
    if (cols.sharded) shard_ = {Cut::cols, cols.first, cols.count};
  }

  KOKKOS_INLINE_FUNCTION const Scalar* data() const { return data_; }
  KOKKOS_INLINE_FUNCTION Index rows() const { return rows_; }
  KOKKOS_INLINE_FUNCTION Index cols() const { return cols_; }
  KOKKOS_INLINE_FUNCTION Index row_stride() const { return row_stride_; }
  KOKKOS_INLINE_FUNCTION Index col_stride() const { return col_stride_; }
  bool empty() const { return rows() == 0 || cols() == 0; }

  Axis row_axis() const { return axis(Cut::rows, rows_); }
  Axis col_axis() const { return axis(Cut::cols, cols_); }
  bool sharded() const { return shard_.cut != Cut::none; }
  /// This process's entries, as a matrix of their own.
  ConstRef local() const { return over(row_axis().count, col_axis().count); }
  /// The same entries, as this process's part of a matrix with these axes, of which at most one is
  /// sharded.
  ConstRef over(Axis rows, Axis cols) const {
    return {data_, rows, cols, row_stride_, col_stride_};
  }

  KOKKOS_INLINE_FUNCTION const Scalar& operator()(Index i, Index j) const {
    return data_[i * row_stride_ + j * col_stride_];
  }

  /// The block of rows x cols entries whose corner is (i, j).
  ConstRef block(Index i, Index j, Index rows, Index cols) const {
    if (sharded()) return sharded_block(i, j, rows, cols);
    const Scalar* corner = rows == 0 || cols == 0 ? data_ : &(*this)(i, j);
    return {corner, rows, cols, row_stride_, col_stride_};
  }
  ConstRef row_range(Index first, Index last) const {
    return block(first, 0, last - first, cols());
  }
  ConstRef col_range(Index first, Index last) const {
    return block(0, first, rows(), last - first);
  }
  ConstRef transposed() const { return {data_, col_axis(), row_axis(), col_stride_, row_stride_}; }

 private:
  enum class Cut { none, rows, cols };
  struct Shard {
    Cut cut = Cut::none;
    Index first = 0;
    Index count = 0;
  };

  Axis axis(Cut side, Index size) const {
    return shard_.cut == side ? Axis(size, shard_.first, shard_.count) : Axis(size);
  }

  ConstRef sharded_block(Index i, Index j, Index rows, Index cols) const {
    ConstRef part = over(row_axis().part(i, rows), col_axis().part(j, cols));
    if (!part.local().empty()) {
      part.data_ = &(*this)(row_axis().held_before(i), col_axis().held_before(j));
    }
    return part;
  }

  const Scalar* data_ = nullptr;
  Index rows_ = 0;
  Index cols_ = 0;
  Index row_stride_ = 1;
  Index col_stride_ = 1;
  Shard shard_;
};

/// A ConstRef that may be written. It derives from ConstRef so that templates deduce Scalar from
/// either.
template <class Scalar>
class Ref : public ConstRef<Scalar> {
  using Base = ConstRef<Scalar>;

 public:
  Ref() = default;
  Ref(Scalar* data, Axis rows, Axis cols, Index row_stride, Index col_stride)
      : Base(data, rows, cols, row_stride, col_stride) {}
  /// Compact and column-major.
  Ref(Scalar* data, Axis rows, Axis cols)
      : Base(data, rows, cols, 1, rows.count > 0 ? rows.count : 1) {}

  KOKKOS_INLINE_FUNCTION Scalar* data() const { return const_cast<Scalar*>(Base::data()); }
  KOKKOS_INLINE_FUNCTION Scalar& operator()(Index i, Index j) const {
    return const_cast<Scalar&>(Base::operator()(i, j));
  }

  Ref local() const { return Ref(Base::local()); }
  Ref over(Axis rows, Axis cols) const { return Ref(Base::over(rows, cols)); }
  Ref block(Index i, Index j, Index rows, Index cols) const {
    return Ref(Base::block(i, j, rows, cols));
  }
  Ref row_range(Index first, Index last) const { return Ref(Base::row_range(first, last)); }
  Ref col_range(Index first, Index last) const { return Ref(Base::col_range(first, last)); }
  Ref transposed() const { return Ref(Base::transposed()); }

 private:
  explicit Ref(const Base& writable) : Base(writable) {}
};

/// A dense matrix that is only read: the stored entries, minus `offsets` if it is centred. The
/// offsets have the same shape, and a stride of zero. They are subtracted before anything else is
/// done to an entry, so no digits are lost however large they are.
template <class Scalar>
struct DenseRef {
  // NOLINTNEXTLINE(google-explicit-constructor)
  DenseRef(ConstRef<Scalar> entries, ConstRef<Scalar> less = {}) : stored(entries), offsets(less) {}

  KOKKOS_INLINE_FUNCTION bool centered() const { return offsets.data() != nullptr; }
  KOKKOS_INLINE_FUNCTION Index rows() const { return stored.rows(); }
  KOKKOS_INLINE_FUNCTION Index cols() const { return stored.cols(); }
  KOKKOS_INLINE_FUNCTION Scalar operator()(Index i, Index j) const {
    return centered() ? stored(i, j) - offsets(i, j) : stored(i, j);
  }

  DenseRef local() const {
    return both([](const ConstRef<Scalar>& X) { return X.local(); });
  }
  DenseRef over(Axis all_rows, Axis all_cols) const {
    return both([&](const ConstRef<Scalar>& X) { return X.over(all_rows, all_cols); });
  }
  DenseRef block(Index i, Index j, Index height, Index width) const {
    return both([&](const ConstRef<Scalar>& X) { return X.block(i, j, height, width); });
  }
  DenseRef row_range(Index first, Index last) const {
    return block(first, 0, last - first, cols());
  }
  DenseRef col_range(Index first, Index last) const {
    return block(0, first, rows(), last - first);
  }
  DenseRef transposed() const {
    return both([](const ConstRef<Scalar>& X) { return X.transposed(); });
  }

  ConstRef<Scalar> stored;
  ConstRef<Scalar> offsets;

 private:
  template <class Change>
  DenseRef both(const Change& change) const {
    return {change(stored), centered() ? change(offsets) : offsets};
  }
};

/// A compact column-major matrix with the allocation that keeps it alive. Moving it leaves an empty
/// matrix behind.
template <class Scalar>
struct Owned {
  Owned() = default;
  Owned(std::shared_ptr<void> allocation, Ref<Scalar> entries)
      : memory(std::move(allocation)), ref(entries) {}
  Owned(const Owned&) = default;
  Owned(Owned&& other) noexcept
      : memory(std::move(other.memory)), ref(std::exchange(other.ref, {})) {}
  Owned& operator=(Owned other) noexcept {
    memory = std::move(other.memory);
    ref = other.ref;
    return *this;
  }
  ~Owned() = default;

  std::shared_ptr<void> memory;
  Ref<Scalar> ref;
};

}  // namespace rangeholder::detail
