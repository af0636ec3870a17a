#pragma once

// The compiled part of streaming_svd.hpp, which documents the operations. Matrices of m rows come
// as this process's rows of them.

#include <optional>
#include <rangeholder/streaming_settings.hpp>
#include <rangeholder/svd.hpp>
#include <utility>
#include <vector>

namespace rangeholder::detail {

/// What `set_inner_product` has found out.
template <class Scalar>
struct Metric {
  int shift = 0;  ///< M / 4^shift is near 1.
  double skew = 0;
  bool is_diagonal = false;
  bool communicates = false;
  Owned<Real<Scalar>> weights{};  ///< The diagonal, over 4^shift.
};

/// The snapshots that have left the buffer are about F core V^H. The columns of F are independent
/// and of about unit norm, and those of V are orthonormal.
template <class Scalar>
struct StreamFactors {
  StreamingTally tally{};
  std::optional<Axis> rows{};
  Owned<Scalar> columns{};  ///< F, then the buffer, then room for more.
  Owned<Wide<Scalar>> core{};
  Owned<Scalar> mean{};
  /// V is a product of small matrices, which are stored here one after another.
  Owned<Wide<Scalar>> history{};
  bool damaged = false;  ///< Whether a step has been left half done.

  Ref<Scalar> col_range(Index first, Index last) const {
    return columns.ref.col_range(first, last).over(rows.value_or(0), last - first);
  }
  Ref<Scalar> basis() const { return col_range(0, tally.basis); }
  Ref<Scalar> pending() const { return col_range(tally.basis, tally.basis + tally.pending); }
};

/// The matrices of a StreamingState.
template <class Scalar>
struct StreamArrays {
  ConstRef<Scalar> basis;
  ConstRef<Scalar> pending;
  ConstRef<Scalar> mean;
  ConstRef<Wide<Scalar>> core;
  ConstRef<Wide<Scalar>> history;
};

/// In each call, M is the user's inner product unless that is a vector of weights.
template <class Scalar>
struct Stream {
  using Product = std::optional<Operand<Scalar>>;

  Target target;
  StreamingSettings settings;
  Distribution distribution;
  std::optional<Metric<Scalar>> metric{};
  StreamFactors<Scalar> factors{};
  /// The rows and the columns of each matrix in the history.
  std::vector<Index> steps{};

  Stream take() noexcept { return std::exchange(*this, Stream{target, settings, distribution}); }

  void check_request(const char* call) const;
  void set_weights(Backend& backend, const char* call, ConstRef<Real<Scalar>> real,
                   ConstRef<Real<Scalar>> imaginary);
  void set_product(Backend& backend, const char* call, const Operand<Scalar>& M);
  void append(Backend& backend, const Product& M, ConstRef<Scalar> block);
  /// Takes all the columns of a matrix, into a stream that has none.
  void append_all(Backend& backend, const Product& M, const Operand<Scalar>& shard);
  SvdSummary svd(Backend& backend, const Product& M, const MakeSvdStorage<Scalar>& make_storage);

  StreamArrays<Scalar> arrays() const;
  void restore(Backend& backend, const StreamingTally& tally, const StreamArrays<Scalar>& saved,
               std::vector<Index> saved_steps);
};

}  // namespace rangeholder::detail
