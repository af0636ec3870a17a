#pragma once

// The constants that the promise rests on. Do not tune them: a wrong one can make a result wrong,
// or miss a tolerance that is promised. Numbers that only cost time or rank are in
// backend/tuning.hpp. The allowances for rounding are empirical, and wider than any test has seen.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace rangeholder::detail {

using Index = std::int64_t;  // The CPU's vector loops include this file, and may not see Kokkos.

// A BLAS may add the terms of a sum one after another, and n equal terms then lose up to n / 4 eps.
// So every long sum is cut into runs of these lengths, which are added up in a tree.
constexpr Index longest_plain_sum = 1024;      // It costs about 2% of a product's time.
constexpr Index short_plain_sum = 256;         // This serves wherever shorter runs cost nothing.
constexpr Index wide_gpu_plain_sum = 4096;     // Adding up runs costs a GPU more.
constexpr Index longest_dot_product = 131072;  // Our own loop adds short runs in double.
constexpr Index longest_short_product = 4096;  // Its runs and their sum have 300 terms at most.
constexpr Index plain_sum_bytes = 8192;        // Its longest runs, which the lanes share.
constexpr Index sparse_plain_sum = 128;        // A sparse row has no vector lanes to share its sum.
constexpr Index plain_squares = 16;            // A norm must be right to a few ulps of a double.
constexpr Index runs_in_a_level = 32;          // Each level of the tree then loses 8 eps at most.

// Q^H A has entries as large as a column's norm, and applying a block of reflectors passes through
// numbers a few times larger. A column's norm must be this many times under the largest number.
constexpr double projection_headroom = 1.001;
constexpr double reflector_headroom = 16;

/// A norm that need not fit a double: fraction 2^exponent, with the fraction in [1/2, 1) or zero.
struct Magnitude {
  double fraction = 0;
  int exponent = 0;

  /// The norm as a double, which may overflow or underflow.
  double value() const { return std::ldexp(fraction, exponent); }
};

inline Magnitude magnitude_of(double x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  return {fraction, exponent};
}

/// Our own Frobenius norm is at most this share over the true one.
constexpr double norm_rounding = 1e-14;
/// This stands for a norm that rounding cannot tell from zero. No error relative to it is bounded.
constexpr double no_unit = 1e-150;

/// The power of two to divide a matrix by, or 0 if it is safe as it is. Sums need one scalar's
/// digits of room above |A|, and entries of the residual need those and 20 bits more below it.
template <class Real>
int safe_shift(Magnitude norm) {
  using Limits = std::numeric_limits<Real>;
  const bool extreme = norm.exponent > Limits::max_exponent - Limits::digits ||
                       norm.exponent < Limits::min_exponent + Limits::digits + 20;
  return extreme ? norm.exponent : 0;
}

/// The same for a matrix whose entries are to be squared, down to eps times the norm.
template <class Real>
int shift_for_squares(Magnitude norm) {
  constexpr int range = std::numeric_limits<Real>::max_exponent;
  return norm.exponent > range / 4 || norm.exponent < -range / 8 ? norm.exponent : 0;
}

/// What is known of an error: the truth lies from `low` to `high`, and `value` is the best guess.
struct Interval {
  double low;
  double value;
  double high;

  static Interval at_most(double bound) { return {-HUGE_VAL, bound, bound}; }
  /// The error whose square is within `slack` of `squares`.
  static Interval around(double squares, double slack) {
    const auto root = [](double x) { return std::sqrt(std::max(x, 0.0)); };
    return {root(squares - slack), root(squares), root(squares + slack)};
  }
  Interval widened(double margin) const {
    return {std::max(low - margin, 0.0), value, high + margin};
  }
};

