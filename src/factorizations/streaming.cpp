// StreamingSvd and pod: their checks, and what keeps a call that throws from changing the stream.

#include "streaming/buffer.hpp"
#include "streaming/modes.hpp"

namespace rangeholder::detail {
namespace {

void check_not_damaged(const char* call, bool damaged) {
  if (!damaged) return;
  throw ProviderError(message(call, "an earlier call failed half way; restore a saved state"));
}

/// The rows of a matrix of which this process passes `count`.
template <class Scalar>
Axis agreed_rows(Backend& backend, const char* call, const Stream<Scalar>& stream, Index count) {
  // nvcc garbles a braced list whose values have types that depend on Scalar, so they are named.
  const Target& target = stream.target;
  const StreamingSettings& settings = stream.settings;
  backend.require_same(call, {{"the kind of target", target.kind},
                              {"the tolerance", target.tolerance},
                              {"the rank", target.rank},
                              {"settings.keep_v", settings.keep_v},
                              {"settings.center", settings.center},
                              {"settings.max_rank", settings.max_rank}});
  check_extents(call, "a snapshot", count, 1);
  return whole_shape<Scalar>(backend, call, stream.distribution, count, 1).rows;
}

template <class Scalar>
Axis rows_of_inner_product(Backend& backend, const char* call, const Stream<Scalar>& stream,
                           Index count, bool is_diagonal) {
  backend.require_same(call, {{"whether M is a vector", is_diagonal}});
  if (stream.factors.tally.cols > 0)
    throw InvalidArgument(
        message(call, "the stream has snapshots already; set M before the first"));
  return agreed_rows(backend, call, stream, count);
}

/// Runs a change of the stream. Only a user's inner product can make that fail half way by a fault
/// of the input, so only with one is it worth a copy to go back to.
template <class Scalar, class Change>
void undo_on_failure(Backend& backend, Stream<Scalar>& stream, bool may_fail,
                     const Change& change) {
  if (!may_fail) return change();
  const StreamFactors<Scalar> before = stream.factors;
  const std::size_t steps = stream.steps.size();
  const auto used = before.columns.ref.col_range(0, before.tally.basis + before.tally.pending);
  const Scratch::Frame frame(backend.scratch());
  const auto columns = take_copy(backend, used);
  const auto core = take_copy(backend, before.core.ref);
  const auto mean = take_copy(backend, before.mean.ref);
  try {
    change();
  } catch (...) {
    backend.kernels<Scalar>().copy(columns, used);
    backend.kernels<Wide<Scalar>>().copy(core, before.core.ref);
    backend.kernels<Scalar>().copy(mean, before.mean.ref);
    stream.factors = before;
    stream.steps.resize(steps);
    throw;
  }
}

template <class Scalar>
void append_block(Backend& backend, const char* call, Stream<Scalar>& stream,
                  const typename Stream<Scalar>::Product& M, ConstRef<Scalar> block,
                  bool may_undo) {
  StreamFactors<Scalar>& factors = stream.factors;
  check_not_damaged(call, factors.damaged);
  backend.require_same(call, {{"the number of snapshots so far", Index{factors.tally.cols}},
                              {"the number of columns", Index{block.cols()}}});
  const Axis rows = factors.rows ? *factors.rows : agreed_rows(backend, call, stream, block.rows());
  block = checked_part(call, "snapshots", block, rows, block.cols());
  const std::vector<double> norms = column_norms(backend, call, block);
  double whole = factors.tally.raw_norm;
  for (const double norm : norms) whole = std::hypot(whole, norm);
  if (whole > std::numeric_limits<Real<Scalar>>::max() / reflector_headroom)
    throw InvalidArgument(message(call, "the singular values would overflow; scale the data down"));
  if (stream.settings.center && factors.tally.cols == 0) {
    factors.mean = backend.allocate<Scalar>("rangeholder::stream::mean", rows.count, 2);
    backend.kernels<Scalar>().zero(factors.mean.ref);
  }
  backend.synchronize();
  factors.rows = rows;

  const bool fills =
      factors.tally.pending + block.cols() >= block_width(backend.tuning(), factors.tally);
  const typename Stream<Scalar>::Product unused;  // M is looked at only if a block is filled.
  const InnerProduct<Scalar> inner(backend, call, stream.distribution, stream.metric,
                                   fills ? M : unused);
  undo_on_failure(backend, stream, may_undo && fills && M,
                  [&] { add_snapshots<Scalar>({backend, stream, inner}, call, block, norms); });
  backend.queue().fence("the copy of the snapshots");
}

/// Calls visit(block) on the columns of A, a block at a time.
template <class Scalar, class Visit>
void for_each_block(Backend& backend, const Operand<Scalar>& A, const Visit& visit) {
  if (A.dense && !A.dense->centered()) return visit(A.dense->stored);
  const Index width = backend.tuning().first_block;
  for (Index j = 0; j < std::max<Index>(A.cols.size, 1); j += width) {
    const Scratch::Frame frame(backend.scratch());
    const auto block = backend.scratch().take<Scalar>(A.rows, std::min(width, A.cols.size - j));
    if (A.dense) {
      copy_entries(backend, A.dense->col_range(j, j + block.cols()), block);
    } else {
      const auto I = backend.scratch().take<Scalar>(A.cols, block.cols());
      backend.kernels<Scalar>().identity(j, I);
      Operands<Scalar>::apply(backend, A, false, I, block);
    }
    visit(block);
  }
}

template <class Scalar>
void check_state(const char* call, const Stream<Scalar>& stream, const StreamingTally& tally,
                 const StreamArrays<Scalar>& saved, const std::vector<Index>& steps, Index rows) {
  for (const Index count : {tally.pending, tally.basis, tally.cols - tally.pending - tally.basis,
                            tally.history, tally.rank, tally.compressed, tally.sampling_pause})
    check_not_negative(call, "a count in the tally", count);
  for (const double number :
       {tally.threshold, tally.drift, tally.raw_norm, tally.pending_norm, tally.largest_norm,
        tally.total, tally.from_blocks, tally.from_basis, tally.doubt, tally.rounding}) {
    if (!(number >= 0 && std::isfinite(number)))
      throw InvalidArgument(message(call, "a number in the tally is ", number));
  }
  if ((tally.weighted != 0) != stream.metric.has_value()) {
    throw InvalidArgument(message(
        call, stream.metric ? "the state has no inner product, but this stream has"
                            : "the state has an inner product; call set_inner_product first"));
  }
  const bool has_mean = stream.settings.center && tally.cols > 0;
  check_shape(call, "basis", saved.basis, rows, tally.basis);
  check_shape(call, "pending", saved.pending, rows, tally.pending);
  check_shape(call, "mean, for this setting of center,", saved.mean, rows, has_mean ? 2 : 0);
  check_shape(call, "core", saved.core, tally.basis, tally.basis);
  check_shape(call, "history", saved.history, tally.history, 1);
  if (stream.settings.keep_v ? !is_whole_history(steps, tally)
                             : !steps.empty() || tally.history > 0)
    throw InvalidArgument(message(call, "steps does not fit the tally and the setting of keep_v"));
}

template <class Scalar>
Owned<Scalar> checked_copy(Backend& backend, const char* call, const char* name,
                           ConstRef<Scalar> X) {
  const auto own = X.local();
  if (!std::isfinite(frobenius_norm(backend, X).fraction))
    throw NonFiniteInput(message(call, name, " has a NaN or an infinity"));
  auto copy = backend.allocate<Scalar>("rangeholder::stream::restored", own.rows(), own.cols());
  backend.kernels<Scalar>().copy(own, copy.ref);
  return copy;
}

}  // namespace

template <class Scalar>
void Stream<Scalar>::check_request(const char* call) const {
  check_target(call, target);
  check_not_negative(call, "settings.max_rank", settings.max_rank);
  if (target.norm == Norm::spectral)
    throw Unsupported(message(call, "the tolerance must be in the Frobenius norm"));
  if (distribution.shards_columns())
    throw Unsupported(message(call, "snapshots can be sharded only by rows"));
}

template <class Scalar>
void Stream<Scalar>::set_weights(Backend& backend, const char* call, ConstRef<Real<Scalar>> real,
                                 ConstRef<Real<Scalar>> imaginary) {
  const Axis rows = rows_of_inner_product(backend, call, *this, real.rows(), true);
  if (frobenius_norm(backend, imaginary.over(rows, imaginary.cols())).fraction != 0)
    throw InvalidArgument(message(call, "M is not Hermitian: a weight is not real"));
  const Magnitude norm = checked_norm(backend, call, "M", real.over(rows, 1), 1);
  Metric<Scalar> found;
  found.is_diagonal = true;
  found.shift = (norm.exponent - std::ilogb(rows.size + 1) / 2) / 2;
  found.weights = backend.allocate<Real<Scalar>>("rangeholder::stream::weights", rows.count, 1);
  backend.kernels<Real<Scalar>>().copy(real, found.weights.ref);
  const std::vector<double> values = download_reals<Real<Scalar>>(backend, found.weights.ref);
  const auto bad = std::find_if(values.begin(), values.end(), [](double w) { return w <= 0; });
  if (bad != values.end()) {
    throw InvalidArgument(message(call, "the inner product is not positive: weight ",
                                  rows.first + (bad - values.begin()), " is ", *bad));
  }
  backend.kernels<Real<Scalar>>().rescale(real, -2 * found.shift, found.weights.ref);
  backend.queue().fence("the copy of the weights");
  backend.synchronize();
  metric = std::move(found);
  factors = {{}, rows};
  factors.tally.weighted = 1;
}

template <class Scalar>
void Stream<Scalar>::set_product(Backend& backend, const char* call, const Operand<Scalar>& M) {
  const Axis rows = rows_of_inner_product(backend, call, *this, M.rows.size, false);
  metric = InnerProduct<Scalar>::survey(backend, call, distribution, M, rows);
  factors = {{}, rows};
  factors.tally.weighted = 1;
}

template <class Scalar>
void Stream<Scalar>::append(Backend& backend, const Product& M, ConstRef<Scalar> block) {
  append_block(backend, "StreamingSvd::append", *this, M, block, true);
}

template <class Scalar>
void Stream<Scalar>::append_all(Backend& backend, const Product& M, const Operand<Scalar>& shard) {
  constexpr const char* call = "pod";
  const Operand<Scalar> A = whole_operand(backend, call, distribution, shard);
  check_shape(call, "A", shard.rows.size, shard.cols.size, factors.rows.value_or(shard.rows).count,
              shard.cols.size);
  for_each_block(backend, A, [&](ConstRef<Scalar> block) {
    append_block(backend, call, *this, M, block.local(), false);
  });
}

template <class Scalar>
SvdSummary Stream<Scalar>::svd(Backend& backend, const Product& M,
                               const MakeSvdStorage<Scalar>& make_storage) {
  constexpr const char* name = "StreamingSvd::svd";
  check_not_damaged(name, factors.damaged);
  backend.require_same(name, {{"the number of snapshots", Index{factors.tally.cols}}});
  const InnerProduct<Scalar> inner(backend, name, distribution, metric, M);
  const StreamCall<Scalar> call{backend, *this, inner};
  SvdSummary summary{};
  undo_on_failure(backend, *this, M.has_value(), [&] {
    const Scratch::Frame frame(backend.scratch());
    flush(call);
    Phases phases("stream");
    phases.enter("modes");
    summary = Modes<Scalar>(call, name).write(make_storage);
  });
  return summary;
}

template <class Scalar>
StreamArrays<Scalar> Stream<Scalar>::arrays() const {
  check_not_damaged("StreamingSvd::state", factors.damaged);
  const bool has_mean = settings.center && factors.tally.cols > 0;
  const auto F = factors.basis().local();
  return {F, factors.pending().local(), has_mean ? factors.mean.ref : F.col_range(0, 0),
          factors.core.ref, factors.history.ref.over(factors.tally.history, 1)};
}

template <class Scalar>
void Stream<Scalar>::restore(Backend& backend, const StreamingTally& tally,
                             const StreamArrays<Scalar>& saved, std::vector<Index> saved_steps) {
  constexpr const char* call = "StreamingSvd::restore";
  const Axis rows = agreed_rows(backend, call, *this, saved.basis.rows());
  check_state(call, *this, tally, saved, saved_steps,
              metric ? factors.rows.value_or(0).count : rows.count);
  backend.require_same(call, {{"the number of snapshots", tally.cols},
                              {"the columns of the basis", tally.basis},
                              {"the columns in the buffer", tally.pending},
                              {"the squared norm", tally.total},
                              {"the norm in the buffer", tally.pending_norm}});
  StreamFactors<Scalar> restored{tally};
  if (metric || tally.cols > 0) restored.rows = rows;
  restored.columns = backend.allocate<Scalar>("rangeholder::stream::columns", rows.count,
                                              tally.basis + tally.pending);
  backend.kernels<Scalar>().copy(saved.basis, restored.basis().local());
  backend.kernels<Scalar>().copy(saved.pending, restored.pending().local());
  checked_norm<Scalar>(backend, call, "basis", restored.basis(), 1);
  checked_norm<Scalar>(backend, call, "pending", restored.pending(), 1);
  restored.mean = checked_copy(backend, call, "mean", saved.mean.over(rows, saved.mean.cols()));
  restored.core = checked_copy(backend, call, "core", saved.core);
  restored.history = checked_copy(backend, call, "history", saved.history);
  backend.queue().fence("the copy of the state");
  backend.synchronize();
  factors = std::move(restored);
  steps = std::move(saved_steps);
}

RANGEHOLDER_INSTANTIATE(struct Stream)

}  // namespace rangeholder::detail
