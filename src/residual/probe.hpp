#pragma once

#include <rangeholder/detail/reflectors.hpp>

#include "accuracy/error_curve.hpp"
#include "residual/problem.hpp"
#include "residual/trailing_norm.hpp"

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
/// error at rank k.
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
    const double weight = probe ? probe->weight : static_cast<double>(Z_.cols());
    const bool is_own_unit = !p.rounding.norm_is_known && !p.goal.absolute();
    rows_.emplace(p, Z_, is_own_unit ? p.squares(Z_) : weight, is_own_unit);
    if (!p.rounding.norm_is_known) rows_->measure();
  }

  bool has_started() const { return rows_.has_value(); }
  const ErrorCurve& curve() const { return rows_ ? rows_->curve() : unknown_; }

  /// Applies the new reflectors, and calls settle() before it waits. That may drop the last of
  /// them.
  template <class Settle>
  void catch_up(const Reflectors<Scalar>& basis, const Settle& settle) {
    if (!rows_ || curve().size() == basis.size()) return settle();
    basis.apply_adjoint(problem_.backend, Z_, curve().size());
    rows_->ask(basis.size());
    settle();
    rows_->advance(basis.size());
  }

 private:
  const Problem<Scalar>& problem_;
  Ref<Scalar> Z_;
  std::optional<TrailingNorm<Scalar>> rows_;
  ErrorCurve unknown_{1};
};

}  // namespace rangeholder::detail
