// Truncating the SVD of B = Q^H A at rank k leaves a squared error of e^2 + tail(k), where e is the
// error of Q B. B's singular values are no larger than A's, so no approximation at all does better
// than tail(k). Where the spectrum falls fast, that proves the first basis good enough; elsewhere
// the subspace is iterated until the rank stops falling.

#include "subspace/frobenius.hpp"

#include "residual/error_meter.hpp"

namespace rangeholder::detail {
namespace {

constexpr int most_iterations = 8;

/// Samples until the error is well under the tolerance, or a quarter past the rank that meets it.
/// Returns false if the caller stopped it.
template <class Scalar>
bool first_basis(const Job& job, const Operand<Scalar>& A, const FirstPass<Scalar>& first,
                 Reflectors<Scalar>& basis) {
  const Index cap = std::min(subspace_limit(job), job.handover_rank());
  if (job.fixed_rank || cap < std::min<Index>(32, subspace_limit(job))) {
    start_subspace(job, A, job.fixed_rank ? subspace_limit(job) : subspace_size(job, 96), basis);
    return true;
  }
  const Scratch::Frame frame(job.backend.scratch());
  Estimate<Scalar> estimate(job, A, first.probe ? &*first.probe : nullptr);
  const ErrorCurve& curve = estimate.curve();
  const auto aim = [&] {
    const Index needed = curve.rank_for(std::max(job.tolerance, job.noise_level()));
    // Plain samples gain little on a plateau, where iterating gains much.
    if (curve.size() >= 128 && needed > 16 * curve.size()) return curve.size();
    return std::min(oversampled(needed),
                    1 + curve.rank_for(std::max(job.tolerance / 7, job.noise_level())));
  };
  const bool finished = grow(job, A, aim, cap, 0, estimate, basis, first.sketch);
  basis.truncate(std::min(basis.size(), aim()));
  return finished;
}

/// What one round knows, and what it could return.
class Truncations {
 public:
  Truncations(const std::vector<double>& values, const Interval& error, double unit)
      : error_(error), unit_(unit) {
    std::vector<double> squares;
    squares.reserve(values.size());
    for (const double value : values) squares.push_back(value * value);
    tail_.add_rows(squares);
    tail_.set_rest(0);
  }

  double unit() const { return unit_; }
  double kept(Index k) const { return tail_.squared(0) - tail_.squared(k); }
  double dropped(Index k) const { return tail_.squared(k); }

  Interval error(Index k) const {
    const double tail = tail_.error(k);
    return {std::hypot(error_.low, tail), std::hypot(error_.value, tail),
            std::hypot(error_.high, tail)};
  }

  /// The smallest rank that meets a goal, if any does.
  std::optional<Index> rank_for(double goal) const {
    if (error_.high > goal) return std::nullopt;
    return tail_.rank_for(std::sqrt(goal * goal - error_.high * error_.high));
  }

  /// Whether no approximation could meet the goal at a rank much below k.
  bool proves_near_optimal(Index k, double goal) const {
    return 20 * k <= 21 * tail_.rank_for(goal) + 40;
  }

 private:
  ErrorCurve tail_{0};
  Interval error_;
  double unit_;
};

template <class Scalar>
class Search {
 public:
  Search(const Job& job, const Operand<Scalar>& A,
         const std::function<void(const Ritz<Scalar>&, Index)>& emit,
         const std::function<Factors<Scalar>()>& factors, Reflectors<Scalar>& basis)
      : job_(job),
        A_(A),
        emit_(emit),
        factors_(factors),
        basis_(basis),
        precision_(ErrorMeter<Scalar>::can_be_exact(A) ? 0.004 : 0.13),
        allowance_(job.rounding_allowance() +
                   (40 + 20 * std::sqrt(static_cast<double>(job.cols))) * job.eps) {
    if (allowance_ <= precision_ / 2 * job.tolerance) reserve_ = allowance_;
  }

