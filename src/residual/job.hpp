#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <rangeholder/detail/operand.hpp>
#include <rangeholder/detail/reflectors.hpp>
#include <rangeholder/options.hpp>
#include <rangeholder/status.hpp>
#include <vector>

#include "backend/backend.hpp"
#include "dense/long_sums.hpp"
#include "dense/norms.hpp"

namespace rangeholder::detail {

/// What is known of an error: the truth lies from `low` to `high`, and `value` is the best guess.
struct Interval {
  double low;
  double value;
  double high;
};

/// What is known of an error whose square is within `slack` of `squares`.
inline Interval around(double squares, double slack) {
  const auto root = [](double x) { return std::sqrt(std::max(x, 0.0)); };
  return {root(squares - slack), root(squares), root(squares + slack)};
}

/// The size of a subspace from which the leading k singular vectors come out well.
inline Index oversampled(Index k) { return k + std::max<Index>(k / 4, 8); }

/// What is known about the error at the rank returned, in the job's terms.
struct Verdict {
  Status status;
  Index rank;
  double error;
  ErrorKind kind;
  double at_most;     ///< The error with every allowance added: what met the tolerance, or did not.
  double likely = 0;  ///< The best guess, where `error` is only a bound.
  Method method = Method::sampling;
  Index needed_rank = 0;  ///< A forecast, where memory ran short.
};

/// The random streams of one job. Sketches count up from the last.
enum StreamId : std::uint32_t { estimate_stream, rounding_stream, sample_stream, sketch_stream };

/// One request, in the algorithms' terms. Every error is relative to `norm`, which is not zero and
/// is |A|_F, or for an operator that does not state that, an estimate of it.
struct Job {
  Backend& backend;
  const Options& options;
  const char* call;
  Index rows;
  Index cols;
  double eps;
  Magnitude norm{};
  bool norm_is_known = true;
  double norm_doubt = 1;     ///< How many times the usual rounding its square carries.
  double product_noise = 0;  ///< What rounding does to an operator's products, beyond the usual.
  bool fixed_rank = false;
  bool absolute = false;
  double tolerance = 0;   ///< 0 for a fixed rank.
  Index least = 0;        ///< The rank already found, which is not to be given up.
  Index limit = 0;        ///< The largest rank allowed, and the one wanted if the rank is fixed.
  double error_unit = 1;  ///< Turns an error into the target's units.
  bool short_of_memory = false;  ///< Whether it is memory that sets `limit`.
  bool may_deflate = false;      ///< Whether a copy of A is allowed, and fits.
  std::uint64_t seed = 0;
  mutable std::uint32_t fresh_streams = 0;

  Index full_rank() const { return std::min(rows, cols); }
  /// From here on, deflating costs less than forming Q and then B.
  Index handover_rank() const { return full_rank() / 3; }
  /// With so few columns or rows, blocks of random samples would be as large as A itself.
  bool is_thin() const { return handover_rank() < 32; }
  /// Under this relative tolerance, only deflating can be verified.
  double tightest_for_sampling() const { return 200 * eps; }

  RandomStream stream(Index id) const { return {seed, static_cast<std::uint32_t>(id)}; }
  /// One that nothing so far depends on.
  RandomStream fresh_stream() const { return {seed, ~fresh_streams++}; }

  /// |X|_F^2 / norm^2.
  template <class Scalar>
  double squares(ConstRef<Scalar> X) const {
    return sum_squares(backend, X, std::ldexp(1.0, -norm.exponent)) / norm_squared();
  }

  /// The same for each row.
  template <class Scalar>
  std::vector<double> squares_by_row(ConstRef<Scalar> X) const {
    auto squares = row_squares(backend, X, std::ldexp(1.0, -norm.exponent));
    for (double& square : squares) square /= norm_squared();
    return squares;
  }

  /// Y = A X, and Y = A^H X.
  template <class Scalar>
  void apply(const Operand<Scalar>& A, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    Operands<Scalar>::apply(backend, A, false, X, Y);
  }
  template <class Scalar>
  void apply_adjoint(const Operand<Scalar>& A, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    Operands<Scalar>::apply(backend, A, true, X, Y);
  }

