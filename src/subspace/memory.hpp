#pragma once

#include <array>

#include "subspace/column_order.hpp"
#include "subspace/costs.hpp"

namespace rangeholder::detail {

/// The memory that a call needs on this process, as a function of its rank. A limit on memory
/// becomes a limit on the rank before anything is allocated, so no method has to stop half way.
template <class Scalar>
class MemoryModel {
 public:
  /// `problem.A` must still be the user's matrix. `copied` says that it will be copied first.
  MemoryModel(const Problem<Scalar>& problem, const Plan<Scalar>& plan, bool copied)
      : problem_(problem),
        task_(plan.task),
        method_(plan.automatic ? plan.last_resort : plan.method),
        could_deflate_(plan.may_deflate),
        copied_(copied) {}

  /// An upper estimate of the peak, for a result of at most this rank.
  double bytes(Index rank) const {
    if (task_ == Task::qb_in_place) {
      Vectors held = for_deflating(rank);
      // Every process gets all of B.
      if (problem_.A.rows.sharded) held.cols += 2 * static_cast<double>(rank);
      return in_bytes(held, rank, copied_);
    }
    if (method_ == Method::krylov) return bytes_for_krylov(krylov_depth(tuning_, rank), rank);
    if (method_ == Method::gram ||
        (method_ == Method::direct && (task_ == Task::svd || goal_.spectral())))
      return bytes_for_all_values(method_, rank);
    if (task_ == Task::svd || goal_.spectral()) return in_bytes(for_svd(rank), rank, copied_);
    if (method_ == Method::direct) return in_bytes(for_direct(rank), rank, copied_);
    if (method_ == Method::deflating) return bytes_with_a_copy(rank);
    const double sampling = in_bytes(for_sampling(rank), rank, copied_);
    return could_deflate_ ? std::min(sampling, bytes_with_a_copy(rank)) : sampling;
  }

  /// Lowers `goal.most_rank` to what fits on every process, and forbids the methods that do not
  /// fit.
  void fit(Goal& goal, Plan<Scalar>& plan) const {
    const Index n = problem_.full_rank();
    const bool may_krylov = plan.krylov_room > 0 || method_ == Method::krylov;
    const double most =
        std::max({bytes(goal.most_rank), could_deflate_ ? bytes_with_a_copy(goal.most_rank) : 0,
                  plan.may_gram ? bytes_for_all_values(Method::gram, goal.most_rank) : 0,
                  plan.may_direct ? bytes_for_all_values(Method::direct, goal.most_rank) : 0,
                  may_krylov ? bytes_for_krylov(n, goal.most_rank) : 0});
    const double budget = budget_for(most);
    const auto largest = [&](Index least, Index limit, const auto& bytes_at) {
      Index fits = most <= budget ? limit : least;
      for (Index too_many = limit + 1; too_many - fits > 1;) {
        const Index middle = (fits + too_many) / 2;
        (bytes_at(middle) <= budget ? fits : too_many) = middle;
      }
      return fits;
    };
    const Index rank = largest(goal.least_rank, goal.most_rank, [&](Index r) { return bytes(r); });
    const Index room =
        largest(0, n, [&](Index size) { return bytes_for_krylov(size, std::min(size, rank)); });
    const auto over = [&](double wanted) { return wanted <= budget ? 0.0 : 1.0; };
    std::array<double, 5> worst{-static_cast<double>(rank), -static_cast<double>(room),
                                over(bytes_with_a_copy(rank)),
                                over(bytes_for_all_values(Method::gram, rank)),
                                over(bytes_for_all_values(Method::direct, rank))};
    problem_.backend.maximum(worst.data(), worst.size());
    const auto [less_rank, less_room, no_copy, no_gram, no_direct] = worst;
    goal.short_of_memory = goal.short_of_memory || static_cast<Index>(-less_rank) < goal.most_rank;
    goal.most_rank = static_cast<Index>(-less_rank);
    plan.may_deflate = could_deflate_ && no_copy == 0;
    plan.may_gram = plan.may_gram && no_gram == 0;
    plan.may_direct = plan.may_direct && no_direct == 0;
    plan.krylov_room = may_krylov ? static_cast<Index>(-less_room) : 0;
    if (plan.automatic && !first_choice_fits(plan)) plan.method = plan.last_resort;
  }

  void count_a_copy() { copied_ = true; }

 private:
  /// How many vectors a method holds of A's rows and of its columns, and how many other entries.
  struct Vectors {
    double rows;
    double cols;
    double entries = 0;
  };

