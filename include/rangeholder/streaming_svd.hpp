#pragma once

#include <functional>
#include <rangeholder/detail/stream.hpp>
#include <utility>

namespace rangeholder {

/// The complete state of a StreamingSvd, apart from its target, settings and inner product.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
struct StreamingState {
  StreamingTally tally;
  /// These three have this process's rows. The mean has two columns, or none without `center`.
  Matrix<Scalar, Exec> basis;
  Matrix<Scalar, Exec> pending;
  Matrix<Scalar, Exec> mean;
  /// The rest are the same on every process. The last two are empty without `keep_v`.
  Matrix<detail::Wide<Scalar>, Exec> core;
  Matrix<detail::Wide<Scalar>, Exec> history;
  Kokkos::View<Index*, Kokkos::HostSpace> steps;
};

/// The SVD of a matrix whose columns, the snapshots, arrive over time and are not kept. This is
/// also called incremental POD. The target is in the Frobenius norm, and is for all the snapshots
/// so far.
///
/// At rank r, a snapshot of m entries costs about 8 m r operations, and the stream holds about
/// 3 m max(r, 32) scalars. With a Distribution, which must be by rows, each process passes its own
/// rows, and every member that takes a context is collective but `state` and `mean`.
template <class Scalar, class Exec = Kokkos::DefaultExecutionSpace>
class StreamingSvd {
 public:
  using State = StreamingState<Scalar, Exec>;
  using Vector = Kokkos::View<Scalar*, Kokkos::LayoutLeft, typename Exec::memory_space>;

  /// Throws InvalidArgument for a wrong target or setting, and Unsupported for the spectral norm.
  explicit StreamingSvd(const Target& target, const StreamingSettings& settings = {},
                        Distribution distribution = {})
      : StreamingSvd("StreamingSvd", target, settings, std::move(distribution)) {}
  StreamingSvd(const Target& target, Distribution distribution)
      : StreamingSvd(target, {}, std::move(distribution)) {}
  StreamingSvd(const StreamingSvd&) = delete;
  StreamingSvd& operator=(const StreamingSvd&) = delete;
  /// Moving leaves a stream with no snapshots and no inner product behind.
  StreamingSvd(StreamingSvd&& other) noexcept
      : stream_(other.stream_.take()), product_(std::exchange(other.product_, nullptr)) {}
  StreamingSvd& operator=(StreamingSvd&& other) noexcept {
    stream_ = other.stream_.take();
    product_ = std::exchange(other.product_, nullptr);
    return *this;
  }
  ~StreamingSvd() = default;

  /// The length of a whole snapshot, which is 0 until it is known, and their number so far.
  Index rows() const { return stream_.factors.rows.value_or(0).size; }
  Index cols() const { return stream_.factors.tally.cols; }

  /// Makes U^H M U = I, and measures the tolerance and the error in the norm of M. Call it before
  /// the first `append` or `restore`. It waits.
  ///
  /// M is a Hermitian positive definite View or operator, of which the stream keeps a copy: a View
  /// shares its entries, which must not change. Or it is a View of rank 1 with the diagonal of M.
  /// Over several processes, M is this process's rows, or a square operator that communicates.
  ///
  /// Throws InvalidArgument if M shows itself not to be Hermitian or positive. A later call throws
  /// the same, and changes nothing, if only the snapshots show that.
  template <class Inner>
  void set_inner_product(Context<Exec>& ctx, const Inner& M) {
    set_inner_product(ctx, "StreamingSvd::set_inner_product", M);
  }

  /// Adds the columns of a View, or a View of rank 1 as one column. It waits for the context's
  /// instance. Throws NonFiniteInput for a NaN or an infinity, and InvalidArgument for the wrong
  /// length. None of the columns is then added, and the stream can go on.
  ///
  /// If memory runs out, it throws ProviderError, and `cols()` tells how many columns it has added.
  /// If that happens in the middle of a step, every later call throws too, until `restore`.
  template <class View>
  void append(Context<Exec>& ctx, const View& snapshots) {
    together(ctx, [&] {
      stream_.append(ctx.backend(), product(ctx), detail::input<Scalar, Exec>(snapshots));
    });
  }

  /// The SVD of all the snapshots so far, in O((m + n) r^2) operations. It empties the buffer, so
  /// later results may differ in their last digits from those of a stream that was not asked.
  Svd<Scalar, Exec> svd(Context<Exec>& ctx) {
    return together(ctx, [&] {
      return detail::make_svd<Scalar>(ctx, [&](const auto& make_storage) {
        return stream_.svd(ctx.backend(), product(ctx), make_storage);
      });
    });
  }

  /// A copy of the mean that `svd` subtracts. It is empty without StreamingSettings::center.
  Vector mean(Context<Exec>& ctx) const {
    const auto from = stream_.arrays().mean;
    const Index size = from.cols() > 0 ? from.rows() : 0;
    auto to = detail::allocate_vector<Scalar>(ctx.exec(), "rangeholder::stream::mean", size);
    detail::copy_matrix(ctx.backend(), from, detail::output<Scalar, Exec>(to));
    return to;
  }

