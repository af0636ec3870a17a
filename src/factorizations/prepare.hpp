#pragma once

#include <rangeholder/detail/request.hpp>

#include "subspace/memory.hpp"

namespace rangeholder::detail {

/// A result that takes no computing. Its factors are the identity's first columns and zero.
struct Trivial {
  Index rank;
  Summary summary;
};

/// The first step of every factorisation. It checks the request, joins the shards, chooses the
/// method, fits the rank to memory, takes the norm, and sees whether there is anything to compute.
/// Its matrices stay in the caller's frame.
///
/// The methods work on A as it is unless its norm is within a few digits of overflow or underflow.
/// Then they work on A / 2^shift, and the factors are scaled back.
template <class Scalar>
class Prepared : Immovable {
 public:
  /// `known_rank` and `generation` are those of a result that is being refined.
  Prepared(Backend& backend, const char* call, const Request<Scalar>& request, Task task,
           Index known_rank = 0, std::uint64_t generation = 0);

  const Problem<Scalar>& problem() const { return problem_; }
  int shift() const { return shift_; }

  /// Calls `find` on the finder. If there is none yet, or it hands over, it makes the next.
  Subspace<Scalar> find(std::unique_ptr<Finder<Scalar>>& finder, Reflectors<Scalar>& basis) {
    for (;;) {
      if (!finder) finder = Methods<Scalar>::make_finder(problem_, plan_, basis);
      Subspace<Scalar> found = finder->find();
      if (found.stop != Stop::hand_over) return found;
      finder.reset();
      plan_.switch_to(found.next);
    }
  }

  /// Goes on from triplets that are too rough, whose left vectors are U: by another method if one
  /// may take over, or else by the same. Returns false if nothing more can be done.
  bool sharpen(std::unique_ptr<Finder<Scalar>>& finder, Reflectors<Scalar>& basis,
               ConstRef<Scalar> U);

  const std::optional<Trivial>& trivial() const { return trivial_; }

  /// Evidence::loss, given the squares that scaling back takes from the factors. Throws
  /// InvalidArgument if they overflow.
  double scaling_loss(double squares) const;

  /// If memory ran short, it forecasts the rank needed from gains(), which returns what each column
  /// took from the squared error.
  Summary summarize(const Accuracy& accuracy, const Evidence& evidence,
                    const std::function<std::vector<double>()>& gains) const;

 private:
  void take_norm(const DenseRef<Scalar>& A);
  void set_tolerance();
  void check_hermitian();
  std::optional<Trivial> trivial_result() const;
  void bring_to_safe_scale(Ref<Scalar> overwritable);

  std::optional<Options> shared_options_;
  Problem<Scalar> problem_;
  bool needs_a_copy_;
  Plan<Scalar> plan_;
  MemoryModel<Scalar> memory_;
  std::optional<Backend::Allowing> short_runs_;
  int shift_ = 0;
  std::optional<Trivial> trivial_;
};

}  // namespace rangeholder::detail
