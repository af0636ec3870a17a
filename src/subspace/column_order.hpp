#pragma once

#include "dense/tiles.hpp"
#include "qr/row_pivots.hpp"
#include "residual/problem.hpp"

namespace rangeholder::detail {

/// How many random combinations of A's rows show which `count` columns matter most.
template <class Scalar>
Index row_sketch_width(const Problem<Scalar>& problem, Index count) {
  const Tuning& t = problem.tuning();
  const auto wide = static_cast<Index>(std::max(t.pivot_sketch, 1.0) * static_cast<double>(count));
  const Index groups = (wide + 2 * t.least_oversampling) / kernel::sketch_nonzeros + 1;
  return std::min(groups * kernel::sketch_nonzeros, problem.rows());
}

/// A's columns in the order of their importance, found as they are needed: by pivoted QR of a
/// sketch of A's rows. A's columns must not be sharded. It holds a frame of the `held` stack.
template <class Scalar>
class ColumnOrder {
 public:
  explicit ColumnOrder(const Problem<Scalar>& problem) : problem_(problem) {}

  std::vector<Index> first(Index count) const { return {order_.begin(), order_.begin() + count}; }

  /// Keeps only these, as the first columns.
  void replace(std::vector<Index> columns) {
    order_ = std::move(columns);
    pivots_.reset();
  }

  /// Fills Y with the columns from number `first`.
  void pick(Index first, Ref<Scalar> Y) {
    extend(first + Y.cols());
    const auto column = [](auto X, Index j) { return X.col_range(j, j + 1); };
    if (problem_.A.dense) {
      const DenseRef<Scalar> A = problem_.A.dense->local();
      if (A.centered()) {
        for (Index j = 0; j < Y.cols(); ++j)
          copy_entries(backend_, column(*problem_.A.dense, order_[first + j]), column(Y, j));
        return;
      }
      const Scratch::Frame frame(problem_.scratch());
      const auto columns =
          take_uploaded<Index>(backend_, order_).row_range(first, first + Y.cols());
      return problem_.kernels().gather_rows(columns, A.stored.transposed(), Y.local().transposed());
    }
    const auto fill = [&](Index from, Ref<Scalar> W) {
      for (Index j = 0; j < W.cols(); ++j)
        problem_.kernels().identity(order_[first + from + j], column(W, j));
    };
    problem_.apply_to(problem_.A, fill, Y);
  }

 private:
  Index size() const { return static_cast<Index>(order_.size()); }

  void extend(Index count) {
    while (size() < count) {
      if (!pivots_ || size() == room_) take_sketch();
      extend_by_sketch(std::min(count, room_));
    }
  }

  void extend_by_sketch(Index count) {
    {
      const Backend::Joined alone(backend_, nullptr);
      while (pivots_->size() < count && pivots_->add_block()) {
      }
    }
    order_ = pivots_->rows();
    add_unused(count);
    if (Processes* const processes = backend_.processes()) agree(*processes, count);
  }

  /// Once the pivots have run out, the other columns are all in their span, and any will do.
  void add_unused(Index count) {
    std::vector<bool> used(problem_.cols());
    for (const Index j : order_) used[j] = true;
    for (Index j = 0; size() < count; ++j) {
      if (!used[j]) order_.push_back(j);
    }
  }

  /// A dense matrix's sketch takes one pass at any width, so its first is wide. The widths owe
  /// nothing to the caller's probe, which can therefore still bound the error.
  void take_sketch() {
    const Tuning& t = problem_.tuning();
    const Goal& goal = problem_.goal;
    const Index wide = std::min(t.first_sketch, problem_.cols() / t.first_pivots_divisor);
    const Index least = std::max(problem_.A.dense ? wide : 0, 2 * t.first_block);
    room_ =
        goal.fixed_rank() ? goal.most_rank : std::min(std::max(2 * size(), least), goal.most_rank);
    frame_.clear();
    const auto Y =
        backend_.held().template take<Scalar>(problem_.cols(), row_sketch_width(problem_, room_));
    sketch_rows(Y);
    problem_.kernels().rescale(Y, -frobenius_norm(backend_, Y).exponent, Y);
    const auto directions = backend_.held().template take<Scalar>(Y.cols(), room_);
    const Backend::Joined alone(backend_, nullptr);
    pivots_ = std::make_unique<RowPivots<Scalar>>(backend_, Y, directions);
    pivots_->start_with(order_);
  }

  /// Y = A^T Omega or its conjugate, where Omega is the identity if it is square.
  void sketch_rows(Ref<Scalar> Y) const {
    const Operand<Scalar>& A = problem_.A;
    const RandomStream stream = problem_.streams.fresh();
    const bool is_exact = Y.cols() == problem_.rows();
    if (A.dense && is_exact && !A.dense->centered())
      return problem_.kernels().copy(A.dense->stored.transposed(), Y);
    if (A.dense && !is_exact && problem_.options.sketch != Sketch::gaussian)
      return problem_.kernels().sparse_sketch(stream, A.dense->transposed(), Y);
    problem_.in_slices(Y.cols(), [&](Index j, Index width) {
      const auto G = problem_.take(A.rows, width);
      is_exact ? problem_.kernels().identity(j, G) : problem_.kernels().gaussian(stream, j, G);
      problem_.apply_adjoint(A, G, Y.col_range(j, j + width));
    });
  }

  /// Processes need not round alike, so all take the first one's choice.
  void agree(Processes& processes, Index count) {
    order_.resize(count);
    processes.broadcast(order_.data(), order_.size() * sizeof(Index));
  }

  const Problem<Scalar>& problem_;
  Backend& backend_ = problem_.backend;
  Scratch::Frame frame_{backend_.held()};
  std::unique_ptr<RowPivots<Scalar>> pivots_;
  std::vector<Index> order_;
  Index room_ = 0;  // The sketch can give this many pivots.
};

}  // namespace rangeholder::detail
