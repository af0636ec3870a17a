#include <rangeholder/detail/centering.hpp>

#include "dense/checks.hpp"
#include "dense/multiply.hpp"

namespace rangeholder::detail {
namespace {

/// A column with `value` in every row, in the caller's frame.
template <class Scalar>
Ref<Scalar> take_constant(Backend& backend, Index rows, double value) {
  const auto column = backend.scratch().take<Scalar>(rows, 1);
  const auto one = backend.scratch().take<Scalar>(1, 1);
  const auto entry = backend.scratch().take<Scalar>(1, 1);
  backend.kernels<Scalar>().identity(0, one);
  multiply_add(backend, value, one, one, 0, entry);
  backend.kernels<Scalar>().copy({entry.data(), rows, 1, 0, 0}, column);
  return column;
}

template <class Scalar>
DenseRef<Scalar> less_means(ConstRef<Scalar> A, ConstRef<Scalar> mean) {
  return {A, {mean.data(), A.rows(), A.cols(), 0, mean.row_stride()}};
}

/// A's entries, if it is dense and not centred already, or else null.
template <class Scalar>
const ConstRef<Scalar>* stored_entries(const Operand<Scalar>& A) {
  return A.dense && !A.dense->centered() ? &A.dense->stored : nullptr;
}

/// sums = weight (A - 1 mean^T)^H 1, for this process's rows. For an operator, `mean` must be zero.
template <class Scalar>
void sum_rows(Backend& backend, const Operand<Scalar>& A, ConstRef<Scalar> mean, double weight,
              Ref<Scalar> sums) {
  if (A.sparse != nullptr) {
    return backend.sparse_kernels<Scalar>().shifted_row_sums(*A.sparse_adjoint, mean, weight, sums);
  }
  const Scratch::Frame frame(backend.scratch());
  const auto* const stored = stored_entries(A);
  Operands<Scalar>::apply(backend, stored != nullptr ? dense_operand(less_means(*stored, mean)) : A,
                          true, take_constant<Scalar>(backend, A.rows.size, weight), sums);
}

/// mean += weight times the sum of the rows of A - 1 mean^T, on every process together.
template <class Scalar>
void improve_means(Backend& backend, const Operand<Scalar>& A, double weight, Ref<Scalar> mean) {
  const Scratch::Frame frame(backend.scratch());
  const auto sums = backend.scratch().take<Scalar>(mean.rows(), 1);
  const auto change = backend.scratch().take<Scalar>(mean.rows(), 1);
  {
    // Terms that are weighted first can underflow, and a sum of those that are not can overflow.
    const Backend::Joined alone(backend, nullptr);
    sum_rows(backend, A, mean, 1, sums);
    if (std::isfinite(frobenius_norm(backend, sums).fraction)) {
      multiply(backend, sums, take_constant<Scalar>(backend, 1, weight), change);
    } else {
      sum_rows(backend, A, mean, weight, change);
    }
  }
  sum_over_processes(backend, change);
  backend.kernels<Scalar>().conjugate(change, change);
  backend.kernels<Scalar>().add(1, change, mean);
}

/// Computes a first mean, and then corrects it by the mean of the residuals. The rounding error
/// then scales with the spread and not the mean, so a constant column gets its mean exactly.
template <class Scalar>
void column_means(Backend& backend, const Operand<Scalar>& A, Ref<Scalar> mean) {
  const Index rows_for_a_guess = backend.tuning().rows_for_a_mean;
  const auto* const stored = stored_entries(A);
  const bool reachable = stored != nullptr || A.sparse != nullptr;
  check_same_width(backend, "centered", A.cols.size);
  backend.require_same("centered", {{"whether A is a View or sparse", reachable}});
  Processes* const processes = backend.processes();
  const Index own = A.rows.size;
  const Index all = processes != nullptr ? processes->shard(own).size : own;
  backend.kernels<Scalar>().zero(mean);
  if (all == 0) return;
  const double weight = 1 / static_cast<double>(all);
  if (stored != nullptr && own > rows_for_a_guess) {
    improve_means(backend, dense_operand(stored->row_range(0, rows_for_a_guess)),
                  weight * static_cast<double>(own) / static_cast<double>(rows_for_a_guess), mean);
  } else {
    improve_means(backend, A, weight, mean);
  }
  if (reachable) improve_means(backend, A, weight, mean);
}

/// A - 1 (mean - taken)^T, by a correction to each product. `taken` may be empty.
template <class Scalar>
class Corrected {
 public:
  Corrected(Backend& backend, Operand<Scalar> A, ConstRef<Scalar> mean, ConstRef<Scalar> taken)
      : backend_(backend), A_(std::move(A)), mean_(mean), taken_(taken) {}

  void product(bool as_adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    const Scratch::Frame frame(backend_.scratch());
    Operands<Scalar>::apply(backend_, A_, as_adjoint, X, Y);
    // The matrix is A - u v^H.
    Ref<Scalar> u = take_constant<Scalar>(backend_, A_.rows.size, 1);
    Ref<Scalar> v = take_correction();
    backend_.kernels<Scalar>().conjugate(v, v);
    if (as_adjoint) std::swap(u, v);
    subtract_product(backend_, u, take_product(backend_, adjoint(v), X), Y);
  }

