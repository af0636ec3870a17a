#pragma once

// The numbers that may be changed to suit a machine. A bad one costs time, memory or rank, and
// never the promise, which rests only on accuracy/rounding_model.hpp. The test `TuningProperty`
// draws `Tuning` at random. Keep them positive, under 2^30, and the same on every process.

#include <algorithm>
#include <rangeholder/types.hpp>

namespace rangeholder::detail {

/// The defaults are a CPU's. Below, n is the shorter side of A, and k is a rank.
struct Tuning {
  static constexpr Index never = 1 << 29;

  // Choosing a method.
  Index deflating_divisor = 3;     // Past a rank of n / this, deflating is cheaper than sampling.
  Index fewest_samples = 32;       // A is thin if sampling would hand over before this rank.
  Index thin_side_to_sample = 64;  // From this n, sampling is the faster to a low fixed rank.
  Index cheap_to_copy = 1 << 16;   // A thin matrix of no more entries is deflated in a copy.
  double tightest_sampling = 200;  // Under this many eps, sampling's checks seldom pass.
  double rounding_guess = 40;  // Deflating expects this many eps of rounding until it has measured.
  double tightest_gram = 800;  // The Gram matrix is tried if tolerance^2 >= this * eps.
  double slacks_for_krylov = 50;  // Lanczos is tried if tolerance^2 >= this * subtraction_slack().
  double sunk_eigh = 4;  // Once the eigenvalues are paid for, values this much smaller get a try.
  double gram_rounding = 0.2;  // An eigenvalue of it is off by about this many eps of the largest.
  Index rows_for_a_forecast = 128;       // The spectrum of this many rows forecasts that of A,
  double forecast_payoff = 10;           // if the call is sure to cost this many times as much.
  double tolerance_for_sampling = 1e-4;  // Under this, only a steep spectrum has a low rank.
  double share_on_hope = 0.08;  // Lanczos spends this share of a safe method's time on a mere hope.
  double share_at_risk = 0.33;  // Finding out the spectrum may waste this share of `gram`'s time,
  // and half of this share of `direct`'s.

  // The costs of the ways to an SVD, in operations at the speed of a large product. They are fitted
  // to the benchmark's sweep.
  double call_cost = 2e6;       // The many small steps of a call take this.
  double gram_calls = 2.5;      // Those of `gram` and `sampling` take this many times as long.
  double pass_cost = 150;       // A method's passes over memory take this for an entry.
  double eigh_cost = 4;         // An eigenproblem takes this times n^3,
  double eigh_latency = 5500;   // and this times n^2.
  double step_cost = 1;         // It also takes this for each column, and a QR twice this.
  double qr_cost = 2.5;         // A QR factorisation takes this times m n^2.
  double basis_cost = 10;       // A basis of k columns takes this times k^2 for each row,
  double column_cost = 1000;    // and this times k if it is built in narrow steps.
  double looks = 1.7;           // All of Lanczos's eigenproblems take this times the last.
  double narrow_cost = 1;       // Its products take this many times as long as wide ones.
  double sparse_cost = 15;      // A sparse matrix's two products take this for an entry and column.
  double operator_cost = 1000;  // An operator's take this times m + n for a column.
  double hermitian_cost = 0.6;  // Iterating on a Hermitian matrix takes this share of the time.
  double spectral_columns = 200;  // A check in the spectral norm takes about this many columns.
  double steep = 8;         // One round of samples will do if s_i^2 falls as i to minus this power.
  double slow_rounds = 10;  // Otherwise it takes this over that power more rounds.
  double flattest = 0.1;    // A spectrum that falls more slowly than this power costs no more.