  Verdict run(const FirstPass<Scalar>& first) {
    stopped_ = !first_basis(job_, A_, first, basis_);
    for (;; ++round_) {
      const Scratch::Frame frame(job_.backend.scratch());
      const auto B = take_b(job_, A_, basis_.size());
      const Factors<Scalar> qb = project(job_, A_, basis_, 0, B);
      const double captured = job_.squares(B);
      const Interval e = error_of_projection(qb, captured);
      const Ritz<Scalar> ritz(job_, qb.left, B);
      const Truncations options(ritz.values(), e, job_.unit(captured, e));
      const Step step = decide(ritz, options, e);
      if (step.finish) {
        if (const auto verdict = finish(ritz, options, step)) return *verdict;
      }
      ritz.iterate(A_, step.size, basis_);
    }
  }

 private:
  struct Step {
    bool finish;
    Index rank;
    Status status;  ///< If the error misses the tolerance.
    Index size;     ///< Of the next subspace.
  };

  Interval error_of_projection(const Factors<Scalar>& qb, double captured) const {
    ErrorMeter<Scalar> meter(job_, A_, qb);
    const auto enough = [&](const Interval& e) {
      const double goal = job_.tolerance * job_.unit(captured, e);
      const bool precise = e.high * e.high - e.value * e.value <=
                           precision_ * std::max(goal * goal, e.value * e.value);
      const bool hopeless =
          e.value > 1.2 * goal && e.value > allowance_ && basis_.size() < subspace_limit(job_);
      const bool only_rounding = !A_.dense && goal <= job_.noise_level() && e.value <= allowance_;
      return precise || only_rounding || job_.fixed_rank || hopeless ||
             (round_ == 0 && e.high <= 0.65 * goal);
    };
    meter.slack();  // Checks the adjoint.
    if (job_.norm_is_known) {
      const Interval e = meter.subtracted(1 - captured);
      if (e.high < meter.probed().high && enough(e)) return e;
    }
    return meter.sharpen(ErrorMeter<Scalar>::most_degrees, enough);
  }

  /// The last value bounds those that the subspace has missed. If they cannot add up to the error,
  /// that is rounding.
  bool only_rounding_is_left(const Ritz<Scalar>& ritz, const Interval& e) const {
    const auto missed = static_cast<double>(job_.full_rank() - ritz.size());
    const double last = ritz.values().back();
    const bool nothing_missed =
        4 * last * std::sqrt(missed) <= e.value || last <= job_.eps * ritz.values().front() / 2;
    return missed == 0 || e.value <= job_.noise_level() ||
           (e.value <= allowance_ && nothing_missed);
  }

  Step decide(const Ritz<Scalar>& ritz, const Truncations& options, const Interval& e) {
    const Index size = ritz.size();
    const bool exhausted = only_rounding_is_left(ritz, e);
    const double goal = job_.tolerance * options.unit() - reserve_;
    const auto found = options.rank_for(goal);
    const Index k =
        std::min(job_.limit,
                 job_.fixed_rank
                     ? size
                     : found.value_or(exhausted ? options.rank_for(e.high + job_.eps).value_or(size)
                                                : size));
    stopped_ =
        stopped_ || !job_.report(size, options.error(std::min(k, size)).value / options.unit());
    const bool capped = k == job_.limit && k < job_.full_rank();
    const Status missed = capped ? Status::max_rank : Status::rounding_limit;
    if (stopped_) return {true, k, Status::stopped, size};
    if (exhausted) return {true, k, missed, size};

    if (!found && size < subspace_limit(job_)) {
      // Each further column takes at most about the last value's square from the error.
      const double more = (e.value * e.value - goal * goal) / std::pow(ritz.values().back(), 2);
      const auto guess = static_cast<Index>(std::clamp(more, 0.0, 2.0 * static_cast<double>(size)));
      previous_.reset();
      return {false, k, missed,
              subspace_size(job_, std::max(oversampled(size + guess), size + size / 2))};
    }
    if (capped && out_of_reach(ritz, options.error(k).low / goal)) return {true, k, missed, size};
    const Index next = std::max(subspace_size(job_, oversampled(k)), failures_ > 0 ? size : 0);
    return {settled(options, k, goal, found && *found == k, size >= std::min(next, oversampled(k))),
            k, missed, next};
  }

