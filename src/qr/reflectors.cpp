#include <algorithm>
#include <rangeholder/detail/reflectors.hpp>

#include "backend/backend.hpp"
#include "dense/gram_panel.hpp"
#include "dense/multiply.hpp"

namespace rangeholder::detail {
namespace {

/// C = C - V T V^H C, where T may be an adjoint.
template <class Scalar>
void reflect(Backend& backend, ConstRef<Scalar> V, MultiplicandOf<Scalar> T, Ref<Scalar> C) {
  if (C.empty()) return;
  // However many reflectors V has, W takes about the room that it would for the widest block.
  const Index widest = backend.tuning().widest_block;
  const Index slice =
      V.cols() <= widest ? C.cols() : std::max(C.cols() * widest / V.cols(), widest);
  for (Index j = 0; j < C.cols(); j += slice) {
    const Scratch::Frame frame(backend.scratch());
    const auto part = C.col_range(j, std::min(j + slice, C.cols()));
    const auto W = take_product(backend, adjoint(V), part);
    subtract_product(backend, V, take_product(backend, T, W), part);
  }
}

/// The same for a C that holds the identity's columns from `first`, so that V^H C is part of V^H.
template <class Scalar>
void reflect_identity(Backend& backend, ConstRef<Scalar> V, ConstRef<Scalar> T, Index first,
                      Ref<Scalar> C) {
  if (C.empty()) return;
  const Scratch::Frame frame(backend.scratch());
  const auto W = backend.scratch().take<Scalar>(V.cols(), C.cols());
  backend.kernels<Scalar>().conjugate(V.row_range(first, first + C.cols()).transposed(), W);
  subtract_product(backend, V, take_product(backend, T, W), C);
}

}  // namespace

template <class Scalar>
Index Reflectors<Scalar>::capacity() const {
  Index total = size_;
  for (std::size_t b = next_block(1); b < blocks_.size(); ++b) total += blocks_[b].room();
  return total;
}

template <class Scalar>
std::size_t Reflectors<Scalar>::next_block(Index width) const {
  return used_ > 0 && blocks_[used_ - 1].room() >= width ? used_ - 1 : used_;
}

template <class Scalar>
auto Reflectors<Scalar>::new_block(Backend& backend, Index capacity) const -> Block {
  auto [memory, all] =
      storage_ != nullptr
          ? Owned<Scalar>{nullptr, storage_->take<Scalar>(rows_.count + capacity, capacity)}
          : backend.allocate<Scalar>("rangeholder::reflectors", rows_.count + capacity, capacity);
  const Ref<Scalar> V(all.data(), rows_, capacity);
  const Ref<Scalar> T(all.data() + rows_.count * capacity, capacity, capacity);
  return {std::move(memory), V, T};
}

template <class Scalar>
auto Reflectors<Scalar>::copy_block(Backend& backend, const Block& old, Index capacity) const
    -> Block {
  Block block = new_block(backend, capacity);
  block.first = old.first;
  block.last = old.last;
  auto& kernels = backend.kernels<Scalar>();
  kernels.zero(block.T);  // A panel writes only its own square on the diagonal, and above that.
  if (old.size() > 0) {
    kernels.copy(old.v(old.first, old.last), block.v(old.first, old.last));
    kernels.copy(old.t(old.first, old.last), block.t(old.first, old.last));
  }
  return block;
}

template <class Scalar>
Reflectors<Scalar> Reflectors<Scalar>::clone(Backend& backend) const {
  Reflectors copy(rows_);
  for (std::size_t b = 0; b < used_; ++b) {
    copy.blocks_.push_back(copy_block(backend, blocks_[b], blocks_[b].size()));
  }
  copy.size_ = size_;
  copy.used_ = used_;
  return copy;
}

template <class Scalar>
void Reflectors<Scalar>::save(Backend& backend, Ref<Scalar> V, Ref<Scalar> T) const {
  auto& kernels = backend.kernels<Scalar>();
  kernels.zero(T);
  kernels.zero(V.col_range(size_, V.cols()));
  for (std::size_t b = 0; b < used_; ++b) {
    const Block& H = blocks_[b];
    kernels.zero(V.block(0, H.first, H.first, H.size()));
    kernels.copy(H.v(H.first, H.last), V.block(H.first, H.first, rows() - H.first, H.size()));
    kernels.copy(H.t(H.first, H.last), T.block(H.first, H.first, H.size(), H.size()));
  }
}

template <class Scalar>
Reflectors<Scalar> Reflectors<Scalar>::borrow(Backend& backend, ConstRef<Scalar> V,
                                              ConstRef<Scalar> T) {
  Reflectors borrowed(V.rows());
  borrowed.size_ = T.rows();
  const Index widest = backend.tuning().reflector_block;
  for (Index first = 0; first < T.rows(); first += widest) {
    const Index last = std::min(first + widest, T.rows());
    borrowed.blocks_.push_back({nullptr, as_writable(V.col_range(first, last)),
                                as_writable(T.block(first, first, last - first, last - first)),
                                first, last});
  }
  borrowed.used_ = borrowed.blocks_.size();
  return borrowed;
}

template <class Scalar>
void Reflectors<Scalar>::unshare(Backend& backend) {
  for (Block& block : blocks_) block = copy_block(backend, block, block.V.cols());
}

template <class Scalar>
void Reflectors<Scalar>::reserve(Backend& backend, Index capacity) {
  const Index widest = backend.tuning().reflector_block;
  for (Index more = 0; (more = std::min(capacity, rows()) - this->capacity()) > 0;) {
    if (blocks_.empty() || blocks_.back().V.cols() >= widest) {
      blocks_.push_back(copy_block(backend, {}, std::min(more, widest)));
    } else {
      Block& last = blocks_.back();
      last = copy_block(backend, last, std::min(last.V.cols() + more, widest));
    }
  }
}

template <class Scalar>
void Reflectors<Scalar>::widen_last_block(Backend& backend, Index end) {
  Block& last = blocks_[used_ - 1];
  last = copy_block(backend, last, end - last.first);
}

template <class Scalar>
void Reflectors<Scalar>::truncate(Index size) {
  for (; used_ > 0 && blocks_[used_ - 1].first >= size; --used_) {
    blocks_[used_ - 1].last = blocks_[used_ - 1].first;
  }
  if (used_ > 0) blocks_[used_ - 1].last = size;
  size_ = size;
}

template <class Scalar>
Ref<Scalar> Reflectors<Scalar>::stage(Backend& backend, Index width, Index block_capacity) {
  const std::size_t b = next_block(width);
  if (b == blocks_.size() || blocks_[b].room() < width) {
    blocks_.insert(blocks_.begin() + b, block_capacity > width
                                            ? copy_block(backend, {}, block_capacity)
                                            : new_block(backend, width));
  }
  Block& block = blocks_[b];
  if (b == used_) block.first = block.last = size_;
  return block.V.col_range(block.size(), block.size() + width);
}

template <class Scalar>
void Reflectors<Scalar>::factor_staged(Backend& backend, Index width, Ref<Scalar> R,
                                       const FactorPanel& factor_panel) {
  auto& kernels = backend.kernels<Scalar>();
  const Block& block = blocks_[next_block(width)];
  const Index old = block.size();
  const auto columns = block.V.col_range(old, old + width);
  const auto V2 = block.v(size_, size_ + width);
  const auto T2 = block.t(size_, size_ + width);
  if (factor_panel) {
    factor_panel(V2, T2);
  } else {
    backend.provider<Scalar>().factor_panel(V2, T2);
  }
  if (!R.empty()) kernels.copy_upper(columns, size_, R);
  kernels.make_unit_lower(old, columns.row_range(block.first, rows()));
  const Scratch::Frame frame(backend.scratch());
  const auto V1 = block.V.block(size_, 0, V2.rows(), old);
  join_staged(backend, width, old > 0 ? take_product(backend, adjoint(V1), V2) : Ref<Scalar>());
}

template <class Scalar>
void Reflectors<Scalar>::factor_staged_by_gram(Backend& backend, Index width, int shift,
                                               double least, Ref<double> kept, Ref<Scalar> R) {
  auto& kernels = backend.kernels<Scalar>();
  const Block& block = blocks_[next_block(width)];
  const Index old = block.size();
  const auto columns = block.V.col_range(old, old + width);
  const auto V2 = block.v(size_, size_ + width);
  const Scratch::Frame frame(backend.scratch());
  if (!R.empty()) kernels.copy(columns.row_range(0, size_), R.row_range(0, size_));
  if (shift != 0) kernels.rescale(V2, -shift, V2);
  const auto triangle =
      take_gram_panel(backend, V2, columns.row_range(block.first, size_), least, kept);
  if (!R.empty()) kernels.rescale(triangle, shift, R.row_range(size_, size_ + width));

  // One product gives both V1^H V2 and V2^H V2.
  const auto both = block.V.block(size_, 0, V2.rows(), old + width);
  const auto W =
      old > 0 ? take_product(backend, adjoint(both), V2) : take_gram(backend, DenseRef(V2), 0);
  write_unitary_factor(backend, V2, W.row_range(old, old + width), kept,
                       block.t(size_, size_ + width));
  join_staged(backend, width, W.row_range(0, old));
}

// (I - V1 T1 V1^H) (I - V2 T2 V2^H) = I - V T V^H, with T12 = -T1 (V1^H V2) T2.
template <class Scalar>
void Reflectors<Scalar>::join_staged(Backend& backend, Index width, ConstRef<Scalar> overlap) {
  const std::size_t b = next_block(width);
  Block& block = blocks_[b];
  if (const Index old = block.size(); old > 0) {
    multiply_add(backend, -1, take_product(backend, block.t(block.first, size_), overlap),
                 block.t(size_, size_ + width), 0, block.T.block(0, old, old, width));
  }
  block.last = size_ += width;
  used_ = b + 1;
}

template <class Scalar>
void Reflectors<Scalar>::extend(Backend& backend, Index count, Index width, const Fill& fill,
                                Ref<Scalar> R) {
  for (Index first = 0, step = 0; first < count; first += step) {
    const std::size_t b = next_block(1);
    step = std::min({count - first, width, b < blocks_.size() ? blocks_[b].room() : width});
    const auto Y = stage(backend, step);
    fill(first, Y);
    apply_adjoint(backend, Y);
    factor_staged(backend, step, R.empty() ? R : R.block(0, first, size_ + step, step));
  }
}

template <class Scalar>
void Reflectors<Scalar>::apply(Backend& backend, Ref<Scalar> C, Index first) const {
  for (std::size_t b = used_; b-- > 0;) {
    const Block& H = blocks_[b];
    if (H.last <= first) break;
    const Index from = std::max(first, H.first);
    reflect(backend, H.v(from, H.last), H.t(from, H.last), C.row_range(from, rows()));
  }
}

template <class Scalar>
void Reflectors<Scalar>::apply_adjoint(Backend& backend, Ref<Scalar> C, Index first) const {
  for (std::size_t b = 0; b < used_; ++b) {
    const Block& H = blocks_[b];
    const Index from = std::max(first, H.first);
    if (from >= H.last) continue;
    reflect(backend, H.v(from, H.last), adjoint(H.t(from, H.last)), C.row_range(from, rows()));
  }
}

// Reflector j leaves the identity's columns before j alone, so each block is applied only to its
// own and later columns, and its own are still those of the identity.
template <class Scalar>
void Reflectors<Scalar>::form(Backend& backend, Index first, Ref<Scalar> Q) const {
  if (Q.empty()) return;
  backend.kernels<Scalar>().identity(first, Q);
  for (std::size_t b = used_; b-- > 0;) {
    const Block& H = blocks_[b];
    const Index end = std::min(H.last, first + Q.cols());
    if (end <= H.first) continue;
    const auto C = Q.row_range(H.first, rows());
    const auto V = H.v(H.first, end);
    const Index own = std::max<Index>(H.first - first, 0);
    const Index later = std::max<Index>(end - first, 0);
    reflect_identity(backend, V, H.t(H.first, end), first + own - H.first, C.col_range(own, later));
    reflect(backend, V, H.t(H.first, end), C.col_range(later, C.cols()));
  }
}

RANGEHOLDER_INSTANTIATE(class Reflectors)

}  // namespace rangeholder::detail
