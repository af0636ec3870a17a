#pragma once

#include "dense/panel_qr.hpp"
#include "dense/small_svd.hpp"
#include "dense/tiles.hpp"

namespace rangeholder::detail {

/// The pivots of a QR factorisation of Y^H with column pivoting: each is the row of Y that is
/// furthest from the span of the earlier ones.
///
/// As in LAPACK's geqp3, the distances are updated by subtraction. Once that has left only a few
/// digits, Y is replaced by its part outside that span, which has fewer columns.
template <class Scalar>
class RowPivots {
 public:
  /// Y is column-major with a norm near 1, and is overwritten. Its rows may be sharded. `room` has
  /// a row for each of Y's columns, and a column for each pivot that may be added.
  RowPivots(Backend& backend, Ref<Scalar> Y, Ref<Scalar> room)
      : backend_(backend),
        Y_(Y),
        Q_(room),
        squares_(own_squares(Y)),
        noise_(squares_),
        measured_(furthest().square) {
    for (double& square : noise_) square *= std::pow(pivot_noise * epsilon<Scalar>, 2);
  }

  const std::vector<Index>& rows() const { return rows_; }
  Index size() const { return static_cast<Index>(rows_.size()); }
  Index room() const { return Q_.cols() - known_; }

  /// Adds the next pivot if its squared distance is over `least`, and returns whether it did.
  bool add(double least) {
    const Scratch::Frame frame(backend_.scratch());
    const Pivot pivot = best(least);
    if (!(pivot.square > least)) return false;
    const auto q = next(1);
    kernels().conjugate(Y_.row_range(pivot.row, pivot.row + 1).transposed(), q);
    for (int pass = 0; pass < 2; ++pass) remove_known_directions(q);
    const double square = sum_squares(backend_, q, 1);
    if (!(square > least)) return false;
    scale_rows(backend_, {1 / std::sqrt(square)}, q.transposed());
    take_in({pivot.row});
    return true;
  }

  /// Adds a block of pivots in one pass over Y, which must not be sharded. Each is the best of a
  /// few candidates, and nearly as far as the furthest row. Returns false if all are only rounding.
  bool add_block() {
    const Scratch::Frame frame(backend_.scratch());
    const Pivot first = best(0);
    if (!(first.square > 0)) return false;
    const std::vector<Index> candidates = furthest_of_each_stretch();
    const auto Z = take_rows(candidates);
    subtract_product(backend_, take_product(backend_, Z, known()), adjoint(known()), Z);
    const int exponent = std::ilogb(first.square) / 2;
    kernels().rescale(Z, -exponent, Z);
    RowPivots among(backend_, Z, next(std::min(room(), Z.rows())));
    const double least = std::min(backend_.tuning().pivot_share, 0.99) *
                         std::min(among.measured_, std::ldexp(first.square, -2 * exponent));
    while (among.room() > 0 && among.add(least)) {
    }
    if (among.size() == 0) return false;
    std::vector<Index> chosen;
    for (const Index i : among.rows()) chosen.push_back(candidates[i]);
    remove_known_directions(next(among.size()));
    take_in(chosen);
    return true;
  }

  /// Makes these the first pivots, of a Y that is not sharded.
  void start_with(const std::vector<Index>& chosen) {
    if (chosen.empty()) return;
    const Scratch::Frame frame(backend_.scratch());
    const auto rows = take_rows(chosen);
    kernels().conjugate(rows.transposed(), next(rows.rows()));
    count_in(chosen);
    deflate();
  }

 private:
  struct Pivot {
    Index row;
    double square;
  };
  static constexpr double taken = -1;

  Kernels<Scalar>& kernels() const { return backend_.kernels<Scalar>(); }

  Ref<Scalar> known() const { return Q_.col_range(0, known_); }
  Ref<Scalar> next(Index count) const { return Q_.col_range(known_, known_ + count); }

  std::vector<double> own_squares(ConstRef<Scalar> X) const {
    const Backend::Joined alone(backend_, nullptr);
    return row_squares(backend_, X.local(), 1);
  }

  Ref<Scalar> take_rows(const std::vector<Index>& rows) const {
    const auto Z = backend_.scratch().take<Scalar>(static_cast<Index>(rows.size()), Y_.cols());
    kernels().gather_rows(take_uploaded<Index>(backend_, rows), Y_, Z);
    return Z;
  }

