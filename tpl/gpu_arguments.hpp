#pragma once

// Arguments of a GPU's BLAS and solver, in terms that need none of the vendor's headers.

#include <cstddef>
#include <functional>

namespace rangeholder::tpl {

/// The work areas of a solver's routine, and the place for its status, which is on the device. All
/// must live until the stream has finished the routine.
struct Workspace {
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  void* device = nullptr;
  void* host = nullptr;
  int* info = nullptr;
};

/// A routine calls this once it knows the sizes of its work areas, to have the pointers filled in.
using FindRoom = std::function<void(Workspace&)>;

/// How to take a product. With a `count` over 1 there are so many of one shape, whose matrices lie
/// these many entries apart. A lone product of floats may be `rough`, and round them to TF32.
struct Batch {
  int count = 1;
  long long stride_a = 0;
  long long stride_b = 0;
  long long stride_c = 0;
  bool rough = false;
};

/// The SVD of an n x n matrix. With a null U and Vh, only S is found.
template <class Scalar, class Real>
struct SvdArguments {
  int n;
  Scalar* A;
  int lda;
  Real* S;
  Scalar* U;
  int ldu;
  Scalar* Vh;
  int ldvh;
};

}  // namespace rangeholder::tpl
