// qb, Qb::refine and qb_in_place.

#include <rangeholder/detail/range_finder.hpp>

#include "backend/phases.hpp"
#include "dense/checks.hpp"
#include "factorizations/prepare.hpp"

namespace rangeholder::detail {
namespace {

/// Makes Q and B from what a finder has found, and delivers them.
template <class Scalar>
class QbFactors {
 public:
  QbFactors(const Prepared<Scalar>& input, const QbCall<Scalar>& call)
      : input_(input),
        call_(call),
        basis_(call.earlier != nullptr && !input.trivial()
                   ? call.earlier->basis.clone(problem_.backend)
                   : Reflectors<Scalar>(problem_.A.rows)),
        B_(call.earlier_b.over(problem_.goal.least_rank, problem_.A.cols)) {
    basis_.truncate(std::min(B_.rows(), basis_.size()));
  }

  /// The basis for a finder to work on.
  Reflectors<Scalar>& basis() { return basis_; }

  /// If it forms Q as a matrix, that is in the caller's frame.
  Factors<Scalar> form(const Subspace<Scalar>& found) {
    if (found.triplets != nullptr) {
      const auto fill = [&](Index first, Ref<Scalar> Y) { found.triplets->left_vectors(first, Y); };
      const Reflectors<Scalar>& Q = make_own_basis(found.rank, fill);
      return project(problem_, Q, 0, result_);
    }
    if (!found.B.empty()) return {{{}, &basis_}, B_ = found.B};
    const bool inherited = B_.data() == call_.earlier_b.data();
    if (found.restarted || (inherited && !b_is_still_right())) B_ = {};
    const Index known = std::min(B_.rows(), found.rank);
    const Ref<Scalar> B = with_more_room(B_.row_range(0, known), found.rank);
    B_ = B;
    return project(problem_, basis_, known, B);  // It computes only the new rows.
  }

  /// What the first rows of B will lose when they are scaled back.
  double scaling_loss(Index rank) const {
    if (input_.shift() == 0) return 0;
    const auto B = B_.row_range(0, rank);
    const auto lost = take_like(problem_.backend, B);
    problem_.kernels().rescale(B, input_.shift(), lost);
    problem_.kernels().rescale(lost, -input_.shift(), lost);
    problem_.kernels().add(-1, B, lost);
    return input_.scaling_loss(problem_.squares(lost));
  }

  Range<Scalar> deliver(const Accuracy& accuracy, const Evidence& evidence) {
    // B is in the result already if it has its own basis, unless the check has dropped rows.
    const bool stored = own_basis_ && evidence.rank == result_.rows();
    ConstRef<Scalar> B = B_.row_range(0, evidence.rank);
    if (own_basis_ && !stored) B = take_copy(problem_.backend, B);
    const Summary summary =
        input_.summarize(accuracy, evidence, [&] { return problem_.squares_by_row(B); });
    if (!stored) result_ = make_b(evidence.rank);
    if (input_.shift() != 0) {
      problem_.kernels().rescale(B, input_.shift(), result_);
    } else if (B.data() != result_.data()) {
      problem_.kernels().copy(B, result_);
    }
    return range(evidence.rank, summary);
  }

  Range<Scalar> deliver(const Trivial& trivial) {
    make_own_basis(trivial.rank,
                   [&](Index /*first*/, Ref<Scalar> Y) { problem_.kernels().zero(Y); });
    problem_.kernels().zero(result_);
    return range(trivial.rank, trivial.summary);
  }

 private:
  Ref<Scalar> make_b(Index rank) const {
    return as_fresh_result(problem_.backend, call_.make_b(rank)).over(rank, problem_.A.cols);
  }

  /// Makes a basis of the columns that `fill` gives, apart from the finder's, and room for its B.
  Reflectors<Scalar>& make_own_basis(Index rank, const typename Reflectors<Scalar>::Fill& fill) {
    Reflectors<Scalar>& Q = own_basis_.emplace(problem_.A.rows);
    Q.extend(problem_.backend, rank, problem_.tuning().widest_block, fill);
    B_ = result_ = make_b(rank);
    return Q;
  }

