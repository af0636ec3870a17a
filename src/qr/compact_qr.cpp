#include <algorithm>
#include <rangeholder/detail/compact_qr.hpp>
#include <utility>

#include "backend/backend.hpp"
#include "dense/checks.hpp"
#include "dense/layout.hpp"
#include "dense/multiply.hpp"
#include "dense/triangular.hpp"
#include "distributed/arguments.hpp"

namespace rangeholder::detail {
namespace {

/// Clears what rounding leaves in the imaginary parts of a diagonal that should be real.
template <class Scalar>
void make_diagonal_real(Backend& backend, Ref<Scalar> R) {
  if (!is_complex<Scalar> || R.empty()) return;
  auto* const imag = reinterpret_cast<Real<Scalar>*>(R.data()) + 1;
  backend.kernels<Real<Scalar>>().zero({imag, R.rows(), 1, 2 * (R.col_stride() + 1), 1});
}

template <class Scalar>
Axis whole_rows(Backend& backend, const char* call, const Distribution& distribution,
                ConstRef<Scalar> A) {
  if (distribution.shards_columns()) {
    throw Unsupported(message(call, "a QR that grows by columns can be sharded only by rows"));
  }
  return whole_shape<Scalar>(backend, call, distribution, A.rows(), A.cols()).rows;
}

}  // namespace

void check_range(const char* call, Index start, Index end, Index limit) {
  if (start < 0 || start > end || end > limit) {
    throw InvalidArgument(message(call, "start = ", start, " and end = ", end,
                                  ", but 0 <= start <= end <= ", limit, " must hold"));
  }
}

template <class Scalar>
CompactQr<Scalar>::CompactQr(Distribution distribution, Reflectors<Scalar> reflectors)
    : distribution_(std::move(distribution)), reflectors_(std::move(reflectors)) {}

template <class Scalar>
CompactQr<Scalar>::CompactQr(Backend& backend, const Distribution& distribution, ConstRef<Scalar> A)
    : distribution_(distribution),
      reflectors_(whole_rows(backend, "householder_qr", distribution, A)) {
  A = A.over(row_axis(), A.cols());
  check_entries(backend, "householder_qr", "A", A, reflector_headroom);
  append_checked(backend, A);
}

// Q R = (Q D) (D^H R) = H (T D^H R), where Q D = H T and the phases D make R's diagonal real. The
// state is then the one that factoring the product would give.
template <class Scalar>
CompactQr<Scalar>::CompactQr(Backend& backend, const Distribution& distribution, ConstRef<Scalar> Q,
                             ConstRef<Scalar> R)
    : distribution_(distribution),
      reflectors_(whole_rows(backend, "householder_qr_from_factors", distribution, Q)) {
  constexpr const char* call = "householder_qr_from_factors";
  check_same_width(backend, call, R.cols());
  Q = Q.over(row_axis(), Q.cols());
  const Index s = Q.cols();
  const Index n = R.cols();
  const Index k = std::min(rows(), n);
  check_shape(call, "R", R, s, n);
  if (s > k) {
    throw InvalidArgument(message(call, "Q is ", rows(), " x ", s, " and R is ", s, " x ", n,
                                  ", but they can share at most ", k, " columns and rows"));
  }
  checked_norm(backend, call, "Q", Q, reflector_headroom);
  checked_norm(backend, call, "R", R, 1);
  auto& kernels = backend.kernels<Scalar>();
  const Scratch::Frame frame(backend.scratch());
  const auto upper = backend.scratch().take<Scalar>(s, n);
  kernels.copy_upper(R, 0, upper);
  kernels.add(-1, R, upper);
  if (frobenius_norm(backend, upper).fraction != 0) {
    throw InvalidArgument(message(call, "R has an entry below its diagonal that is not zero"));
  }

  const ConstRef<Scalar> phases(R.data(), s, 1, R.row_stride() + R.col_stride(), 1);
  const auto left = backend.scratch().take<Scalar>(row_axis(), k);
  kernels.zero(left.col_range(s, k));  // Zero reflectors keep their place.
  kernels.copy(Q, left.col_range(0, s));
  kernels.apply_phases(phases, false, left.col_range(0, s).transposed());
  kernels.copy_upper(R, 0, upper);
  kernels.apply_phases(phases, true, upper);
  make_diagonal_real(backend, upper);

  reserve_r(backend, n);
  append_checked(backend, left);
  const auto T = backend.scratch().take<Scalar>(k, s);
  kernels.copy_upper(R_.ref, 0, T);
  multiply(backend, T, upper, R_.ref);
  if (!std::isfinite(frobenius_norm(backend, R_.ref).fraction)) {
    throw InvalidArgument(
        message(call, "the product of Q and R overflows; scale one of them down"));
  }
  cols_ = n;
}

template <class Scalar>
void CompactQr<Scalar>::check_in_step(Backend& backend, const char* call, Index start, Index end,
                                      Gauge gauge) const {
  backend.require_same(call, {{"the factorisation's number of columns", cols_},
                              {"the number of columns reserved", reflectors_.capacity()},
                              {"the first column", start},
                              {"the number of columns", end - start},
                              {"whether the gauge is raw", gauge == Gauge::raw}});
}

template <class Scalar>
void CompactQr<Scalar>::check_earlier(const char* call, Index cols) const {
  if (cols < 0 || cols > cols_) {
    throw InvalidArgument(message(call, "cols is ", cols, ", but must be from 0 to ", cols_));
  }
}

template <class Scalar>
CompactQr<Scalar> CompactQr<Scalar>::leading(Index cols) const {
  check_earlier("HouseholderQr::leading", cols);
  CompactQr earlier(distribution_, reflectors_.share());
  earlier.R_ = R_;
  earlier.cols_ = cols_;
  earlier.sharers_ = sharers_;
  earlier.truncate(cols);
  return earlier;
}

template <class Scalar>
void CompactQr<Scalar>::truncate(Index cols) {
  check_earlier("HouseholderQr::truncate", cols);
  reflectors_.truncate(std::min(cols, rows()));
  cols_ = cols;
  cut_back_ = true;
}

template <class Scalar>
void CompactQr<Scalar>::own_storage(Backend& backend) {
  if (cut_back_ && sharers_.use_count() > 1) {
    reflectors_.unshare(backend);
    move_r(backend, R_.ref.cols());
    sharers_ = std::make_shared<const char>();
  }
  cut_back_ = false;
}

template <class Scalar>
void CompactQr<Scalar>::reserve(Backend& backend, Index cols) {
  check_not_negative("HouseholderQr::reserve", "cols", cols);
  check_extents("HouseholderQr::reserve", "the matrix", row_axis().count, cols);
  own_storage(backend);
  reserve_r(backend, cols);
  reflectors_.reserve(backend, cols);
}

template <class Scalar>
CompactQr<Scalar> CompactQr<Scalar>::clone(Backend& backend) const {
  CompactQr copy(distribution_, reflectors_.clone(backend));
  copy.reserve_r(backend, cols_);
  backend.kernels<Scalar>().copy_upper(R_.ref, 0, copy.R_.ref);
  copy.cols_ = cols_;
  return copy;
}

template <class Scalar>
void CompactQr<Scalar>::save(Backend& backend, Ref<Scalar> V, Ref<Scalar> T, Ref<Scalar> R) const {
  check_shape("HouseholderQr::save", "V", V, rows(), cols_);
  check_shape("HouseholderQr::save", "T", T, size(), size());
  reflectors_.save(backend, V, T);
  r_columns(backend, 0, cols_, R, Gauge::raw);
}

template <class Scalar>
CompactQr<Scalar> CompactQr<Scalar>::borrow(Backend& backend, ConstRef<Scalar> V,
                                            ConstRef<Scalar> T, ConstRef<Scalar> R) {
  constexpr const char* call = "HouseholderQr::borrow";
  const Index k = std::min(V.rows(), V.cols());
  check_shape(call, "T", T, k, k);
  check_shape(call, "R", R, k, V.cols());
  if (k > 0 && !(is_column_major(V) && is_column_major(T) && is_column_major(R))) {
    throw InvalidArgument(message(call, "V, T and R must be column-major"));
  }
  CompactQr borrowed({}, Reflectors<Scalar>::borrow(backend, V, T));
  borrowed.R_.ref = as_writable(R);
  borrowed.cols_ = V.cols();
  return borrowed;
}

template <class Scalar>
void CompactQr<Scalar>::reserve_r(Backend& backend, Index cols) {
  if (cols > R_.ref.cols()) move_r(backend, cols);
}

template <class Scalar>
void CompactQr<Scalar>::move_r(Backend& backend, Index cols) {
  auto R = backend.allocate<Scalar>("rangeholder::qr::state", std::min(rows(), cols), cols);
  backend.kernels<Scalar>().copy_upper(R_.ref, 0, R.ref.block(0, 0, size(), cols_));
  R_ = std::move(R);
}

template <class Scalar>
void CompactQr<Scalar>::append(Backend& backend, ConstRef<Scalar> block) {
  constexpr const char* call = "HouseholderQr::append_columns";
  check_in_step(backend, call, 0, block.cols(), Gauge::raw);
  block = checked_part(call, "block", block, row_axis(), block.cols());
  check_entries(backend, call, "block", block, reflector_headroom);
  own_storage(backend);
  append_checked(backend, block);
}

template <class Scalar>
void CompactQr<Scalar>::append_checked(Backend& backend, ConstRef<Scalar> block) {
  auto& kernels = backend.kernels<Scalar>();
  const Index k = size();
  const Index cols = cols_ + block.cols();
  const Index width = std::min(block.cols(), rows() - k);  // Columns past square only extend R.
  if (cols > R_.ref.cols()) reserve_r(backend, std::max(cols, 2 * R_.ref.cols()));
  const auto R = R_.ref.block(0, cols_, k + width, block.cols());
  if (k + width > reflectors_.capacity()) {
    reflectors_.reserve(backend,
                        std::max(k + width, std::min(2 * k, k + backend.tuning().reflector_block)));
  }
  try {
    const auto fill = [&](Index first, Ref<Scalar> Y) {
      kernels.copy(block.col_range(first, first + Y.cols()), Y);
    };
    reflectors_.extend(backend, width, backend.tuning().widest_block, std::cref(fill), R);
    if (width < block.cols()) {
      const auto rest = R.col_range(width, R.cols());
      kernels.copy(block.col_range(width, block.cols()), rest);
      reflectors_.apply_adjoint(backend, rest);
    }
    backend.synchronize();  // Either every process keeps the new columns, or none does.
  } catch (...) {
    reflectors_.truncate(k);
    throw;
  }
  cols_ = cols;
}

template <class Scalar>
ConstRef<Scalar> CompactQr<Scalar>::diagonal() const {
  return detail::diagonal(R_.ref.block(0, 0, size(), size()));
}

template <class Scalar>
void CompactQr<Scalar>::q_columns(Backend& backend, Index start, Index end, Ref<Scalar> Q,
                                  Gauge gauge) const {
  constexpr const char* call = "HouseholderQr::q_columns";
  check_range(call, start, end, size());
  check_in_step(backend, call, start, end, gauge);
  Q = checked_part(call, "Q", Q, row_axis(), end - start);
  update_in_blas_layout(backend, Q, [&](Ref<Scalar> X) { reflectors_.form(backend, start, X); });
  if (gauge == Gauge::positive_diagonal) {
    backend.kernels<Scalar>().apply_phases(diagonal().row_range(start, end), false, Q.transposed());
  }
}

template <class Scalar>
void CompactQr<Scalar>::r_columns(Backend& backend, Index start, Index end, Ref<Scalar> R,
                                  Gauge gauge) const {
  check_range("HouseholderQr::r_columns", start, end, cols_);
  check_shape("HouseholderQr::r", "R", R, size(), end - start);
  auto& kernels = backend.kernels<Scalar>();
  kernels.copy_upper(R_.ref.col_range(start, end), start, R);
  if (gauge == Gauge::positive_diagonal) kernels.apply_phases(diagonal(), true, R);
}

template <class Scalar>
void CompactQr<Scalar>::solve(Backend& backend, ConstRef<Scalar> B, Ref<Scalar> X) const {
  constexpr const char* call = "HouseholderQr::solve";
  if (rows() < cols_) {
    throw InvalidArgument(message(call, "the matrix is ", rows(), " x ", cols_,
                                  ", but must have no more columns than rows"));
  }
  check_in_step(backend, call, 0, B.cols(), Gauge::raw);
  B = checked_part(call, "the right-hand side", B, row_axis(), B.cols());
  check_shape(call, "X", X, cols_, B.cols());
  checked_norm(backend, call, "rhs", B, reflector_headroom);
  const auto R = R_.ref.block(0, 0, cols_, cols_);
  check_full_rank(backend, call, R, rows());
  const Scratch::Frame frame(backend.scratch());
  const auto C = backend.scratch().take<Scalar>(row_axis(), B.cols());
  backend.kernels<Scalar>().copy(B, C);
  reflectors_.apply_adjoint(backend, C);
  const auto top = unsharded(backend, C.row_range(0, cols_));
  solve_upper(backend, Side::left, Op::none, R, top);
  if (!std::isfinite(frobenius_norm(backend, top).fraction)) {
    throw InvalidArgument(message(call, "the solution overflows; scale the right-hand side down"));
  }
  backend.kernels<Scalar>().copy(top, X);
}

template <class Scalar>
Ref<Scalar> CompactQr<Scalar>::checked_target(Backend& backend, const char* call, Ref<Scalar> C,
                                              Gauge gauge) const {
  check_extents(call, "C", C.rows(), C.cols());
  check_in_step(backend, call, 0, C.cols(), gauge);
  return checked_part(call, "C", C, row_axis(), C.cols());
}

template <class Scalar>
void CompactQr<Scalar>::apply_full_q(Backend& backend, Ref<Scalar> C, Gauge gauge) const {
  C = checked_target(backend, "HouseholderQr::apply_full_q", C, gauge);
  if (gauge == Gauge::positive_diagonal) {
    backend.kernels<Scalar>().apply_phases(diagonal(), false, C.row_range(0, size()));
  }
  update_in_blas_layout(backend, C, [&](Ref<Scalar> X) { reflectors_.apply(backend, X); });
}

template <class Scalar>
void CompactQr<Scalar>::apply_full_qh(Backend& backend, Ref<Scalar> C, Gauge gauge) const {
  C = checked_target(backend, "HouseholderQr::apply_full_qh", C, gauge);
  update_in_blas_layout(backend, C, [&](Ref<Scalar> X) { reflectors_.apply_adjoint(backend, X); });
  if (gauge == Gauge::positive_diagonal) {
    backend.kernels<Scalar>().apply_phases(diagonal(), true, C.row_range(0, size()));
  }
}

RANGEHOLDER_INSTANTIATE(class CompactQr)

}  // namespace rangeholder::detail