/// A `measured` error is promised to within 5% plus 20 eps. These leave a tenth of that to spare.
constexpr double measured_share = 0.045;
constexpr double measured_eps = 18;
/// If the norm is only estimated, it depends on the error too, so the interval must be this narrow.
constexpr double measured_ratio_without_norm = 1.02;
/// From this many times its slack, a subtracted square gives the error to within 5%.
constexpr double slacks_for_a_measurement = 12;
/// A running difference of squares is measured again once it is under this many slacks.
constexpr double slacks_to_measure_again = 10;
/// If rounding makes factors miss the tolerance, `svd` aims lower and tries again, this often.
constexpr int tries_against_rounding = 5;
/// Each time, it keeps back this many times the rounding that it has seen.
constexpr double reserve_for_rounding_seen = 1.5;
/// An allowance under this share of an error is added to it, and not measured.
constexpr double negligible_share = 0.02;
/// An estimate within this factor of the noise level no longer shows what more rank would do.
constexpr double near_noise = 4;
/// A probe is never this many times too low by chance. If it is, Q and B have rounded badly.
constexpr double largest_underestimate = 4;
/// At most this share of a tolerance is kept back for underflow in the factors.
constexpr double most_underflow_share = 0.25;

/// A probe is A G for a Gaussian G of this many real columns, or half as many complex ones.
constexpr Index probe_degrees = 32;
/// With this many, its interval is within 6% of its estimate.
constexpr Index most_probe_degrees = 8192;
/// A check of Q B applies an operator to at most this many columns, which is a small multiple of
/// the cost of B. With fewer, its bound is too loose to reach the tightest promised tolerance.
constexpr Index most_degrees_for_a_check(Index rank) { return 128 + 16 * rank; }
/// This margin keeps the probability of failure when a probe is used several times.
constexpr double probe_reuse_margin = 1.05;
/// Applying reflectors can undo the very rounding that applying their adjoint made. So a probe of
/// that rounding forms this many columns of Q, which carry most of A.
constexpr Index columns_to_form = 64;

/// The f for which |E|_F <= f |E G|_F / sqrt(p) fails with probability below 1e-10 whatever E is,
/// when G is Gaussian with p columns. The worst E has rank 1, where the square of the ratio is
/// chi-squared with `degrees` degrees of freedom: p for a real G, and 2 p for a complex one.
constexpr double probe_factor(Index degrees) {
  if (degrees >= 128) return 1.59;
  return degrees >= 64 ? 2.02 : 3.01;
}

/// The interval around such an estimate for any degrees, where each end fails with probability
/// below 1e-12, so that one call may use many. By Chernoff's bound, the ratio of the squares passes
/// x with probability at most (x e^(1 - x))^(degrees / 2).
inline Interval probe_interval(double estimate, Index degrees) {
  const double exponent = 2 * std::log(1e12) / static_cast<double>(degrees);
  // Both move towards the roots of x - 1 - log x = exponent, from the safe side.
  double below = 0;
  double above = 4 + 2 * exponent;
  for (int i = 0; i < 200; ++i) {
    below = std::exp(below - 1 - exponent);
    above = 1 + exponent + std::log(above);
  }
  return {estimate / std::sqrt(above), estimate, estimate / std::sqrt(below)};
}

/// A norm estimated from this many random columns is within the factor, but for odds of 1e-12.
constexpr Index survey_columns = 8;
constexpr double survey_factor = 64;
/// A stated norm is not used if rounding may have changed its square by more than this share.
constexpr double most_norm_slack = 0.01;
/// An operator whose products round by more than this share of its norm yields only noise.
constexpr double most_product_noise = 0.25;

/// After k steps from one random start in dimension n, Lanczos's estimate of a norm is short by a
/// factor over f with probability at most 1.648 sqrt(n) exp(-(2k - 1) sqrt(1 - 1/f^2)) (Kuczynski
/// and Wozniakowski, SIAM J. Matrix Anal. Appl. 13(4), 1992). A block does no worse than its best
/// column, so each of 32 may fail with probability 0.42, and all together with 1e-12. This is f.
inline double lanczos_shortfall(Index steps, Index dimension) {
  const double root = std::log(1.648 * std::sqrt(static_cast<double>(dimension)) / 0.42) /
                      static_cast<double>(2 * steps - 1);
  return root < 1 ? 1 / std::sqrt(1 - root * root) : HUGE_VAL;
}
constexpr Index lanczos_starts = 32;
constexpr double lanczos_factor = 1.05;    // A spectral error is at most this much over the truth.
constexpr Index most_lanczos_blocks = 23;  // They reach that factor in any dimension.
/// Singular values under the tolerance over this are dropped, which leaves room for that factor.
constexpr double spectral_margin = 1.1;
constexpr double spectral_margin_after_rounding = 1.09;

