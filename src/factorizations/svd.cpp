// svd, and eigh, which is the same with V = U and values of either sign.

#include <rangeholder/svd.hpp>

#include "backend/phases.hpp"
#include "distributed/arguments.hpp"
#include "factorizations/prepare.hpp"

namespace rangeholder::detail {
namespace {

/// For each triplet, the larger of |A v - s u| and |A^H u - s v|. They are squared relative to
/// 2^exponent, which is about the norm, so that they neither overflow nor underflow.
template <class Scalar>
std::vector<double> residual_norms(Backend& backend, const Operand<Scalar>& A,
                                   const SvdStorage<Scalar>& factors, int exponent, Index slice) {
  std::vector<double> worst(factors.S.rows());
  const auto count = static_cast<Index>(worst.size());
  const auto add_side = [&](bool adjoint, Index first, Index last) {
    const Scratch::Frame frame(backend.scratch());
    const auto scaled =
        take_copy(backend, (adjoint ? factors.V : factors.U).col_range(first, last));
    const auto image = take_like(backend, scaled);
    Operands<Scalar>::apply(backend, A, adjoint,
                            (adjoint ? factors.U : factors.V).col_range(first, last), image);
    backend.kernels<Scalar>().scale_rows(factors.S.row_range(first, last), scaled.transposed());
    backend.kernels<Scalar>().add(-1, scaled, image);
    const auto squares = row_squares(backend, image.transposed(), std::ldexp(1.0, -exponent));
    for (Index i = first; i < last; ++i) {
      const double norm = std::ldexp(std::sqrt(squares[i - first]), exponent);
      if (std::isnan(norm) || norm > worst[i]) worst[i] = norm;
    }
  };
  for (Index first = 0; first < count; first += slice) {
    for (const bool adjoint : {false, true})
      add_side(adjoint, first, std::min(first + slice, count));
  }
  return worst;
}

/// Whether residuals that are over the user's tolerance still fall from round to round.
class ResidualWatch {
 public:
  explicit ResidualWatch(const Tuning& tuning) : tuning_(tuning) {}

  bool is_falling(double residual) {
    if (!(residual < best_ / (1 + tuning_.least_error_gain))) return ++idle_ < tuning_.idle_rounds;
    best_ = residual;
    idle_ = 0;
    return true;
  }

 private:
  const Tuning& tuning_;
  double best_ = HUGE_VAL;
  Index idle_ = 0;
};

/// Writes a truncated SVD to the user's storage.
template <class Scalar>
class SvdFactors {
  using Value = Real<Scalar>;

 public:
  SvdFactors(const Prepared<Scalar>& input, const SvdCall<Scalar>& call)
      : input_(input), call_(call) {}

  void form(Triplets<Scalar>& triplets, Index rank) {
    make_storage(rank);
    const std::vector<double> values = triplets.write(out_.U, out_.V);
    fix_signs(problem_.backend, out_.U, out_.V);
    values_.resize(rank);
    for (Index i = 0; i < rank; ++i) {
      values_[i] = static_cast<Value>(
          std::ldexp(values[i] * problem_.norm.fraction, problem_.norm.exponent));
    }
  }

  Evidence error(Finder<Scalar>& finder) const {
    if (const auto known = finder.known_error()) return *known;
    const Scratch::Frame frame(problem_.scratch());
    const auto right = problem_.take(out_.U.cols(), problem_.A.cols);
    upload_values(0);
    problem_.kernels().conjugate(out_.V.transposed(), right);
    problem_.kernels().scale_rows(out_.S, right);
    return finder.measure({{out_.U}, right, out_.S, out_.V});
  }

  ConstRef<Scalar> u() const { return out_.U; }

  /// The largest residual over the largest value, with an allowance for its own rounding.
  double largest_residual() const {
    if (values_.empty()) return 0;
    upload_values(0);
    const auto norms = residual_norms(problem_.backend, problem_.A, out_, problem_.norm.exponent,
                                      (problem_.slice_width() + 1) / 2);
    return *std::max_element(norms.begin(), norms.end()) / std::abs(values_[0]) +
           problem_.rounding.spectral_noise();
  }

  /// What the singular values will lose when they are scaled back.
  double scaling_loss() const {
    double squares = 0;
    for (const Value value : values_) {
      squares +=
          relative_square(std::ldexp(std::ldexp(value, input_.shift()), -input_.shift()) - value);
    }
    return input_.scaling_loss(squares);
  }

  SvdSummary deliver(const Accuracy& accuracy, const Evidence& evidence) const {
    upload_values(input_.shift());
    const auto gains = [&] {
      std::vector<double> squares(values_.begin(), values_.end());
      for (double& value : squares) value = relative_square(value);
      return squares;
    };
    double norm = 1;
    if (!problem_.rounding.norm_is_known && !problem_.goal.spectral()) {
      norm = std::hypot(ErrorCurve(gains()).error(0), evidence.error.value);
    }
    return {input_.summarize(accuracy, evidence, gains),
            problem_.rows(),
            problem_.cols(),
            at_users_scale(norm),
            call_.request.distribution,
            problem_.is_hermitian()};
  }

