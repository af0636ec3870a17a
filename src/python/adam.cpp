#include <rangeholder/detail/optimizer.hpp>

#include "python/bindings.hpp"

namespace rangeholder::python {
namespace {

template <class T>
class BoundAdam {
 public:
  explicit BoundAdam(const Target& target) : projector_{target, BasisSide::shorter, {}} {}

  Index rank() const { return projector_.rank(); }
  void set_target(const Target& target) { projector_.target = target; }

  Index state_bytes() const {
    const auto size = [](const Owned<T>& X) { return X.ref.rows() * X.ref.cols(); };
    return (size(projector_.P) + size(moments_.M) + size(moments_.V)) * Index{sizeof(T)};
  }

  void step(const Place& place, const AdamSettings& settings, const Output& W, const Input& G) {
    in_turn(place, [&](Backend& backend) {
      moments_.step(backend, basis_maker(backend), settings, projector_, output<T>(W, place),
                    input<T>(G, place));
    });
  }

  /// (side, steps, in_basis, in_moments, basis, first moment, second moment)
  nb::tuple state(const Place& place) const {
    const auto [P, M, V] = in_turn(place, [&](Backend& backend) {
      return std::tuple(copy_of<T>(backend, projector_.P.ref), copy_of<T>(backend, moments_.M.ref),
                        copy_of<T>(backend, moments_.V.ref));
    });
    const AdamCounts& counts = moments_.counts;
    return nb::make_tuple(projector_.shape.side, counts.steps, counts.in_basis, counts.in_moments,
                          to_python(P, place), to_python(M, place), to_python(V, place));
  }

  void restore(const Place& place, Index rows, Index cols, BasisSide side, Index steps,
               Index in_basis, Index in_moments, const Input& P, const Input& M, const Input& V) {
    in_turn(place, [&](Backend& backend) {
      moments_.restore(backend, basis_maker(backend), projector_, {rows, cols, side},
                       {steps, in_basis, in_moments}, input<T>(P, place), input<T>(M, place),
                       input<T>(V, place));
    });
  }

 private:
  static detail::MakeBasis<T> basis_maker(Backend& backend) {
    return [&backend](Index rows, Index cols) { return allocate<T>(backend, rows, cols); };
  }

  detail::ErasedProjector<T> projector_;
  detail::AdamMoments<T> moments_;
};

template <class T>
void bind_adam_in(nb::module_& module) {
  nb::class_<BoundAdam<T>>(module, "Adam")
      .def(nb::init<const Target&>())
      .def_prop_ro("rank", &BoundAdam<T>::rank)
      .def_prop_ro("state_bytes", &BoundAdam<T>::state_bytes)
      .def("set_target", &BoundAdam<T>::set_target)
      .def("step", &BoundAdam<T>::step)
      .def("state", &BoundAdam<T>::state)
      .def("restore", &BoundAdam<T>::restore);
}

}  // namespace

void bind_adam(nb::module_& float32, nb::module_& float64) {
  bind_adam_in<float>(float32);
  bind_adam_in<double>(float64);
}

}  // namespace rangeholder::python
