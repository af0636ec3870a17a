#pragma once

#include <unistd.h>  // It defines __GLIBC__.

// Has an executable call `void function(int argc, char** argv, char** environment)` before the
// constructors of its libraries. Neither `getenv` nor the C++ streams work that early. Only glibc
// passes the arguments, so elsewhere the function is not called.
#ifdef __GLIBC__
#define RANGEHOLDER_RUN_BEFORE_LIBRARIES(function) \
  __attribute__((section(".preinit_array"), used)) const auto function##_entry = &function
#else
#define RANGEHOLDER_RUN_BEFORE_LIBRARIES(function) \
  [[maybe_unused]] const auto function##_entry = &function
#endif