  static constexpr double probe_width = probe_degrees;

  /// On its way to a tolerance, Lanczos hands over by itself if it runs out of room.
  bool first_choice_fits(const Plan<Scalar>& plan) const {
    if (plan.method == Method::gram) return plan.may_gram;
    if (plan.method == Method::direct) return plan.may_direct;
    const Index depth = krylov_depth(tuning_, goal_.fixed_rank() ? goal_.most_rank : 0);
    return plan.method != Method::krylov ||
           plan.krylov_room >= std::min(problem_.full_rank(), depth);
  }

  double budget_for(double wanted) const {
    constexpr double default_share = 0.8;  // The rest is for the caller, BLAS and other programs.
    if (problem_.options.memory_limit) return static_cast<double>(*problem_.options.memory_limit);
    if (wanted <= too_little_to_ask) return HUGE_VAL;
    Backend& backend = problem_.backend;
    const auto reusable = static_cast<double>(backend.scratch().bytes() + backend.held().bytes());
    return default_share * (backend.available_bytes() + reusable);
  }

  double width_at(Index rank) const {
    return static_cast<double>(
        std::min(rank, std::max(tuning_.widest_block, problem_.options.block_size)));
  }

  /// How many probes of a dense A are held at once: from the first pass, for a bound, for the
  /// running estimate, and for the check.
  double probes_held() const {
    if (goal_.spectral()) return 0;
    const bool is_qb = task_ == Task::qb;
    const double estimate = !goal_.fixed_rank() || (problem_.options.on_block && is_qb) ? 1 : 0;
    if (problem_.is_thin()) return is_qb ? estimate : 0;
    if (goal_.fixed_rank()) return 1 + estimate;
    return is_qb ? 4 : 2;
  }

  /// Samples, their probes, and the temporaries of a block. An operator meets them in slices.
  Vectors working_vectors(Index rank) const {
    const double width = width_at(rank);
    if (!problem_.A.dense) {
      const double slices = 3 * static_cast<double>(problem_.slice_width());
      return {probe_width + slices + width,
              slices + (problem_.options.power_iterations > 0 ? 2 * width : 0)};
    }
    const bool has_first_pass = !goal_.fixed_rank() && !goal_.spectral() && !problem_.is_thin();
    const Index sketch = Sampler<Scalar>::sketch_width(tuning_, first_sketch_count(problem_, rank));
    const double probes = probe_width * probes_held();
    return {probes + static_cast<double>(has_first_pass ? sketch : 0) + width, probes + 2 * width};
  }

  /// The reflectors and Q; B, its copy while it grows, and the result.
  Vectors for_sampling(Index rank) const {
    const auto r = static_cast<double>(rank);
    const Vectors work = working_vectors(rank);
    Vectors held{work.rows + (problem_.A.dense ? 1 + sketch_ : 1) * r, work.cols + 3 * r,
                 4 * r * width_at(rank)};
    if (problem_.structure != Structure::columns || rank == 0) return held;
    // Pivoting has a sketch of the rows, its directions and candidates. Checking has the columns.
    const auto width = static_cast<double>(row_sketch_width(problem_, rank));
    held.rows += r + (problem_.A.dense ? 0 : std::min(width, 2 * r));
    held.cols += width + r;
    held.entries += width * (4 * r + 2 * static_cast<double>(tuning_.pivot_candidates)) + 2 * r * r;
    return held;
  }

  /// The same, and for each worker four levels of stacked triangles.
  Vectors for_direct(Index rank) const {
    const auto r = static_cast<double>(rank);
    const auto n = static_cast<double>(problem_.full_rank());
    return {3 * r, 3 * r, compiled::stacked_triangles * (1 + 4 * workers_) * n * n};
  }

  /// The reflectors, the temporaries of a block, and the probe of the rounding if it could matter.
  Vectors for_deflating(Index rank) const {
    const double width = width_at(rank);
    const double least_tolerance = goal_.absolute() ? 0 : goal_.target.tolerance / 2;
    const auto probes = static_cast<double>(
        problem_.rounding.deflating_probe_degrees(least_tolerance, goal_.fixed_rank()));
    const double measuring = probes > 0 ? probes + std::min<double>(width, columns_to_form) : 0;
    return {static_cast<double>(rank) + width + probes + std::max(sketch_ * width + 12, measuring),
            4 * width + 2 * probes, 8 * width * width};
  }