  double cancelled() const {
    const Scratch::Frame frame(backend_.scratch());
    return std::max(norm_over_rows(take_correction()), A_.cancelled ? A_.cancelled() : 0);
  }

  std::optional<StatedNorm> norm() const {
    const auto whole = Operands<Scalar>::norm(backend_, A_);
    if (!whole || !(whole->value >= 0) || std::isinf(whole->value)) return whole;
    // The correction c need not be A's own mean: A may be one shard, or may have changed. With its
    // own, |A - 1 c^T|^2 = |A|^2 - |1 own^T|^2 + |1 (own - c)^T|^2.
    const Scratch::Frame frame(backend_.scratch());
    const auto own = backend_.scratch().take<Scalar>(A_.cols, 1);
    column_means(backend_, A_, own);
    const double removed = norm_over_rows(own);
    backend_.kernels<Scalar>().add(-1, take_correction(), own);
    const double added = norm_over_rows(own);
    const double unit = std::max(whole->value, added);
    if (unit == 0) return whole;
    const auto squared = [&](double x) { return (x / unit) * (x / unit); };
    const double left = squared(whole->value) - squared(removed) + squared(added);
    if (!(left > 0)) return std::nullopt;
    return StatedNorm{unit * std::sqrt(left), whole->doubt / std::min(left, 1.0)};
  }

 private:
  Ref<Scalar> take_correction() const {
    const auto correction = backend_.scratch().take<Scalar>(mean_.rows(), 1);
    copy_entries(backend_, DenseRef(mean_, taken_), correction);
    return correction;
  }

  /// |1 x^T|_F.
  double norm_over_rows(ConstRef<Scalar> x) const {
    const Magnitude size = frobenius_norm(backend_, x);
    return std::ldexp(size.fraction * std::sqrt(static_cast<double>(A_.rows.size)), size.exponent);
  }

  Backend& backend_;
  Operand<Scalar> A_;
  ConstRef<Scalar> mean_;
  ConstRef<Scalar> taken_;
};

}  // namespace

template <class Scalar>
Centering<Scalar>::Centering(Backend& backend, const Operand<Scalar>& A, Ref<Scalar> mean) {
  column_means(backend, A, mean);
  const Backend::Joined alone(backend, nullptr);
  if (A.sparse != nullptr) store_full_columns(backend, *A.sparse_adjoint, mean);
}

template <class Scalar>
void Centering<Scalar>::store_full_columns(Backend& backend, const CompressedRows<Scalar>& adjoint,
                                           ConstRef<Scalar> mean) {
  auto& kernels = backend.sparse_kernels<Scalar>();
  Scratch& scratch = backend.scratch();
  const Scratch::Frame frame(scratch);
  auto taken = backend.allocate<Scalar>("rangeholder::centered::taken", mean.rows(), 1);
  Index* const offsets = scratch.take<Index>(adjoint.rows + 1, 1).data();
  backend.kernels<Scalar>().copy(mean, taken.ref);
  kernels.plan_full_rows(adjoint, taken.ref, offsets);
  if (frobenius_norm(backend, taken.ref).fraction == 0) return;
  Index entries = 0;
  backend.queue().download(offsets + adjoint.rows, &entries, sizeof entries);
  std::int32_t* const columns = scratch.take<std::int32_t>(entries, 1).data();
  Scalar* const values = scratch.take<Scalar>(entries, 1).data();
  kernels.shift_full_rows(adjoint, taken.ref, offsets, columns, values);
  stored_adjoint_.emplace(backend, CompressedRows<Scalar>{adjoint.rows,
                                                          adjoint.cols,
                                                          entries,
                                                          {offsets, sizeof(Index)},
                                                          {columns, sizeof(std::int32_t)},
                                                          values});
  taken_ = std::move(taken);
}

template <class Scalar>
Operand<Scalar> Centering<Scalar>::operand(Backend& backend, const Operand<Scalar>& A,
                                           ConstRef<Scalar> mean) const {
  if (const auto* const stored = stored_entries(A)) return dense_operand(less_means(*stored, mean));
  const auto matrix = std::make_shared<const Corrected<Scalar>>(
      backend,
      stored_adjoint_ ? Operands<Scalar>::adjoint(backend, stored_adjoint_->operand(backend)) : A,
      mean, taken_.ref);
  return {A.rows,
          A.cols,
          std::nullopt,
          [matrix](bool as_adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) {
            matrix->product(as_adjoint, X, Y);
          },
          [matrix] { return matrix->norm(); },
          [matrix] { return matrix->cancelled(); },
          nullptr,
          nullptr,
          A.nonzeros};
}

RANGEHOLDER_INSTANTIATE(class Centering)

}  // namespace rangeholder::detail
