#pragma once

// Norms that the host needs for its decisions. Each call waits for the queue, and gives every
// process the same numbers.

#include <cmath>
#include <optional>
#include <rangeholder/detail/matrix_ref.hpp>
#include <vector>

#include "backend/backend.hpp"
#include "dense/shards.hpp"

namespace rangeholder::detail {

/// After scaling by this, the squares of finite doubles have a finite sum.
constexpr double overflow_safe_scale = 0x1p-600;

/// |scale X|_F^2.
template <class Scalar>
double sum_squares(Backend& backend, const DenseRef<Scalar>& X, double scale) {
  double total = 0;
  if (X.stored.empty()) return total;
  if (!X.stored.local().empty()) {
    const Scratch::Frame frame(backend.scratch());
    const auto on_device = backend.scratch().take<double>(1, 1);
    backend.kernels<Scalar>().sum_squares(X.local(), scale, on_device);
    backend.queue().download(on_device.data(), &total, sizeof total);
  }
  combine_squares(backend, X.stored.sharded(), &total, 1);
  return total;
}
template <class Scalar>
double sum_squares(Backend& backend, ConstRef<Scalar> X, double scale) {
  return sum_squares(backend, DenseRef(X), scale);
}

/// |scale X(i, :)|^2 for each row i.
template <class Scalar>
std::vector<double> row_squares(Backend& backend, ConstRef<Scalar> X, double scale) {
  std::vector<double> squares(X.rows());
  if (X.empty()) return squares;
  if (const auto own = X.local(); !own.empty()) {
    const Scratch::Frame frame(backend.scratch());
    const auto on_device = backend.scratch().take<double>(own.rows(), 1);
    backend.kernels<Scalar>().row_squares(own, scale, on_device);
    backend.queue().download(on_device.data(), &squares[X.row_axis().first],
                             own.rows() * sizeof(double));
  }
  combine_squares(backend, X.sharded(), squares.data(), squares.size());
  return squares;
}

/// |X|_F at any scale. The fraction is not finite exactly if an entry is not. `plain` is
/// |X|_F^2, if the caller has it already.
template <class Scalar>
Magnitude frobenius_norm(Backend& backend, const DenseRef<Scalar>& X,
                         std::optional<double> plain = {}) {
  // One pass is enough unless squares overflow or underflow, which those of a float never do.
  constexpr int shift = 600;
  int exponent = 0;
  double squares = plain ? *plain : sum_squares(backend, X, 1.0);
  if (sizeof(Real<Scalar>) == sizeof(double) && !(squares > 0x1p-600 && squares < 0x1p600)) {
    exponent = squares < 1 ? -shift : shift;
    squares = sum_squares(backend, X, std::ldexp(1.0, -exponent));
  }
  int rest = 0;
  const double fraction = std::frexp(std::sqrt(squares), &rest);
  return {fraction, fraction == 0 ? 0 : exponent + rest};
}
template <class Scalar>
Magnitude frobenius_norm(Backend& backend, ConstRef<Scalar> X) {
  return frobenius_norm(backend, DenseRef(X));
}

}  // namespace rangeholder::detail
