#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <rangeholder/detail/reflectors.hpp>

#include "backend/backend.hpp"

namespace rangeholder::detail {

/// Chooses between Gram panels and Householder's as a basis grows by samples, and runs the former.
///
/// A Gram panel may keep fewer columns than it is given, and only the device knows how many. The
/// rest become reflectors that change nothing, so later work can be enqueued at once, and `settle`
/// can share its wait with the caller's other numbers.
template <class Scalar>
class GramPanels {
 public:
  /// The norm of a sample is about `size`, or less.
  GramPanels(Backend& backend, Reflectors<Scalar>& basis, Magnitude size)
      : backend_(backend), basis_(basis), shift_(shift_for_squares<Real<Scalar>>(size)) {}

  /// Whether the next block is to have a Gram panel. Call it once for each block.
  bool takes_next(Index width) {
    const bool sharded = basis_.row_axis().sharded;
    // Copies of a matrix that is not sharded may differ, so one process factors those for all.
    if (backend_.processes() != nullptr && !sharded) return false;
    const bool pays = width >= backend_.tuning().least_gram_width(sharded, is_single<Scalar>) &&
                      width <= compiled::team_side;
    return pays && --pause_ < 0;
  }

  /// The least share of its norm that a column must keep, if the panel's columns of Q may miss the
  /// span of the samples by much less than `share` of their norm.
  double least_for(double share) const {
    const Tuning& t = backend_.tuning();
    const double floor = std::max(t.gram_least, t.gram_least_eps * epsilon<Scalar>);
    return std::max(std::min(t.gram_loss / share, t.gram_most), floor);
  }

  /// Factors the staged columns. R is as in Reflectors::factor_staged.
  void factor(Index width, double least, Ref<Scalar> R = {}) {
    enqueue([&](Ref<double> kept) {
      basis_.factor_staged_by_gram(backend_, width, shift_, least, kept, R);
    });
  }

  /// The same on the second queue, beside work that does not touch the staged columns.
  void factor_beside(const std::function<void()>& work, Index width, double least) {
    Backend& side = backend_.side();
    const Backend::Allowing same(side, backend_.products());
    enqueue([&](Ref<double> kept) {
      side.queue().follow(backend_.queue());
      work();
      try {
        basis_.factor_staged_by_gram(side, width, shift_, least, kept);
      } catch (...) {
        backend_.queue().follow(side.queue());
        throw;
      }
      backend_.queue().follow(side.queue());
    });
  }

  /// Drops the reflectors that the last panel did not keep, but for one, so that the basis always
  /// grows. Returns whether it kept them all. It does nothing if the panel is settled already.
  bool settle() {
    if (!download_) return true;
    download_->finish();
    download_.reset();
    const Index width = basis_.size() - first_;
    const auto kept = static_cast<Index>(std::fmin(kept_, static_cast<double>(width)));
    basis_.truncate(first_ + std::max<Index>(kept, 1));
    // Such a spectrum wastes most of each block, so Householder's panels take over for ever longer.
    if (2 * kept < width) pause_ = std::exchange(next_pause_, 2 * next_pause_);
    return kept == width;
  }

 private:
  template <class Panel>
  void enqueue(const Panel& panel) {
    const Scratch::Frame frame(backend_.scratch());
    const auto kept = backend_.scratch().take<double>(1, 1);
    first_ = basis_.size();
    panel(kept);
    download_.emplace(backend_.queue(), kept.data(), &kept_, sizeof kept_);
  }

  Backend& backend_;
  Reflectors<Scalar>& basis_;
  int shift_;
  Index pause_ = 0;  // So many blocks must pass before the next Gram panel.
  Index next_pause_ = 1;
  Index first_ = 0;  // The last panel starts at this reflector.
  double kept_ = 0;
  std::optional<Download> download_;
};

}  // namespace rangeholder::detail
