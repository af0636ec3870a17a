#pragma once

#include <rangeholder/detail/reflectors.hpp>

#include "accuracy/error_curve.hpp"
#include "residual/problem.hpp"

namespace rangeholder::detail {

/// Z = A G for a random G, kept in the caller's frame. It is enough to judge any later factors of
/// A, even when A is gone. A sparse G costs one cheap pass over A and estimates as well as a
/// Gaussian one, but it bounds nothing.
template <class Scalar>
struct Probe {
  /// Takes the room and draws G. The caller fills Z.
  Probe(const Problem<Scalar>& problem, StreamId id, Index degrees, Sketch kind)
      : G(problem.take(problem.A.cols, degrees / parts<Scalar>)),
        Z(problem.take(problem.A.rows, G.cols())),
        weight(kind == Sketch::gaussian ? static_cast<double>(G.cols()) : kernel::sketch_nonzeros),
        factor(kind == Sketch::gaussian ? probe_factor(degrees) : HUGE_VAL) {
    const RandomStream stream = problem.streams.numbered(id);
    kind == Sketch::gaussian ? problem.kernels().gaussian(stream, 0, G)
                             : problem.kernels().sparse_signs(stream, G);
  }

  /// Fills Z too.
  Probe(const Problem<Scalar>& problem, StreamId id, Index degrees, Sketch kind,
        const DenseRef<Scalar>& A)
      : Probe(problem, id, degrees, kind) {
    kind == Sketch::gaussian ? problem.apply(dense_operand(A), G, Z)
                             : problem.kernels().sparse_sketch(problem.streams.numbered(id), A, Z);
  }

  Ref<Scalar> G;
  Ref<Scalar> Z;
  double weight;  ///< |E G|_F^2 / weight is an unbiased estimate of |E|_F^2.
  double factor;  ///< An estimate times this is a bound.
};

/// A probe with every reflector applied, in the caller's frame. Its rows from k on estimate the
/// error at rank k, with no cancellation.
template <class Scalar>
class RunningEstimate {
 public:
  explicit RunningEstimate(const Problem<Scalar>& problem) : problem_(problem) {}

  /// It takes its own probe unless it is given one, and none if nothing would look at it.
  void start(const std::optional<Probe<Scalar>>& probe) {
    const Problem<Scalar>& p = problem_;
    if (p.goal.fixed_rank() && !p.options.on_block) return;
    Z_ = p.take(p.A.rows, probe_degrees / parts<Scalar>);
    probe ? p.kernels().copy(probe->Z, Z_) : p.sample(p.A, estimate_stream, 0, Z_);
    per_square_ = 1 / (probe ? probe->weight : static_cast<double>(Z_.cols()));
    if (!p.rounding.norm_is_known && !p.goal.absolute()) per_square_ = 1 / p.squares(Z_);
    curve_.set_rest(per_square_ * p.squares(Z_));
  }

  const ErrorCurve& curve() const { return curve_; }

  void catch_up(const Reflectors<Scalar>& basis) {
    if (Z_.empty() || curve_.size() == basis.size()) return;
    basis.apply_adjoint(problem_.backend, Z_, curve_.size());
    auto squares = problem_.squares_by_row(Z_.row_range(curve_.size(), basis.size()));
    for (double& square : squares) square *= per_square_;
    curve_.add_rows(squares);
    curve_.set_rest(per_square_ * problem_.squares(Z_.row_range(basis.size(), Z_.rows())));
  }

 private:
  const Problem<Scalar>& problem_;
  Ref<Scalar> Z_;
  double per_square_ = 0;
  ErrorCurve curve_{1};
};

}  // namespace rangeholder::detail
