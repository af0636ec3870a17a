#include <nanobind/stl/vector.h>

#include <rangeholder/detail/stream.hpp>

#include "python/bindings.hpp"

namespace rangeholder::python {
namespace {

/// Calls visit(name, number) for each field. Saved streams have these names, so they must stay.
template <class Tally, class Visit>
void for_each_field(Tally& tally, const Visit& visit) {
  static_assert(sizeof(Tally) == 18 * sizeof(double), "a new field needs a new format of state");
  visit("cols", tally.cols);
  visit("pending", tally.pending);
  visit("basis", tally.basis);
  visit("history", tally.history);
  visit("weighted", tally.weighted);
  visit("rank", tally.rank);
  visit("compressed", tally.compressed);
  visit("sampling_pause", tally.sampling_pause);
  visit("threshold", tally.threshold);
  visit("drift", tally.drift);
  visit("raw_norm", tally.raw_norm);
  visit("pending_norm", tally.pending_norm);
  visit("largest_norm", tally.largest_norm);
  visit("total", tally.total);
  visit("from_blocks", tally.from_blocks);
  visit("from_basis", tally.from_basis);
  visit("doubt", tally.doubt);
  visit("rounding", tally.rounding);
}

template <class Scalar>
class BoundStream {
  using Wide = detail::Wide<Scalar>;

 public:
  BoundStream(const std::string& call, const Target& target, bool keep_v, bool center,
              Index max_rank)
      : stream_{target, {keep_v, center, max_rank}, {}}, call_(call) {
    stream_.check_request(call.c_str());
  }

  Index rows() const { return stream_.factors.rows.value_or(0).size; }
  Index cols() const { return stream_.factors.tally.cols; }

  void set_weights(const Place& place, const Input& weights) {
    const auto real = input<Real<Scalar>>(weights, place);
    use(place, [&](Backend& backend) {
      stream_.set_weights(backend, call_.c_str(), real, real.col_range(0, 0));
    });
  }

  void set_product(const Place& place, const Source& source) {
    source_ = source;
    use(place, [&](Backend& backend) {
      product_.emplace(backend, source_, place);
      stream_.set_product(backend, call_.c_str(), product_->operand(backend));
    });
  }

  void append(const Place& place, const Input& snapshots) {
    const auto block = input<Scalar>(snapshots, place);
    use(
        place, [&](Backend& backend) { stream_.append(backend, product(backend), block); },
        block.rows());
  }

  /// For a stream that is thrown away if the call fails.
  void append_all(const Place& place, const Source& source) {
    in_turn(place, {Interrupts::allowed, source.rows * source.cols}, [&](Backend& backend) {
      const SourceMatrix<Scalar> A(backend, source, place);
      stream_.append_all(backend, product(backend), A.operand(backend));
    });
  }

  nb::tuple svd(const Place& place) {
    const auto work = [&](Backend& backend) {
      SvdResult<Scalar> f(backend, [&](const auto& make_storage) {
        return stream_.svd(backend, product(backend), make_storage);
      });
      const ConstRef<Scalar> mean = stream_.arrays().mean;
      if (mean.cols() > 0) f.mean = copy_of(backend, mean.col_range(0, 1));
      return f;
    };
    return use(place, work).in_python(place);
  }

  /// (tally, steps, basis, pending, mean, core, history)
  nb::tuple state(const Place& place) {
    const auto [numbers, steps, basis, pending, mean, core, history] =
        use(place, [&](Backend& backend) {
          const detail::StreamArrays<Scalar> arrays = stream_.arrays();
          return std::tuple(stream_.factors.tally, stream_.steps, copy_of(backend, arrays.basis),
                            copy_of(backend, arrays.pending), copy_of(backend, arrays.mean),
                            copy_of(backend, arrays.core), copy_of(backend, arrays.history));
        });
    nb::dict tally;
    for_each_field(numbers, [&](const char* name, auto number) { tally[name] = number; });
    return nb::make_tuple(tally, steps, to_python(basis, place), to_python(pending, place),
                          to_python(mean, place), to_python(core, place),
                          to_python(history, place));
  }

  void restore(const Place& place, const nb::dict& numbers, const std::vector<Index>& steps,
               const Input& basis, const Input& pending, const Input& mean, const Input& core,
               const Input& history) {
    StreamingTally tally;
    for_each_field(tally, [&](const char* name, auto& number) {
      number = nb::cast<std::remove_reference_t<decltype(number)>>(numbers[name]);
    });
    const detail::StreamArrays<Scalar> arrays{
        input<Scalar>(basis, place), input<Scalar>(pending, place), input<Scalar>(mean, place),
        input<Wide>(core, place), input<Wide>(history, place)};
    use(place, [&](Backend& backend) { stream_.restore(backend, tally, arrays, steps); });
  }

 private:
  /// While an inner product runs in Python, another call could reach this stream in mid-step.
  template <class Work>
  auto use(const Place& place, const Work& work, Index first_rows = 0) {
    const Index length = std::max(rows(), first_rows);  // The basis is never wider than this.
    return in_turn(place, {Interrupts::deferred, length * length}, [&](Backend& backend) {
      if (busy_) throw std::runtime_error("the stream is in the middle of another call");
      busy_ = true;
      const std::unique_ptr<bool, void (*)(bool*)> release(&busy_,
                                                           [](bool* busy) { *busy = false; });
      return work(backend);
    });
  }

  typename detail::Stream<Scalar>::Product product(Backend& backend) const {
    if (!product_) return std::nullopt;
    return product_->operand(backend);
  }

  detail::Stream<Scalar> stream_;
  std::string call_;
  Source source_;
  std::optional<SourceMatrix<Scalar>> product_;
  bool busy_ = false;
};

}  // namespace

template <class Scalar>
void Bindings<Scalar>::stream(nb::module_& module) {
  using Stream = BoundStream<Scalar>;
  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const std::string&, const Target&, bool, bool, Index>())
      .def_prop_ro("rows", &Stream::rows)
      .def_prop_ro("cols", &Stream::cols)
      .def("set_weights", &Stream::set_weights)
      .def("set_product", &Stream::set_product)
      .def("append", &Stream::append)
      .def("append_all", &Stream::append_all)
      .def("svd", &Stream::svd)
      .def("state", &Stream::state)
      .def("restore", &Stream::restore);
}

RANGEHOLDER_BIND_EACH_SCALAR(stream)

}  // namespace rangeholder::python
