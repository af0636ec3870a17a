#pragma once

#include <Kokkos_Core.hpp>

namespace rangeholder::detail::kernel {

/// Kahan's summation.
template <class T>
class CompensatedSum {
 public:
  KOKKOS_INLINE_FUNCTION void add(T term) {
    const T corrected = term - lost_;
    const T next = sum_ + corrected;
    lost_ = (next - sum_) - corrected;
    sum_ = next;
  }
  KOKKOS_INLINE_FUNCTION T value() const { return sum_; }

 private:
  T sum_ = 0;
  T lost_ = 0;
};

}  // namespace rangeholder::detail::kernel
