#include "cli/read/triplets.hpp"

#include <atomic>
#include <cmath>
#include <numeric>
#include <vector>

#include "cli/exact_sum.hpp"

namespace rangeholder::cli {
namespace {

/// A stable counting sort of a list's arrays by its rows. Each worker takes one run of the list.
class RowOrder {
 public:
  RowOrder(const Array<std::int32_t>& rows, Array<Index>& offsets, const Workers& workers)
      : rows_(&rows), workers_(&workers), height_(offsets.size() - 1) {
    // With fewer entries in a row, the runs' counters would take more memory than the entries.
    runs_ = std::clamp<Index>(rows.size() / (2 * height_ + 1), 1, workers.count);
    starts_.pad_to(runs_ * height_);
    for_each_run(starts_, [&](Index* counts, Index p) { ++counts[rows[p]]; });
    Index total = 0;
    for (Index i = 0; i < height_; ++i) {
      offsets[i] = total;
      for (Index run = 0; run < runs_; ++run) {
        total += std::exchange(starts_[run * height_ + i], total);
      }
    }
    offsets[height_] = total;
  }

  /// Sorts an array that holds one T for each entry.
  template <class T, class Stored>
  void sort(Array<Stored>& array) const {
    Array<Stored> sorted(array.size());
    Array<Index> next;
    next.append(starts_.data(), starts_.size());
    const auto* const from = reinterpret_cast<const T*>(array.data());
    auto* const to = reinterpret_cast<T*>(sorted.data());
    const std::int32_t* const rows = rows_->data();
    for_each_run(next, [=](Index* places, Index p) { to[places[rows[p]]++] = from[p]; });
    array = std::move(sorted);
  }

 private:
  template <class Visit>
  void for_each_run(const Array<Index>& counters, const Visit& visit) const {
    workers_->run([&](int run) {
      if (run >= runs_) return;
      Index* const own = counters.data() + run * height_;
      const Index end = rows_->size() * (run + 1) / runs_;
      for (Index p = rows_->size() * run / runs_; p < end; ++p) visit(own, p);
    });
  }

  const Array<std::int32_t>* rows_;
  const Workers* workers_;
  Index height_;
  Index runs_;
  Array<Index> starts_;
};

/// Sorts each row by its columns, and returns whether any position is repeated.
template <class Scalar>
bool sort_within_rows(StoredMatrix& matrix, const Workers& workers) {
  std::atomic<bool> repeats = false;
  std::atomic<bool> out_of_memory = false;
  const auto sort_range = [&](Index first, Index end) {
    std::vector<std::uint64_t> keys;  // The column and then the old place, to keep ties in order.
    std::vector<Scalar> old;
    constexpr int place_bits = 33;  // A column has 31 bits.
    for (Index i = first; i < end; ++i) {
      std::int32_t* const columns = matrix.columns.data() + matrix.offsets[i];
      Scalar* const values = matrix.data<Scalar>() + matrix.offsets[i];
      const Index size = matrix.offsets[i + 1] - matrix.offsets[i];
      if (!std::is_sorted(columns, columns + size)) {
        old.assign(values, values + size);
        keys.resize(size);
        for (Index p = 0; p < size; ++p) keys[p] = std::uint64_t(columns[p]) << place_bits | p;
        std::sort(keys.begin(), keys.end());
        for (Index p = 0; p < size; ++p) {
          columns[p] = static_cast<std::int32_t>(keys[p] >> place_bits);
          values[p] = old[keys[p] % (std::uint64_t{1} << place_bits)];
        }
      }
      if (std::adjacent_find(columns, columns + size) != columns + size) repeats = true;
    }
  };
  workers.share(matrix.header.rows, [&](int /*worker*/, Index first, Index end) {
    try {
      sort_range(first, end);
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  });
  if (out_of_memory) throw std::bad_alloc();
  return repeats;
}

template <class Scalar>
void sum_repeats(StoredMatrix& matrix) {
  auto* const values = matrix.data<Scalar>();
  double squared_loss = 0;
  Index kept = 0;
  for (Index i = 0, p = 0; i < matrix.header.rows; ++i) {
    const Index row_start = kept;
    for (; p < matrix.offsets[i + 1]; ++p) {
      if (kept == row_start || matrix.columns[kept - 1] != matrix.columns[p]) {
        matrix.columns[kept] = matrix.columns[p];
        values[kept++] = values[p];
        continue;
      }
      Scalar& sum = values[kept - 1];
      if (matrix.header.integers) {  // They are exact in the file, so their sum should be too.
        squared_loss += std::pow(rounding_of_sum(std::real(sum), std::real(values[p])), 2);
      }
      sum += values[p];
      if (!std::isfinite(std::real(sum)) || !std::isfinite(std::imag(sum))) {
        refuse("the sum of the values for entry [", i, ", ", matrix.columns[p],
               "] is too large for ", to_string(matrix.precision.type));
      }
    }
    matrix.offsets[i] = row_start;
  }
  matrix.offsets[matrix.header.rows] = kept;
  matrix.columns.shrink_to(kept);
  matrix.values.shrink_to(kept * Index{sizeof(Scalar)});
  matrix.loss += std::sqrt(squared_loss);
}

}  // namespace

void check_sparse_size(const MatrixHeader& header, double entries, ElementType type,
                       const Limits& limits) {
  constexpr double least_vectors = 128;  // What any factorisation of it needs.
  constexpr double copies = 2;           // The matrix and its adjoint.
  const auto scalar = static_cast<double>(bytes_of(wider(type, header.type)));
  limits.check_memory(
      "a sparse " + header.shape() + " matrix",
      static_cast<double>((header.rows + header.cols) * bytes_of(type)) * least_vectors +
          copies * entries * (scalar + sizeof(std::int32_t)));
}

void compress_rows(StoredMatrix& matrix, Array<std::int32_t> rows, const Workers& workers) {
  with_scalar(matrix.precision.type, [&](auto scalar) {
    using Scalar = decltype(scalar);
    matrix.offsets = Array<Index>(matrix.header.rows + 1);
    const RowOrder order(rows, matrix.offsets, workers);
    if (!std::is_sorted(rows.begin(), rows.end())) {
      order.sort<std::int32_t>(matrix.columns);
      order.sort<Scalar>(matrix.values);
    }
    if (sort_within_rows<Scalar>(matrix, workers)) sum_repeats<Scalar>(matrix);
  });
}

}  // namespace rangeholder::cli
