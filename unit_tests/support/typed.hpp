#pragma once

// The fixture of every test that runs for each scalar on each execution space.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <rangeholder/rangeholder.hpp>
#include <string>

#include "backend/scalar.hpp"
#include "support/dense.hpp"
#include "support/imitations.hpp"
#include "support/judge.hpp"
#include "tpl/kokkos.hpp"

namespace rangeholder::test {

template <class Memory>
using Bytes = Kokkos::View<char*, Memory, Kokkos::MemoryUnmanaged>;

template <class Scalar>
Scalar to_scalar(Complex x) {
  using Real = detail::Real<Scalar>;
  if constexpr (detail::is_complex<Scalar>) {
    return Scalar(static_cast<Real>(x.real()), static_cast<Real>(x.imag()));
  } else {
    return static_cast<Real>(x.real());
  }
}

template <class Scalar>
RawLayout raw_layout(detail::ConstRef<Scalar> X) {
  return {X.rows(), X.cols(), X.row_stride(), X.col_stride(), detail::parts<Scalar>};
}

/// Copies entries in any memory space to the host.
template <class Memory, class Scalar>
Dense download_ref(detail::ConstRef<Scalar> X) {
  if (X.empty()) return {X.rows(), X.cols()};
  std::vector<Scalar> host(&X(X.rows() - 1, X.cols() - 1) - X.data() + 1);
  const std::size_t bytes = host.size() * sizeof(Scalar);
  Kokkos::deep_copy(Bytes<Kokkos::HostSpace>(reinterpret_cast<char*>(host.data()), bytes),
                    Bytes<Memory>(reinterpret_cast<char*>(const_cast<Scalar*>(X.data())), bytes));
  return unpack(reinterpret_cast<const detail::Real<Scalar>*>(host.data()), raw_layout(X));
}

template <class View>
Dense download(const View& view) {
  return download_ref<typename View::memory_space>(
      detail::input<typename View::non_const_value_type, typename View::execution_space>(view));
}

template <class S, class E>
struct On {
  using Scalar = S;
  using Exec = E;
};

using Device = Kokkos::DefaultExecutionSpace;
using Host = Kokkos::DefaultHostExecutionSpace;

template <class... More>
using ConfigurationsWith =
    testing::Types<On<float, Device>, On<Kokkos::complex<double>, Device>, More...>;

#if defined(RANGEHOLDER_TEST_TWO_SCALARS)
using Configurations = ConfigurationsWith<>;
#elif defined(RANGEHOLDER_HAS_DEVICE)
using Configurations =
    ConfigurationsWith<On<double, Device>, On<Kokkos::complex<float>, Device>, On<double, Host> >;
#else
using Configurations = ConfigurationsWith<On<double, Device>, On<Kokkos::complex<float>, Device> >;
#endif

#if defined(RANGEHOLDER_HAS_DEVICE)
using RealConfigurations = testing::Types<On<float, Device>, On<double, Device>, On<double, Host> >;
#else
using RealConfigurations = testing::Types<On<float, Device>, On<double, Device> >;
#endif

/// Names such as "OpenMP_complex64", for --gtest_filter.
struct ConfigurationName {
  template <class C>
  static std::string GetName(int /*index*/) {  // NOLINT(readability-identifier-naming)
    using Scalar = typename C::Scalar;
    return C::Exec::name() + std::string(detail::is_complex<Scalar> ? "_complex" : "_float") +
           std::to_string(8 * sizeof(Scalar));
  }
};

/// The same tests run once for each provider.
inline rangeholder::Provider provider_under_test() {
  const bool portable = std::getenv("RANGEHOLDER_TEST_PORTABLE") != nullptr;
  return portable ? rangeholder::Provider::portable : rangeholder::Provider::automatic;
}

/// `qb` as it chooses or held to one method, or `qb_in_place`.
enum class Finder { automatic, sampling, direct, in_place };
inline constexpr std::array every_finder = {Finder::automatic, Finder::sampling, Finder::in_place};

template <class Configuration>
class Typed : public testing::Test {
 public:
  using Scalar = typename Configuration::Scalar;
  using Exec = typename Configuration::Exec;
  using Memory = typename Exec::memory_space;
  template <class Layout>
  using ViewIn = Kokkos::View<Scalar**, Layout, Memory>;

