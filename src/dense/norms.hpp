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

/// Sums of squares that are on their way to the host. Those asked for together take one wait.
class Squares : Immovable {
 public:
  /// Asks for |scale X|_F^2 / unit, or with `by_row` for the same of each row.
  template <class Scalar>
  Squares(Backend& backend, const DenseRef<Scalar>& X, bool by_row, double scale, double unit = 1)
      : backend_(backend),
        sharded_(X.stored.sharded()),
        empty_(X.stored.empty()),
        unit_(unit),
        rows_(by_row ? X.rows() : 0) {
    const DenseRef<Scalar> own = X.local();
    if (own.stored.empty()) return;
    const Scratch::Frame frame(backend.scratch());
    const auto sums = backend.scratch().take<double>(by_row ? own.rows() : 1, 1);
    by_row ? backend.kernels<Scalar>().row_squares(own.stored, scale, sums)
           : backend.kernels<Scalar>().sum_squares(own, scale, sums);
    download_.emplace(backend.queue(), sums.data(),
                      by_row ? &rows_[X.stored.row_axis().first] : &total_,
                      sums.rows() * sizeof(double));
  }

  /// Call one of these, once. Every process must call it at the same point.
  double total() {
    receive(&total_, 1);
    return total_;
  }
  std::vector<double> by_row() {
    receive(rows_.data(), rows_.size());
    return std::move(rows_);
  }

 private:
  void receive(double* squares, std::size_t count) {
    if (download_) download_->finish();
    download_.reset();
    if (!empty_) combine_squares(backend_, sharded_, squares, count);
    for (std::size_t i = 0; i < count; ++i) squares[i] /= unit_;
  }

  Backend& backend_;
  bool sharded_;
  bool empty_;
  double unit_;
  double total_ = 0;
  std::vector<double> rows_;
  std::optional<Download> download_;
};

/// |scale X|_F^2.
template <class Scalar>
double sum_squares(Backend& backend, const DenseRef<Scalar>& X, double scale) {
  return Squares(backend, X, false, scale).total();
}

template <class Scalar>
double sum_squares(Backend& backend, ConstRef<Scalar> X, double scale) {
  return sum_squares(backend, DenseRef(X), scale);
}

/// |scale X(i, :)|^2 for each row i.
template <class Scalar>
std::vector<double> row_squares(Backend& backend, ConstRef<Scalar> X, double scale) {
  return Squares(backend, DenseRef(X), true, scale).by_row();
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
