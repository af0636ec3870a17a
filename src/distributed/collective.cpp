#include <rangeholder/detail/collective.hpp>

#include "distributed/sharded_kernels.hpp"
#include "distributed/sharded_provider.hpp"

namespace rangeholder::detail {
namespace {

Backend::ForShards wrap_for_shards(Backend& backend) {
  return {PerScalar<Kernels>([&](auto scalar) {
            using Scalar = decltype(scalar);
            return std::make_unique<ShardedKernels<Scalar>>(backend, backend.kernels<Scalar>());
          }),
          PerScalar<DenseProvider>([&](auto scalar) {
            using Scalar = decltype(scalar);
            return std::make_unique<ShardedProvider<Scalar>>(backend, backend.provider<Scalar>());
          })};
}

}  // namespace

void run_collectively(Backend& backend, Processes& processes, const std::function<void()>& body) {
  if (backend.processes() == &processes) return body();
  try {
    if (!backend.can_join()) backend.prepare_to_join(wrap_for_shards(backend));
    const Backend::Joined joined(backend, &processes);
    body();
    processes.synchronize();
  } catch (const SharedFailure& failure) {
    std::rethrow_exception(failure.error);
  } catch (...) {
    std::rethrow_exception(processes.fail(std::current_exception()));
  }
}

}  // namespace rangeholder::detail
