#pragma once

// The kinds of matrix that Python can pass, as the library's operands.

#include <rangeholder/detail/centering.hpp>
#include <rangeholder/sparse.hpp>

#include "python/arrays.hpp"

namespace rangeholder::python {

struct Source {
  Index rows = 0;
  Index cols = 0;
  Input values{};  ///< Of a dense or a sparse matrix.
  Input offsets{};
  Input columns{};
  /// Whether the compressed rows can be used where they are, as SparsePair describes.
  bool canonical = false;
  nb::object product{};  ///< Of an operator: product(adjoint, X) returns A X or A^H X.
  std::optional<double> norm{};
};

/// A source, ready for products. The source must outlive it.
template <class Scalar>
class SourceMatrix : detail::Immovable {
 public:
  SourceMatrix(Backend& backend, const Source& source, Place place, bool center = false)
      : source_(source), place_(std::move(place)) {
    if (source.offsets.is_valid()) store_sparse(backend);
    if (!center) return;
    mean_ = allocate<Scalar>(backend, source.cols);
    centering_.emplace(backend, plain(backend), mean_.ref);
  }

  detail::Operand<Scalar> operand(Backend& backend) const {
    return centering_ ? centering_->operand(backend, plain(backend), mean_.ref) : plain(backend);
  }

  /// It has no memory unless the matrix is centred.
  const Owned<Scalar>& mean() const { return mean_; }

 private:
  void store_sparse(Backend& backend) {
    const auto size = [](const Input& array) { return static_cast<Index>(array.size()); };
    const auto integers = [](const Input& array) {
      return detail::Integers{array.data(), static_cast<int>(array.itemsize())};
    };
    detail::check_sparse_arrays(source_.rows, source_.cols, size(source_.offsets),
                                size(source_.columns), size(source_.values));
    sparse_.emplace(backend,
                    detail::CompressedRows<Scalar>{
                        source_.rows, source_.cols, size(source_.values), integers(source_.offsets),
                        integers(source_.columns), input<Scalar>(source_.values, place_).data()},
                    source_.canonical ? std::make_shared<char>() : nullptr);
  }

  detail::Operand<Scalar> plain(Backend& backend) const {
    if (sparse_) return sparse_->operand(backend);
    if (!source_.product) return detail::dense_operand(input<Scalar>(source_.values, place_));
    detail::Operand<Scalar> erased{source_.rows, source_.cols, {}, {}, {}};
    erased.product = [this, &backend](bool adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) {
      call_operator(backend, adjoint, X, Y);
    };
    if (source_.norm) {
      erased.norm = [norm = detail::Operands<Scalar>::users_norm(*source_.norm, source_.rows,
                                                                 source_.cols)] { return norm; };
    }
    return erased;
  }

  void call_operator(Backend& backend, bool adjoint, ConstRef<Scalar> X, Ref<Scalar> Y) const {
    const Owned<Scalar> argument = copy_of(backend, X);  // The operator may keep it or change it.
    Turn::in_python([&] {
      const auto result = nb::cast<Input>(
          call_python(source_.product, nb::make_tuple(adjoint, to_python(argument, place_))));
      const ConstRef<Scalar> product = input<Scalar>(result, place_);
      if (product.rows() != Y.rows() || product.cols() != Y.cols()) {
        throw std::invalid_argument("the operator's product has the wrong shape");
      }
      // The library's own copy might start threads, which only a call in its turn may do.
      for (Index first = 0; first < Y.rows(); first += rows_in_a_tile) {
        const Index last = std::min(first + rows_in_a_tile, Y.rows());
        for (Index j = 0; j < Y.cols(); ++j) {
          for (Index i = first; i < last; ++i) Y(i, j) = product(i, j);
        }
      }
    });
  }

  /// So many rows of a product stay in the cache while their columns are copied.
  static constexpr Index rows_in_a_tile = 128;

  const Source& source_;
  Place place_;
  std::optional<detail::SparsePair<Scalar>> sparse_;
  Owned<Scalar> mean_;
  std::optional<detail::Centering<Scalar>> centering_;
};

}  // namespace rangeholder::python
