#include "subspace/direct.hpp"

#include "dense/small_svd.hpp"
#include "dense/triangle_by_tiles.hpp"
#include "residual/verifier.hpp"

namespace rangeholder::detail {
namespace {

/// The singular values of A, and its singular vectors on the short side, in the caller's frame.
template <class Scalar>
struct ShortSide {
  ShortSide(const Job& job, const DenseRef<Scalar>& A)
      : tall(job.rows >= job.cols),
        vectors(job.backend.scratch().take<Scalar>(job.full_rank(), job.full_rank())) {
    auto& kernels = job.backend.kernels<Scalar>();
    const Scratch::Frame frame(job.backend.scratch());
    const auto R = take_triangle(job.backend, tall ? A : A.transposed());
    const auto Vh = take_like(job.backend, R);
    kernels.rescale(R, -job.norm.exponent, R);
    std::vector<double> squares = small_svd(job.backend, R, vectors, Vh);
    for (double& value : squares) value = std::pow(value / job.norm.fraction, 2);
    curve.add_rows(squares);
    curve.set_rest(0);
    // With R = U S V^H, a tall A is (P U) S V^H, and a wide one is conj(V) S (P U)^T.
    tall ? kernels.conjugate(Vh.transposed(), vectors) : kernels.copy(Vh.transposed(), vectors);
  }

  bool tall;
  Ref<Scalar> vectors;
  ErrorCurve curve{0};
};

/// Grows the basis to span the leading `rank` left singular vectors. Returns false if the caller
/// stopped it.
template <class Scalar>
bool span_leading(const Job& job, const Operand<Scalar>& A, const ShortSide<Scalar>& side,
                  Index rank, Reflectors<Scalar>& basis) {
  const Index step = job.options.block_size > 0 ? job.options.block_size : job.widest_step();
  while (basis.size() < rank) {
    const auto Y = job.stage(basis, std::min(step, rank - basis.size()));
    const auto W = side.vectors.col_range(basis.size(), basis.size() + Y.cols());
    side.tall ? job.apply(A, W, Y) : job.backend.kernels<Scalar>().copy(W, Y);
    basis.apply_adjoint(job.backend, Y);
    basis.factor_staged(job.backend, Y.cols());
    if (!job.report(basis.size(), side.curve.error(basis.size()))) return basis.size() == job.limit;
  }
  return true;
}

}  // namespace

template <class Scalar>
Factored<Scalar> factor_directly(const Job& job, const DenseRef<Scalar>& A,
                                 Reflectors<Scalar>& basis) {
  const Operand<Scalar> operand = dense_operand(A);
  const ShortSide<Scalar> side(job, A);
  const double goal = std::max(job.tolerance - job.noise_level(), job.noise_level() / 2);
  Index rank = job.fixed_rank ? job.limit : std::max<Index>(side.curve.rank_for(goal), 1);
  Verifier<Scalar> verifier(job, operand, nullptr, {});
  basis.truncate(0);
  // Rounding in the triangle may have hidden some of the error, and more columns then mend that.
  for (;; rank += 1 + rank / 2) {
    rank = std::clamp(rank, job.least, job.limit);
    const bool finished = span_leading(job, operand, side, rank, basis);
    Verdict verdict =
        verifier.verify(basis, basis.size(), false, finished ? Status::max_rank : Status::stopped);
    verdict.method = Method::direct;
    const bool out_of_reach =
        rank < job.limit ? job.tolerance <= job.noise_level() : rank == job.full_rank();
    if (verdict.status == Status::max_rank && !job.fixed_rank && out_of_reach) {
      verdict.status = Status::rounding_limit;
    }
    if (verdict.status != Status::max_rank || rank == job.limit) return {verdict, verifier.b()};
  }
}

#define RANGEHOLDER_INSTANTIATE(Scalar)                                          \
  template Factored<Scalar> factor_directly(const Job&, const DenseRef<Scalar>&, \
                                            Reflectors<Scalar>&);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