  /// The basis, Q and U; B, V and S V^H; and a small SVD with LAPACK's work areas.
  Vectors for_svd(Index rank) const {
    const Index n = problem_.full_rank();
    const Index size = rank == 0 ? 0 : std::min(tuning_.oversampled(rank), n);
    const auto s = static_cast<double>(size);
    const Vectors work = working_vectors(size);
    return with_spectral_check(
        {work.rows + (problem_.A.dense ? 2 + sketch_ : 2) * s, work.cols + 3 * s, 16 * s * s}, s);
  }

  Vectors with_spectral_check(Vectors all, double rank) const {
    if (!goal_.spectral()) return all;
    const Index n = problem_.full_rank();
    const auto block = static_cast<double>(std::min(lanczos_starts, n));
    const auto krylov =
        static_cast<double>(std::min((most_lanczos_blocks + 1) * lanczos_starts, n));
    const bool wide = !problem_.is_tall();
    all.rows += 4 * block + (wide ? krylov : 0);
    all.cols += 4 * block + (wide ? 0 : krylov) + (task_ == Task::qb ? rank : 0);
    all.entries += 5 * krylov * krylov;
    return all;
  }

  /// For `gram` and `direct`, which may follow sampling. Beside the vendor's work areas, one holds
  /// each worker's sums and tile, and the other a copy of A.
  double bytes_for_all_values(Method method, Index rank) const {
    const auto n = static_cast<double>(problem_.full_rank());
    const auto entries =
        static_cast<double>(problem_.A.rows.count) * static_cast<double>(problem_.A.cols.count);
    const double workers = std::clamp(entries / std::max(n * n, 1.0), 1.0, workers_);
    Vectors held = for_svd(rank);
    if (rank == 0) return in_bytes(held, rank, copied_);
    held.entries += partial_sums(n);
    held.entries += 22 * n * n;  // The portable provider's SVD, which is in double, takes the most.
    const Processes* const processes = problem_.backend.processes();
    if (method == Method::gram) {
      held.entries += 4 * workers * n * n + std::min(entries, workers * longest_plain_sum * n);
    } else if (processes == nullptr) {
      held.entries += entries;
    } else {  // TSQR copies the rows again, and keeps each level of its tree.
      held.entries += 2 * entries + 7 * std::ceil(std::log2(processes->count())) * n * n;
    }
    return in_bytes(held, rank, copied_);
  }

  /// Beside what sampling may have left: the basis with blocks to spare, the factors and their
  /// copies, the projection as it grows, its eigenproblem in double, and each worker's panel and
  /// sums.
  double bytes_for_krylov(Index columns, Index rank) const {
    if (rank == 0) return in_bytes(for_svd(0), 0, copied_);
    const Index n = problem_.full_rank();
    const auto size = static_cast<double>(std::min(columns + 2 * tuning_.lanczos_block, n));
    const auto r = static_cast<double>(rank);
    const Vectors work = working_vectors(rank);
    Vectors held{work.rows + 3 * r, work.cols + 3 * r, 32 * size * size};
    double& short_side = problem_.is_tall() ? held.cols : held.rows;
    short_side += size + static_cast<double>(std::min(columns, n)) / 2;
    if (problem_.A.dense) {
      const Index panel = centered_ ? tuning_.column_major_panel_rows : 0;
      short_side += workers_ * static_cast<double>(panel + 4 * tuning_.krylov_block);
    }
    return in_bytes(with_spectral_check(held, r), rank, copied_);
  }

  /// For a `qb` that goes on by deflating a copy of A.
  double bytes_with_a_copy(Index rank) const {
    Vectors held = for_deflating(rank);
    held.cols += static_cast<double>(rank);
    if (method_ == Method::deflating) return in_bytes(held, rank, true);
    // Sampling comes first, and its probes and sketch are still there.
    const Index sampled = std::min(rank, problem_.handover_rank());
    held.rows += working_vectors(sampled).rows;
    held.cols += 2 * probe_width;
    return std::max(in_bytes(held, rank, true), in_bytes(for_sampling(sampled), rank, copied_));
  }