  void remove_known_directions(Ref<Scalar> X) const {
    subtract_product(backend_, known(), take_product(backend_, adjoint(known()), X), X);
  }

  /// The first of the rows that are furthest, on any process.
  Pivot furthest() const {
    const auto own = std::max_element(squares_.begin(), squares_.end());
    Pivot pivot{Y_.row_axis().first + (own - squares_.begin()), squares_.empty() ? taken : *own};
    if (!Y_.sharded()) return pivot;
    double largest = pivot.square;
    backend_.processes()->maximum(&largest, 1);
    double less_row = pivot.square == largest ? -static_cast<double>(pivot.row) : -HUGE_VAL;
    backend_.processes()->maximum(&less_row, 1);
    return {static_cast<Index>(-less_row), largest};
  }

  Pivot best(double least) {
    const Pivot pivot = furthest();
    constexpr double few_digits = 2000;  // In eps. Rounding then moves a square by a percent or so.
    if (std::max(pivot.square, least) >= few_digits * epsilon<Scalar> * measured_) return pivot;
    deflate();
    return furthest();
  }

  /// Neighbouring rows are often alike, so the furthest rows of all would give few pivots.
  std::vector<Index> furthest_of_each_stretch() const {
    const Tuning& t = backend_.tuning();
    const Index count = std::min(
        {t.pivot_candidates, std::max(Y_.rows() / t.pivot_stretch, t.first_block), Y_.rows()});
    std::vector<Index> rows;
    for (Index s = 0; s < count; ++s) {
      const auto row = std::max_element(squares_.begin() + Y_.rows() * s / count,
                                        squares_.begin() + Y_.rows() * (s + 1) / count);
      if (*row > 0) rows.push_back(row - squares_.begin());
    }
    return rows;
  }

  /// Counts in pivots whose directions are the next in Q.
  void count_in(const std::vector<Index>& chosen) {
    rows_.insert(rows_.end(), chosen.begin(), chosen.end());
    known_ += static_cast<Index>(chosen.size());
    for (const Index row : chosen) {
      const Index own = row - Y_.row_axis().first;
      if (own >= 0 && own < Y_.row_axis().count) squares_[own] = taken;
    }
  }

  /// The same, and subtracts those directions, which must be orthonormal, from the distances.
  void take_in(const std::vector<Index>& chosen) {
    const std::vector<double> parts =
        own_squares(take_product(backend_, Y_, next(static_cast<Index>(chosen.size()))));
    count_in(chosen);
    for (std::size_t i = 0; i < parts.size(); ++i) set_square(i, squares_[i] - parts[i]);
  }

  /// Takes Y into the coordinates of what is orthogonal to the known directions, and measures it.
  void deflate() {
    if (known_ == 0) return;
    const Scratch::Frame frame(backend_.scratch());
    const Index width = Y_.cols() - known_;
    const auto I = backend_.scratch().take<Scalar>(Y_.cols(), width);
    const auto complement = take_like(backend_, I);
    kernels().identity(known_, I);
    PanelQr<Scalar>(backend_, known()).times(I, complement);
    multiply_in_place<Scalar>(backend_, Y_, complement);
    Y_ = Y_.col_range(0, width);
    Q_ = Q_.block(0, 0, width, room());
    known_ = 0;
    const std::vector<double> left = own_squares(Y_);
    for (std::size_t i = 0; i < left.size(); ++i) set_square(i, left[i]);
    measured_ = furthest().square;
  }

  void set_square(std::size_t i, double square) {
    if (squares_[i] != taken) squares_[i] = square > noise_[i] ? square : 0;
  }

  Backend& backend_;
  Ref<Scalar> Y_;
  Ref<Scalar> Q_;  // Its first columns are the directions of the pivots since Y was last replaced.
  Index known_ = 0;  // There are so many.
  std::vector<Index> rows_;
  std::vector<double> squares_;  // The squared distance of each row that this process has.
  std::vector<double> noise_;    // Under these, a distance is only rounding.
  double measured_;              // The largest squared distance when they were last found anew.
};

}  // namespace rangeholder::detail
