// The promise, over seeded structured problems in every form, on the BLAS at hand and on the worst
// that there could be. RANGEHOLDER_TEST_TRIALS sets how many, and RANGEHOLDER_TEST_FIRST the first.

#include <iostream>

#include "support/operators.hpp"
#include "support/problems.hpp"
#include "support/structures.hpp"

namespace rangeholder::test {
namespace {

RANGEHOLDER_TYPED_SUITE(StructureProperty);

/// One problem, and the way in which it is put to the library.
struct Trial {
  Trial(Generator random, double eps)
      : tolerance(std::pow(30 * eps, random.uniform())),
        made(structured_matrix(random, tolerance, eps)),
        target(relative(tolerance, random.integer(0, 2) == 0 ? Norm::spectral : Norm::frobenius)),
        call(both_calls.at(random.integer(0, 1))),
        form(
            every_form.at(random.integer(0, 7) == 0 ? random.integer(3, 4) : random.integer(0, 2))),
        centered(random.integer(0, 2) == 0),
        imitation(static_cast<Imitation>(random.integer(0, 2))) {
    options.seed = random.integer(0, 1000000);
    const bool is_view = form == Form::dense || form == Form::by_rows;
    if (is_view && call == Call::qb && target.norm == Norm::frobenius) {
      finder = static_cast<Finder>(random.integer(0, centered ? 2 : 3));
    }
    if (finder == Finder::sampling) options.method = Method::sampling;
    if (finder == Finder::direct) options.method = Method::direct;
    if (target.norm == Norm::frobenius && random.integer(0, 9) == 0)
      target = rank(random.integer(1, 12));
    if (call == Call::svd || target.norm == Norm::spectral)
      options.method =
          random_method(random, form <= Form::sparse, form <= Form::sparse && !centered, target);
  }

  template <class Fixture>
  Outcome run(Fixture& fixture) const {
    fixture.imitate(imitation);
    if (centered) return run_centered(fixture, call, form, made.A, target, options);
    if (finder == Finder::automatic) return run_as(fixture, call, form, made.A, target, options);
    if (form == Form::dense) return fixture.run(finder, made.A, target, options);
    return fixture.run_view(finder, Fixture::template upload<Kokkos::LayoutRight>(made.A), target,
                            options);
  }

  double tolerance;
  Structured made;
  Target target;
  Call call;
  Form form;
  bool centered;
  Imitation imitation;
  Finder finder = Finder::automatic;
  Options options;
};

std::ostream& operator<<(std::ostream& out, const Trial& trial) {
  return out << trial.made.kind << (trial.centered ? ", centred" : "") << ", form "
             << static_cast<int>(trial.form) << (trial.call == Call::qb ? ", qb" : ", svd")
             << (trial.target.norm == Norm::spectral ? ", spectral" : "") << ", finder "
             << static_cast<int>(trial.finder) << ", " << to_string(trial.options.method)
             << ", imitation " << static_cast<int>(trial.imitation);
}

/// Problems with a tolerance over 1000 eps, and how many of them ended in rounding_limit.
struct Tally {
  int loose = 0;
  int limited = 0;
};

TYPED_TEST(StructureProperty, ThePromiseHolds) {
  const char* requested = std::getenv("RANGEHOLDER_TEST_FIRST");
  const int first = requested != nullptr ? std::atoi(requested) : 0;
  const int count = 5 * trials();  // Most are small.
  Tally others;
  Tally centered_operators;
  for (int number = first; number < first + count; ++number) {
    const auto seed = 64 * static_cast<std::uint64_t>(number) +
                      sizeof(typename TestFixture::Scalar) + this->complex;
    const Trial trial(Generator(this->complex, seed * 0xD1342543DE82EF95), this->eps);
    SCOPED_TRACE(testing::Message() << "trial " << number << ", " << trial);
    Outcome o;
    try {
      o = trial.run(RANGEHOLDER_FIXTURE);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
      continue;
    }
    EXPECT_TRUE(truthful(o));
    EXPECT_THAT(o.status, testing::AnyOf(Status::converged, Status::rounding_limit));
    if (trial.target.tolerance <= 1000 * this->eps) continue;
    // A user's operator has rounded its products at the size of its means before we see them.
    Tally& tally = trial.centered && trial.form >= Form::with_norm ? centered_operators : others;
    ++tally.loose;
    if (o.status == Status::rounding_limit) ++tally.limited;
  }
  std::cout << count << " problems; over 1000 eps, rounding_limit ended " << others.limited
            << " of " << others.loose << ", and " << centered_operators.limited << " of "
            << centered_operators.loose << " centred operators\n";
  EXPECT_LE(others.limited, others.loose / 100);
}

}  // namespace
}  // namespace rangeholder::test