  /// Whether to give up at the largest size that fits in memory, with an error of `excess` times
  /// the goal. Iterations there are the slowest of all. A falling spectrum gets one, which lowers
  /// the error much, and shows how fast it falls.
  bool out_of_reach(const Ritz<Scalar>& ritz, double excess) const {
    constexpr double within_reach = 1.1;
    const bool flat = 2 * ritz.values().back() > ritz.values()[ritz.size() / 4];
    return job_.short_of_memory && !job_.fixed_rank && excess > within_reach &&
           (flat || iterations_ > 0);
  }

  /// Whether another iteration would gain too little: in rank if rank k `meets` the goal, else in
  /// error.
  bool settled(const Truncations& options, Index k, double goal, bool meets, bool wide_enough) {
    const auto before = std::exchange(previous_, std::pair(k, options.kept(k)));
    const int done = iterations_++;
    if (const auto asked = job_.options.power_iterations) return done >= *asked;
    const double error = std::pow(options.error(k).value, 2);
    if (meets ? options.proves_near_optimal(k, goal) : error <= 1.02 * options.dropped(k))
      return true;
    if (done >= most_iterations) return true;
    if (!before || !wide_enough) return false;
    if (meets) return 50 * (before->first - k) <= k;
    return options.kept(k) - before->second <= 0.01 * std::min(error, options.kept(k));
  }

  /// Returns nothing if rounding spoiled the result, and a tighter goal may yet do.
  std::optional<Verdict> finish(const Ritz<Scalar>& ritz, const Truncations& options,
                                const Step& step) {
    emit_(ritz, step.rank);
    const double tolerance = job_.tolerance * options.unit();
    const Interval model = options.error(step.rank);
    const double allowance = std::max(allowance_, 4 * ritz.defect());
    Interval e{std::max(model.low - allowance, 0.0), model.value, model.high + allowance};
    const bool clear = e.high <= tolerance ? allowance <= 0.02 * e.value || allowance <= reserve_
                                           : model.value > tolerance && allowance <= 0.02 * e.value;
    if (!clear) {
      const Scratch::Frame frame(job_.backend.scratch());
      const auto enough = [&](const Interval& x) {
        // For a missed target, a dense A is measured, and an operator gets a bound of modest cost.
        const bool missed = x.low > tolerance || tolerance <= job_.noise_level();
        return x.high <= tolerance ||
               (!A_.dense && missed && (x.high < 2 * x.low || x.value <= 4 * job_.noise_level()));
      };
      e = ErrorMeter<Scalar>(job_, A_, factors_())
              .sharpen(ErrorMeter<Scalar>::most_degrees, enough);
    }
    const bool converged = !job_.fixed_rank && e.high <= tolerance;
    if (!converged && model.high <= tolerance && !stopped_ && ++failures_ < 5) {
      reserve_ = std::max(2 * reserve_, 1.5 * (e.high - model.high));
      return std::nullopt;
    }
    return job_.verdict(converged ? Status::converged : step.status, step.rank, e, options.unit());
  }

  const Job& job_;
  const Operand<Scalar>& A_;
  const std::function<void(const Ritz<Scalar>&, Index)>& emit_;
  const std::function<Factors<Scalar>()>& factors_;
  Reflectors<Scalar>& basis_;
  double precision_;  // How closely it is worth knowing a squared error, as a share of the goal's.
  double allowance_;  // The most that rounding in the SVD and its products can add.
  double reserve_ = 4 * job_.eps;                     // What the goal leaves for rounding.
  std::optional<std::pair<Index, double>> previous_;  // The last round's rank, and what it kept.
  int round_ = 0;
  int iterations_ = 0;
  int failures_ = 0;
  bool stopped_ = false;
};

}  // namespace

template <class Scalar>
Verdict find_frobenius(const Job& job, const Operand<Scalar>& A, const FirstPass<Scalar>& first,
                       const std::function<void(const Ritz<Scalar>&, Index)>& emit,
                       const std::function<Factors<Scalar>()>& factors, Reflectors<Scalar>& basis) {
  return Search<Scalar>(job, A, emit, factors, basis).run(first);
}

#define RANGEHOLDER_INSTANTIATE(Scalar)                                                         \
  template Verdict find_frobenius(const Job&, const Operand<Scalar>&, const FirstPass<Scalar>&, \
                                  const std::function<void(const Ritz<Scalar>&, Index)>&,       \
                                  const std::function<Factors<Scalar>()>&, Reflectors<Scalar>&);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
