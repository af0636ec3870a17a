#pragma once

#include <memory>
#include <rangeholder/detail/reflectors.hpp>
#include <rangeholder/distribution.hpp>
#include <rangeholder/types.hpp>

namespace rangeholder::detail {

/// Throws InvalidArgument unless 0 <= start <= end <= limit.
void check_range(const char* call, Index start, Index end, Index limit);

/// The compiled part of HouseholderQr, which documents the operations and makes them collective.
/// Matrices of m rows come as this process's shard of them, and every process has all of R.
template <class Scalar>
class CompactQr {
 public:
  CompactQr(Backend& backend, const Distribution& distribution, ConstRef<Scalar> A);
  CompactQr(Backend& backend, const Distribution& distribution, ConstRef<Scalar> Q,
            ConstRef<Scalar> R);

  Index rows() const { return reflectors_.rows(); }
  Index cols() const { return cols_; }
  Index size() const { return reflectors_.size(); }
  Axis row_axis() const { return reflectors_.row_axis(); }
  Processes* processes() const { return distribution_.processes(); }

  /// Throws InvalidArgument unless every process has the same state and the same arguments.
  void check_in_step(Backend& backend, const char* call, Index start, Index end, Gauge gauge) const;

  /// The state of an unsharded factorisation as three matrices, for a framework that wants no other
  /// objects: V is m x n, T is k x k and R is k x n.
  void save(Backend& backend, Ref<Scalar> V, Ref<Scalar> T, Ref<Scalar> R) const;
  /// Refers to saved column-major matrices. It may be read and appended to, but not truncated.
  static CompactQr borrow(Backend& backend, ConstRef<Scalar> V, ConstRef<Scalar> T,
                          ConstRef<Scalar> R);

  CompactQr clone(Backend& backend) const;
  CompactQr leading(Index cols) const;
  void truncate(Index cols);
  void reserve(Backend& backend, Index cols);
  void append(Backend& backend, ConstRef<Scalar> block);

  void q_columns(Backend& backend, Index start, Index end, Ref<Scalar> Q, Gauge gauge) const;
  void r_columns(Backend& backend, Index start, Index end, Ref<Scalar> R, Gauge gauge) const;
  void apply_full_q(Backend& backend, Ref<Scalar> C, Gauge gauge) const;
  void apply_full_qh(Backend& backend, Ref<Scalar> C, Gauge gauge) const;
  void solve(Backend& backend, ConstRef<Scalar> B, Ref<Scalar> X) const;

 private:
  CompactQr(Distribution distribution, Reflectors<Scalar> reflectors);
  void check_earlier(const char* call, Index cols) const;
  void reserve_r(Backend& backend, Index cols);
  void move_r(Backend& backend, Index cols);
  void own_storage(Backend& backend);
  void append_checked(Backend& backend, ConstRef<Scalar> block);
  Ref<Scalar> checked_target(Backend& backend, const char* call, Ref<Scalar> C, Gauge gauge) const;
  ConstRef<Scalar> diagonal() const;

  Distribution distribution_;
  Reflectors<Scalar> reflectors_;
  Owned<Scalar> R_;  // Only the upper trapezoid of the first cols_ columns is defined.
  Index cols_ = 0;
  // States made by `leading` share their storage, and this pointer counts them. A truncated state
  // must not overwrite columns that the others may still read.
  std::shared_ptr<const char> sharers_ = std::make_shared<const char>();
  bool cut_back_ = false;
};

}  // namespace rangeholder::detail
