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

#define RANGEHOLDER_INSTANTIATE(Scalar) \
  template void copy_matrix(Backend&, ConstRef<Scalar>, Ref<Scalar>);
RANGEHOLDER_FOR_EACH_SCALAR(RANGEHOLDER_INSTANTIATE)
#undef RANGEHOLDER_INSTANTIATE

}  // namespace rangeholder::detail