  SvdSummary deliver(const Trivial& trivial) {
    make_storage(trivial.rank);
    problem_.kernels().identity(0, out_.U);
    problem_.backend.template kernels<Value>().zero(out_.S);
    problem_.kernels().identity(0, out_.V);
    return {trivial.summary,
            problem_.rows(),
            problem_.cols(),
            at_users_scale(1),
            call_.request.distribution,
            problem_.is_hermitian()};
  }

 private:
  double at_users_scale(double x) const {
    return std::ldexp(x * problem_.goal.norm.fraction, problem_.goal.norm.exponent);
  }

  double relative_square(double x) const {
    return std::pow(std::ldexp(x, -problem_.norm.exponent) / problem_.norm.fraction, 2);
  }

  void make_storage(Index rank) {
    const SvdStorage<Scalar> own =
        call_.make_storage(problem_.A.rows.count, problem_.A.cols.count, rank);
    out_ = {as_fresh_result(problem_.backend, own.U).over(problem_.A.rows, rank), own.S,
            as_fresh_result(problem_.backend, own.V).over(problem_.A.cols, rank)};
  }

  void upload_values(int shift) const {
    std::vector<Value> scaled = values_;
    for (Value& value : scaled) value = std::ldexp(value, shift);
    upload(problem_.backend, scaled, out_.S);
  }

  const Prepared<Scalar>& input_;
  const SvdCall<Scalar>& call_;
  const Problem<Scalar>& problem_ = input_.problem();
  SvdStorage<Scalar> out_;
  std::vector<Value> values_;  // They are at the problem's scale.
};

}  // namespace

template <class Scalar>
SvdSummary SvdCall<Scalar>::run(Backend& backend) const {
  return collectively(backend, request.distribution.processes(), [&] {
    const Scratch::Frame frame(backend.scratch());
    const Scratch::Frame room_for_basis(backend.held());
    const char* const name = request.structure == Structure::hermitian ? "eigh" : "svd";
    Phases phases(name);
    phases.enter("prepare");
    Prepared<Scalar> input(backend, name, request, Task::svd);
    const Problem<Scalar>& problem = input.problem();
    SvdFactors<Scalar> svd(input, *this);
    if (const auto& trivial = input.trivial()) return svd.deliver(*trivial);

    Reflectors<Scalar> basis(problem.A.rows, &backend.held());
    std::unique_ptr<Finder<Scalar>> finder;
    Subspace<Scalar> found;
    Evidence evidence;
    ResidualWatch watch(problem.tuning());
    for (;;) {
      phases.enter("find_subspace");
      found = input.find(finder, basis);
      phases.enter("factor");
      svd.form(*found.triplets, found.rank);
      phases.enter("certify");
      evidence = svd.error(*finder);
      const bool goes_on = found.stop == Stop::none;
      if (goes_on && !problem.goal.is_met_by(evidence) && finder->retry(evidence)) continue;
      const auto tolerance = problem.options.residual_tolerance;
      const double residual = tolerance ? svd.largest_residual() : 0;
      evidence.rough = tolerance && !(residual <= *tolerance);
      const bool is_rough = evidence.rough ? watch.is_falling(residual) : finder->is_rough();
      if (!goes_on || !is_rough || !input.sharpen(finder, basis, svd.u())) break;
    }
    evidence.loss = svd.scaling_loss();
    const Accuracy accuracy = certify(problem.goal, problem.rounding, evidence, found.stop);

    phases.enter("deliver");
    return svd.deliver(accuracy, evidence);
  });
}

template <class Scalar>
void SvdCall<Scalar>::residuals(Backend& backend, const SvdSummary& summary,
                                const Operand<Scalar>& shard, const SvdStorage<Scalar>& factors,
                                Ref<Real<Scalar>> norms) {
  const char* const call = summary.hermitian ? "Eigh::residuals" : "Svd::residuals";
  const Index v_rows = summary.distribution.shards_columns() ? factors.U.rows() : summary.cols;
  check_shape(call, "A", shard.rows.size, shard.cols.size, factors.U.rows(),
              summary.hermitian ? v_rows : factors.V.rows());
  const Operand<Scalar> A = whole_operand(backend, call, summary.distribution, shard);
  if (norms.empty()) return;
  const int exponent =
      std::clamp(std::ilogb(summary.norm), std::numeric_limits<double>::min_exponent,
                 std::numeric_limits<double>::max_exponent - 2);
  const Scratch::Frame frame(backend.scratch());
  const auto U = factors.U.over(A.rows, norms.rows());
  auto V = factors.V.over(A.cols, norms.rows());
  if (summary.hermitian) V = A.cols.sharded ? U : unsharded(backend, U);
  const std::vector<double> found = residual_norms<Scalar>(backend, A, {U, factors.S, V}, exponent,
                                                           backend.tuning().widest_block);
  upload(backend, found, norms);
}

RANGEHOLDER_INSTANTIATE(struct SvdCall)

}  // namespace rangeholder::detail
