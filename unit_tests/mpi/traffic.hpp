#pragma once

namespace rangeholder::test {

/// What this process has sent, counted by traffic.cpp for programs in double.
struct Traffic {
  int synchronizes = 0;
  int collectives = 0;
  long collective_words = 0;
  long sent_words = 0;
};

inline Traffic traffic;

}  // namespace rangeholder::test
