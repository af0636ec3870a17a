#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>
#include <rangeholder/detail/matrix_ref.hpp>

#include "cli/exact_sum.hpp"
#include "cli/matrix_file.hpp"
#include "tpl/system.hpp"

namespace rangeholder::cli {

template <class Scalar>
constexpr ElementType element_type =
    type_with(!std::is_same_v<Scalar, detail::Real<Scalar>>, sizeof(detail::Real<Scalar>) == 8);

/// Calls run(Scalar{}) for the scalar type named.
template <class Run>
auto with_scalar(ElementType type, const Run& run) {
  if (type == ElementType::float32) return run(float{});
  if (type == ElementType::float64) return run(double{});
  if (type == ElementType::complex64) return run(Kokkos::complex<float>{});
  return run(Kokkos::complex<double>{});
}

/// Rounds a file's values to a scalar type, and refuses those that it cannot hold.
template <class Scalar>
class Narrower {
  using Real = detail::Real<Scalar>;

 public:
  explicit Narrower(const MatrixHeader& header) : header_(header) {}

  void add(const Entry& entry, Scalar& sum) {
    largest_ = std::max({largest_, std::abs(entry.real), std::abs(entry.imag)});
    if constexpr (std::is_same_v<Scalar, Real>) {
      sum = add_real_part(entry, sum);
    } else {
      sum = Scalar(add_real_part(entry, sum.real()), checked(entry, sum.imag() + entry.imag));
    }
  }

  /// The Frobenius norm of what rounding has changed.
  double loss() const { return std::sqrt(lost_); }

  /// Call it after the last entry.
  void finish() const {
    const bool narrowed =
        header_.type == ElementType::float64 || header_.type == ElementType::complex128;
    if (narrowed && sizeof(Real) == 4 && largest_ > 0 &&
        largest_ < std::numeric_limits<Real>::min() / std::numeric_limits<Real>::epsilon()) {
      refuse("its largest entry, ", largest_, ", is too small for ",
             to_string(element_type<Scalar>));
    }
  }

 private:
  /// Integers are exact in the file, so what float64 drops from them is a loss too.
  Real add_real_part(const Entry& entry, double sum) {
    const double dropped =
        header_.integer_bits > 0 ? entry.remainder + rounding_of_sum(sum, entry.real) : 0;
    return checked(entry, sum + entry.real, dropped);
  }

  /// Rounds value + remainder.
  Real checked(const Entry& entry, double value, double remainder = 0) {
    if (std::abs(value) > std::numeric_limits<Real>::max()) {
      refuse("the entry in row ", entry.row + 1, " and column ", entry.col + 1,
             " (counting from 1) is too large for ", to_string(element_type<Scalar>));
    }
    const auto rounded = static_cast<Real>(value);
    const double change = (value - rounded) + remainder;
    lost_ += change * change;
    return rounded;
  }

  MatrixHeader header_;
  double largest_ = 0;
  double lost_ = 0;
};

/// Refuses what would take over half of the memory allowed: factors need room too.
inline void check_fits_in_memory(const MatrixHeader& header, double bytes) {
  constexpr double gib = 1 << 30;
  const double limit = tpl::memory_allowed() / 2;
  if (bytes > limit) {
    refuse("is too large: a ", header.rows, " x ", header.cols, " matrix takes ", bytes / gib,
           " GiB, and the limit is half of the memory that this process may use, ", limit / gib,
           " GiB");
  }
}

/// Copies an array to the default execution space's memory, or only wraps it if that is the host's.
template <class T>
Kokkos::View<T*, Kokkos::LayoutLeft> to_device(T* host, std::size_t count) {
  return Kokkos::create_mirror_view_and_copy(
      Kokkos::DefaultExecutionSpace::memory_space(),
      Kokkos::View<T*, Kokkos::LayoutLeft, Kokkos::HostSpace>(host, count));
}

/// A file's matrix in the default execution space's memory, in the order that the file has it.
template <class Scalar>
class DenseInput {
  using Memory = Kokkos::DefaultExecutionSpace::memory_space;

 public:
  using View = Kokkos::View<Scalar**, Kokkos::LayoutStride, Memory, Kokkos::MemoryUnmanaged>;

  explicit DenseInput(MatrixFile& file) {
    const MatrixHeader header = file.header();
    const Index count = header.rows * header.cols;
    check_fits_in_memory(header, static_cast<double>(count) * sizeof(Scalar));
    // calloc touches no page, so a broken file is refused as quickly as it is read.
    host_.reset(static_cast<Scalar*>(std::calloc(count + 1, sizeof(Scalar))));
    if (!host_) refuse("is too large for the memory that this process may use");
    tpl::prefer_huge_pages(host_.get(), count * sizeof(Scalar));
    const Index row_stride = header.row_major ? header.cols : 1;
    const Index col_stride = header.row_major ? 1 : header.rows;

    Narrower<Scalar> narrower(header);
    file.for_each_entry([&](const Entry& entry) {
      narrower.add(entry, host_.get()[entry.row * row_stride + entry.col * col_stride]);
    });
    narrower.finish();
    loss_ = narrower.loss();

    entries_ = to_device(host_.get(), count);
    view_ = View(entries_.data(),
                 Kokkos::LayoutStride(header.rows, row_stride, header.cols, col_stride));
  }

  const View& view() const { return view_; }
  double narrowing_loss() const { return loss_; }

 private:
  std::unique_ptr<Scalar, decltype(&std::free)> host_{nullptr, &std::free};
  Kokkos::View<Scalar*, Kokkos::LayoutLeft, Memory> entries_;
  View view_;
  double loss_ = 0;
};

}  // namespace rangeholder::cli
