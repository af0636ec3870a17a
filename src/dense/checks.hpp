#pragma once

// Checks on a user's matrices. `call` and `name` identify the argument in the message.

#include <algorithm>
#include <cmath>
#include <limits>
#include <rangeholder/errors.hpp>
#include <rangeholder/target.hpp>

#include "backend/message.hpp"
#include "dense/norms.hpp"

namespace rangeholder::detail {

/// Checks that something of height x width is rows x cols.
inline void check_shape(const char* call, const char* name, Index height, Index width, Index rows,
                        Index cols) {
  if (height != rows || width != cols) {
    throw InvalidArgument(
        message(call, name, " is ", height, " x ", width, ", but must be ", rows, " x ", cols));
  }
}

template <class Scalar>
void check_shape(const char* call, const char* name, ConstRef<Scalar> X, Index rows, Index cols) {
  check_shape(call, name, X.rows(), X.cols(), rows, cols);
}

/// Checks that X is this process's part of a matrix with these axes, and returns that matrix.
template <class AnyRef>
AnyRef checked_part(const char* call, const char* name, AnyRef X, Axis rows, Axis cols) {
  check_shape(call, name, X, rows.count, cols.count);
  return X.over(rows, cols);
}

template <class Number>
void check_not_negative(const char* call, const char* name, Number value) {
  if (!(value >= 0)) {
    throw InvalidArgument(message(call, name, " is ", value, ", but must be zero or more"));
  }
}

inline void check_target(const char* call, const Target& target) {
  check_not_negative(call, "the tolerance", target.tolerance);
  check_not_negative(call, "the rank", target.rank);
  if (target.kind == Target::Kind::rank && target.norm == Norm::spectral) {
    throw InvalidArgument(
        message(call, "a fixed rank has no tolerance to take in the spectral norm"));
  }
}

inline void check_extents(const char* call, const char* name, Index rows, Index cols) {
  if (std::max(rows, cols) > max_extent) {
    throw Unsupported(message(call, name, " is ", rows, " x ", cols,
                              ", but BLAS can index at most ", max_extent, " rows or columns"));
  }
}

/// Checks that every process passes a block of the same width.
inline void check_same_width(Backend& backend, const char* call, Index width) {
  backend.require_same(call, {{"the number of columns", width}});
}

/// The first row of X that holds a NaN or an infinity.
template <class Scalar>
Index first_non_finite_row(Backend& backend, ConstRef<Scalar> X) {
  const auto squares = row_squares(backend, X, overflow_safe_scale);
  return std::find_if(squares.begin(), squares.end(), [](double s) { return !std::isfinite(s); }) -
         squares.begin();
}

/// Throws NonFiniteInput, on each process that holds a NaN or an infinity of X.
template <class Scalar>
void name_non_finite(Backend& backend, const char* call, const char* name, ConstRef<Scalar> X) {
  const Backend::Joined alone(backend, nullptr);
  const auto own = X.local();
  const Index i = first_non_finite_row(backend, own);
  if (i == own.rows()) return;
  const Index j = first_non_finite_row(backend, own.row_range(i, i + 1).transposed());
  throw NonFiniteInput(message(call, name, "(", X.row_axis().first + i, ", ",
                               X.col_axis().first + j, ") is NaN or infinite"));
}

/// |X|_F, for a matrix that can be factored: it is finite, and no column's norm is over
/// `1 / headroom` of the largest number, since Q^H X has entries of that size.
template <class Scalar>
Magnitude checked_norm(Backend& backend, const char* call, const char* name,
                       const DenseRef<Scalar>& X, double headroom,
                       std::optional<double> plain = {}) {
  check_extents(call, name, X.local().rows(), X.local().cols());
  const Magnitude norm = frobenius_norm(backend, X, plain);
  if (!std::isfinite(norm.fraction)) {
    name_non_finite(backend, call, name, X.stored);
    backend.synchronize();  // If another process found the entry, this throws its error.
    throw InvalidArgument(
        message(call, name, " minus its means is not finite; scale the matrix down"));
  }
  const double largest = std::numeric_limits<Real<Scalar>>::max() / headroom;
  if (norm.value() > largest) {
    const Scratch::Frame frame(backend.scratch());
    const ConstRef<Scalar> entries = X.centered() ? take_copy(backend, X) : X.stored;
    constexpr double margin = 0x1p-64;  // It keeps the sum of a long column's squares finite.
    const double scale = 1 / std::sqrt(largest);
    const auto squares = row_squares(backend, entries.transposed(), scale * margin);
    const auto worst = std::max_element(squares.begin(), squares.end());
    if (std::sqrt(*worst) > largest * scale * margin) {
      throw InvalidArgument(message(call, "column ", worst - squares.begin(), " of ", name,
                                    " has a norm over ", largest,
                                    ", so its factors would overflow; scale the matrix down"));
    }
  }
  return norm;
}

template <class Scalar>
Magnitude checked_norm(Backend& backend, const char* call, const char* name, ConstRef<Scalar> X,
                       double headroom) {
  return checked_norm(backend, call, name, DenseRef(X), headroom);
}

/// The same check where the norm is not needed. For a thin block on a CPU, a compensated norm would
/// cost more than the append, and finite dot products prove the same thing.
template <class Scalar>
void check_entries(Backend& backend, const char* call, const char* name, ConstRef<Scalar> X,
                   double headroom) {
  bool proven = backend.processes() == nullptr && backend.queue().on_host() &&
                X.row_stride() == 1 && X.rows() > 0 && X.rows() <= max_extent &&
                X.cols() <= compiled::thin_side;
  const Index together = is_compact(X) && X.rows() * X.cols() <= max_extent ? X.cols() : 1;
  for (Index j = 0; proven && j < X.cols(); j += together) {
    const ConstRef<Scalar> x(&X(0, j), X.rows() * together, 1, 1, X.rows() * together);
    Scalar dot(0);
    backend.provider<Scalar>().gemm({Op::adjoint, Op::none, 1, x, x}, 0, {&dot, 1, 1});
    proven = std::isfinite(real_part(dot));
  }
  if (!proven) checked_norm(backend, call, name, X, headroom);
}

}  // namespace rangeholder::detail
