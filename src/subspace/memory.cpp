#include "subspace/memory.hpp"

#include <array>

#include "dense/tiles.hpp"
#include "residual/rounding.hpp"
#include "subspace/first_pass.hpp"

namespace rangeholder::detail {
namespace {

/// The rest of the free memory is left for the caller, the BLAS and other programs.
constexpr double default_share = 0.8;

/// Asking the system what is free takes as long as a call that needs less than this.
constexpr double too_little_to_ask = 32 << 20;

/// The width of a probe, and the blocks that Lanczos keeps.
constexpr double probe_width = 32;
constexpr double lanczos_blocks = 23;

/// How many vectors a method holds of A's rows and of its columns, and how many other entries.
struct Vectors {
  double rows;
  double cols;
  double entries = 0;
};

double width_at(const Job& job, Index rank) {
  return static_cast<double>(std::min(rank, std::max(job.widest_step(), job.options.block_size)));
}

/// How many probes of a dense A are held at once: from the first pass, for a bound, for the running
/// estimate, and for the check.
double probes_held(const Job& job, const Footprint& f) {
  if (f.spectral) return 0;
  const double estimate = !job.fixed_rank || (job.options.on_block && f.plan == Plan::qb) ? 1 : 0;
  if (job.is_thin()) return f.plan == Plan::qb ? estimate : 0;
  if (job.fixed_rank) return 1 + estimate;
  return f.plan == Plan::qb ? 4 : 2;
}

/// Samples, their probes, and the temporaries of a block. An operator meets them in slices.
Vectors working_vectors(const Job& job, const Footprint& f, Index rank) {
  const double width = width_at(job, rank);
  if (!f.dense) {
    const double slices = 3 * static_cast<double>(f.slice);
    return {probe_width + slices + width,
            slices + (job.options.power_iterations > 0 ? 2 * width : 0)};
  }
  const bool has_first_pass = !job.fixed_rank && !f.spectral && !job.is_thin();
  const auto first_sketch = static_cast<double>(
      has_first_pass ? Sampler<double>::sketch_width(first_sketch_count(job, rank)) : 0);
  const double probes = probe_width * probes_held(job, f);
  return {probes + first_sketch + width, probes + 2 * width};
}

/// The reflectors and Q; B, its copy while it grows, and the result.
Vectors for_sampling(const Job& job, const Footprint& f, Index rank) {
  const auto r = static_cast<double>(rank);
  const Vectors work = working_vectors(job, f, rank);
  return {work.rows + (f.dense ? 2.25 : 1) * r, work.cols + 3 * r, 4 * r * width_at(job, rank)};
}

Vectors for_direct(const Job& job, Index rank) {
  const auto r = static_cast<double>(rank);
  const auto n = static_cast<double>(job.full_rank());
  const auto workers = static_cast<double>(job.backend.workers());
  return {3 * r, 3 * r, (16 + 64 * workers) * n * n};  // Each level of a tree holds 16 triangles.
}

/// The reflectors, the temporaries of a block, and what measures the rounding if that could matter.
Vectors for_deflating(const Job& job, const Footprint& f, Index rank) {
  const double width = width_at(job, rank);
  const auto probes = static_cast<double>(rounding_degrees(job, f.least_tolerance));
  const double measuring = probes > 0 ? probes + std::min(width, 2 * probe_width) : 0;
  return {static_cast<double>(rank) + width + probes + std::max(1.25 * width + 12, measuring),
          4 * width + 2 * probes, 8 * width * width};
}

/// The basis, Q and U; B, V and S V^H; and a small SVD with LAPACK's work areas.
Vectors for_svd(const Job& job, const Footprint& f, Index rank) {
  const Index size = rank == 0 ? 0 : std::min(oversampled(rank), job.full_rank());
  const auto s = static_cast<double>(size);
  const Vectors work = working_vectors(job, f, size);
  Vectors all{work.rows + (f.dense ? 3.25 : 2) * s, work.cols + 3 * s, 16 * s * s};
  if (!f.spectral) return all;
  const auto n = static_cast<double>(job.full_rank());
  const double block = std::min(probe_width, n);
  const double krylov = std::min(lanczos_blocks * block, n);
  all.rows += 4 * block + (job.rows < job.cols ? krylov : 0);
  all.cols += 4 * block + (job.rows < job.cols ? 0 : krylov) + (f.plan == Plan::qb ? s : 0);
  all.entries += 5 * krylov * krylov;
  return all;
}

double in_bytes(const Job& job, const Footprint& f, const Vectors& held, Index rank, bool copy) {
  constexpr double unused_scratch = 1.125;  // A stack skips the end of a chunk that is too small.
  constexpr double smallest_chunks = 1 << 20;
  const auto m = static_cast<double>(f.rows.count);
  const auto n = static_cast<double>(f.cols.count);
  const auto tile = static_cast<double>(tile_entries(job.backend) * job.backend.workers());
  // Workers that share a product's terms each hold a sum of their own.
  const auto workers = static_cast<double>(job.backend.workers());
  const double sums = std::min({least_rows_for_a_worker * workers, m, n}) * workers *
                      static_cast<double>(oversampled(rank));
  const double tiles = (f.dense ? 2 * std::min(tile, m * n) : 0) + (f.centered ? sums : 0);
  // A device also holds a batch of partial sums, and its vendor's work areas, which are no larger.
  const double on_device = job.backend.queue().on_host() ? 0 : 2.0 * most_partial_sums;
  const double entries = held.rows * m + held.cols * n + held.entries + tiles + on_device;
  return (unused_scratch * entries + (copy ? m * n : 0)) * static_cast<double>(f.entry_bytes) +
         smallest_chunks;
}

bool could_deflate(const Footprint& f) {
  return f.dense && f.plan == Plan::qb && !f.spectral &&
         (f.method == Method::automatic || f.method == Method::deflating);
}

double budget_for(const Job& job, double wanted) {
  if (job.options.memory_limit) return static_cast<double>(*job.options.memory_limit);
  if (wanted <= too_little_to_ask) return HUGE_VAL;
  Backend& backend = job.backend;
  const int sharers = backend.processes() != nullptr ? backend.processes()->on_this_node() : 1;
  const auto reusable = static_cast<double>(backend.scratch().bytes() + backend.held().bytes());
  return default_share * (backend.queue().available_bytes(sharers) + reusable);
}

}  // namespace

double Footprint::bytes_with_a_copy(const Job& job, Index rank) const {
  Vectors held = for_deflating(job, *this, rank);
  held.cols += static_cast<double>(rank);
  if (method == Method::deflating) return in_bytes(job, *this, held, rank, true);
  // Sampling comes first, and its probes and sketch are still there.
  const Index sampled = std::min(rank, job.handover_rank());
  held.rows += working_vectors(job, *this, sampled).rows;
  held.cols += 2 * probe_width;
  return std::max(in_bytes(job, *this, held, rank, true),
                  in_bytes(job, *this, for_sampling(job, *this, sampled), rank, copied));
}

double Footprint::bytes(const Job& job, Index rank) const {
  if (plan == Plan::qb_in_place) {
    Vectors held = for_deflating(job, *this, rank);
    if (rows.sharded) held.cols += 2 * static_cast<double>(rank);  // Every process gets all of B.
    return in_bytes(job, *this, held, rank, copied);
  }
  if (plan == Plan::svd || spectral)
    return in_bytes(job, *this, for_svd(job, *this, rank), rank, copied);
  if (method == Method::direct) return in_bytes(job, *this, for_direct(job, rank), rank, copied);
  if (method == Method::deflating) return bytes_with_a_copy(job, rank);
  const double sampling = in_bytes(job, *this, for_sampling(job, *this, rank), rank, copied);
  return could_deflate(*this) ? std::min(sampling, bytes_with_a_copy(job, rank)) : sampling;
}

void fit_to_memory(Job& job, const Footprint& footprint) {
  const double most =
      std::max(footprint.bytes(job, job.limit),
               could_deflate(footprint) ? footprint.bytes_with_a_copy(job, job.limit) : 0);
  const double budget = budget_for(job, most);
  Index fits = most <= budget ? job.limit : job.least;  // What has been found is not given up.
  for (Index too_many = job.limit + 1; too_many - fits > 1;) {
    const Index middle = (fits + too_many) / 2;
    (footprint.bytes(job, middle) <= budget ? fits : too_many) = middle;
  }
  const bool copy_fits = footprint.bytes_with_a_copy(job, fits) <= budget;
  std::array<double, 2> worst{-static_cast<double>(fits), copy_fits ? 0.0 : 1.0};
  if (Processes* const processes = job.backend.processes())
    processes->maximum(worst.data(), worst.size());
  fits = static_cast<Index>(-worst[0]);
  job.short_of_memory = job.short_of_memory || fits < job.limit;
  job.limit = fits;
  job.may_deflate =
      could_deflate(footprint) && (worst[1] == 0 || footprint.method == Method::deflating);
}

// The ranks that it takes the squared error to fall by a factor of e are taken to change at a
// steady rate. That rate is -1 for a flat spectrum, 0 for a geometric one, and positive for a power
// law.
Index forecast_rank(const std::vector<double>& squared_errors, double goal, Index full_rank) {
  const Index found = static_cast<Index>(squared_errors.size()) - 1;
  const Index window = found / 4;
  if (window == 0) return std::min(oversampled(2 * std::max<Index>(found, 0)), full_rank);
  const Index last = found - window;  // The end of a basis does less than it would in a larger one.
  const auto span = static_cast<double>(window);
  const auto e_folding = [&](Index end) {
    return span / std::log(squared_errors[end - window] / squared_errors[end]);
  };
  const double seen = std::clamp((e_folding(last) - e_folding(last - window)) / span, -1.0, 2.0);
  constexpr double chance = 3;  // A smaller change between the windows may be only scatter.
  const double rate = std::abs(seen) * span < chance ? 0 : seen;
  const double now = e_folding(last) + rate * span / 2;
  const double foldings = std::log(squared_errors[last] / goal);
  const double more = now * (rate == 0 ? foldings : std::expm1(rate * foldings) / rate);
  if (!(more < static_cast<double>(full_rank - last))) return full_rank;
  return last + 1 + static_cast<Index>(std::max(more, 0.0));
}

}  // namespace rangeholder::detail