  /// An error of this size is rounding, which more rank cannot remove.
  double noise_level() const { return 8 * eps + 2 * product_noise; }

  /// What long sums that round badly can add to an error.
  double rounding_allowance() const {
    return 20 * std::sqrt(static_cast<double>(rows)) * eps + product_noise;
  }

  /// How far |A|^2 - |B|^2 may be from the squared error, for sums of `rows` terms.
  double subtraction_slack() const {
    return usual_slack(rows, eps) * norm_doubt + 2 * product_noise;
  }

  /// What a relative target is relative to, given |B|^2 and the error of Q B. Where the norm is
  /// only estimated, this is a lower bound on it.
  double unit(double b_squares, const Interval& error) const {
    if (norm_is_known || absolute) return 1;
    return std::max(std::sqrt(b_squares + error.low * error.low) - product_noise, no_unit);
  }

  /// An error is `measured` only if all of its interval is close to it.
  Verdict verdict(Status status, Index rank, const Interval& e, double unit = 1) const {
    if (unit <= no_unit) return {status, rank, HUGE_VAL, ErrorKind::bound, HUGE_VAL, HUGE_VAL};
    const bool tight = std::max(e.high - e.value, e.value - e.low) <= 0.045 * e.low + 18 * eps &&
                       (norm_is_known || absolute || e.high <= 1.02 * e.low + 18 * eps);
    return {status,
            rank,
            (tight ? e.value : e.high) / unit,
            tight ? ErrorKind::measured : ErrorKind::bound,
            e.high / unit,
            e.value / unit};
  }

  /// The widest step worth taking. A GPU's products need more width to reach their peak.
  Index widest_step() const { return backend.queue().on_host() ? 128 : 256; }

  /// Columns to take at a time where each costs a long vector of scratch and width buys little.
  template <class Scalar>
  Index stream_width(const Operand<Scalar>& A) const {
    return A.dense ? widest_step()
                   : std::clamp<Index>((Index{1} << 21) / (rows + cols) / 8 * 8, 8, 64);
  }

  /// Runs body(first, width) on slices of `count` columns that A is to meet, each in its own frame.
  template <class Scalar, class Body>
  void in_slices(const Operand<Scalar>& A, Index count, const Body& body) const {
    for (Index first = 0; first < count; first += stream_width(A)) {
      const Scratch::Frame frame(backend.scratch());
      body(first, std::min(stream_width(A), count - first));
    }
  }

  /// Y = A W, where fill(first, slice) gives W's columns from `first`, so that W is never whole.
  template <class Scalar, class Fill>
  void apply_to(const Operand<Scalar>& A, const Fill& fill, Ref<Scalar> Y) const {
    in_slices(A, Y.cols(), [&](Index first, Index width) {
      const auto W = backend.scratch().take<Scalar>(A.cols, width);
      fill(first, W);
      apply(A, W, Y.col_range(first, first + width));
    });
  }

  /// Y = A G, for the columns from `first` of a Gaussian G.
  template <class Scalar>
  void sample(const Operand<Scalar>& A, RandomStream from, Index first, Ref<Scalar> Y) const {
    apply_to(
        A, [&](Index j, Ref<Scalar> G) { backend.kernels<Scalar>().gaussian(from, first + j, G); },
        Y);
  }

  /// The next `width` columns of a basis. A user's narrow steps share blocks, which apply faster.
  template <class Scalar>
  Ref<Scalar> stage(Reflectors<Scalar>& basis, Index width) const {
    const Index shared = options.block_size > 0 ? widest_step() / width * width : 0;
    return basis.stage(backend, width, std::min(shared, limit - basis.size()));
  }

  /// Tells the caller, and returns whether to go on.
  bool report(Index rank, double error) const {
    return !options.on_block || options.on_block({rank, error * error_unit});
  }

 private:
  /// Stands for a norm that rounding cannot tell from zero. No error relative to it is bounded.
  static constexpr double no_unit = 1e-150;

  double norm_squared() const { return norm.fraction * norm.fraction; }
};

}  // namespace rangeholder::detail
