#include "cli/columns.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/exact_sum.hpp"

namespace rangeholder::cli {
namespace {

/// Calls visit(own[k], k, x, remainder) for each real number x of the entries from `first` up to
/// `end`. k counts columns as a mean does.
template <class Real, class T, class Visit>
void visit_entries(const StoredMatrix& matrix, Index first, Index end, T* own, const Visit& visit) {
  const MatrixHeader& header = matrix.header;
  const Index parts = parts_of(matrix.precision.type);
  Real* const values = matrix.data<Real>();
  const bool exact = matrix.remainders.size() == 0;
  const Index run = header.row_major ? header.cols : header.rows;
  for (Index p = first; p < end;) {
    const Index line = p / run;
    const Index stop = std::min(end, (line + 1) * run);
    if (header.row_major && !header.sparse && exact) {  // This loop is vectorised.
      Real* const row = values + line * run * parts;
      const Index last = (stop - line * run) * parts;
      for (Index k = (p - line * run) * parts; k < last; ++k) visit(own[k], k, row[k], 0.0);
      p = stop;
    }
    for (; p < stop; ++p) {
      const Index dense_column = header.row_major ? p - line * run : line;
      const Index k = parts * (header.sparse ? matrix.columns[p] : dense_column);
      visit(own[k], k, values[p * parts], exact ? 0 : matrix.remainders[p]);
      if (parts == 2) visit(own[k + 1], k + 1, values[2 * p + 1], 0.0);
    }
  }
}

/// Visits all of the entries. Each worker has its own array of `initial`, and this returns those.
template <class Real, class T, class Visit>
std::vector<std::vector<T>> visit_parts(const StoredMatrix& matrix, const Workers& workers,
                                        const T& initial, const Visit& visit) {
  const Index cols = matrix.header.cols;
  constexpr Index entries_a_column = 8;  // With fewer, a worker's array is not worth its memory.
  const Workers alone;
  const Workers& team =
      matrix.entries() > entries_a_column * cols * workers.count ? workers : alone;
  std::vector<std::vector<T>> all(team.count,
                                  std::vector<T>(cols * parts_of(matrix.precision.type), initial));
  team.share(matrix.entries(), [&](int worker, Index first, Index end) {
    visit_entries<Real>(matrix, first, end, all[worker].data(), visit);
  });
  return all;
}

/// Combines the workers' arrays by join(sum, other).
template <class T, class Join>
std::vector<T> joined_by(std::vector<std::vector<T>> all, const Join& join) {
  for (std::size_t worker = 1; worker < all.size(); ++worker) {
    for (std::size_t k = 0; k < all[0].size(); ++k) join(all[0][k], all[worker][k]);
  }
  return std::move(all[0]);
}

void add_to(double& sum, double other) { sum += other; }

/// For each column, the number of zeros that are not stored.
std::vector<Index> gaps_in_columns(const StoredMatrix& matrix) {
  std::vector<Index> gaps(matrix.header.cols, matrix.header.sparse ? matrix.header.rows : 0);
  for (const std::int32_t column : matrix.columns) --gaps[column];
  return gaps;
}

/// The means before they are rounded to Real.
template <class Real>
std::vector<double> exact_means(const StoredMatrix& matrix, const Workers& workers) {
  std::vector<double> means;
  // No sum can overflow at the second scale, but tiny entries would lose digits there.
  for (const double scale : {1.0, 1.0 / (max_file_extent + 1)}) {
    const auto add = [scale](CompensatedSum& sum, Index /*k*/, Real x, double remainder) {
      sum.add(scale * x, scale * remainder);
    };
    means.clear();
    for (const CompensatedSum& sum :
         joined_by(visit_parts<Real>(matrix, workers, CompensatedSum(), add),
                   [](CompensatedSum& a, const CompensatedSum& b) { a.add(b); })) {
      means.push_back(sum.divided_by(scale * static_cast<double>(matrix.header.rows)));
    }
    if (std::all_of(means.begin(), means.end(), [](double x) { return std::isfinite(x); })) break;
  }
  return means;
}

/// The root of the mean square of x - mean, for each column as a mean counts them.
template <class Real>
std::vector<double> deviations(const StoredMatrix& matrix, const std::vector<double>& mean,
                               const Workers& workers) {
  const auto keep_larger = [](double& most, double x) { most = std::max(most, x); };
  // In units of its largest term, no square overflows and none that matters underflows.
  std::vector<double> unit =
      joined_by(visit_parts<Real>(matrix, workers, std::numeric_limits<double>::min(),
                                  [&](double& most, Index k, Real x, double remainder) {
                                    keep_larger(most, std::abs(x - mean[k] + remainder));
                                  }),
                keep_larger);
  const std::vector<Index> gaps = gaps_in_columns(matrix);
  const auto gaps_at = [&](std::size_t k) {
    return static_cast<double>(gaps[k / parts_of(matrix.precision.type)]);
  };
  for (std::size_t k = 0; k < unit.size(); ++k) {
    if (gaps_at(k) > 0) keep_larger(unit[k], std::abs(mean[k]));
  }
  std::vector<double> found =
      joined_by(visit_parts<Real>(matrix, workers, 0.0,
                                  [&](double& sum, Index k, Real x, double remainder) {
                                    const double term = (x - mean[k] + remainder) / unit[k];
                                    sum += term * term;
                                  }),
                add_to);
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (gaps_at(k) > 0) found[k] += gaps_at(k) * std::pow(mean[k] / unit[k], 2);
    found[k] = unit[k] * std::sqrt(found[k] / static_cast<double>(matrix.header.rows));
  }
  return found;
}

/// The modulus for a column, of numbers that count columns as a mean does.
double modulus(const std::vector<double>& numbers, Index column, Index parts) {
  return parts == 1 ? std::abs(numbers[column])
                    : std::hypot(numbers[2 * column], numbers[2 * column + 1]);
}

template <class Real>
Standardization find_in(const StoredMatrix& matrix, bool with_scale, const Workers& workers) {
  constexpr double largest = std::numeric_limits<Real>::max();
  Standardization map{exact_means<Real>(matrix, workers), {}};
  double squared_rounding = 0;
  for (double& mean : map.mean) {
    const auto rounded = static_cast<Real>(std::clamp(mean, -largest, largest));
    squared_rounding += std::pow(mean - rounded, 2);
    mean = rounded;
  }
  const bool has_wide_integers = matrix.remainders.size() > 0;
  if (!with_scale && !has_wide_integers) return map;

  const std::vector<double> spread = deviations<Real>(matrix, map.mean, workers);
  double squared_spread = 0;
  for (const double deviation : spread) squared_spread += deviation * deviation;
  // The means' rounding is at most half of the squared norm if the type holds every entry. Well
  // past that, the factors would describe the rounding rather than the data.
  constexpr double largest_share = 0.75;
  if (has_wide_integers && squared_rounding > largest_share * squared_spread) {
    refuse("its means are so large that ", to_string(matrix.precision.type),
           " rounds them by more than the entries vary; use a wider --type");
  }
  // Values that were meant to be equal, such as 0.1 + 0.2 and 0.3, differ by about this share.
  constexpr double rounding_share = 2 * std::numeric_limits<double>::epsilon();
  const Index parts = parts_of(matrix.precision.type);
  for (Index j = 0; with_scale && j < matrix.header.cols; ++j) {
    const auto scale = static_cast<Real>(std::min(modulus(spread, j, parts), largest));
    map.scale.push_back(scale > rounding_share * modulus(map.mean, j, parts) ? scale : 1);
  }
  return map;
}

template <class Real>
std::vector<double> standardize_in(StoredMatrix& matrix, const Standardization& map,
                                   const Workers& workers) {
  const Index parts = parts_of(matrix.precision.type);
  const std::vector<Index> gaps = gaps_in_columns(matrix);
  std::vector<double> shift = map.mean;
  std::vector<double> scale(shift.size(), 1);
  std::vector<double> left(shift.size(), 0);
  double squared_loss = 0;
  for (std::size_t k = 0; k < shift.size(); ++k) {
    if (!map.scale.empty()) scale[k] = map.scale[k / parts];
    const bool full = gaps[k / parts] == 0;
    if (!full) left[k] = std::exchange(shift[k], 0) / scale[k];
    // This is the part of the rounding to the type that centring magnifies.
    const double rounding = std::numeric_limits<Real>::epsilon() / 2 *
                            std::sqrt(static_cast<double>(matrix.header.rows)) *
                            std::abs(map.mean[k]) / scale[k];
    squared_loss += std::pow(std::min(rounding, matrix.loss / scale[k]), 2);
  }
  if (!map.scale.empty()) matrix.loss = std::sqrt(squared_loss);
  if (map.scale.empty()) {
    visit_parts<Real>(matrix, workers, char{},
                      [&](char /*own*/, Index k, Real& x, double remainder) {
                        x = static_cast<Real>(x - shift[k] + remainder);
                      });
  } else {
    visit_parts<Real>(matrix, workers, char{},
                      [&](char /*own*/, Index k, Real& x, double remainder) {
                        x = static_cast<Real>((x - shift[k] + remainder) / scale[k]);
                      });
  }
  matrix.remainders = {};
  return left;
}

}  // namespace

Standardization find_standardization(const StoredMatrix& matrix, bool with_scale,
                                     const Workers& workers) {
  return with_real(matrix.precision.type,
                   [&](auto real) { return find_in<decltype(real)>(matrix, with_scale, workers); });
}

std::vector<double> standardize(StoredMatrix& matrix, const Standardization& map,
                                const Workers& workers) {
  return with_real(matrix.precision.type,
                   [&](auto real) { return standardize_in<decltype(real)>(matrix, map, workers); });
}

}  // namespace rangeholder::cli
