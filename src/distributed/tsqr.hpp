#pragma once

#include <optional>

#include "dense/panel_qr.hpp"
#include "dense/shards.hpp"

namespace rangeholder::detail {

/// DenseProvider::factor_panel for a panel whose rows are sharded: TSQR (Demmel, Grigori, Hoemmen
/// and Langou, 2012), and from it the panel's own Householder reflectors.
///
/// The top square stays out of the tree, which factors the rest as P S. Process 0 then factors
///
///     | top | = (I - U T U^H) | R |,  U = | U1 |,  so the panel's reflectors are  V = |  U1  |
///     |  S  |                 | 0 |       | U2 |                                      | P U2 |
///
/// with the same T, as P^H P = I. Ballard et al. (2014) reconstruct V by an LU factorisation of the
/// explicit Q; this needs only Householder panels, so it is as stable as they are, at any rank.
template <class Scalar>
class Tsqr {
 public:
  Tsqr(Backend& backend, DenseProvider<Scalar>& own)
      : backend_(backend), own_(own), processes_(*backend.processes()) {}

  void factor(Ref<Scalar> Y, Ref<Scalar> T) {
    auto& kernels = backend_.kernels<Scalar>();
    const Scratch::Frame frame(backend_.scratch());
    width_ = Y.cols();
    root_ = backend_.scratch().take<Scalar>(width_, 2 * width_);
    kernels.copy(Y.row_range(0, width_), top());
    kernels.zero(t());
    climb(Y.row_range(width_, Y.rows()).local(), 1);
    broadcast(backend_, root_);
    kernels.copy(top(), Y.row_range(0, width_));
    kernels.copy_upper(t(), 0, T);
  }

 private:
  Ref<Scalar> top() const { return root_.col_range(0, width_); }
  Ref<Scalar> t() const { return root_.col_range(width_, 2 * width_); }

  /// Replaces X, which stands for the rows of `stride` processes, by its share of P U2. Few rows go
  /// up as they are: padding them with zeros would let Q reach into rows that do not exist.
  void climb(Ref<Scalar> X, int stride) {
    if (X.rows() <= width_) return join(X, stride);
    const Scratch::Frame frame(backend_.scratch());
    std::optional<PanelQr<Scalar>> qr;
    {
      const Backend::Joined alone(backend_, nullptr);
      qr.emplace(backend_, take_copy(backend_, X));
    }
    join(qr->r(), stride);
    qr->times(qr->r(), X);
  }

  /// The same for an S of at most `width_` rows, which is stacked with a neighbour's.
  void join(Ref<Scalar> S, int stride) {
    const int rank = processes_.rank();
    if (stride >= processes_.count()) {
      if (rank == 0) with_stack(top(), S, [&](Ref<Scalar> both) { factor_root(both); });
      return;
    }
    const bool is_child = rank % (2 * stride) == stride;
    const bool is_parent = rank % (2 * stride) == 0 && rank + stride < processes_.count();
    const int parent = is_child ? rank - stride : Processes::nobody;
    const int child = is_parent ? rank + stride : Processes::nobody;
    auto& kernels = backend_.kernels<Scalar>();
    const Scratch::Frame frame(backend_.scratch());
    const auto parcel = backend_.scratch().take<Scalar>(width_, width_);
    const auto sent = is_child ? S : S.row_range(0, 0);
    Index rows = sent.rows();
    kernels.zero(parcel);
    kernels.copy(sent, parcel.row_range(0, rows));
    pass(parent, child, rows, parcel);
    with_stack(S.row_range(sent.rows(), S.rows()), parcel.row_range(0, is_parent ? rows : 0),
               [&](Ref<Scalar> both) { climb(both, 2 * stride); });
    pass(child, parent, rows, parcel);
    kernels.copy(parcel.row_range(0, sent.rows()), sent);
  }

  void factor_root(Ref<Scalar> both) {
    const Backend::Joined alone(backend_, nullptr);
    own_.factor_panel(both, t());
  }

  /// Runs update on one matrix stacked upon another, and writes both back.
  template <class Update>
  void with_stack(Ref<Scalar> upper, Ref<Scalar> lower, const Update& update) {
    auto& kernels = backend_.kernels<Scalar>();
    const Scratch::Frame frame(backend_.scratch());
    const auto both = backend_.scratch().take<Scalar>(upper.rows() + lower.rows(), width_);
    kernels.copy(upper, both.row_range(0, upper.rows()));
    kernels.copy(lower, both.row_range(upper.rows(), both.rows()));
    update(both);
    kernels.copy(both.row_range(0, upper.rows()), upper);
    kernels.copy(both.row_range(upper.rows(), both.rows()), lower);
  }

  void pass(int to, int from, Index& rows, Ref<Scalar> parcel) {
    with_message_buffer(backend_, parcel, [&](Scalar* data, std::size_t bytes) {
      processes_.pass(to, from, rows, data, bytes);
    });
  }

  Backend& backend_;
  DenseProvider<Scalar>& own_;
  Processes& processes_;
  Index width_ = 0;
  Ref<Scalar> root_;  // The top square and T, side by side.
};

}  // namespace rangeholder::detail