  // Block Lanczos.
  Index krylov_block = 8;        // Narrower blocks need fewer columns, but multiply more slowly.
  double krylov_depth = 1.5;     // It needs k more columns, times this over the root of that power.
  Index krylov_room_factor = 4;  // It starts again at this times k, or times the widest block,
  Index most_restarts = 100;     // and at most this often.
  Index look_divisor = 10;       // It looks at its values each time that it has grown by 1 / this.
  double fixed_rank_residual = 0.004;  // It ends when each residual is this share of its value,
  double tolerance_residual = 0.012;   // or this one if the target is a tolerance.
  double newest_share = 15;  // A vector's part in the newest block must be this times that share.
  double cluster_width = 0.01;  // Values this close, before a gap, may be one repeated value,
  double equal_values = 2e-4;   // and so may values this close anywhere.

  // The accuracy of singular values.
  double fixed_rank_change = 1e-3;  // They should be within this share of the truth,
  double tolerance_change = 6e-3;   // or this one if the target is a tolerance.
  Index most_rounds = 30;           // Subspace iteration takes up to this many rounds for that.
  Index idle_rounds = 10;  // Residuals that have not fallen in this many rounds are only rounding.

  // The widths of blocks.
  Index widest_block = 128;        // Products reach their peak at this width.
  Index first_block = 32;          // It is also the step in which deflating sizes its blocks.
  Index narrowest_block = 16;      // A narrower block of samples would take as long.
  Index block_growth = 3;          // A block is at most this many times the rank so far.
  Index spare_samples = 2;         // A block passes the forecast rank by this, to save another.
  Index slice_entries = 1 << 21;   // An operator is applied to slices of about this size,
  Index slice_step = 8;            // whose widths are multiples of this,
  Index widest_slice = 64;         // up to this.
  Index vector_entries = 1 << 23;  // Singular vectors are formed in slices of about this size.

  // Panels and reflectors.
  Index gram_width = never;       // A Gram panel is faster than Householder's from this width,
  Index sharded_gram_width = 48;  // or from this one over shards, where Householder's is a TSQR,
  Index sharded_float_gram_width = never;  // or from this one for sharded floats.
  double gram_loss = 1e-14;  // Its columns must keep this share of their norm, times error / aim,
  double gram_least = 1e-6;  // but at least this share, under which Cholesky has no digits left,
  double gram_least_eps = 100;           // and this many eps,
  double gram_most = 0.1;                // and at most this share.
  double gram_least_for_lanczos = 0.01;  // The projection then loses about 100 eps.
  Index overlap_entries = 1 << 23;  // An update of so many entries hides a device's next panel.
  Index reflector_block = 128;      // A QR stores its reflectors in blocks of this width.
  Index lanczos_block = 64;         // Lanczos joins every step to such a block, so it is narrower.
  Index spare_entries = 1;   // Sampling holds up to so many before it needs them, to save launches.
  double rough_samples = 2;  // Samples of floats may be rough if aim / error is at least this.

  // Sparse sketches.
  Index first_sketch = 208;          // The first sketch yields this many samples, to save a pass.
  Index largest_sketch = 864;        // Past this, mixing a sketch costs more than another pass.
  Index sketch_percent = 85;         // The rest of a sketch's columns add little to its span.
  Index sketch_cost = 32;            // A sparse pass costs as much as this many Gaussian samples,
  Index row_major_sketch_cost = 32;  // or this many if A is not stored by columns.
  Index sketch_saving_percent = 75;  // It must cost under this part of what Gaussian samples do.
  Index least_to_sketch = 1;         // A matrix of fewer entries is not worth its launches.
  bool mix_by_groups = true;  // A sample mixes one group of its columns, in a product of its own.
  bool sparse_probes = true;  // Probes that only steer are sparse, and share the first pass,
  double slacks_to_subtract = 3;  // if tolerance^2 >= this * subtraction_slack().