  /// A copy of the state, which later calls do not change. It does not wait.
  State state(Context<Exec>& ctx) const {
    const detail::StreamArrays<Scalar> arrays = stream_.arrays();
    const auto steps = detail::allocate_view<decltype(State::steps)>(
        Kokkos::DefaultHostExecutionSpace(), "rangeholder::stream::steps", stream_.steps.size());
    std::copy(stream_.steps.begin(), stream_.steps.end(), steps.data());
    const auto copied = [&](auto from) {
      return detail::allocate_copy<Exec>(ctx, "rangeholder::stream::state", from);
    };
    return {stream_.factors.tally,
            copied(arrays.basis),
            copied(arrays.pending),
            copied(arrays.mean),
            copied(arrays.core),
            copied(arrays.history),
            steps};
  }

  /// Takes a copy of a state. With the same target, settings and inner product, what follows
  /// matches a stream that never stopped, bit for bit. It waits. For a state that is not whole or
  /// does not fit, it throws InvalidArgument or NonFiniteInput, and changes nothing.
  void restore(Context<Exec>& ctx, const State& state) {
    using Wide = detail::Wide<Scalar>;
    together(ctx, [&] {
      stream_.restore(
          ctx.backend(), state.tally,
          {detail::input<Scalar, Exec>(state.basis), detail::input<Scalar, Exec>(state.pending),
           detail::input<Scalar, Exec>(state.mean), detail::input<Wide, Exec>(state.core),
           detail::input<Wide, Exec>(state.history)},
          {state.steps.data(), state.steps.data() + state.steps.size()});
    });
  }

  /// For the library's own use; call `pod`.
  template <class A, class Inner>
  static Svd<Scalar, Exec> of_matrix(Context<Exec>& ctx, const Distribution& distribution,
                                     const A& a, const Inner& M, const Target& target,
                                     const StreamingSettings& settings) {
    return detail::collectively(ctx.backend(), distribution.processes(), [&] {
      StreamingSvd all("pod", target, settings, distribution);
      all.set_inner_product(ctx, "pod", M);
      all.stream_.append_all(ctx.backend(), all.product(ctx), detail::operand(ctx, a));
      return all.svd(ctx);
    });
  }

 private:
  StreamingSvd(const char* call, const Target& target, const StreamingSettings& settings,
               Distribution distribution)
      : stream_{target, settings, std::move(distribution)} {
    stream_.check_request(call);
  }

  template <class Inner>
  void set_inner_product(Context<Exec>& ctx, const char* call, const Inner& M) {
    together(ctx, [&] {
      if constexpr (detail::is_vector<Inner>) {
        set_weights(ctx, call, detail::input<detail::ScalarOf<Inner>, Exec>(M));
        product_ = nullptr;
      } else {
        static_assert(std::is_same_v<detail::Entry<Inner>, Scalar>,
                      "rangeholder: the inner product's scalar type differs from the snapshots'");
        decltype(product_) kept = [M](Context<Exec>& in) { return detail::operand(in, M); };
        stream_.set_product(ctx.backend(), call, kept(ctx));
        product_ = std::move(kept);
      }
    });
  }

  template <class Weight>
  void set_weights(Context<Exec>& ctx, const char* call, detail::ConstRef<Weight> w) {
    using Real = detail::Real<Scalar>;
    static_assert(detail::is_one_of<Weight, Scalar, Real>,
                  "rangeholder: the weights' precision differs from the snapshots'");
    constexpr Index parts = std::is_same_v<Weight, Real> ? 1 : 2;
    const detail::ConstRef<Real> both(reinterpret_cast<const Real*>(w.data()), w.rows(), parts,
                                      parts * w.row_stride(), 1);
    stream_.set_weights(ctx.backend(), call, both.col_range(0, 1), both.col_range(1, parts));
  }

  typename detail::Stream<Scalar>::Product product(Context<Exec>& ctx) const {
    if (!product_) return std::nullopt;
    return product_(ctx);
  }

  template <class Body>
  auto together(Context<Exec>& ctx, const Body& body) const {
    return detail::collectively(ctx.backend(), stream_.distribution.processes(), body);
  }

  detail::Stream<Scalar> stream_;
  std::function<detail::Operand<Scalar>(Context<Exec>&)> product_;
};

/// `pod` of a matrix of which `a` is this process's rows.
template <class Exec, class A, class Inner>
auto pod(Context<Exec>& ctx, const Distribution& distribution, const A& a, const Inner& M,
         const Target& target, const StreamingSettings& settings = {}) {
  return StreamingSvd<detail::Entry<A>, Exec>::of_matrix(ctx, distribution, a, M, target, settings);
}

/// The proper orthogonal decomposition of the columns of A, a View or an operator: an Svd with
/// U^H M U = I, whose tolerance and error are in the norm of M. StreamingSvd says what M may be,
/// what this costs and what it throws. An operator is applied to every column of the identity.
template <class Exec, class A, class Inner>
auto pod(Context<Exec>& ctx, const A& a, const Inner& M, const Target& target,
         const StreamingSettings& settings = {}) {
  return pod(ctx, Distribution(), a, M, target, settings);
}

}  // namespace rangeholder
