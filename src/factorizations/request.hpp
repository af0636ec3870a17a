#pragma once

#include <cstdint>
#include <optional>
#include <rangeholder/detail/ending.hpp>
#include <rangeholder/target.hpp>

#include "subspace/first_pass.hpp"
#include "subspace/memory.hpp"

namespace rangeholder::detail {

struct Survey;

/// Throws InvalidArgument for a wrong target or option.
void check_request(const char* call, const Target& target, const Options& options);

/// A checked call, translated: into a Job on the way in, and from its Verdict to a
/// result on the way out.
///
/// The algorithms work on A as it is unless its norm is within a few digits of overflow or
/// underflow. Then they work on A / 2^shift(), and the factors are scaled back.
template <class Scalar>
class Request {
 public:
  /// `known_rank` and `generation` are those of a result that is being refined.
  Request(Backend& backend, const char* call, const Operand<Scalar>& A, const Target& target,
          const Options& options, Plan plan, Index known_rank = 0, std::uint64_t generation = 0);

  const Job& job() const { return job_; }
  const FirstPass<Scalar>& first_pass() const { return first_; }
  bool is_spectral() const { return target_.norm == Norm::spectral; }
  Method method() const { return footprint_.method; }
  int shift() const { return shift_; }

  /// What the job works on. A dense matrix that BLAS cannot take, or that must be scaled, is copied
  /// to the caller's frame, and then `copy` refers to it.
  Operand<Scalar> prepare(std::optional<Ref<Scalar>>& copy) const;

  /// The verdict if there is nothing to compute. The factors are then the identity's and zero.
  std::optional<Verdict> trivial_verdict() const;

  /// Moves the job's B to where the user will find it, at the user's scale. The two may be the same
  /// matrix.
  void deliver(ConstRef<Scalar> B, Ref<Scalar> to, Verdict& verdict) const;

  /// Adds to a verdict what underflow took from the factors when they were scaled back.
  void add_loss(double loss, Verdict& verdict) const;

  /// If memory ran short, forecasts the rank needed. `gains` returns what each column of the basis
  /// took from the squared error.
  void forecast(const std::function<std::vector<double>()>& gains, Verdict& verdict) const;

  /// The verdict as the user is to see it.
  Ending finished(Verdict verdict) const;

 private:
  void choose_method(Plan plan);
  void size_up_operator();
  /// It raises a norm that is under the noise.
  double noise_of_products(Survey& seen) const;
  double tolerance() const;
  double worst_underflow() const;

  Operand<Scalar> A_;
  Target target_;
  Magnitude norm_;
  int shift_ = 0;
  Job job_;
  Footprint footprint_{};
  FirstPass<Scalar> first_;
};

}  // namespace rangeholder::detail
