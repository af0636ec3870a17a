#pragma once

#include <cstddef>
#include <functional>
#include <rangeholder/context.hpp>
#include <rangeholder/detail/matrix_ref.hpp>
#include <vector>

namespace rangeholder::detail {

class Scratch;

/// For a matrix that is kept in a writable type, but is only ever read.
template <class Scalar>
Ref<Scalar> as_writable(ConstRef<Scalar> X) {
  return {const_cast<Scalar*>(X.data()), X.rows(), X.cols(), X.row_stride(), X.col_stride()};
}

/// A growing product of Householder reflectors, Q = H_0 ... H_(k-1), H_j = I - tau_j v_j v_j^H.
///
///     V_0       V_1        T_0       T_1
///     | 1 0 0 | | . . |    | t t t | | t t |    The reflectors of block b multiply to
///     | v 1 0 | | . . |    | 0 t t | | 0 t |    I - V_b T_b V_b^H, and so does any run of them,
///     | v v 1 | | . . |    | 0 0 t |            with T's diagonal sub-block. The ones and zeros
///     | v v v | | 1 0 |                         are stored, so all products are plain GEMMs.
///     | v v v | | v 1 |                         Each block is an allocation of its own, so
///     | v v v | | v v |                         growing never moves the earlier ones.
template <class Scalar>
class Reflectors {
 public:
  /// Has the contract of DenseProvider::factor_panel.
  using FactorPanel = std::function<void(Ref<Scalar> Y, Ref<Scalar> T)>;
  using Fill = std::function<void(Index first, Ref<Scalar> Y)>;

  /// With `storage`, the blocks come from that stack, and last only as long as its frame.
  explicit Reflectors(Axis rows, Scratch* storage = nullptr) : rows_(rows), storage_(storage) {}
  Reflectors& operator=(const Reflectors&) = delete;
  Reflectors(Reflectors&&) noexcept = default;
  Reflectors& operator=(Reflectors&&) noexcept = default;
  ~Reflectors() = default;

  Index rows() const { return rows_.size; }
  Axis row_axis() const { return rows_; }
  Index size() const { return size_; }
  Index capacity() const;

  /// Writes all of V, and the blocks of T on the diagonal of a square matrix. The rest is zero.
  void save(Backend& backend, Ref<Scalar> V, Ref<Scalar> T) const;
  /// Refers to what `save` wrote of reflectors whose blocks all came from `reserve`. Both must be
  /// column-major. Growing it never writes to them.
  static Reflectors borrow(Backend& backend, ConstRef<Scalar> V, ConstRef<Scalar> T);

  Reflectors clone(Backend& backend) const;
  /// The same reflectors in the same storage.
  Reflectors share() const { return *this; }
  /// Moves to storage of its own, in blocks of the same sizes: processes must agree on those.
  void unshare(Backend& backend);
  void reserve(Backend& backend, Index capacity);

  /// How many more reflectors the last block that is in use can take.
  Index room() const { return used_ > 0 ? blocks_[used_ - 1].room() : 0; }

  /// Moves that block to a larger one, which has room for reflectors up to number `end`.
  void widen_last_block(Backend& backend, Index end);

  /// Keeps the first `size` reflectors, and all the storage.
  void truncate(Index size);
  /// Frees the blocks that hold no reflector.
  void shrink() { blocks_.resize(used_); }

  /// The next `width` columns of V, with all their rows, for the caller to fill with Q^H Y. If they
  /// need a new block, it gets max(width, `block_capacity`) columns.
  Ref<Scalar> stage(Backend& backend, Index width, Index block_capacity = 0);

  /// Turns the staged columns into reflectors by factoring their rows below size(). If R is not
  /// empty it receives their upper trapezoid, and has size() + width rows.
  void factor_staged(Backend& backend, Index width, Ref<Scalar> R = {},
                     const FactorPanel& factor_panel = {});

  /// The same by the Gram panel of dense/gram_panel.hpp, on the columns over 2^shift. It stops at a
  /// column that keeps less than `least` of its norm, and makes the later reflectors the identity.
  /// kept(0), in the backend's memory, receives the number of the others.
  void factor_staged_by_gram(Backend& backend, Index width, int shift, double least,
                             Ref<double> kept, Ref<Scalar> R = {});

  /// Adds the reflectors of `count` more columns, of which fill(first, Y) gives those from `first`.
  /// They come in panels of at most `width`, and fill the existing storage first. R is as above.
  void extend(Backend& backend, Index count, Index width, const Fill& fill, Ref<Scalar> R = {});

  /// C = H_first ... H_(k-1) C. C has rows() rows, in either BLAS layout.
  void apply(Backend& backend, Ref<Scalar> C, Index first = 0) const;

  /// C = (H_first ... H_(k-1))^H C, which leaves the rows above `first` alone.
  void apply_adjoint(Backend& backend, Ref<Scalar> C, Index first = 0) const;

  /// Q = columns first, ..., first + Q.cols() - 1 of the product.
  void form(Backend& backend, Index first, Ref<Scalar> Q) const;

 private:
  Reflectors(const Reflectors&) = default;

  struct Block {
    std::shared_ptr<void> memory;
    Ref<Scalar> V;
    Ref<Scalar> T;
    Index first = 0;  ///< It holds the reflectors [first, last).
    Index last = 0;

    Index size() const { return last - first; }
    Index room() const { return V.cols() - size(); }
    /// V and T of its reflectors [from, to), without V's leading zero rows.
    Ref<Scalar> v(Index from, Index to) const {
      return V.block(from, from - first, V.rows() - from, to - from);
    }
    Ref<Scalar> t(Index from, Index to) const {
      return T.block(from - first, from - first, to - from, to - from);
    }
  };

  /// An uninitialised block, which one panel must fill.
  Block new_block(Backend& backend, Index capacity) const;

  /// A new block with the reflectors of an old one.
  Block copy_block(Backend& backend, const Block& old, Index capacity) const;
  /// Counts the staged reflectors in. `overlap` is V1^H V2, for the earlier V1 of their block.
  void join_staged(Backend& backend, Index width, ConstRef<Scalar> overlap);

  /// Where the next `width` reflectors go. It may be blocks_.size().
  std::size_t next_block(Index width) const;

  Axis rows_;
  Scratch* storage_;
  Index size_ = 0;
  std::vector<Block> blocks_;
  std::size_t used_ = 0;  // The blocks from here on are empty.
};

}  // namespace rangeholder::detail
