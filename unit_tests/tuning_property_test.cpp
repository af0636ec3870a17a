// The promise, under a Tuning drawn at random. RANGEHOLDER_TEST_TRIALS sets how many are drawn.

#include "backend/tuning.hpp"
#include "support/problems.hpp"
#include "support/streaming.hpp"
#include "support/structured.hpp"
#include "support/structures.hpp"

namespace rangeholder::test {
namespace {

using detail::Tuning;

// clang-format off
constexpr std::array tuned_sizes{
    &Tuning::cheap_to_copy, &Tuning::slice_entries, &Tuning::vector_entries,
    &Tuning::tile_entries, &Tuning::panel_entries, &Tuning::worker_entries, &Tuning::partial_sums,
    &Tuning::overlap_entries, &Tuning::spare_entries, &Tuning::herk_side,
    &Tuning::least_to_sketch};
constexpr std::array tuned_counts{
    &Tuning::deflating_divisor, &Tuning::fewest_samples, &Tuning::thin_side_to_sample,
    &Tuning::widest_block, &Tuning::first_block, &Tuning::narrowest_block, &Tuning::block_growth,
    &Tuning::spare_samples, &Tuning::slice_step, &Tuning::widest_slice, &Tuning::first_sketch,
    &Tuning::largest_sketch, &Tuning::sketch_percent, &Tuning::sketch_cost,
    &Tuning::row_major_sketch_cost, &Tuning::sketch_saving_percent, &Tuning::spare_columns,
    &Tuning::spare_divisor, &Tuning::bound_divisor, &Tuning::retry_divisor,
    &Tuning::small_retries, &Tuning::plateau_columns,
    &Tuning::oversampling_divisor, &Tuning::least_oversampling,
    &Tuning::thin_subspace, &Tuning::all_columns_percent, &Tuning::plateau_rank,
    &Tuning::plateau_forecast, &Tuning::most_iterations, &Tuning::rank_excess_percent,
    &Tuning::gain_divisor, &Tuning::widening_divisor, &Tuning::worker_rows,
    &Tuning::narrow_product, &Tuning::gram_width, &Tuning::sharded_gram_width,
    &Tuning::sharded_float_gram_width, &Tuning::reflector_block, &Tuning::lanczos_block,
    &Tuning::rows_for_a_mean, &Tuning::stream_divisor, &Tuning::sampled_rows,
    &Tuning::pivot_candidates, &Tuning::pivot_stretch, &Tuning::first_pivots_divisor,
    &Tuning::growth_divisor, &Tuning::most_growth, &Tuning::rows_for_a_forecast,
    &Tuning::krylov_block,
    &Tuning::krylov_room_factor, &Tuning::most_restarts, &Tuning::look_divisor,
    &Tuning::most_rounds, &Tuning::idle_rounds, &Tuning::panel_rows, &Tuning::column_major_panel_rows};
constexpr std::array tuned_factors{
    &Tuning::tightest_sampling, &Tuning::rounding_guess, &Tuning::slacks_to_subtract,
    &Tuning::bound_margin, &Tuning::subtraction_margin, &Tuning::plateau_fall,
    &Tuning::first_error_divisor, &Tuning::error_excess, &Tuning::least_error_gain,
    &Tuning::exact_precision, &Tuning::probed_precision, &Tuning::clear_miss, &Tuning::clear_hit,
    &Tuning::within_reach, &Tuning::fast_decay,
    &Tuning::loose_bound, &Tuning::tightest_gram, &Tuning::slacks_for_krylov,
    &Tuning::forecast_payoff, &Tuning::eigh_cost, &Tuning::qr_cost,
    &Tuning::basis_cost, &Tuning::narrow_cost, &Tuning::operator_cost, &Tuning::slow_rounds,
    &Tuning::fixed_rank_change, &Tuning::tolerance_change, &Tuning::cluster_width,
    &Tuning::fixed_rank_residual, &Tuning::tolerance_residual,
    &Tuning::equal_values, &Tuning::sparse_cost, &Tuning::spectral_columns,
    &Tuning::gram_rounding, &Tuning::share_at_risk, &Tuning::call_cost, &Tuning::pass_cost,
    &Tuning::eigh_latency, &Tuning::column_cost, &Tuning::looks, &Tuning::steep,
    &Tuning::flattest, &Tuning::krylov_depth, &Tuning::gram_calls, &Tuning::sunk_eigh, &Tuning::newest_share, &Tuning::tolerance_for_sampling,
    &Tuning::share_on_hope, &Tuning::step_cost, &Tuning::gram_loss, &Tuning::gram_least,
    &Tuning::gram_least_eps, &Tuning::gram_most, &Tuning::gram_least_for_lanczos,
    &Tuning::rough_samples, &Tuning::stream_share, &Tuning::stream_least, &Tuning::stream_most,
    &Tuning::stream_gap, &Tuning::stream_absolute, &Tuning::sampled_excess, &Tuning::pivot_share,
    &Tuning::pivot_sketch, &Tuning::hermitian_cost};
// clang-format on
static_assert(sizeof(Tuning) ==
                  8 * (tuned_sizes.size() + tuned_counts.size() + tuned_factors.size() + 1),
              "list every number in Tuning above");

/// Each number is from a sixteenth to 16 times a CPU's or a GPU's. Sizes go down much further, so
/// that small matrices take the paths of large ones.
Tuning random_tuning(Generator& random) {
  Tuning tuning = random.integer(0, 1) == 0 ? Tuning() : detail::gpu_tuning();
  const auto factor = [&](double least, double most) {
    return std::exp2(least + (most - least) * random.uniform());
  };
  const auto scale = [](Index& number, double by) {
    number = std::clamp<Index>(std::llround(static_cast<double>(number) * by), 1, Tuning::never);
  };
  for (const auto size : tuned_sizes) scale(tuning.*size, factor(-12, 1));
  for (const auto count : tuned_counts) scale(tuning.*count, factor(-4, 4));
  for (const auto number : tuned_factors) tuning.*number *= factor(-4, 4);
  tuning.sparse_probes = random.integer(0, 1) == 0;
  tuning.mix_by_groups = random.integer(0, 1) == 0;
  return tuning;
}

RANGEHOLDER_TYPED_SUITE(TuningProperty);

TYPED_TEST(TuningProperty, ThePromiseHoldsWhateverTheTuning) {
  for (int trial = 0; trial < trials(); ++trial) {
    Generator generator(this->complex, 2000003 * trial + sizeof(typename TestFixture::Scalar));
    this->ctx.backend().set_tuning(random_tuning(generator));
    Problem p = random_problem(generator, this->eps);
    const bool structured = p.target.kind == Target::Kind::relative && generator.integer(0, 3) == 0;
    if (structured) p.A = structured_matrix(generator, p.target.tolerance, this->eps).A;
    const bool centered = structured && generator.integer(0, 1) == 0;
    const Form form = every_form.at(generator.integer(0, 4));
    const Call call = both_calls.at(generator.integer(0, 1));
    if (p.target.kind == Target::Kind::relative && generator.integer(0, 3) == 0)
      p.target.norm = Norm::spectral;
    SCOPED_TRACE(testing::Message()
                 << "trial " << trial << ", " << (structured ? "structured" : p.kind) << ", form "
                 << static_cast<int>(form) << (call == Call::qb ? ", qb" : ", svd")
                 << (p.target.norm == Norm::spectral ? ", spectral" : ""));
    const Outcome o = centered
                          ? run_centered(RANGEHOLDER_FIXTURE, call, form, p.A, p.target, p.options)
                          : run_as(RANGEHOLDER_FIXTURE, call, form, p.A, p.target, p.options);
    EXPECT_TRUE(p.must_converge && !structured ? good(o) : truthful(o));
    EXPECT_LE(o.rank(), p.options.max_rank);
  }
}

TYPED_TEST(TuningProperty, SoItDoesForStreamsEighAndInterpolative) {
  auto& fixture = RANGEHOLDER_FIXTURE;
  for (int trial = 0; trial < trials() / 2; ++trial) {
    Generator draw(this->complex, 2100001 * trial + sizeof(typename TestFixture::Scalar));
    this->ctx.backend().set_tuning(random_tuning(draw));
    const Problem p = random_problem(draw, this->eps);
    const Form form = every_form.at(draw.integer(0, 4));
    const Index n = std::min(p.A.rows, p.A.cols);
    const Dense square = block(p.A, 0, 0, n, n);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << p.kind);
    if (trial % 3 == 0) {
      const Outcome o = run_stream(fixture, p.A, p.target, draw.integer(1, 50));
      EXPECT_TRUE(p.must_converge ? good(o) : truthful(o));
    } else {
      EXPECT_TRUE(truthful(
          trial % 3 == 1 ? run_id(fixture, form, p.A, p.target, p.options)
                         : run_eigh(fixture, form, square + adjoint(square), p.target, p.options)));
    }
  }
}

TYPED_TEST(TuningProperty, TheTuningSteersTheCall) {
  const Dense A = this->random.decay(300, 200);
  const auto first_block = [&](Index width) {
    Tuning tuning;
    tuning.first_block = width;
    this->ctx.backend().set_tuning(tuning);
    Options options;
    options.on_block = [](Progress) { return false; };
    return qb(this->ctx, this->upload(A), relative(1e-4), options).rank();
  };
  EXPECT_EQ(first_block(17), 17);
  EXPECT_EQ(first_block(23), 23);
}

}  // namespace
}  // namespace rangeholder::test
