#pragma once

#include "subspace/first_pass.hpp"
#include "subspace/ritz.hpp"

namespace rangeholder::detail {

enum class Task { qb, qb_in_place, svd };

/// How a call is to find its subspace, and what it has to start from.
template <class Scalar>
struct Plan {
  Task task;
  Method method;
  bool may_deflate = false;  ///< Whether a copy of A is allowed and fits, for deflating to work on.
  bool automatic = false;  ///< Whether the call may change its method. The next four say to which.
  bool may_gram = false;
  bool may_direct = false;
  Index krylov_room = 0;  ///< Lanczos may keep this many columns.
  Method last_resort = Method::sampling;
  FirstPass<Scalar> first_pass{};
  Ref<Scalar> writable{};  ///< A itself if it may be overwritten, and otherwise empty.
  /// If it is set, `sampling` takes these columns of A in the place of samples.
  typename Reflectors<Scalar>::Fill columns{};

  /// A method that has been left is not tried again, but for the last resort.
  void switch_to(Method next) {
    if (method == Method::gram) may_gram = false;
    if (method == Method::krylov) krylov_room = 0;
    method = next;
  }
};

/// What a finder has found. It is the first `rank` columns of the basis, or of the triplets.
template <class Scalar>
struct Subspace {
  Stop stop = Stop::none;
  Index rank = 0;
  bool restarted = false;                ///< Whether the basis has lost its earlier columns.
  Triplets<Scalar>* triplets = nullptr;  ///< Singular triplets, if the method yields them.
  ConstRef<Scalar> B{};                  ///< Q^H A, if the method yields it.
  Method next = Method::automatic;       ///< The method that is to go on, after Stop::hand_over.

  static Subspace left_to(Method method) {
    return {Stop::hand_over, 0, false, nullptr, {}, method};
  }
};

/// A way to find a subspace that holds most of A's range. It works on the caller's basis, and keeps
/// its own matrices in the caller's frame.
template <class Scalar>
class Finder : public Interface {
 public:
  /// Works on the subspace until the method's own estimate says that it will do.
  virtual Subspace<Scalar> find() = 0;

  /// The error of the triplets that were last written, if it needs no measuring.
  virtual std::optional<Evidence> known_error() const { return std::nullopt; }

  /// Finds the error of the factors that were made from it.
  virtual Evidence measure(const Factors<Scalar>& factors) = 0;

  /// Learns from factors that missed the tolerance, and returns whether to call `find` again.
  virtual bool retry(const Evidence& missed) = 0;

  /// Whether the triplets that were last written have proved less accurate than `svd` aims for.
  virtual bool is_rough() const { return false; }

  /// Makes the next `find` give more accurate triplets, and returns false if it cannot.
  virtual bool sharpen() { return false; }
};

template <class Scalar>
struct Methods {
  /// Chooses the method, before A is read. Throws Unsupported if the user's choice cannot serve.
  static Plan<Scalar> choose(const Problem<Scalar>& problem, Task task);

  static std::unique_ptr<Finder<Scalar>> make_finder(const Problem<Scalar>& problem,
                                                     const Plan<Scalar>& plan,
                                                     Reflectors<Scalar>& basis);
};

}  // namespace rangeholder::detail
