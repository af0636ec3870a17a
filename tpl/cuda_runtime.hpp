#pragma once

#include <cuda_runtime_api.h>

#include <rangeholder/errors.hpp>
#include <string>

namespace rangeholder::tpl {

[[noreturn]] inline void vendor_failed(const char* routine, const std::string& cause) {
  // An error that is not fatal would otherwise stay pending, and fail the next kernel launch.
  static_cast<void>(cudaGetLastError());
  throw ProviderError(std::string("rangeholder::cuda: ") + routine + " failed: " + cause);
}

inline void check(cudaError_t status, const char* routine) {
  if (status != cudaSuccess) vendor_failed(routine, cudaGetErrorString(status));
}

/// Makes a device current for a scope, as a call on one of its handles requires.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device) : device_(device) {
    check(cudaGetDevice(&previous_), "cudaGetDevice");
    if (previous_ != device_) check(cudaSetDevice(device_), "cudaSetDevice");
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  CurrentDevice(CurrentDevice&&) = delete;
  CurrentDevice& operator=(CurrentDevice&&) = delete;
  ~CurrentDevice() {
    if (previous_ != device_) static_cast<void>(cudaSetDevice(previous_));
  }

 private:
  int device_;
  int previous_ = 0;
};

inline double free_bytes_on(int device) {
  const CurrentDevice current(device);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<double>(free);
}

}  // namespace rangeholder::tpl
