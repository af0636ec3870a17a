// An interpolative decomposition is a QB factorisation whose basis is built from columns of A. With
// A[:, J] = Q R, the coefficients are R^-1 B, and the error is that of Q B but for rounding.

#include <numeric>
#include <rangeholder/interpolative.hpp>

#include "dense/triangular.hpp"
#include "factorizations/prepare.hpp"
#include "subspace/sampling.hpp"
#include "subspace/truncation.hpp"

namespace rangeholder::detail {
namespace {

template <class Scalar>
class Skeleton {
 public:
  using MakeStorage = std::function<InterpolativeStorage<Scalar>(Index rank)>;

  Skeleton(const Prepared<Scalar>& input, const MakeStorage& make_storage)
      : input_(input), make_storage_(make_storage) {
    // The aim leaves room for the rounding of the coefficients.
    aim_.goal.tolerance -=
        std::min(negligible_share * problem_.goal.tolerance, problem_.rounding.of_projection());
  }

  InterpolativeSummary run() {
    if (const auto& trivial = input_.trivial()) {
      columns_.resize(trivial->rank);
      std::iota(columns_.begin(), columns_.end(), 0);
      out_ = make_storage_(trivial->rank);
      kernels_.identity(0, out_.coefficients);
      return deliver(trivial->summary);
    }
    constexpr int most_exchanges = 8;  // Each round at least doubles the volume of the columns.
    Evidence evidence;
    for (int exchanges = 0, misses = 0;;) {
      const Found found = factor();
      if (exchanged_ && ++exchanges <= most_exchanges) {
        aim_.goal.least_rank = rank();
        continue;
      }
      phases_.enter("certify");
      evidence = error(found);
      const bool spoiled = aim_.goal.is_met_by(found.of_qb) && !problem_.goal.is_met_by(evidence);
      if (!spoiled || stop_ != Stop::none || ++misses == tries_against_rounding) break;
      aim_.goal.tolerance /= 2;
    }
    const Accuracy accuracy = certify(problem_.goal, problem_.rounding, evidence, stop_);
    return deliver(input_.summarize(accuracy, evidence, [&] { return gains_; }));
  }

 private:
  Index rank() const { return static_cast<Index>(columns_.size()); }

  struct Found {
    Evidence of_qb;
    double distance;  ///< A bound on |A[:, J] X - Q B|.
  };

  /// Chooses the columns, and writes their coefficients.
  Found factor() {
    const Scratch::Frame frame(problem_.scratch());
    Reflectors<Scalar> basis(problem_.A.rows);
    aim_.streams.seed += seed_stride;  // The probes must owe nothing to the columns chosen so far.
    Plan<Scalar> plan{Task::qb, Method::sampling};
    plan.columns = [&](Index first, Ref<Scalar> Y) { order_.pick(first, Y); };
    Sampling<Scalar> finder(aim_, plan, basis);
    for (;;) {
      phases_.enter("find_columns");
      const Subspace<Scalar> found = finder.find();
      stop_ = found.stop;
      phases_.enter("factor");
      const Scratch::Frame room(problem_.scratch());
      const auto B = b_is_best_by_columns(problem_) ? problem_.take(found.rank, problem_.A.cols)
                                                    : take_b(problem_, found.rank);
      Factors<Scalar> qb = project(aim_, basis, 0, B);
      const Evidence evidence = finder.measure(qb);
      if (stop_ == Stop::none && !aim_.goal.is_met_by(evidence) && finder.retry(evidence)) continue;
      columns_ = order_.first(evidence.rank);
      phases_.enter("coefficients");
      qb.right = B.row_range(0, rank());
      if (qb.left.basis == nullptr) qb.left.Q = qb.left.Q.col_range(0, rank());
      solve(qb.right);
      exchanged_ = exchange_columns();
      return {evidence, distance_from(qb)};
    }
  }

