#pragma once

#include <rangeholder/detail/stream.hpp>

#include "dense/gram.hpp"
#include "dense/small_eigh.hpp"
#include "distributed/arguments.hpp"
#include "operators/hermitian.hpp"
#include "operators/survey.hpp"
#include "qr/lanczos.hpp"
#include "streaming/budget.hpp"

namespace rangeholder::detail {

inline InvalidArgument not_positive(const char* call) {
  InvalidArgument error(
      message(call, "the inner product M is not positive definite: x^H M x <= 0 for some x"));
  return error;
}

/// The inner product x^H M y / 4^shift for the length of one call, or the plain one. It refers to
/// `shard`.
template <class Scalar>
class InnerProduct : Immovable {
 public:
  InnerProduct(Backend& backend, const char* call, const Distribution& distribution,
               const std::optional<Metric<Scalar>>& metric,
               const std::optional<Operand<Scalar>>& shard)
      : backend_(backend), call_(call), metric_(metric.value_or(Metric<Scalar>())) {
    if (!shard) return;
    const Distribution how({}, distribution.shards_rows(), metric_.communicates);
    const Operand<Scalar> whole = whole_operand(backend, call, how, *shard);
    check_square(backend, call, "M", whole);
    const auto product = [&backend, whole](bool /*adjoint*/, ConstRef<Scalar> X, Ref<Scalar> Y) {
      Operands<Scalar>::apply(backend, whole, false, X, Y);
    };
    M_ = guarded<Scalar>(backend, call, {whole.rows, whole.cols, std::nullopt, product, {}},
                         2 * metric_.shift);
  }

  /// Checks a user's M, and returns what is to be kept of it.
  static Metric<Scalar> survey(Backend& backend, const char* call, const Distribution& distribution,
                               const Operand<Scalar>& shard, Axis rows) {
    Metric<Scalar> metric;
    metric.communicates =
        rows.sharded && !everywhere(backend, shard.dense || shard.cols.size == rows.size);
    if (shard.dense && shard.cols.size != rows.size) {
      throw InvalidArgument(
          message(call, "M is ", rows.size, " x ", shard.cols.size, ", but must be square"));
    }
    if (shard.dense) checked_norm(backend, call, "M", shard.dense->over(rows, shard.cols), 1);
    const Scratch::Frame frame(backend.scratch());
    const auto G = backend.scratch().take<Scalar>(rows, survey_columns);
    const auto Z = take_like(backend, G);
    backend.kernels<Scalar>().gaussian({0, 0}, 0, G);
    InnerProduct(backend, call, distribution, metric, shard).apply(G, Z);
    if (rows.size == 0) return metric;
    Magnitude norm = frobenius_norm(backend, Z);
    if (norm.fraction == 0) throw not_positive(call);
    metric.shift = (norm.exponent - std::ilogb(survey_columns * rows.size) / 2) / 2;
    norm.fraction /= std::sqrt(survey_columns);
    metric.skew = skew_of<Scalar>(backend, G, Z, survey_columns, norm);
    if (metric.skew > largest_skew(epsilon<Scalar>)) throw not_hermitian(call, "M", metric.skew);
    InnerProduct(backend, call, distribution, metric, shard)
        .check_positive(G.col_range(0, positivity_starts));
    return metric;
  }

  bool is_plain() const { return !M_ && !metric_.is_diagonal; }
  int shift() const { return metric_.shift; }

  /// X^H M X in double precision, as `herk` leaves it, in the caller's frame.
  Ref<Wide<Scalar>> take_gram(ConstRef<Scalar> X) const {
    if (!is_plain() || X.empty()) return take_products(X, X);
    return in_precision<Wide<Scalar>>(backend_, detail::take_gram(backend_, DenseRef(X), 0));
  }

  /// X^H M Y, in the same way.
  Ref<Wide<Scalar>> take_products(ConstRef<Scalar> X, ConstRef<Scalar> Y) const {
    const auto G = backend_.scratch().take<Scalar>(X.cols(), Y.cols());
    const Index width = is_plain() ? Y.cols() : least_stream_rank;
    for (Index j = 0; j < Y.cols(); j += width) {
      const Scratch::Frame frame(backend_.scratch());
      const Index end = std::min(j + width, Y.cols());
      multiply(backend_, adjoint(X), take_image(Y.col_range(j, end)), G.col_range(j, end));
    }
    return in_precision<Wide<Scalar>>(backend_, G);
  }