  // Where sampling checks its basis.
  Index spare_columns = 4;          // It adds this many columns to cover its estimate's noise,
  Index spare_divisor = 64;         // and k / this.
  Index bound_divisor = 8;          // It adds up to k / this if a bound then saves a pass over A.
  Index retry_divisor = 4;          // It adds k / this after a check that decided nothing.
  Index small_retries = 2;          // It does so too once this many checks have failed.
  double bound_margin = 1.01;       // It aims this much lower when a bound is to be the check.
  double subtraction_margin = 1.2;  // It aims this much lower when subtraction is to be.
  Index plateau_columns = 16;       // The estimate is level if the last so many columns lowered
  double plateau_fall = 1.2;        // its square by less than this factor.
  double loose_bound = 2;           // For a missed target, a bound this much too high will do.

  // Subspace iteration.
  Index growth_divisor = 2;        // A subspace that is too small grows by at least k / this,
  Index most_growth = 2;           // and by at most this times k.
  Index oversampling_divisor = 4;  // The subspace is wider than the rank by k / this,
  Index least_oversampling = 8;    // and by at least this.
  Index thin_subspace = 96;        // This is the first subspace of a thin matrix.
  Index all_columns_percent = 70;  // A subspace this large a part of n costs as much as all of it.
  double first_error_divisor = 7;  // The first basis aims at the tolerance over this,
  Index plateau_rank = 128;        // but ends at this rank
  Index plateau_forecast = 16;     // if it would need this many times as much.
  Index most_iterations = 8;       // Iteration ends after this many steps,
  Index rank_excess_percent = 5;   // or once the rank is provably this near the best, plus 2,
  Index gain_divisor = 50;         // or once a step lowers the rank by no more than k / this.
  double error_excess = 1.02;      // At a fixed rank the squared error may be this over the best,
  double least_error_gain = 0.01;  // or a step must lower it by this share.
  double exact_precision = 0.004;  // A squared error is measured to this share of the goal's,
  double probed_precision = 0.13;  // or to this share if only random columns can reach it.
  double clear_miss = 1.2;         // A rough error will do above this times the goal,
  double clear_hit = 0.65;         // and at the first try below this times the goal.
  double within_reach = 1.1;       // At the memory limit, it stops if error > this * goal.
  double fast_decay = 8;           // Values this far under a spectral goal need no iteration.
  Index widening_divisor = 8;      // A subspace too narrow for that goal gets k / this to spare.

  // Streams. Here r is the rank that the target needs so far, or 32 if that is more.
  double stream_share = 0.15;   // New blocks may lose this share of the squared tolerance at no
                                // cost in rank, and so may the basis.
  double stream_least = 1.5;    // To lose more, the basis must keep this times r,
  double stream_most = 4;       // and up to this times r for the values whose squares
  double stream_gap = 2;        // are within this factor of the last that is needed.
  double stream_absolute = 2;   // An absolute tolerance multiplies both widths by this.
  Index stream_divisor = 6;     // The basis is compressed once it has grown by 1 / this.
  Index sampled_rows = 32;      // So many rows for each column of the basis give good coefficients,
  double sampled_excess = 1.5;  // unless the whole residual is this many times what they show.

  // Pivoting.
  Index pivot_candidates = 128;     // Up to so many rows compete for a block of pivots,
  Index pivot_stretch = 24;         // and each is the best of at least this many.
  double pivot_share = 0.25;        // A pivot's square must be this share of the largest.
  Index first_pivots_divisor = 12;  // The first sketch gives at most n / this pivots.
  double pivot_sketch = 1.25;  // A sketch has this many columns for each pivot that it may give.

  // Tiles, and sums in runs.
  Index tile_entries = 1 << 18;   // A product on a tile of this size runs at full speed.
  Index panel_entries = 1 << 16;  // A panel is read many times, so it must fit a nearer cache.
  Index panel_rows = 24;          // Two products share a panel of a multiple of this many rows,
  Index column_major_panel_rows = 384;  // or of this many where its columns are contiguous.
  Index worker_entries = 1 << 16;       // A worker is worth waking for this many entries,
  Index worker_rows = 64;               // and for this many rows of a product.
  Index narrow_product = 256;    // Workers share out a product with a side no longer than this.
  Index partial_sums = 1 << 22;  // The temporaries of a long product hold this many entries.
  Index herk_side = 1024;        // From this side, a GPU's herk has enough tiles to beat its gemm.
  Index rows_for_a_mean = 256;   // This many rows give the first guess at a column's mean.

