#pragma once

#include "subspace/short_side.hpp"

namespace rangeholder::detail {

/// The singular triplets from all the eigenvectors of the Gram matrix of the shorter side, which
/// must not be sharded.
template <class Scalar>
class Gram final : public ShortSide<Scalar> {
 public:
  Gram(const Problem<Scalar>& problem, const Plan<Scalar>& plan)
      : ShortSide<Scalar>(problem, plan) {
    if (plan.automatic && !gram_can_reach(problem, problem.goal.tolerance)) return;
    const Index n = problem.full_rank();
    V_ = problem.take(n, n);
    const Scratch::Frame frame(problem.scratch());
    const auto G = take_matrix();
    if (plan.automatic && problem.goal.fixed_rank() && !may_resolve(G)) return;
    this->take_eigenvalues(provider_eigh(problem.backend, G, V_), true);
  }

  Subspace<Scalar> find() override {
    const Problem<Scalar>& problem = this->problem();
    const std::vector<double>& squares = this->squares();
    if (squares.empty())
      return hand_over(problem, this->plan(),
                       {problem.goal.fixed_rank() ? problem.goal.most_rank : 0, HUGE_VAL, 0});
    const Index rank = this->needed_rank();
    const bool resolved = problem.tuning().sunk_eigh * squares[rank - 1] >=
                          least_resolved(problem, problem.rounding.eps) * squares[0];
    if (this->plan().automatic && (exhausted_ || !resolved))
      return hand_over(problem, this->plan(),
                       {rank, usual_steepness, squares[rank - 1] / squares[0]});
    return this->deliver(rank, problem.report(rank, this->expected_error(rank)));
  }

  bool retry(const Evidence& /*missed*/) override {
    const Problem<Scalar>& problem = this->problem();
    exhausted_ =
        this->plan().automatic && !problem.goal.fixed_rank() && this->rank() == problem.full_rank();
    return exhausted_ || this->raise_rank();
  }

 private:
  Ref<Scalar> take_matrix() const {
    const Problem<Scalar>& problem = this->problem();
    if (problem.A.dense) {
      const TallForm<Scalar> tall(problem);
      const auto G = take_gram(problem.backend, tall.X, this->shift());
      tall.restore(problem, G);
      return G;
    }
    const auto G = problem.take(problem.full_rank(), problem.full_rank());
    problem.kernels().identity(0, G);
    this->square(G);
    return G;
  }

  /// Whether enough eigenvalues seem to be clear of rounding. With that level added to G's
  /// diagonal, about as many pivots of its Cholesky factor stand out, which costs far less than
  /// `eigh`.
  bool may_resolve(ConstRef<Scalar> G) const {
    const Problem<Scalar>& problem = this->problem();
    auto& provider = problem.backend.template provider<Scalar>();
    if (!provider.has_cholesky()) return true;
    const Scratch::Frame frame(problem.scratch());
    const auto R = take_like(problem.backend, G);
    problem.kernels().copy_upper(G, 0, R);
    const int exponent = frobenius_norm(problem.backend, R).exponent +
                         std::ilogb(least_resolved(problem, problem.rounding.eps));
    const auto level = problem.take(1, 1);
    problem.kernels().identity(0, level);
    problem.kernels().rescale(level, exponent, level);
    const Ref<Scalar> pivots(R.data(), R.rows(), 1, R.rows() + 1, 1);
    problem.kernels().add(1, {level.data(), R.rows(), 1, 0, 0}, pivots);
    if (!provider.cholesky(R)) return false;
    const std::vector<double> squares = row_squares(problem.backend, pivots, 1);
    const auto clear = [&](double square) { return square >= std::ldexp(3.0, exponent); };
    return std::count_if(squares.begin(), squares.end(), clear) >= problem.goal.most_rank;
  }

  void short_vectors(Index first, Ref<Scalar> W) const override {
    this->problem().kernels().copy(V_.col_range(first, first + W.cols()), W);
  }

  Scratch::Frame frame_{this->problem().scratch()};
  Ref<Scalar> V_;
  bool exhausted_ = false;  // Even the full rank has missed the tolerance.
};

}  // namespace rangeholder::detail
