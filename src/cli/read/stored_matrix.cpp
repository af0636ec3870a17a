#include "cli/read/stored_matrix.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

namespace rangeholder::cli {
namespace {

/// The position of the first value that is not finite as a Real, or `count` if there is none.
template <class Real, class T>
Index first_out_of_range(const T* values, Index count) {
  const auto outside = [](T x) { return !(std::abs(x) <= std::numeric_limits<Real>::max()); };
  T found = 0;  // A first pass with no early exit, in this form, is vectorised.
  for (Index i = 0; i < count; ++i) found = outside(values[i]) ? 1 : found;
  return found == 0 ? count : std::find_if(values, values + count, outside) - values;
}

/// Below this, a type's underflow changes a matrix by more than its rounding does.
template <class Real>
constexpr double least_scale =
    std::numeric_limits<Real>::min() / std::numeric_limits<Real>::epsilon();

}  // namespace

std::string MatrixHeader::shape() const {
  return rows == unknown ? joined(cols, " columns") : joined(rows, " x ", cols);
}

void check_dense_size(const MatrixHeader& header, ElementType type, const Limits& limits) {
  limits.check_memory(
      "a " + header.shape() + " matrix",
      static_cast<double>(header.rows * header.cols) * static_cast<double>(bytes_of(type)));
}

std::string ValueWriter::name_of_entry(Index position) const {
  const MatrixHeader& header = matrix_->header;
  if (header.sparse) return joined("stored value ", position, " (counting from 0)");
  const Index run = header.row_major ? header.cols : header.rows;
  Index row = position % run;
  Index col = position / run;
  if (header.row_major) std::swap(row, col);
  return joined("entry [", row, ", ", col, "]");
}

template <class Real>
void ValueWriter::round(const double* parts, Index entries, const double* remainders) {
  StoredMatrix& matrix = *matrix_;
  const ElementType type = matrix.precision.type;
  const Index given = parts_of(matrix.header.type);
  const Index held = parts_of(type);
  const Index first = matrix.entries();
  if (const Index bad = first_out_of_range<Real>(parts, entries * given); bad < entries * given) {
    if (std::isfinite(parts[bad])) {
      refuse(name_of_entry(first + bad / given), " is too large for ", to_string(type));
    }
    refuse(name_of_entry(first + bad / given), " is NaN or infinite");
  }
  auto* const out = reinterpret_cast<Real*>(matrix.values.extend(entries * bytes_of(type)));
  if (given == held) {
    std::transform(parts, parts + entries * given, out, [](double x) { return Real(x); });
  } else {
    for (Index i = 0; i < entries; ++i) {
      out[2 * i] = static_cast<Real>(parts[i]);
      out[2 * i + 1] = 0;
    }
  }
  if (remainders == nullptr && (is_double(type) || !is_double(matrix.header.type))) return;

  const bool keep = matrix.precision.exact_integers && !matrix.header.sparse;
  for (Index i = 0; i < entries * given; ++i) {
    const double remainder = remainders != nullptr ? remainders[i] : 0;
    const double change = (parts[i] - static_cast<Real>(parts[i])) + remainder;
    largest_narrowed_ = std::max(largest_narrowed_, std::abs(parts[i]));
    if (keep && change != 0 && (matrix.header.integers || remainder != 0)) {
      matrix.remainders.pad_to(first + i);
      matrix.remainders.append(&change, 1);
    } else {
      squared_loss_ += change * change;
    }
  }
}

void ValueWriter::append(const double* parts, Index entries, const double* remainders) {
  with_real(matrix_->precision.type,
            [&](auto real) { round<decltype(real)>(parts, entries, remainders); });
}

void ValueWriter::check_last(Index entries) const {
  const Index parts = parts_of(matrix_->precision.type);
  const Index first = matrix_->entries() - entries;
  const Index bad = with_real(matrix_->precision.type, [&](auto real) {
    using Real = decltype(real);
    return first_out_of_range<Real>(matrix_->data<Real>() + first * parts, entries * parts);
  });
  if (bad < entries * parts) refuse(name_of_entry(first + bad / parts), " is NaN or infinite");
}

void ValueWriter::finish() {
  StoredMatrix& matrix = *matrix_;
  const ElementType type = matrix.precision.type;
  matrix.loss += std::sqrt(squared_loss_);
  if (matrix.remainders.size() > 0) matrix.remainders.pad_to(matrix.entries());
  with_real(type, [&](auto real) {
    using Real = decltype(real);
    if (largest_narrowed_ > 0 && largest_narrowed_ < least_scale<Real>) {
      refuse("its largest entry, ", largest_narrowed_, ", is too small for ", to_string(type));
    }
    const Real* const parts = matrix.data<Real>();
    if (underflow_ && std::all_of(parts, parts + matrix.entries() * parts_of(type),
                                  [](Real x) { return std::abs(x) < least_scale<Real>; })) {
      refuse("all of its entries are too small for ", to_string(type));
    }
  });
}

StoredMatrix converted(StoredMatrix matrix, const Precision& precision) {
  if (precision.type == matrix.precision.type) return matrix;
  const ElementType from = std::exchange(matrix.precision, precision).type;
  const Array<char> values = std::move(matrix.values);
  const Array<double> remainders = std::move(matrix.remainders);
  const Index entries = values.size() / bytes_of(from);
  matrix.values.reserve(entries * bytes_of(precision.type));
  ValueWriter writer(matrix);
  constexpr Index run = 8192;  // It stays in the cache.
  std::vector<double> parts;
  for (Index first = 0; first < entries; first += run) {
    const Index count = std::min(run, entries - first);
    with_real(from, [&](auto real) {
      const auto* const start = reinterpret_cast<const decltype(real)*>(values.data());
      parts.assign(start + first * parts_of(from), start + (first + count) * parts_of(from));
    });
    writer.append(parts.data(), count, remainders.size() > 0 ? &remainders[first] : nullptr);
  }
  writer.finish();
  return matrix;
}

StoredMatrix made_dense(StoredMatrix matrix, const Limits& limits) {
  if (!matrix.header.sparse) return matrix;
  const Index size = bytes_of(matrix.precision.type);
  const Index rows = matrix.header.rows;
  check_dense_size(matrix.header, matrix.precision.type, limits);
  StoredMatrix dense(matrix.header, matrix.precision);
  dense.header.sparse = dense.header.row_major = false;
  dense.loss = matrix.loss;
  dense.values.pad_to(rows * matrix.header.cols * size);
  for (Index i = 0; i < rows; ++i) {
    for (Index p = matrix.offsets[i]; p < matrix.offsets[i + 1]; ++p) {
      std::memcpy(&dense.values[(i + matrix.columns[p] * rows) * size], &matrix.values[p * size],
                  size);
    }
  }
  return dense;
}

}  // namespace rangeholder::cli
