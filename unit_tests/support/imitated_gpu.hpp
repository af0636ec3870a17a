#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "support/lanes.hpp"

namespace rangeholder::test {

/// A backend that runs all of the library's code for a GPU, down to the calls of Kokkos and of the
/// vendor, on the lanes. Its memory starts as NaN, and its kernels take their items in reverse.
std::unique_ptr<detail::Backend> make_imitated_gpu(const std::shared_ptr<Lanes>& lanes,
                                                   bool worst_habits = false);

}  // namespace rangeholder::test
