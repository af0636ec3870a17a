#pragma once

// The optimizer's kernels. kernels.hpp says what they compute.

#include <cmath>

#include "backend/kernels/entrywise.hpp"
#include "backend/kernels/kernels.hpp"

namespace rangeholder::detail::kernel {

template <class Exec, class T>
void scale(const Exec& exec, T factor, Ref<T> X) {
  sweep(exec, "rangeholder::scale", X, RANGEHOLDER_LAMBDA(Index i, Index j) { X(i, j) *= factor; });
}

template <class Exec, class T>
void add_squared(const Exec& exec, T a, ConstRef<T> X, T b, bool absolute, Ref<T> Y) {
  sweep(
      exec, "rangeholder::adam::add_squared", Y, RANGEHOLDER_LAMBDA(Index i, Index j) {
        const T sum = a * X(i, j) * X(i, j) + b * Y(i, j);
        Y(i, j) = absolute && sum < 0 ? -sum : sum;
      });
}

template <class Exec, class T>
void raise_to_squared(const Exec& exec, T a, ConstRef<T> X, Ref<T> Y) {
  sweep(
      exec, "rangeholder::adam::raise", Y, RANGEHOLDER_LAMBDA(Index i, Index j) {
        const T least = a * X(i, j) * X(i, j);
        if (Y(i, j) < least) Y(i, j) = least;
      });
}

template <class Exec, class T>
void adam(const Exec& exec, AdamWeights<T> c, Ref<T> M, Ref<T> V, Ref<T> R) {
  sweep(
      exec, "rangeholder::adam::step", R, RANGEHOLDER_LAMBDA(Index i, Index j) {
        const T g = R(i, j);
        const T m = c.beta1 * M(i, j) + c.gain1 * g;
        const T v = c.beta2 * V(i, j) + c.gain2 * g * g;
        M(i, j) = m;
        V(i, j) = v;
        R(i, j) = m / (std::sqrt(v) * c.root_factor + c.epsilon);
      });
}

}  // namespace rangeholder::detail::kernel
