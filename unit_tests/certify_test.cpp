// The one function that decides a result's status and the kind of its error.

#include "accuracy/certify.hpp"

#include <gtest/gtest.h>

namespace rangeholder::test {
namespace {

using detail::Interval;
using detail::Stop;

/// A 100 x 50 matrix of norm 3 in double, and a relative tolerance of 0.1.
class Certify : public testing::Test {
 public:
  detail::Accuracy of(const detail::Evidence& evidence, Stop stop = Stop::none) const {
    return detail::certify(goal, rounding, evidence, stop);
  }

  detail::Goal goal{relative(0.1), 0, 20, false, {0.75, 2}, 0.1};
  detail::Rounding rounding{100, 50, 0x1p-52};
};

TEST_F(Certify, OnlyTheUpperEndOfTheErrorCanMeetTheTolerance) {
  EXPECT_EQ(of({10, {0.098, 0.099, 0.1}}).status, Status::converged);
  EXPECT_EQ(of({10, {0.098, 0.099, 0.1}}, Stop::caller).status, Status::converged);
  EXPECT_NE(of({10, {0.098, 0.099, 0.1001}}).status, Status::converged);
  EXPECT_NE(of({10, {NAN, NAN, NAN}}).status, Status::converged);
  EXPECT_NE(of({10, {0.06, 0.06, 0.06}, 0.5}).status, Status::converged);
  EXPECT_NE(of({10, {0, 0, 0}, detail::no_unit}).status, Status::converged);
}

TEST_F(Certify, AMissedTargetNamesItsCause) {
  const Interval error{0.2, 0.2, 0.2};
  EXPECT_EQ(of({10, error}, Stop::caller).status, Status::stopped);
  EXPECT_EQ(of({10, error}).status, Status::rounding_limit);
  EXPECT_EQ(of({20, error}).status, Status::max_rank);
  EXPECT_EQ(of({20, error}, Stop::only_rounding).status, Status::rounding_limit);
  goal.short_of_memory = true;
  EXPECT_EQ(of({20, error}).status, Status::memory_limit);
  goal.most_rank = 50;
  EXPECT_EQ(of({50, error}).status, Status::rounding_limit);
}

TEST_F(Certify, AFixedRankIsMetByItsRankAlone) {
  goal.target = rank(20);
  EXPECT_EQ(of({20, {0.9, 0.9, 0.9}}).status, Status::converged);
  goal.target = rank(21);
  EXPECT_EQ(of({20, {0, 0, 0}}).status, Status::max_rank);
}

TEST_F(Certify, AnErrorIsMeasuredOnlyIfItsIntervalIsNarrow) {
  const auto expect = [&](const detail::Evidence& evidence, ErrorKind kind, double error) {
    EXPECT_EQ(of(evidence).kind, kind);
    EXPECT_DOUBLE_EQ(of(evidence).error, error);
  };
  expect({10, {0.048, 0.05, 0.052}}, ErrorKind::measured, 0.05);
  expect({10, {0.048, 0.05, 0.053}}, ErrorKind::bound, 0.053);
  expect({10, {0.047, 0.05, 0.052}}, ErrorKind::bound, 0.052);
  expect({10, Interval::at_most(1e-20)}, ErrorKind::bound, 1e-20);
  rounding.norm_is_known = false;
  expect({10, {0.048, 0.05, 0.052}}, ErrorKind::bound, 0.052);
  goal.target = absolute(0.3);
  expect({10, {0.048, 0.05, 0.052}}, ErrorKind::measured, 0.15);
}

TEST_F(Certify, UnderflowCountsAgainstTheToleranceOnceItsReserveIsSpent) {
  goal.underflow_reserve = 0.01;
  const detail::Accuracy within = of({10, {0.1, 0.1, 0.1}, 1, 0.01});
  EXPECT_EQ(within.status, Status::converged);
  EXPECT_EQ(within.kind, ErrorKind::bound);
  EXPECT_DOUBLE_EQ(within.error, 0.11);
  EXPECT_EQ(of({20, {0.1, 0.1, 0.1}, 1, 0.02}).status, Status::rounding_limit);
  goal.target = absolute(0.33);
  EXPECT_EQ(of({0, {0.105, 0.105, 0.105}}).status, Status::converged);
  EXPECT_NE(of({1, {0.105, 0.105, 0.105}}).status, Status::converged);
}

}  // namespace
}  // namespace rangeholder::test
