// The calls that take a whole matrix.

#include <rangeholder/interpolative.hpp>
#include <rangeholder/qb.hpp>

#include "python/bindings.hpp"

namespace rangeholder::python {
namespace {

using detail::Structure;

/// The arguments that all factorisations share.
struct Call {
  const Place& place;
  const Source& source;
  const Target& target;
  const Options& options;
  bool center;

  /// Returns work(backend, request), with the means in its `mean`.
  template <class Scalar, class Work>
  auto run(Structure structure, const Work& work) const {
    const Needs needs{Interrupts::allowed, source.rows * source.cols};
    return in_turn(place, needs, [&](Backend& backend) {
      const Distribution alone;
      const SourceMatrix<Scalar> A(backend, source, place, center);
      auto result = work(backend, detail::Request<Scalar>{
                                      alone, A.operand(backend), target, options, {}, structure});
      result.mean = A.mean();
      return result;
    });
  }
};

template <class Scalar, Structure structure>
nb::tuple call_svd(const Call& call) {
  return call
      .run<Scalar>(structure,
                   [](Backend& backend, const detail::Request<Scalar>& request) {
                     return SvdResult<Scalar>(backend, [&](const auto& make_storage) {
                       return detail::SvdCall<Scalar>{request, make_storage}.run(backend);
                     });
                   })
      .in_python(call.place);
}

template <class Scalar, class Left>
struct TwoFactors {
  /// (summary, mean, left, right)
  nb::tuple in_python(const Place& place) const {
    const As form = std::is_same_v<Left, Index> ? As::vector : As::matrix;
    return nb::make_tuple(to_python(summary), mean_to_python(mean, place),
                          to_python(left, place, form), to_python(right, place));
  }

  Owned<Left> left;
  Owned<Scalar> right;
  Owned<Scalar> mean;
  detail::Summary summary;
};

template <class Scalar>
nb::tuple call_qb(const Call& call) {
  const auto work = [](Backend& backend, const detail::Request<Scalar>& request) {
    TwoFactors<Scalar, Scalar> f;
    const auto make_b = [&](Index rank) {
      f.right = {};
      f.right = allocate<Scalar>(backend, rank, request.shard.cols.size);
      return f.right.ref;
    };
    const detail::Range<Scalar> range = detail::QbCall<Scalar>{request, make_b}.run(backend);
    f.summary = range.summary;
    f.left = allocate<Scalar>(backend, range.basis.rows(), range.basis.size());
    range.q(backend, f.left.ref);
    backend.queue().fence("forming Q");  // The reflectors end here.
    return f;
  };
  return call.run<Scalar>(Structure::general, work).in_python(call.place);
}

template <class Scalar>
nb::tuple call_interpolative(const Call& call) {
  const auto work = [](Backend& backend, const detail::Request<Scalar>& request) {
    TwoFactors<Scalar, Index> f;
    f.summary = detail::Interpolation<Scalar>::of_columns(backend, request, [&](Index rank) {
      f.right = {};
      f.left = allocate<Index>(backend, rank);
      f.right = allocate<Scalar>(backend, rank, request.shard.cols.size);
      return detail::InterpolativeStorage<Scalar>{f.left.ref, f.right.ref};
    });
    return f;
  };
  return call.run<Scalar>(Structure::columns, work).in_python(call.place);
}

template <class Scalar>
nb::object call_deim(const Place& place, const Input& U) {
  const ConstRef<Scalar> modes = input<Scalar>(U, place);
  const auto rows =
      in_turn(place, {Interrupts::allowed, modes.rows() * modes.cols()}, [&](Backend& backend) {
        auto found = allocate<Index>(backend, modes.cols());
        detail::Deim<Scalar>::choose(backend, {}, modes, found.ref);
        return found;
      });
  return to_python(rows, place, As::vector);
}

/// (A - 1 mean^T) V. A dense A is centred as it is read, which loses no digits. Any other must come
/// with no mean.
template <class Scalar>
nb::object call_project(const Place& place, const Source& source, const std::optional<Input>& mean,
                        const Input& directions) {
  const ConstRef<Scalar> V = input<Scalar>(directions, place);
  const auto scores =
      in_turn(place, {Interrupts::allowed, source.rows * source.cols}, [&](Backend& backend) {
        const SourceMatrix<Scalar> matrix(backend, source, place);
        detail::Operand<Scalar> A = matrix.operand(backend);
        if (mean) {
          const ConstRef<Scalar> m = input<Scalar>(*mean, place);
          if (!A.dense || m.rows() != source.cols)
            throw std::invalid_argument("the mean does not fit");
          A.dense->offsets = {m.data(), source.rows, source.cols, 0, m.row_stride()};
        }
        auto product = allocate<Scalar>(backend, source.rows, V.cols());
        detail::Operands<Scalar>::apply(backend, A, false, V, product.ref);
        return product;
      });
  return to_python(scores, place);
}

}  // namespace

template <class Scalar>
void Bindings<Scalar>::factorizations(nb::module_& module) {
  const auto add = [&](const char* name, nb::tuple (*factor)(const Call&)) {
    module.def(name, [factor](const Place& place, const Source& source, const Target& target,
                              const Options& options, bool center) {
      return factor({place, source, target, options, center});
    });
  };
  add("svd", call_svd<Scalar, Structure::general>);
  add("eigh", call_svd<Scalar, Structure::hermitian>);
  add("qb", call_qb<Scalar>);
  add("interpolative", call_interpolative<Scalar>);
  module.def("empty", [](const Place& place, Index rows, Index cols) {
    return to_python(
        in_turn(place, [&](Backend& backend) { return allocate<Scalar>(backend, rows, cols); }),
        place);
  });
  module.def("deim", call_deim<Scalar>);
  module.def("project", call_project<Scalar>);
}

RANGEHOLDER_BIND_EACH_SCALAR(factorizations)

}  // namespace rangeholder::python