  /// For Gram panels: a block in double, the room that they leave in blocks, and small squares. For
  /// sampling ahead of need: the samples, and a block of reflectors with those that it outgrew.
  double for_panels(Index rank) const {
    const Index size = task_ == Task::svd || goal_.spectral() ? tuning_.oversampled(rank) : rank;
    const auto m = static_cast<double>(problem_.A.rows.count);
    const double width = width_at(size);
    const Index least = tuning_.least_gram_width(problem_.A.rows.sharded, is_single<Scalar>);
    // An operator's slices have left room for the block.
    const double slices = problem_.A.dense ? 0 : 3 * static_cast<double>(problem_.slice_width());
    const double widened = is_single<Scalar> ? std::max(2 * width - slices, 0.0) : 0;
    const double gram =
        (widened + static_cast<double>(size) / 8) * m + (12 + 4 * workers_) * width * width;
    const Index spare = tuning_.spare_entries / std::max<Index>(problem_.long_side().size, 1);
    const auto ahead = static_cast<double>(task_ == Task::qb_in_place ? 0 : std::min(size, spare));
    const double copies = problem_.A.dense && size > tuning_.first_sketch ? 3 : 2;
    return rank == 0
               ? 0
               : (width >= static_cast<double>(least) ? gram : 0) +
                     ahead * (copies * m + static_cast<double>(problem_.A.cols.count) + 5 * ahead);
  }

  /// What a GPU's product takes for its partial sums, where one side of its result is `width`.
  double partial_sums(double width) const {
    if (problem_.backend.queue().on_host()) return 0;
    const auto m = static_cast<double>(problem_.A.rows.count);
    const auto n = static_cast<double>(problem_.A.cols.count);
    const double other = problem_.A.dense ? std::min(m, n) : width;
    const double per_term = std::max(width * std::max(other, width) / longest_plain_sum,
                                     double{compiled::small_result} / short_plain_sum);
    return std::min(2 * per_term * std::max(m, n), 2 * static_cast<double>(tuning_.partial_sums));
  }

  /// A GPU's solver has work areas. Its sparse product has sums, and a packed copy of some columns.
  double for_device(Index rank) const {
    constexpr double work_areas = 1 << 22;
    if (problem_.backend.queue().on_host()) return 0;
    const auto nonzeros = problem_.A.nonzeros;
    const auto longer = static_cast<double>(std::max(problem_.A.rows.count, problem_.A.cols.count));
    return work_areas + partial_sums(static_cast<double>(tuning_.oversampled(rank)) + probe_width) +
           (nonzeros ? static_cast<double>(*nonzeros) + probe_width * longer : 0);
  }

  double in_bytes(const Vectors& held, Index rank, bool copy) const {
    constexpr double unused_scratch = 1.125;  // A stack skips the end of a chunk that is too small.
    constexpr double smallest_chunks = 1 << 20;
    const auto m = static_cast<double>(problem_.A.rows.count);
    const auto n = static_cast<double>(problem_.A.cols.count);
    const double tile =
        static_cast<double>(std::max(tuning_.tile_entries, tuning_.panel_entries)) * workers_;
    // Workers that share a product's terms each hold a sum of their own.
    const double sums = std::min({static_cast<double>(tuning_.worker_rows) * workers_, m, n}) *
                        workers_ * static_cast<double>(tuning_.oversampled(rank));
    const double size = static_cast<double>(tuning_.oversampled(rank)) + probe_width;
    const double result = size * (problem_.A.dense ? std::max(std::min(m, n), size) : size);
    const double shared =
        workers_ > 1 && rank > 0
            ? 3 * std::min(workers_ * result, static_cast<double>(tuning_.partial_sums))
            : 0;
    const double tiles_held = centered_ ? 2 : 1.25;  // The rest is for the sums of its squares.
    const double tiles = (problem_.A.dense ? tiles_held * std::min(tile, m * n) : 0) +
                         (centered_ ? sums : 0) + shared;
    const double entries =
        held.rows * m + held.cols * n + held.entries + tiles + for_panels(rank) + for_device(rank);
    return (unused_scratch * entries + (copy ? m * n : 0)) * sizeof(Scalar) + smallest_chunks;
  }

  const Problem<Scalar>& problem_;
  Task task_;
  Method method_;
  bool could_deflate_;
  bool copied_;
  const Goal& goal_ = problem_.goal;
  const Tuning& tuning_ = problem_.tuning();
  // A sketch has this many columns for each sample, and later Q takes its room.
  double sketch_ = std::max(1.25, 100 / static_cast<double>(tuning_.sketch_percent));
  bool centered_ = problem_.A.dense && problem_.A.dense->centered();
  double workers_ = static_cast<double>(problem_.backend.workers());
};

}  // namespace rangeholder::detail
