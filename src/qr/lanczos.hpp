#pragma once

#include <rangeholder/detail/reflectors.hpp>

#include "dense/multiply.hpp"
#include "qr/gram_panels.hpp"

namespace rangeholder::detail {

/// Block Lanczos for a Hermitian operator M, with its basis P in a compact QR. That keeps P
/// orthonormal even where a block's image has nothing new, so there is no breakdown to handle.
///
/// The first size() columns of P have been multiplied by M, and the next block waits. It holds a
/// frame of the `held` stack.
template <class Scalar>
class Lanczos {
 public:
  /// `expected` is a number of columns for which to take room at once. Given about the norm of M,
  /// it may use Gram panels, which leave a few hundred eps of each image out of the projection.
  Lanczos(Backend& backend, Axis rows, Index expected, std::optional<Magnitude> norm = {})
      : backend_(backend), P_(rows, &backend.held()) {
    if (norm) panels_.emplace(backend, P_, *norm);
    make_room(std::min(expected, rows.size));
  }

  Index size() const { return size_; }
  Index width() const { return P_.size() - size_; }
  const Reflectors<Scalar>& basis() const { return P_; }

  /// P^H M P. After a restart, only its upper triangle is right.
  ConstRef<Scalar> projection() const { return H_.block(0, 0, size_, size_); }

  /// The rows of W that belong to the last block to be multiplied.
  ConstRef<Scalar> newest_rows(ConstRef<Scalar> W) const { return W.row_range(last_, size_); }

  /// M P W - P (P^H M P) W, in the coordinates of the waiting block, and in the caller's frame.
  Ref<Scalar> take_residuals(ConstRef<Scalar> W) const {
    return take_product(backend_, H_.block(size_, last_, width(), size_ - last_), newest_rows(W));
  }

  /// Adds X's columns to the waiting block, as far as the space allows. It overwrites X.
  void add_starts(Ref<Scalar> X) {
    P_.apply_adjoint(backend_, X);
    append(X, {});
  }

  /// Multiplies the waiting block. product(X) must overwrite X with M X.
  template <class Product>
  void step(const Product& product) {
    const Scratch::Frame frame(backend_.scratch());
    const auto X = backend_.scratch().take<Scalar>(P_.row_axis(), width());
    P_.form(backend_, size_, X);
    product(X);
    P_.apply_adjoint(backend_, X);
    last_ = std::exchange(size_, P_.size());
    const Index rows = std::min(size_ + X.cols(), P_.rows());
    make_room(rows);
    const auto columns = H_.block(0, last_, rows, X.cols());
    const Index added = append(X, columns);
    // The last block of the space may be too narrow to come from all of X.
    const auto rest = X.col_range(added, X.cols());
    if (rest.empty()) return;
    P_.apply_adjoint(backend_, rest, size_);
    backend_.kernels<Scalar>().copy(rest.row_range(0, rows), columns.col_range(added, X.cols()));
  }

  /// Keeps only P W and the waiting block, for eigenvectors W of the projection. A step must
  /// follow.
  void restart(ConstRef<Scalar> W, ConstRef<Real<Scalar>> eigenvalues) {
    auto& kernels = backend_.kernels<Scalar>();
    const Scratch::Frame frame(backend_.scratch());
    const Index kept = W.cols();
    const auto X = backend_.scratch().take<Scalar>(P_.row_axis(), kept + width());
    kernels.zero(X);
    kernels.copy(W, X.block(0, 0, size_, kept));
    kernels.identity(size_, X.col_range(kept, X.cols()));
    P_.apply(backend_, X);
    P_.truncate(0);
    P_.extend(backend_, X.cols(), backend_.tuning().widest_block, [&](Index first, Ref<Scalar> Y) {
      kernels.copy(X.col_range(first, first + Y.cols()), Y);
    });
    kernels.zero(H_);
    kernels.identity(0, H_.block(0, 0, kept, kept));
    kernels.scale_rows(eigenvalues, H_.block(0, 0, kept, kept));
    size_ = kept;
  }

 private:
  /// Adds reflectors for an X that has seen the earlier ones, and returns how many. Unless R is
  /// empty, it receives the coordinates of those columns of X.
  Index append(ConstRef<Scalar> X, Ref<Scalar> R) {
    const Index count = std::min(X.cols(), P_.rows() - P_.size());
    if (count == 0) return 0;
    // Narrow steps share blocks of reflectors, which apply faster.
    const Index shared =
        std::min(backend_.tuning().lanczos_block / count * count, P_.rows() - P_.size());
    const auto stage = [&] {
      backend_.kernels<Scalar>().copy(X.col_range(0, count), P_.stage(backend_, count, shared));
    };
    if (!R.empty()) R = R.col_range(0, count);
    stage();
    if (!by_gram_panel(count, R, stage)) P_.factor_staged(backend_, count, R);
    make_room(P_.size());
    return count;
  }

  /// Returns false, with the columns staged as they were, unless a Gram panel has kept them all.
  template <class Stage>
  bool by_gram_panel(Index count, Ref<Scalar> R, const Stage& stage) {
    if (!panels_ || !panels_->takes_next(count)) return false;
    const Index first = P_.size();
    panels_->factor(count, backend_.tuning().gram_least_for_lanczos, R);
    if (panels_->settle()) return true;
    P_.truncate(first);
    stage();
    return false;
  }

  void make_room(Index side) {
    if (side <= H_.cols()) return;
    side = std::min(std::max(side, 3 * H_.cols() / 2), P_.rows());
    const auto larger = backend_.held().take<Scalar>(side, side);
    backend_.kernels<Scalar>().zero(larger);
    backend_.kernels<Scalar>().copy(H_, larger.block(0, 0, H_.rows(), H_.cols()));
    H_ = larger;
  }

  Backend& backend_;
  Scratch::Frame frame_{backend_.held()};
  Reflectors<Scalar> P_;
  std::optional<GramPanels<Scalar>> panels_;
  Ref<Scalar> H_;
  Index size_ = 0;
  Index last_ = 0;  // The last block to be multiplied starts here.
};

}  // namespace rangeholder::detail
