#include <rangeholder/detail/views.hpp>

#include "backend/backend.hpp"
#include "backend/message.hpp"

namespace rangeholder::detail {

ProviderError out_of_memory(const char* label, double bytes) {
  ProviderError error(message("Context", "out of memory: could not allocate ", bytes / (1 << 20),
                              " MiB for ", label));
  return error;
}

template <class Scalar>
void copy_matrix(Backend& backend, ConstRef<Scalar> from, Ref<Scalar> to) {
  backend.kernels<Scalar>().copy(from, to);
}

template void copy_matrix(Backend&, ConstRef<float>, Ref<float>);
template void copy_matrix(Backend&, ConstRef<double>, Ref<double>);
template void copy_matrix(Backend&, ConstRef<Kokkos::complex<float>>, Ref<Kokkos::complex<float>>);
template void copy_matrix(Backend&, ConstRef<Kokkos::complex<double>>,
                          Ref<Kokkos::complex<double>>);

}  // namespace rangeholder::detail