  /// R, the chosen columns of B at the scale of 1, in the caller's frame.
  Ref<Scalar> take_triangle(ConstRef<Scalar> B) const {
    const auto R = problem_.take(rank(), rank());
    kernels_.gather_rows(take_uploaded<Index>(backend_, columns_), B.transposed(), R.transposed());
    kernels_.rescale(R, -problem_.norm.exponent, R);
    return R;
  }

  /// 1 for each column that is independent of the earlier ones, and otherwise 0. It gives up the
  /// last columns while they are not.
  std::vector<double> keep_independent(ConstRef<Scalar> R) {
    Squares pivots(backend_, DenseRef(diagonal(R)), true, 1);
    column_squares_ = row_squares(backend_, R.transposed(), 1);
    std::vector<double> independent = pivots.by_row();
    const double noise = std::pow(pivot_noise * epsilon<Scalar>, 2);
    for (Index i = 0; i < rank(); ++i)
      independent[i] = independent[i] > noise * column_squares_[i] ? 1 : 0;
    const Index least =
        problem_.goal.fixed_rank() ? rank() : std::max<Index>(aim_.goal.least_rank, 1);
    while (rank() > least && independent[rank() - 1] == 0) columns_.pop_back();
    independent.resize(rank());
    return independent;
  }

  /// X = R^-1 B. A column that depends on the earlier ones stands only for itself.
  void solve(ConstRef<Scalar> B) {
    const auto whole = take_triangle(B);
    std::vector<double> independent = keep_independent(whole);
    const auto R = whole.block(0, 0, rank(), rank());
    if (problem_.goal.short_of_memory) gains_ = problem_.squares_by_row(B.row_range(0, rank()));
    out_ = make_storage_(rank());
    const auto X = as_fresh_result(backend_, out_.coefficients);
    kernels_.rescale(B, -problem_.norm.exponent, X);
    if (std::count(independent.begin(), independent.end(), 0.0) > 0) {
      scale_rows(backend_, independent, R);
      scale_rows(backend_, independent, X);
      const auto I = problem_.take(rank(), rank());
      kernels_.identity(0, I);
      for (double& flag : independent) flag = 1 - flag;
      scale_rows(backend_, independent, I);
      kernels_.add(1, I, R);
    }
    solve_upper(backend_, Side::left, Op::none, R, X);
    write_identity();
    broadcast(backend_, X);
  }

  void write_identity() const {
    for (Index i = 0; i < rank(); ++i)
      kernels_.identity(i, out_.coefficients.col_range(columns_[i], columns_[i] + 1));
  }

  /// The place of the entry of largest modulus in a column, if that is over the limit.
  std::optional<Index> too_large(ConstRef<Scalar> column) const {
    const std::vector<double> squares = row_squares(backend_, column, 1);
    const auto worst = std::max_element(squares.begin(), squares.end());
    if (worst == squares.end() || *worst <= largest_coefficient * largest_coefficient) return {};
    return worst - squares.begin();
  }

  /// While a coefficient is too large, its column takes the place of the one that it multiplies, as
  /// in Gu and Eisenstat's strong rank-revealing QR. Returns whether any did. The coefficients are
  /// then valid, but no longer the best.
  bool exchange_columns() {
    const auto X = out_.coefficients;
    if (X.empty()) return false;
    const Scratch::Frame frame(problem_.scratch());
    const auto largest = problem_.take(X.cols(), 1);
    const auto row = problem_.take(1, X.cols());
    const auto column = problem_.take(rank(), 2);
    Index count = 0;
    for (; count < rank() * std::numeric_limits<Real<Scalar>>::digits; ++count) {
      kernels_.largest_entries(X, largest);
      const std::optional<Index> j = too_large(largest);
      const std::optional<Index> i = j ? too_large(X.col_range(*j, *j + 1)) : j;
      if (!j || !i) break;
      kernels_.copy(X.row_range(*i, *i + 1), row);
      solve_upper(backend_, Side::left, Op::none, X.block(*i, *j, 1, 1), row);
      kernels_.identity(*i, column.col_range(1, 2));
      kernels_.subtract(X.col_range(*j, *j + 1), column.col_range(1, 2), column.col_range(0, 1));
      subtract_product(backend_, column.col_range(0, 1), row, X);
      columns_[*i] = *j;
    }
    if (count == 0) return false;
    write_identity();
    order_.replace(columns_);
    return true;
  }