  /// The same for X^H M X and X^H M Y, where Y follows X in `both`. Only X goes through M.
  std::pair<Ref<Wide<Scalar>>, Ref<Wide<Scalar>>> take_gram_and_products(ConstRef<Scalar> both,
                                                                         Index split) const {
    const auto X = both.col_range(0, split);
    if (is_plain()) return {take_gram(X), take_products(X, both.col_range(split, both.cols()))};
    const auto all = take_adjoint(backend_, take_products(both, X));
    return {all.col_range(0, split), all.col_range(split, both.cols())};
  }

  /// G = V diag(values) V^H for a Gram matrix, which it overwrites. No value is negative.
  std::vector<double> eigh(Ref<Wide<Scalar>> G, Ref<Wide<Scalar>> V, double slack) const {
    auto& provider = backend_.provider<Wide<Scalar>>();
    const Scratch::Frame frame(backend_.scratch());
    std::vector<double> values;
    if (provider.has_indefinite_eigh() || G.empty()) {
      values = small_eigh(backend_, G, V);
      check_signs(values, slack);
    } else {
      // Such a provider needs a shift to find signs, which would cost the modes their
      // orthogonality.
      if (M_) check_signs(small_eigh(backend_, take_copy(backend_, G), V), slack);
      values = provider_eigh(backend_, G, V);
    }
    for (double& value : values) value = std::max(value, 0.0);
    return values;
  }

  /// The rounding of vectors like the columns of X. Rounding errors are rough, so in the norm of a
  /// stiffness matrix they weigh far more than a smooth vector does.
  StreamRounding rounding_of(ConstRef<Scalar> X) const {
    StreamRounding rounding{X.rows(), epsilon<Scalar>, 1, metric_.skew};
    if (!M_ || X.empty()) return rounding;
    auto& kernels = backend_.kernels<Scalar>();
    const Scratch::Frame frame(backend_.scratch());
    const auto mix = backend_.scratch().take<Scalar>(X.cols(), 1);
    const auto pair = backend_.scratch().take<Scalar>(X.row_axis(), 2);
    const auto x = pair.col_range(0, 1);
    const auto error = pair.col_range(1, 2);
    kernels.gaussian({0, 0}, 0, mix);
    multiply(backend_, X, mix, x);
    kernels.copy(x, error);
    kernels.jitter(0, error);
    kernels.add(-1, x, error);
    kernels.rescale(error, -std::ilogb(epsilon<Scalar>), error);
    const auto fourth_powers = row_squares(backend_, diagonal<Wide<Scalar>>(take_gram(pair)), 1);
    if (fourth_powers[0] > 0)
      rounding.gain = std::max(std::pow(fourth_powers[1] / fourth_powers[0], 0.25), 1.0);
    return rounding;
  }

 private:
  void check_signs(const std::vector<double>& values, double slack) const {
    if (!M_ || values.empty()) return;
    constexpr double underflow = std::numeric_limits<Real<Scalar>>::min() / epsilon<Scalar>;
    double trace = 0;
    for (const double value : values) trace += std::abs(value);
    if (values.back() < -Rounding::allowance_for(slack) * trace - underflow)
      throw not_positive(call_);
  }

  void apply(ConstRef<Scalar> X, Ref<Scalar> Y) const {
    if (M_) return apply_square(backend_, *M_, X, Y);
    backend_.kernels<Scalar>().copy(X, Y);
    backend_.kernels<Scalar>().scale_rows(metric_.weights.ref.over(X.row_axis(), 1), Y);
  }

  ConstRef<Scalar> take_image(ConstRef<Scalar> X) const {
    if (is_plain()) return X;
    const auto Y = backend_.scratch().take<Scalar>(X.row_axis(), X.cols());
    apply(X, Y);
    return Y;
  }

  /// A few steps of Lanczos find a negative eigenvalue, unless it is small beside the largest.
  void check_positive(Ref<Scalar> starts) const {
    Lanczos<Scalar> lanczos(backend_, starts.row_axis(), starts.cols() * (positivity_steps + 1));
    lanczos.add_starts(starts);
    for (Index step = 0; step < positivity_steps && lanczos.width() > 0; ++step)
      lanczos.step([&](Ref<Scalar> X) { apply(take_copy(backend_, X), X); });
    const auto H = take_wide(backend_, lanczos.projection());
    eigh(H, take_like(backend_, H), rounding_of(starts).gram_slack());
  }

  Backend& backend_;
  const char* call_;
  Metric<Scalar> metric_;
  std::optional<Operand<Scalar>> M_;
};

}  // namespace rangeholder::detail