  static constexpr double eps = detail::epsilon<Scalar>;
  static constexpr bool single = sizeof(detail::Real<Scalar>) == sizeof(float);
  static constexpr bool complex = detail::is_complex<Scalar>;

  /// Only a context on the host can be an imitation, and not if the portable provider is under
  /// test.
  rangeholder::Context<Exec> make_context(Imitation imitation) const {
    if (std::is_same_v<Exec, Host> && provider_under_test() == rangeholder::Provider::automatic)
      return {instance.exec, make_imitation(imitation)};
    return rangeholder::Context<Exec>(instance.exec, provider_under_test());
  }

  void imitate(Imitation imitation) { ctx = make_context(imitation); }

  template <class Layout = Kokkos::LayoutLeft>
  static ViewIn<Layout> upload(const Dense& A) {
    ViewIn<Layout> view(Kokkos::view_alloc(Kokkos::WithoutInitializing, "test"), A.rows, A.cols);
    std::vector<Scalar> host(view.span());
    pack(A, raw_layout<Scalar>(ref(view)), reinterpret_cast<detail::Real<Scalar>*>(host.data()));
    const std::size_t bytes = host.size() * sizeof(Scalar);
    Kokkos::deep_copy(Bytes<Memory>(reinterpret_cast<char*>(view.data()), bytes),
                      Bytes<Kokkos::HostSpace>(reinterpret_cast<char*>(host.data()), bytes));
    return view;
  }

  /// An output whose every entry must be written.
  template <class Layout = Kokkos::LayoutLeft>
  static ViewIn<Layout> poisoned(Index rows, Index cols) {
    return upload<Layout>(Dense(rows, cols, {NAN, NAN}));
  }

  /// A as the scalar type holds it.
  static Dense rounded(const Dense& A) { return download(upload(A)); }

  template <class View>
  static detail::Ref<Scalar> ref(const View& view) {
    return detail::output<Scalar, Exec>(view);
  }

  template <class Result>
  Outcome outcome(Dense A, const Result& f, Target target) {
    return {std::move(A), download(f.q(ctx)), download(f.b()), target,
            eps,          f.status(),         f.error(),       f.error_kind()};
  }

  /// It checks that the finder asked for is the one that ran, if there was anything to find.
  template <class View>
  Outcome run_view(Finder finder, const View& A, Target target, Options options = {}) {
    Dense before = download(A);
    const auto checked = [&](const auto& f, Method method) {
      if (method != Method::automatic && f.rank() > 0 && norm(before) > 0) {
        EXPECT_EQ(f.method(), method);
      }
      return outcome(std::move(before), f, target);
    };
    if (finder == Finder::in_place)
      return checked(qb_in_place(ctx, A, target, options), Method::deflating);
    if (finder == Finder::sampling) options.method = Method::sampling;
    if (finder == Finder::direct) options.method = Method::direct;
    Outcome result = checked(qb(ctx, A, target, options), options.method);
    EXPECT_EQ(download(A), result.A) << "qb changed its input";
    return result;
  }

  Outcome run(Finder finder, const Dense& A, Target target, const Options& options = {}) {
    return run_view(finder, upload(A), target, options);
  }

  // Not the default stream, so that any work that strays there races.
  tpl::Instance<Exec> instance = tpl::sibling_of(Exec());
  Context<Exec> ctx = make_context(imitation_under_test());
  Generator random{complex, 1};
};

/// Matches a function that throws an E whose message holds the text.
template <class E>
auto throws(const char* text) {
  return testing::ThrowsMessage<E>(testing::HasSubstr(text));
}

}  // namespace rangeholder::test

#define RANGEHOLDER_SUITE_OVER(Suite, List)     \
  template <class Configuration>                \
  class Suite : public Typed<Configuration> {}; \
  TYPED_TEST_SUITE(Suite, List, ConfigurationName)
#define RANGEHOLDER_TYPED_SUITE(Suite) RANGEHOLDER_SUITE_OVER(Suite, Configurations)
