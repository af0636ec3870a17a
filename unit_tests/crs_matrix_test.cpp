// Kokkos Kernels's sparse headers are slow to compile, so only this file includes them.

#include <KokkosSparse_CrsMatrix.hpp>

#include "support/operators.hpp"

namespace rangeholder::test {
namespace {

using Crs = Typed<On<double, Device>>;

TEST_F(Crs, AKokkosKernelsMatrixIsAnOperatorThatOutlivesIt) {
  const auto A = [&] {
    const KokkosSparse::CrsMatrix<double, int, Kokkos::Device<Device, Memory>, void, int> crs(
        "A", 2, 3, 3, upload_vector<Crs>(std::vector<double>{3, 4, 12}),
        upload_vector<Crs>(std::vector<int>{0, 2, 3}),
        upload_vector<Crs>(std::vector<int>{2, 0, 1}));
    return sparse(ctx, crs);
  }();
  EXPECT_TRUE(close(download(svd(ctx, A, rank(2)).s()), from_rows({{12}, {5}}), 10 * eps));
}

}  // namespace
}  // namespace rangeholder::test
