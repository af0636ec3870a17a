#pragma once

// Centring a dense file of integers before they are rounded to the scalar type. Rounding first
// would lose the low digits, which are all that remains once a large mean is subtracted.

#include <algorithm>
#include <limits>
#include <vector>

#include "cli/dense_input.hpp"
#include "cli/exact_sum.hpp"

namespace rangeholder::cli {

/// Whether a file is dense, and may hold integers that the scalar type cannot.
template <class Scalar>
bool has_wide_integers(const MatrixHeader& header) {
  return !header.sparse && header.rows > 0 &&
         header.integer_bits > std::numeric_limits<detail::Real<Scalar>>::digits;
}

/// A dense file of integers minus its column means, which are first rounded to the scalar type.
template <class Scalar>
class CenteredIntegers final : public MatrixFile {
  using Real = detail::Real<Scalar>;

 public:
  /// Reads the file once to find the means. It must have a row, and outlive this object.
  explicit CenteredIntegers(MatrixFile& file) : file_(&file) {
    const MatrixHeader shape = file.header();
    const auto rows = static_cast<double>(shape.rows);
    check_fits_in_memory(shape, static_cast<double>(shape.cols) *
                                    ((rows + 1) * sizeof(Scalar) + sizeof(CompensatedSum)));
    constexpr double scale = 1.0 / (max_file_extent + 1);  // No column's sum can then overflow.
    std::vector<CompensatedSum> sums(shape.cols);
    file.for_each_entry([&](const Entry& entry) {
      sums[entry.col].add(scale * entry.real, scale * entry.remainder);
    });
    constexpr double largest = std::numeric_limits<Real>::max();
    means_.reserve(sums.size());
    for (const CompensatedSum& sum : sums) {
      const double mean = sum.divided_by(scale * rows);
      means_.push_back(static_cast<Real>(std::clamp(mean, -largest, largest)));
      const double rounding = mean - means_.back();
      squared_rounding_ += rows * rounding * rounding;
    }
  }

  MatrixHeader header() const override { return file_->header(); }

  void read(EntrySink& sink) override {
    double squared_norm = 0;
    file_->for_each_entry([&](const Entry& entry) {
      const double value = (entry.real - means_[entry.col]) + entry.remainder;
      squared_norm += value * value;
      sink.add({entry.row, entry.col, value, 0});
    });
    // The means' rounding is at most half of the squared norm if the type holds every entry. Well
    // past that, the factors would describe the rounding rather than the data.
    constexpr double largest_share = 0.75;
    if (squared_rounding_ > largest_share * squared_norm) {
      refuse("its means are so large that ", to_string(element_type<Scalar>),
             " rounds them by more than the entries vary; use a wider --type");
    }
  }

  /// The means that are subtracted, in the default execution space's memory.
  Kokkos::View<Scalar*, Kokkos::LayoutLeft> mean() const {
    const Kokkos::View<Scalar*, Kokkos::LayoutLeft, Kokkos::HostSpace> host(
        "rangeholder::cli::mean", means_.size());
    std::copy(means_.begin(), means_.end(), host.data());
    return Kokkos::create_mirror_view_and_copy(Kokkos::DefaultExecutionSpace::memory_space(), host);
  }

 private:
  MatrixFile* file_;
  std::vector<Real> means_;
  double squared_rounding_ = 0;  ///< The means' squared rounding errors, summed over all rows.
};

}  // namespace rangeholder::cli