/// How far |A|^2 - |B|^2 is taken to be from the squared error of Q B, as a share of |A|^2, where
/// the entries of B = Q^H A are sums of `terms` terms.
inline double usual_slack(Index terms, double eps) {
  return 4 * std::sqrt(static_cast<double>(terms)) * eps;
}

/// Jacobi rotations, which are in double, end when columns are orthogonal to this.
constexpr double jacobi_tolerance(bool for_float) { return for_float ? 1e-9 : 4 * 0x1p-52; }

/// A fast SVD of an n x n matrix is kept if its residual, and its loss of orthogonality for each
/// column, are under this. LAPACK's SVD stays under it too.
inline double small_svd_rounding(Index n, double eps) {
  return (20 + std::sqrt(static_cast<double>(n))) * eps;
}

/// Columns whose condition number is over 1 / this are dependent, to the rounding of their QR.
inline double qr_rounding(Index rows, double eps) {
  return (32 + std::sqrt(static_cast<double>(rows)) / 8) * eps;
}

/// A matrix is not Hermitian if its skew part is over this share of its norm. Rounding in a user's
/// formula for the entries explains far less.
inline double largest_skew(double eps) { return 4 * std::sqrt(eps); }
/// An inner product is tested on a Krylov space of this many random starts and steps.
constexpr Index positivity_starts = 2;
constexpr Index positivity_steps = 10;

/// A column that is within this many eps of the span of earlier ones is taken to be in it.
constexpr double pivot_noise = 8;
/// An interpolative decomposition exchanges columns until no coefficient is larger than this.
constexpr double largest_coefficient = 2;

/// The rounding that a stream has counted is an estimate, and is allowed for this many times.
constexpr double stream_margin = 1.5;
/// Coefficients from a sample of the rows may have this many times the squares of their snapshots.
constexpr double largest_sampled_gain = 4;

/// What rounding does to a stream. Its steps round independently, so their squares are added.
struct StreamRounding {
  Index rows;
  double eps;
  /// How many times as much the rounding of a vector weighs in the inner product as in the plain
  /// one.
  double gain = 1;
  double skew = 0;  ///< How far the inner product is from Hermitian.

  /// A residual under this share of its snapshots is rounding.
  double noise_level() const { return 8 * eps * gain; }
  /// How far an eigenvalue of a Gram matrix may be off, as a share of the trace.
  double gram_slack() const {
    return usual_slack(std::min(rows, wide_gpu_plain_sum), eps) + (32 + gain * gain) * eps +
           4 * skew;
  }
  /// What a product adds to the error, as a share of the snapshots that it rewrites.
  double of_product() const { return 3 * eps * gain; }
  /// The same for adding a correction to the basis, and for the small matrices, which are in
  /// double.
  double of_correction() const { return eps * gain / 2 + 2 * 0x1p-52; }
};

/// What rounding can do to the factors of one matrix, relative to its Frobenius norm.
struct Rounding {
  Index rows;
  Index cols;
  double eps;
  bool norm_is_known = true;  ///< If not, the norm is an estimate from a survey.
  double norm_doubt = 1;      ///< How many times the usual rounding the norm's square carries.
  double product_noise = 0;   ///< What rounding does to an operator's products, beyond the usual.
  double adjoint_gap = 0;     ///< How far the survey found its two products from being adjoints.

  /// An error of this size is rounding, which more rank cannot remove.
  double noise_level() const { return 8 * eps + 2 * product_noise; }
  /// The same relative to the largest singular value, for the spectral norm.
  double spectral_noise() const { return 4 * eps + product_noise; }
  /// The rounding of a residual that is computed entry by entry, or through products.
  double of_residual(bool dense) const { return (dense ? 2 : 4) * eps + product_noise; }
  /// The same for a dense matrix of floats, whose residual is computed in double.
  double of_residual_in_double() const { return eps / 1024 + product_noise; }
  /// What long sums that round badly can add to the error of Q B.
  double of_projection() const { return 20 * std::sqrt(rows) * eps + product_noise; }
  /// The same for an SVD, whose QR of B sums along the rows too.
  double of_svd() const { return of_projection() + (40 + 20 * std::sqrt(cols)) * eps; }
  /// Deflating sums m terms again and again. If they are all alike, the error grows as m.
  double of_deflating() const {
    return std::max(20 * std::sqrt(rows), static_cast<double>(rows) / 4) * eps;
  }
  /// The probe that measures that rounding, or 0 if its worst case is too small to matter. Near
  /// the tightest promised tolerance, a wider probe is needed for its smaller factor.
  Index deflating_probe_degrees(double tolerance, bool fixed_rank) const {
    if (of_deflating() <= 0.04 * tolerance) return 0;
    return !fixed_rank && tolerance < 400 * eps ? 2 * probe_degrees : probe_degrees;
  }

