#pragma once

#include "streaming/budget.hpp"
#include "streaming/history.hpp"
#include "streaming/inner_product.hpp"

namespace rangeholder::detail {

/// The power of two that a stream has divided its snapshots by, so that their squares are safe.
template <class Scalar>
int shift_of(const StreamingTally& tally) {
  return shift_for_squares<Real<Scalar>>(magnitude_of(tally.largest_norm));
}

/// What the steps of a stream work with, for the length of one call.
template <class Scalar>
struct StreamCall {
  using Small = Ref<Wide<Scalar>>;

  Backend& backend;
  Stream<Scalar>& stream;
  const InnerProduct<Scalar>& inner;
  StreamFactors<Scalar>& factors = stream.factors;
  StreamingTally& tally = factors.tally;

  /// The singular values are those of the factors times 2^shift().
  int shift() const { return shift_of<Scalar>(tally) + inner.shift(); }

  Budget budget(const StreamRounding& rounding) const {
    return {tally, stream.target, stream.settings.max_rank, shift(), backend.tuning(), rounding};
  }

  /// An uninitialised matrix in double precision, in the caller's frame.
  Small take(Index rows, Index cols) const {
    return backend.scratch().template take<Wide<Scalar>>(rows, cols);
  }
  Kernels<Wide<Scalar>>& small() const { return backend.kernels<Wide<Scalar>>(); }

  /// Ends a step that has replaced V by diag(V, I) W.
  void commit(ConstRef<Wide<Scalar>> core, ConstRef<Wide<Scalar>> W) const {
    record_step(backend, stream, W);
    auto kept = backend.allocate<Wide<Scalar>>("rangeholder::stream::core", W.cols(), W.cols());
    small().copy(core, kept.ref);
    factors.core = std::move(kept);
    tally.basis = W.cols();
  }
};

/// Multiplies row i of X by values[i]^power.
template <class Scalar>
void scale_rows_by_power(Backend& backend, std::vector<double> values, double power,
                         Ref<Scalar> X) {
  values.resize(X.rows());
  for (double& value : values) value = std::pow(value, power);
  scale_rows(backend, values, X);
}

}  // namespace rangeholder::detail
