#include "support/imitations.hpp"

#include <cstdlib>
#include <map>
#include <rangeholder/config.hpp>
#include <string>

#include "providers/make_backend.hpp"
#include "support/imitated_gpu.hpp"
#include "support/worst_sums.hpp"

namespace rangeholder::test {
namespace {

template <class Scalar>
class WorstProvider final : public detail::DenseProvider<Scalar> {
  using Out = detail::Ref<Scalar>;

 public:
  explicit WorstProvider(detail::Backend& backend)
      : lapack_(detail::make_lapack_providers(backend)) {}

  std::string description() const override { return "imitation"; }

  void gemm(const detail::Gemm<Scalar>& product, double beta, Out C) override {
    plain_gemm(product, beta, C);
  }

  // This calls the gemm above.
  void factor_panel(Out Y, Out T) override { lapack_.get<Scalar>().factor_panel(Y, T); }

  void solve_upper(detail::Side side, detail::Op op, detail::ConstRef<Scalar> R, Out X) override {
    lapack_.get<Scalar>().solve_upper(side, op, R, X);
  }

  void svd(Out M, Out U, detail::Ref<detail::Real<Scalar>> S, Out Vh) override {
    lapack_.get<Scalar>().svd(M, U, S, Vh);
  }

 private:
  detail::PerScalar<detail::DenseProvider> lapack_;
};

}  // namespace

Imitation imitation_under_test() {
  const char* name = std::getenv("RANGEHOLDER_TEST_IMITATION");
  const std::map<std::string, Imitation> by_name{{"gemm", Imitation::worst_gemm},
                                                 {"gpu", Imitation::gpu},
                                                 {"worst_gpu", Imitation::worst_gpu}};
  return name == nullptr ? Imitation::none : by_name.at(name);
}

std::unique_ptr<detail::Backend> make_imitation(Imitation imitation) {
#ifndef RANGEHOLDER_HAS_DEVICE
  if (imitation == Imitation::gpu || imitation == Imitation::worst_gpu)
    return make_imitated_gpu(std::make_shared<Lanes>(), imitation == Imitation::worst_gpu);
#endif
  auto backend = detail::make_backend(Kokkos::DefaultHostExecutionSpace(), Provider::automatic);
  if (imitation == Imitation::none) return backend;
  backend->replace_providers([](detail::Backend& owner) {
    return detail::PerScalar<detail::DenseProvider>(
        [&](auto scalar) { return std::make_unique<WorstProvider<decltype(scalar)>>(owner); });
  });
  return backend;
}

}  // namespace rangeholder::test
