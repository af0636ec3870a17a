// rangeholder._core, which only the package itself calls.

#include <cstring>
#include <rangeholder/adam_settings.hpp>

#include "python/bindings.hpp"

namespace rangeholder::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](PyObject* type, const Error& error) {
    constexpr std::string_view prefix = "rangeholder::";
    const bool has_prefix = std::strncmp(error.what(), prefix.data(), prefix.size()) == 0;
    PyErr_SetString(type, error.what() + (has_prefix ? prefix.size() : 0));
  };
  const auto linalg_error = [] { return nb::module_::import_("numpy.linalg").attr("LinAlgError"); };
  try {
    std::rethrow_exception(thrown);
  } catch (const SingularMatrix& error) {
    raise(nb::object(linalg_error()).ptr(), error);
  } catch (const ProviderError& error) {
    const bool no_memory = std::strstr(error.what(), "out of memory") != nullptr;
    raise(no_memory ? PyExc_MemoryError : nb::object(linalg_error()).ptr(), error);
  } catch (const Error& error) {
    raise(PyExc_ValueError, error);
  }
}

Options make_options(Index max_rank, std::uint64_t seed, Method method,
                     std::optional<int> power_iterations, std::optional<double> residual_tolerance,
                     std::optional<std::size_t> memory_limit, std::optional<nb::handle> progress) {
  Options options;
  options.max_rank = max_rank;
  options.seed = seed;
  options.method = method;
  options.power_iterations = power_iterations;
  options.residual_tolerance = residual_tolerance;
  options.memory_limit = memory_limit;
  // The library copies options without the GIL, so they only borrow the caller's function.
  if (progress) {
    options.on_block = [function = *progress](Progress now) {
      return Turn::in_python([&] {
        return nb::cast<bool>(call_python(function, nb::make_tuple(now.rank, now.error)));
      });
    };
  }
  return options;
}

void bind_requests(nb::module_& module) {
  nb::enum_<Method> methods(module, "Method");
  for (const Method method : {Method::automatic, Method::direct, Method::sampling,
                              Method::deflating, Method::gram, Method::krylov}) {
    methods.value(to_string(method), method);
  }
  const auto norm = [](bool spectral) { return spectral ? Norm::spectral : Norm::frobenius; };
  nb::class_<Target>(module, "Target")
      .def_static("tol", [norm](double t, bool spectral) { return relative(t, norm(spectral)); })
      .def_static("abs_tol",
                  [norm](double t, bool spectral) { return absolute(t, norm(spectral)); })
      .def_static("rank", &rank)
      .def_static("explained_variance", &explained_variance);
  nb::class_<Options>(module, "Options").def_static("make", &make_options);

  nb::class_<Source>(module, "Source")
      .def_static("dense",
                  [](const Input& A) {
                    return Source{static_cast<Index>(A.shape(0)), static_cast<Index>(A.shape(1)),
                                  A};
                  })
      .def_static("sparse",
                  [](Index rows, Index cols, const Input& values, const Input& offsets,
                     const Input& columns, bool canonical) {
                    return Source{rows, cols, values, offsets, columns, canonical};
                  })
      .def_static("operator", [](Index rows, Index cols, const nb::object& product,
                                 std::optional<double> stated_norm) {
        return Source{rows, cols, {}, {}, {}, false, product, stated_norm};
      });
}

void bind_adam_settings(nb::module_& module) {
  nb::enum_<BasisSide>(module, "BasisSide")
      .value("shorter", BasisSide::shorter)
      .value("left", BasisSide::left)
      .value("right", BasisSide::right);
  nb::enum_<Moments>(module, "Moments")
      .value("carry", Moments::carry)
      .value("keep", Moments::keep)
      .value("reset", Moments::reset);
  nb::class_<AdamSettings>(module, "AdamSettings")
      .def(nb::init<double, double, double, double, double, double, Index, Index, BasisSide,
                    Moments, std::uint64_t>());
}

template <class Scalar>
nb::module_ bind_scalar(nb::module_& parent, const char* name) {
  nb::module_ module = parent.def_submodule(name);
  Bindings<Scalar>::factorizations(module);
  Bindings<Scalar>::stream(module);
  Bindings<Scalar>::qr(module);
  return module;
}

void bind_all(nb::module_& module) {
  nb::set_leak_warnings(false);  // Results and daemon threads may well be alive at exit.
  nb::register_exception_translator(translate);
  bind_process(module);
  bind_requests(module);
  bind_adam_settings(module);
  nb::module_ float32 = bind_scalar<float>(module, "float32");
  nb::module_ float64 = bind_scalar<double>(module, "float64");
  bind_scalar<Kokkos::complex<float>>(module, "complex64");
  bind_scalar<Kokkos::complex<double>>(module, "complex128");
  bind_adam(float32, float64);
  module.def("blas", [] {
    return in_turn({}, [](Backend& backend) { return backend.provider<double>().description(); });
  });
#ifdef KOKKOS_ENABLE_CUDA
  module.attr("has_cuda") = true;
#else
  module.attr("has_cuda") = false;
#endif
}

}  // namespace
}  // namespace rangeholder::python

// NOLINTNEXTLINE: the macro is nanobind's.
NB_MODULE(_core, module) { rangeholder::python::bind_all(module); }
