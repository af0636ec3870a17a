#pragma once

#include <stdexcept>

namespace rangeholder {

/// The base of the library's exceptions. Messages name the call, the argument and its value.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong shape, range, tolerance or option. Nothing was changed.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A NaN or an infinity in a matrix. Nothing was changed.
class NonFiniteInput : public Error {
 public:
  using Error::Error;
};

/// Columns that must be independent are linearly dependent to working precision.
class SingularMatrix : public Error {
 public:
  using Error::Error;
};

/// A valid request beyond what this build can do, such as a size that BLAS cannot index.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// A vendor library failed, or memory ran out. The context stays usable.
class ProviderError : public Error {
 public:
  using Error::Error;
};

}  // namespace rangeholder