  /// `svd` always aims this far under the tolerance.
  double least_reserve() const { return 4 * eps; }
  /// Whether an error is all rounding, given the singular values found. The `last` of them bounds
  /// those that were missed, so it shows whether those could add up to the error. A projection on
  /// both sides shrinks the values of noise, so there it must be rounding itself.
  bool is_all_that_is_left(double error, const std::vector<double>& values, double last,
                           bool two_sided) const {
    const Index missed = std::min(rows, cols) - static_cast<Index>(values.size());
    const bool nothing_missed =
        (!two_sided && 4 * last * std::sqrt(missed) <= error) || last <= eps * values.front() / 2;
    return missed == 0 || error <= noise_level() || (error <= of_svd() && nothing_missed);
  }

  /// How far |A|^2 - |B|^2 may be from the squared error.
  double subtraction_slack() const {
    return usual_slack(rows, eps) * norm_doubt + 2 * product_noise;
  }
  /// What a sum of equal terms loses, as a share, if each run of them is added from end to end.
  double of_runs(Index terms) const {
    return static_cast<double>(std::min(terms, wide_gpu_plain_sum) + runs_in_a_level) / 2 * eps;
  }
  /// Whether the longest runs could keep this tolerance out of reach.
  bool needs_short_runs(double tolerance) const {
    return tolerance < of_runs(std::max(rows, cols));
  }

  /// The slack of |X|^2 - |X V|^2, where the sums run along the short side. No probe checks it, so
  /// it allows for the worst sums, and for V's own rounding. A user's operator may take no runs.
  double short_side_slack(bool dense, bool own_sums) const {
    const Index n = std::min(rows, cols);
    const double sums = of_runs(n) + (own_sums ? 0 : static_cast<double>(n) / 2 * eps);
    const double of_operator = dense ? 0 : subtraction_slack() + allowance_for(adjoint_gap);
    return sums + 2 * usual_slack(n, eps) + 2 * product_noise + of_operator;
  }
  /// How far an eigenvalue of a dense matrix's Gram matrix may be from its singular value's square.
  double gram_slack() const { return of_runs(std::max(rows, cols)) + 2 * of_svd(); }
  /// What orthonormalising X V, and storing the values, can add to an error.
  double of_short_side() const { return (8 + 4 * std::sqrt(std::min(rows, cols))) * eps; }
  /// Whether Cholesky's QR is accurate, given the squares on and off R's diagonal in each column.
  /// With columns of unit norm, R is then within 1/4 of the identity, and none has underflowed.
  bool suits_cholesky(const std::vector<double>& on, const std::vector<double>& off) const {
    double distance = 0;
    for (std::size_t j = 0; j < on.size(); ++j) distance += on[j] >= eps * eps ? off[j] / on[j] : 1;
    return distance <= 1.0 / 16;
  }

  /// A sample's part under this share of its norm is taken to be its own rounding.
  double sample_noise() const { return 5 * subtraction_slack(); }
  /// What to allow for an identity that holds but for rounding, and is seen to fail by `defect`.
  static double allowance_for(double defect) { return 4 * std::abs(defect); }
  /// No rounding explains a larger defect, even if a user's sums run from end to end.
  double largest_defect() const {
    return 0.01 + 100 * subtraction_slack() + static_cast<double>(rows) * eps;
  }
  /// What a skew part of this size adds to `product_noise`, in the same way as a gap below.
  double noise_from_skew(double skew) const { return std::max(3 * skew - of_projection(), 0.0); }
  /// Takes in the rounding seen in an operator's products. Each is tripled for safety, and counts
  /// only beyond what any matrix is allowed.
  void allow_for(double forward, double adjoint) {
    product_noise = std::max({3 * forward - 6 * eps, 3 * adjoint - of_projection(), 0.0});
  }
};

}  // namespace rangeholder::detail