  Range<Scalar> range(Index rank, const Summary& summary) {
    Reflectors<Scalar>& Q = own_basis_ ? *own_basis_ : basis_;
    Q.truncate(rank);
    Q.shrink();
    return {std::move(Q), summary, call_.generation(), problem_.A.cols, call_.request.distribution};
  }

  /// Room for `rank` rows of B, in the place of the last room, with the known rows on top.
  Ref<Scalar> with_more_room(ConstRef<Scalar> known, Index rank) {
    const Scratch::Frame frame(problem_.scratch());
    const auto aside = take_copy(problem_.backend, known);
    room_for_b_.clear();
    Scratch& held = problem_.backend.held();
    const auto B = b_is_best_by_columns(problem_)
                       ? held.take<Scalar>(rank, problem_.A.cols)
                       : held.take<Scalar>(problem_.A.cols, rank).transposed();
    problem_.kernels().copy(aside, B.row_range(0, known.rows()));
    return B;
  }

  /// A user may refine with a matrix that has changed, or that is now scaled.
  bool b_is_still_right() const {
    if (B_.empty()) return false;
    const Scratch::Frame frame(problem_.scratch());
    const auto G = problem_.take(problem_.A.cols, survey_columns);
    const auto Z = problem_.take(problem_.A.rows, survey_columns);
    const auto top = Z.row_range(0, B_.rows());
    problem_.kernels().gaussian(problem_.streams.fresh(), 0, G);
    problem_.apply(problem_.A, G, Z);
    basis_.apply_adjoint(problem_.backend, Z);
    problem_.kernels().add(-1, take_product(problem_.backend, B_, G), top);
    return std::sqrt(problem_.squares(top) / survey_columns) <= 2 * problem_.rounding.noise_level();
  }

  const Prepared<Scalar>& input_;
  const QbCall<Scalar>& call_;
  const Problem<Scalar>& problem_ = input_.problem();
  Reflectors<Scalar> basis_;
  Scratch::Frame room_for_b_{problem_.backend.held()};
  ConstRef<Scalar> B_;
  std::optional<Reflectors<Scalar>> own_basis_;
  Ref<Scalar> result_;
};

/// Checks a call of `refine`, and returns the name of any call.
template <class Scalar>
const char* checked_name(const QbCall<Scalar>& call) {
  if (call.earlier == nullptr) return call.in_place ? "qb_in_place" : "qb";
  constexpr const char* name = "Qb::refine";
  const Operand<Scalar>& A = call.request.shard;
  check_shape(name, "A", A.rows.size, A.cols.size, call.earlier->basis.row_axis().count,
              call.earlier->cols.count);
  if (A.dense && !call.earlier_b.empty() && A.dense->stored.data() == call.earlier_b.data()) {
    throw InvalidArgument(
        message(name, "A is the matrix that qb_in_place overwrote; pass a copy of the original"));
  }
  return name;
}

}  // namespace

template <class Scalar>
Range<Scalar> QbCall<Scalar>::run(Backend& backend) const {
  return collectively(backend, request.distribution.processes(), [&] {
    const Scratch::Frame frame(backend.scratch());
    Phases phases("qb");
    phases.enter("prepare");
    Prepared<Scalar> input(backend, checked_name(*this), request,
                           in_place ? Task::qb_in_place : Task::qb, earlier_b.rows(), generation());
    const Problem<Scalar>& problem = input.problem();
    QbFactors<Scalar> qb(input, *this);
    if (const auto& trivial = input.trivial()) return qb.deliver(*trivial);

    std::unique_ptr<Finder<Scalar>> finder;
    Subspace<Scalar> found;
    Evidence evidence;
    do {
      phases.enter("find_subspace");
      found = input.find(finder, qb.basis());
      phases.enter("factor");
      const Scratch::Frame room_for_q(backend.scratch());
      const Factors<Scalar> factors = qb.form(found);
      phases.enter("certify");
      evidence = finder->measure(factors);
    } while (found.stop == Stop::none && !problem.goal.is_met_by(evidence) &&
             finder->retry(evidence));
    evidence.loss = qb.scaling_loss(evidence.rank);
    const Accuracy accuracy = certify(problem.goal, problem.rounding, evidence, found.stop);

    phases.enter("deliver");
    return qb.deliver(accuracy, evidence);
  });
}

RANGEHOLDER_INSTANTIATE(struct QbCall)

}  // namespace rangeholder::detail