  Ref<Scalar> take_columns() {
    const auto C = problem_.take(problem_.A.rows, rank());
    order_.pick(0, C);
    return C;
  }

  /// The rounding of a product with the coefficients, beyond that of a product with A.
  double rounding_of_product() const {
    const std::vector<double> weights = row_squares(backend_, out_.coefficients, 1);
    const double squares =
        std::inner_product(weights.begin(), weights.end(), column_squares_.begin(), 0.0);
    return std::sqrt(squares) / problem_.norm.fraction * epsilon<Scalar>;
  }

  /// A bound on |A[:, J] X - Q B| from a probe, which needs no product with A.
  double distance_from(const Factors<Scalar>& qb) {
    const auto G = problem_.take(problem_.A.cols, probe_degrees / parts<Scalar>);
    const auto Z = problem_.take(problem_.A.rows, G.cols());
    kernels_.gaussian(problem_.streams.fresh(), 0, G);
    multiply(backend_, take_columns(), take_product(backend_, out_.coefficients, G), Z);
    qb.left.subtract_times(backend_, take_product(backend_, qb.right, G), Z);
    const double estimate = std::sqrt(problem_.squares(Z) / static_cast<double>(G.cols()));
    return probe_interval(estimate, probe_degrees).high + rounding_of_product() +
           problem_.rounding.of_residual(problem_.A.dense.has_value());
  }

  /// The error of A[:, J] X. It is measured if it could differ from that of Q B.
  Evidence error(const Found& found) {
    const Evidence& of_qb = found.of_qb;
    const Evidence widened{rank(), of_qb.error.widened(found.distance), of_qb.unit};
    if (found.distance <= negligible_share * of_qb.error.value &&
        problem_.goal.is_met_by(widened) == problem_.goal.is_met_by(of_qb))
      return widened;
    const Scratch::Frame frame(problem_.scratch());
    const double margin = rounding_of_product();
    const Interval measured = svd_error(problem_, {problem_, {{take_columns()}, out_.coefficients}},
                                        problem_.goal.tolerance * of_qb.unit - margin);
    return {rank(), measured.widened(margin), of_qb.unit};
  }

  InterpolativeSummary deliver(const Summary& summary) const {
    upload(backend_, columns_, out_.columns);
    return {summary, problem_.rows()};
  }

  const Prepared<Scalar>& input_;
  const MakeStorage& make_storage_;
  const Problem<Scalar>& problem_ = input_.problem();
  Backend& backend_ = problem_.backend;
  Kernels<Scalar>& kernels_ = problem_.kernels();
  Problem<Scalar> aim_ = problem_;  // It is the problem that Q B must solve.
  ColumnOrder<Scalar> order_{problem_};
  Phases phases_{"interpolative"};
  Stop stop_ = Stop::none;

  InterpolativeStorage<Scalar> out_;
  std::vector<Index> columns_;
  std::vector<double> column_squares_;
  std::vector<double> gains_;
  bool exchanged_ = false;
};

}  // namespace

template <class Scalar>
InterpolativeSummary Interpolation<Scalar>::of_columns(
    Backend& backend, const Request<Scalar>& request,
    const std::function<InterpolativeStorage<Scalar>(Index rank)>& make_storage) {
  return collectively(backend, request.distribution.processes(), [&] {
    const Scratch::Frame frame(backend.scratch());
    const Prepared<Scalar> input(backend, "interpolative", request, Task::qb);
    return Skeleton<Scalar>(input, make_storage).run();
  });
}

RANGEHOLDER_INSTANTIATE(struct Interpolation)

}  // namespace rangeholder::detail
