// The incremental QR. Python allocates the outputs, so that PyTorch's are in PyTorch's own memory.

#include <rangeholder/detail/qr_derivatives.hpp>

#include "dense/checks.hpp"
#include "python/bindings.hpp"

namespace rangeholder::python {
namespace {

Gauge gauge_of(bool positive) { return positive ? Gauge::positive_diagonal : Gauge::raw; }

template <class Scalar>
void bind_making(nb::class_<detail::CompactQr<Scalar>>& type) {
  using Qr = detail::CompactQr<Scalar>;
  type.def_static("factor",
                  [](const Place& p, const Input& A) {
                    return in_turn(p, {Interrupts::allowed}, [&](Backend& backend) {
                      return Qr(backend, {}, input<Scalar>(A, p));
                    });
                  })
      .def_static("from_factors",
                  [](const Place& p, const Input& Q, const Input& R) {
                    return in_turn(p, {Interrupts::allowed}, [&](Backend& backend) {
                      return Qr(backend, {}, input<Scalar>(Q, p), input<Scalar>(R, p));
                    });
                  })
      // The caller keeps the three arrays alive.
      .def_static("borrow",
                  [](const Place& p, const Input& V, const Input& T, const Input& R) {
                    return in_turn(p, [&](Backend& backend) {
                      return Qr::borrow(backend, input<Scalar>(V, p), input<Scalar>(T, p),
                                        input<Scalar>(R, p));
                    });
                  })
      .def("save",
           [](const Qr& qr, const Place& p, const Output& V, const Output& T, const Output& R) {
             in_turn(p, [&](Backend& backend) {
               qr.save(backend, output<Scalar>(V, p), output<Scalar>(T, p), output<Scalar>(R, p));
             });
           })
      .def("clone",
           [](const Qr& qr, const Place& p) {
             return in_turn(p, [&](Backend& backend) { return qr.clone(backend); });
           })
      .def("truncate",
           [](Qr& qr, const Place& p, Index cols) {
             in_turn(p, [&](Backend& /*backend*/) { qr.truncate(cols); });
           })
      .def("reserve",
           [](Qr& qr, const Place& p, Index cols) {
             in_turn(p, [&](Backend& backend) { qr.reserve(backend, cols); });
           })
      .def("append", [](Qr& qr, const Place& p, const Input& block) {
        in_turn(p, [&](Backend& backend) { qr.append(backend, input<Scalar>(block, p)); });
      });
}

template <class Scalar>
void bind_reading(nb::class_<detail::CompactQr<Scalar>>& type) {
  using Qr = detail::CompactQr<Scalar>;
  type.def_prop_ro("rows", &Qr::rows)
      .def_prop_ro("cols", &Qr::cols)
      .def(
          "q_columns",
          [](const Qr& qr, const Place& p, Index start, Index end, const Output& Q, bool positive) {
            in_turn(p, [&](Backend& backend) {
              qr.q_columns(backend, start, end, output<Scalar>(Q, p), gauge_of(positive));
            });
          })
      .def(
          "r_columns",
          [](const Qr& qr, const Place& p, Index start, Index end, const Output& R, bool positive) {
            in_turn(p, [&](Backend& backend) {
              qr.r_columns(backend, start, end, output<Scalar>(R, p), gauge_of(positive));
            });
          })
      .def("apply",
           [](const Qr& qr, const Place& p, const Input& from, const Output& to, bool adjoint,
              bool positive) {
             in_turn(p, [&](Backend& backend) {
               const Ref<Scalar> C = output<Scalar>(to, p);
               const ConstRef<Scalar> given = input<Scalar>(from, p);
               detail::check_shape("HouseholderQr::apply_full_q", "C", given, C.rows(), C.cols());
               detail::copy_matrix(backend, given, C);
               adjoint ? qr.apply_full_qh(backend, C, gauge_of(positive))
                       : qr.apply_full_q(backend, C, gauge_of(positive));
             });
           })
      .def("solve", [](const Qr& qr, const Place& p, const Input& B, const Output& X) {
        in_turn(p, [&](Backend& backend) {
          qr.solve(backend, input<Scalar>(B, p), output<Scalar>(X, p));
        });
      });
}

template <class Scalar>
void bind_derivatives(nb::class_<detail::CompactQr<Scalar>>& type) {
  using Qr = detail::CompactQr<Scalar>;
  using D = detail::QrDerivatives<Scalar>;
  type.def("jvp",
           [](const Qr& qr, const Place& p, const Input& dA, Index start, Index end,
              const Output& dQ, const Output& dR, bool positive) {
             in_turn(p, [&](Backend& backend) {
               D::jvp(backend, qr, input<Scalar>(dA, p), start, end, output<Scalar>(dQ, p),
                      output<Scalar>(dR, p), gauge_of(positive));
             });
           })
      .def("vjp",
           [](const Qr& qr, const Place& p, const Input& Qbar, const Input& Rbar, Index start,
              Index end, const Output& Abar, bool positive) {
             in_turn(p, [&](Backend& backend) {
               D::vjp(backend, qr, input<Scalar>(Qbar, p), input<Scalar>(Rbar, p), start, end,
                      output<Scalar>(Abar, p), gauge_of(positive));
             });
           })
      .def_static("from_factors_jvp",
                  [](const Place& p, const Input& Q, const Input& R, const Input& dQ,
                     const Input& dR, const Output& dA) {
                    in_turn(p, [&](Backend& backend) {
                      D::from_factors_jvp(backend, input<Scalar>(Q, p), input<Scalar>(R, p),
                                          input<Scalar>(dQ, p), input<Scalar>(dR, p),
                                          output<Scalar>(dA, p));
                    });
                  })
      .def_static("from_factors_vjp",
                  [](const Place& p, const Input& Q, const Input& R, const Input& Abar,
                     const Output& Qbar, const Output& Rbar) {
                    in_turn(p, [&](Backend& backend) {
                      D::from_factors_vjp(backend, input<Scalar>(Q, p), input<Scalar>(R, p),
                                          input<Scalar>(Abar, p), output<Scalar>(Qbar, p),
                                          output<Scalar>(Rbar, p));
                    });
                  });
}

}  // namespace

template <class Scalar>
void Bindings<Scalar>::qr(nb::module_& module) {
  nb::class_<detail::CompactQr<Scalar>> type(module, "Qr");
  bind_making(type);
  bind_reading(type);
  bind_derivatives(type);
}

RANGEHOLDER_BIND_EACH_SCALAR(qr)

}  // namespace rangeholder::python
