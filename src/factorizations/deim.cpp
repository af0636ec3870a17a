#include <rangeholder/interpolative.hpp>

#include "distributed/arguments.hpp"
#include "qr/row_pivots.hpp"

namespace rangeholder::detail {

template <class Scalar>
void Deim<Scalar>::choose(Backend& backend, const Distribution& distribution, ConstRef<Scalar> U,
                          Ref<Index> rows) {
  constexpr const char* call = "deim";
  if (distribution.shards_columns()) throw Unsupported(message(call, "U must be sharded by rows"));
  const Shape shape = whole_shape<Scalar>(backend, call, distribution, U.rows(), U.cols());
  U = U.over(shape.rows, shape.cols);
  if (U.rows() < U.cols()) {
    throw InvalidArgument(message(call, "U is ", U.rows(), " x ", U.cols(),
                                  ", but must have no more columns than rows"));
  }
  const Magnitude norm = checked_norm(backend, call, "U", U, 1);
  const Scratch::Frame frame(backend.scratch());
  const auto Y = backend.scratch().take<Scalar>(shape.rows, U.cols());
  backend.kernels<Scalar>().rescale(U, -norm.exponent, Y);
  RowPivots<Scalar> pivots(backend, Y, backend.scratch().take<Scalar>(U.cols(), U.cols()));
  // A row of the average size has rounding errors of this square.
  const double noise = std::pow(qr_rounding(U.cols(), epsilon<Scalar>), 2) /
                       static_cast<double>(std::max<Index>(U.rows(), 1));
  while (pivots.room() > 0) {
    if (pivots.add(noise)) continue;
    throw SingularMatrix(message(call, "the columns of U are linearly dependent: there are ",
                                 U.cols(), ", but their rank is ", pivots.size()));
  }
  upload(backend, pivots.rows(), rows);
}

RANGEHOLDER_INSTANTIATE(struct Deim)

}  // namespace rangeholder::detail