  Index least_gram_width(bool sharded, bool floats) const {
    if (!sharded) return gram_width;
    return floats ? sharded_float_gram_width : sharded_gram_width;
  }

  Index oversampled(Index k) const {
    return k + std::max(k / oversampling_divisor, least_oversampling);
  }
};

/// A GPU has more arithmetic to each byte, pays for every launch, and gathers well only down
/// columns. The costs are from the times of cuBLAS and cuSOLVER on an H100, at 5e13 operations a
/// second.
inline Tuning gpu_tuning() {
  Tuning tuning;
  tuning.call_cost = 1.5e10;
  tuning.pass_cost = 600;
  tuning.eigh_cost = 20;
  tuning.eigh_latency = 1e5;
  tuning.step_cost = 4.5e8;
  tuning.forecast_payoff = 50;  // A forecast needs singular values alone, which only gesvd gives.
  tuning.krylov_block = 32;
  tuning.narrow_cost = 2.7;  // A product of 32 columns takes as long as a pass over A.

  tuning.widest_block = 128;  // One team factors a Gram panel, in a time that grows as its cube.
  tuning.first_block = 64;
  tuning.narrowest_block = 32;
  // geqrf of fewer columns takes no longer than a Gram panel's launches.
  tuning.gram_width = tuning.sharded_gram_width = tuning.sharded_float_gram_width = 8;
  tuning.reflector_block = 1024;
  tuning.lanczos_block = 128;
  tuning.spare_entries = 1 << 26;
  tuning.rough_samples = 5e-3;  // That is ten times the largest rounding of TF32.

  tuning.sketch_cost = 128;
  tuning.row_major_sketch_cost = 512;
  tuning.least_to_sketch = tuning.overlap_entries;
  tuning.sparse_probes = tuning.mix_by_groups = false;
  tuning.tile_entries = tuning.panel_entries = 1 << 24;
  tuning.partial_sums = 1 << 25;
  return tuning;
}

/// These are compiled into the kernels, which have no backend to ask. The shapes of a single loop,
/// such as its register tiles and prefetch distances, stand beside that loop.
namespace compiled {
constexpr Index parallel_work = 16384;     // Fewer operations are not worth a parallel region,
constexpr Index parallel_rows = 256;       // nor are fewer rows for each thread.
constexpr Index sketch_bytes = 512 << 10;  // A tile of a sketch stays in the second-level cache.
constexpr Index cpu_sums = 1 << 16;        // This many partial sums of squares keep a CPU busy,
constexpr Index gpu_sums = 1 << 18;        // and this many a GPU.
constexpr Index thin_side = 16;            // Our own loops beat BLAS on a factor this thin,
constexpr Index thin_other_side = 256;     // if the other has no more columns than this,
constexpr Index few_dots_side = 32;        // and on long products with a result of this side.
constexpr Index tiny_product = 256;        // A plain loop beats BLAS for so few multiplications.
constexpr Index small_result = 1024;     // A product of so few entries takes short runs at no cost.
constexpr Index wide_gpu_result = 64;    // From this side, short runs would cost a GPU too much.
constexpr Index team_side = 256;         // One team of a GPU factors a matrix of up to this side,
constexpr Index team_terms = 1 << 17;    // and sums up to this many numbers.
constexpr Index most_teams = 4096;       // With more rows than this, each is one thread's.
constexpr Index stacked_triangles = 16;  // A level of a QR by tiles joins this many triangles.
constexpr Index kept_work_side = 512;    // The work areas for larger matrices are freed after use.
}  // namespace compiled

}  // namespace rangeholder::detail
