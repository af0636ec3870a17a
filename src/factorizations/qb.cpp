// What qb, refine and qb_in_place do with a request.

#include <rangeholder/detail/range_finder.hpp>

#include "dense/checks.hpp"
#include "dense/layout.hpp"
#include "factorizations/shared_call.hpp"
#include "subspace/deflating.hpp"
#include "subspace/direct.hpp"
#include "subspace/sampling.hpp"
#include "subspace/spectral.hpp"

namespace rangeholder::detail {
namespace {

template <class Scalar>
Range<Scalar> finished_range(const Request<Scalar>& request, Reflectors<Scalar> basis,
                             const Verdict& verdict, std::uint64_t generation = 0) {
  basis.truncate(verdict.rank);
  basis.shrink();
  return {std::move(basis), request.finished(verdict), generation};
}

/// The identity's first columns.
template <class Scalar>
Reflectors<Scalar> trivial_basis(const Job& job, Axis rows, Index rank) {
  Reflectors<Scalar> basis(rows);
  basis.extend(job.backend, rank, job.widest_step(),
               [&](Index /*first*/, Ref<Scalar> Y) { job.backend.kernels<Scalar>().zero(Y); });
  return basis;
}

/// Whether B is still Q^H A. A user may refine with a matrix that has changed, or is scaled anew.
template <class Scalar>
bool is_projection(const Job& job, const Operand<Scalar>& A, const Reflectors<Scalar>& basis,
                   ConstRef<Scalar> B) {
  constexpr Index columns = 8;
  Backend& backend = job.backend;
  const Scratch::Frame frame(backend.scratch());
  const auto G = backend.scratch().take<Scalar>(A.cols, columns);
  const auto Z = backend.scratch().take<Scalar>(A.rows, columns);
  backend.kernels<Scalar>().gaussian(job.fresh_stream(), 0, G);
  job.apply(A, G, Z);
  basis.apply_adjoint(backend, Z);
  backend.kernels<Scalar>().add(-1, take_product(backend, B, G), Z.row_range(0, B.rows()));
  return std::sqrt(job.squares(Z.row_range(0, B.rows())) / columns) <= 2 * job.noise_level();
}

/// Takes the direct method if the request chose it. Otherwise it samples, and if that does not
/// finish the job, deflates a copy of A.
template <class Scalar>
Factored<Scalar> factor(const Request<Scalar>& request, const Operand<Scalar>& A,
                        std::optional<Ref<Scalar>> copy, ConstRef<Scalar> known,
                        Reflectors<Scalar>& basis) {
  const Job& job = request.job();
  if (A.dense && request.method() == Method::direct) return factor_directly(job, *A.dense, basis);
  if (!job.may_deflate || (request.method() != Method::deflating && worth_sampling(job))) {
    if (known.rows() > 0 && !is_projection(job, A, basis, known)) known = {};
    if (const auto factored = sample(job, A, request.first_pass(), known, basis)) return *factored;
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): sampling always finishes an operator.
  const auto X = copy ? *copy : take_copy(job.backend, A.dense.value());
  return {deflate(job, X, basis), X};
}

/// In the spectral norm, Q spans the leading singular vectors that the search finds.
template <class Scalar>
Verdict factor_spectrally(const Job& job, const Operand<Scalar>& A, const MakeB<Scalar>& make_b,
                          Reflectors<Scalar>& basis) {
  Reflectors<Scalar> start = std::exchange(basis, Reflectors<Scalar>(A.rows));
  return find_spectral<Scalar>(job, A, start, [&](const Ritz<Scalar>& ritz, Index k) {
    basis = Reflectors<Scalar>(A.rows);
    basis.extend(job.backend, k, job.widest_step(),
                 [&](Index first, Ref<Scalar> Y) { ritz.left_vectors(first, Y); });
    return project(job, A, basis, 0, make_b(k));
  });
}

template <class Scalar>
Range<Scalar> whole_range(Backend& backend, const char* call, const Operand<Scalar>& A,
                          const Target& target, const Options& options, const MakeB<Scalar>& make_b,
                          const Range<Scalar>* earlier, ConstRef<Scalar> earlier_b) {
  const std::uint64_t generation = earlier != nullptr ? earlier->generation + 1 : 0;
  const Scratch::Frame frame(backend.scratch());
  const Request<Scalar> request(backend, call, A, target, options, Plan::qb, earlier_b.rows(),
                                generation);
  const Job& job = request.job();
  if (const auto verdict = request.trivial_verdict()) {
    backend.kernels<Scalar>().zero(make_b(verdict->rank));
    return finished_range(request, trivial_basis<Scalar>(job, A.rows, verdict->rank), *verdict,
                          generation);
  }
  auto basis = earlier != nullptr ? earlier->basis.clone(backend) : Reflectors<Scalar>(A.rows);
  basis.truncate(job.least);
  std::optional<Ref<Scalar>> copy;
  const Operand<Scalar> X = request.prepare(copy);
  if (request.is_spectral()) {
    Ref<Scalar> B;
    Verdict verdict =
        factor_spectrally<Scalar>(job, X, [&](Index k) { return B = make_b(k); }, basis);
    request.deliver(B, B, verdict);
    return finished_range(request, std::move(basis), verdict, generation);
  }
  auto [verdict, B] = factor(request, X, copy, earlier_b.row_range(0, job.least), basis);
  request.deliver(B.row_range(0, verdict.rank), make_b(verdict.rank), verdict);
  return finished_range(request, std::move(basis), verdict, generation);
}

template <class Scalar>
Range<Scalar> whole_range_in_place(Backend& backend, const char* call, Ref<Scalar> A,
                                   const Target& target, const Options& options,
                                   const MakeB<Scalar>& make_b) {
  if (target.norm == Norm::spectral) {
    throw Unsupported(message(call, "the spectral norm needs A to the end; call qb"));
  }
  const Scratch::Frame frame(backend.scratch());
  const Request<Scalar> request(backend, call, dense_operand(A), target, options,
                                Plan::qb_in_place);
  if (const auto verdict = request.trivial_verdict()) {
    backend.kernels<Scalar>().zero(make_b(verdict->rank));
    return finished_range(
        request, trivial_basis<Scalar>(request.job(), A.row_axis(), verdict->rank), *verdict);
  }
  Reflectors<Scalar> basis(A.row_axis());
  const auto X = has_blas_layout(A) ? A : take_copy(backend, A);
  if (request.shift() != 0) backend.kernels<Scalar>().rescale(X, -request.shift(), X);
  Verdict verdict = deflate(request.job(), X, basis);
  request.deliver(X.row_range(0, verdict.rank), make_b(verdict.rank), verdict);
  return finished_range(request, std::move(basis), verdict);
}

/// Returns find(A, options, make_b), in terms of the whole matrix.
template <class Scalar, class Find>
Range<Scalar> shared_range(Backend& backend, const char* call, const Distribution& distribution,
                           const Operand<Scalar>& shard, const Target& target,
                           const Options& options, const MakeB<Scalar>& make_b, const Find& find) {
  const auto body = [&](const Operand<Scalar>& A, const Options& shared) {
    Range<Scalar> range = find(A, shared, [&](Index r) { return make_b(r).over(r, A.cols); });
    range.cols = A.cols;
    range.distribution = distribution;
    return range;
  };
  return on_whole_matrix(backend, call, distribution, shard, target, options, body);
}

template <class Scalar>
void check_same_matrix(const char* call, const Operand<Scalar>& A, const Range<Scalar>& earlier,
                       ConstRef<Scalar> earlier_b) {
  check_shape(call, "A", ConstRef<Scalar>(nullptr, A.rows.count, A.cols.count, 1, 1),
              earlier.basis.row_axis().count, earlier.cols.count);
  if (A.dense && !earlier_b.empty() && A.dense->stored.data() == earlier_b.data()) {
    throw InvalidArgument(
        message(call, "A is the matrix that qb_in_place overwrote; pass a copy of the original"));
  }
}

}  // namespace

template <class Scalar>
Range<Scalar> find_range(Backend& backend, const Distribution& distribution,
                         const Operand<Scalar>& shard, const Target& target, const Options& options,
                         const MakeB<Scalar>& make_b, const Range<Scalar>* earlier,
                         ConstRef<Scalar> earlier_b) {
  const char* call = earlier != nullptr ? "Qb::refine" : "qb";
  const auto find = [&](const Operand<Scalar>& A, const Options& shared,
                        const MakeB<Scalar>& make) {
    if (earlier != nullptr) check_same_matrix(call, A, *earlier, earlier_b);
    return whole_range(backend, call, A, target, shared, make, earlier,
                       earlier_b.over(earlier_b.rows(), A.cols));
  };
  return shared_range(backend, call, distribution, shard, target, options, make_b, find);
}

template <class Scalar>
Range<Scalar> find_range_in_place(Backend& backend, const Distribution& distribution,
                                  Ref<Scalar> shard, const Target& target, const Options& options,
                                  const MakeB<Scalar>& make_b) {
  constexpr const char* call = "qb_in_place";
  const auto find = [&](const Operand<Scalar>& A, const Options& shared,
                        const MakeB<Scalar>& make) {
    return whole_range_in_place(backend, call, shard.over(A.rows, A.cols), target, shared, make);
  };
  return shared_range(backend, call, distribution, dense_operand(shard), target, options, make_b,
                      find);
}

#define RANGEHOLDER_INSTANTIATE(Scalar)                                                    \
  template Range<Scalar> find_range(Backend&, const Distribution&, const Operand<Scalar>&, \
                                    const Target&, const Options&, const MakeB<Scalar>&,   \
                                    const Range<Scalar>*, ConstRef<Scalar>);               \
  template Range<Scalar> find_range_in_place(Backend&, const Distribution&, Ref<Scalar>,   \
                                             const Target&, const Options&, const MakeB<Scalar>&);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
