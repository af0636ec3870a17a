#pragma once

// Feeding a StreamingSvd from the tests' matrices.

#include "support/operators.hpp"
#include "support/streams.hpp"

namespace rangeholder::test {

template <class Fixture>
using StreamOf = StreamingSvd<typename Fixture::Scalar, typename Fixture::Exec>;

/// Appends A in blocks of this width. Single columns go as Views of rank 1, and odd widths by rows.
template <class Fixture>
void feed(Fixture& fixture, StreamOf<Fixture>& stream, const Dense& A, Index width) {
  const auto in_blocks = [&](const auto& X) {
    for (Index j = 0; j < A.cols; j += width) {
      const Kokkos::pair<Index, Index> part(j, std::min(j + width, A.cols));
      width == 1 ? stream.append(fixture.ctx, Kokkos::subview(X, Kokkos::ALL, j))
                 : stream.append(fixture.ctx, Kokkos::subview(X, Kokkos::ALL, part));
    }
  };
  width % 2 == 1 && width > 1 ? in_blocks(Fixture::template upload<Kokkos::LayoutRight>(A))
                              : in_blocks(Fixture::upload(A));
}

/// Returns use(M) for the rows of M = L^H L from `first` up to `last`: its diagonal, or a sparse
/// matrix.
template <class Fixture, class Use>
auto with_inner_product(Fixture& fixture, Weighting weighting, const Dense& L, Index first,
                        Index last, const Use& use) {
  const auto entry = [&](Index i, Index j) {
    const Index row = first + i;
    return std::conj(L(row, row)) * L(row, j) +
           (row > 0 ? std::conj(L(row - 1, row)) * L(row - 1, j) : 0);
  };
  if (weighting > Weighting::weights)
    return use(as_sparse(fixture, generate(last - first, L.cols, entry)));
  const auto w = generate(last - first, 1, [&](Index i, Index) { return entry(i, first + i); });
  return use(Kokkos::subview(Fixture::upload(w), Kokkos::ALL, 0));
}

template <class Fixture>
void set_weighting(Fixture& fixture, StreamOf<Fixture>& stream, Weighting weighting,
                   const Dense& L) {
  if (weighting == Weighting::none) return;
  with_inner_product(fixture, weighting, L, 0, L.rows,
                     [&](const auto& M) { stream.set_inner_product(fixture.ctx, M); });
}

/// What a stream claims now, about the snapshots A that it has seen, less its mean.
template <class Fixture>
Outcome stream_outcome(Fixture& fixture, StreamOf<Fixture>& stream, const Dense& A, Target target) {
  const Dense mean = download(stream.mean(fixture.ctx));
  return svd_outcome(mean.rows > 0 ? A - mean * Dense(1, A.cols, 1) : A, stream.svd(fixture.ctx),
                     target, Fixture::eps);
}

template <class Fixture>
Outcome run_stream(Fixture& fixture, const Dense& matrix, Target target, Index width = 1,
                   const StreamingSettings& settings = {}, Weighting weighting = Weighting::none) {
  const Dense A = Fixture::rounded(matrix);
  const Dense L =
      weighting == Weighting::none ? Dense() : factor_of(weighting, A.rows, Fixture::complex);
  StreamOf<Fixture> stream(target, settings);
  set_weighting(fixture, stream, weighting, L);
  feed(fixture, stream, A, width);
  const Outcome o = stream_outcome(fixture, stream, A, target);
  return weighting == Weighting::none ? o : in_norm_of(L, o);
}

}  // namespace rangeholder::test
