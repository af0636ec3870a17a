#pragma once

// What we ask of GCC and Clang beyond the standard.

#include <utility>

// Under the address sanitizer, these tell it which parts of an allocation are in use.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#define RANGEHOLDER_POISON ASAN_POISON_MEMORY_REGION
#define RANGEHOLDER_UNPOISON ASAN_UNPOISON_MEMORY_REGION
#else
#define RANGEHOLDER_POISON(address, bytes) ((void)(address), (void)(bytes))
#define RANGEHOLDER_UNPOISON RANGEHOLDER_POISON
#endif

#define RANGEHOLDER_ALWAYS_INLINE __attribute__((always_inline)) inline
// For a function into which everything that it calls is to be inlined.
#define RANGEHOLDER_FLATTEN __attribute__((flatten))
#define RANGEHOLDER_NEVER_INLINE __attribute__((noinline))
#define RANGEHOLDER_PREFETCH(address) __builtin_prefetch(address, 0, 2)

namespace rangeholder::tpl {

/// How many registers hold vectors of this many bytes.
#ifdef __aarch64__
constexpr int vector_registers(int /*bytes*/) { return 32; }
#else
constexpr int vector_registers(int bytes) { return bytes == 64 ? 32 : 16; }
#endif

template <class T, int bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(bytes)));  // NOLINT(modernize-use-using)
  /// For reading at any address. GCC merges a loop of memcpy calls into one copy, by way of the
  /// stack.
  // NOLINTNEXTLINE(modernize-use-using)
  typedef T unaligned __attribute__((vector_size(bytes), aligned(alignof(T)), may_alias));
};

template <class Vector, int... lane>
RANGEHOLDER_ALWAYS_INLINE void swap_lanes(Vector& to, const Vector& v,
                                          std::integer_sequence<int, lane...> /*lanes*/) {
#ifdef __clang__
  to = __builtin_shufflevector(v, v, (lane ^ 1)...);
#else
  using Lanes = decltype(v < v);
  to = __builtin_shuffle(v, Lanes{(lane ^ 1)...});
#endif
}

/// Exchanges lanes 0 and 1, 2 and 3, and so on.
template <int lanes, class Vector>
RANGEHOLDER_ALWAYS_INLINE void swap_pairs(Vector& to, const Vector& v) {
  swap_lanes(to, v, std::make_integer_sequence<int, lanes>());
}

/// Loop::run<bytes>, which must be always inline, compiled for each width of vector.
template <class Loop, class... Arguments>
struct CompiledLoop {
  static void plain(Arguments... arguments) { Loop::template run<16>(arguments...); }
#ifdef __x86_64__
  __attribute__((target("avx2,fma"))) static void avx2(Arguments... arguments) {
    Loop::template run<32>(arguments...);
  }
  __attribute__((target("avx512f,avx512dq,avx512vl,fma"))) static void avx512(
      Arguments... arguments) {
    Loop::template run<64>(arguments...);
  }
#endif
};

/// Tests lower this to run the loops that are compiled for narrower vectors.
inline int widest_vector_allowed = 64;

/// The form of a loop that suits the processor at hand, so that binaries stay portable.
template <class Loop, class... Arguments>
auto for_this_machine() {
  using Forms = CompiledLoop<Loop, Arguments...>;
#ifdef __x86_64__
  // NOLINTBEGIN(readability-implicit-bool-conversion): it is an int in GCC, and a bool in Clang.
  if (widest_vector_allowed >= 64 && __builtin_cpu_supports("avx512vl")) return &Forms::avx512;
  if (widest_vector_allowed >= 32 && __builtin_cpu_supports("avx2")) return &Forms::avx2;
  // NOLINTEND(readability-implicit-bool-conversion)
#endif
  return &Forms::plain;
}

template <class Loop, class... Arguments>
void run_for_this_machine(Arguments... arguments) {
  for_this_machine<Loop, Arguments...>()(arguments...);
}

}  // namespace rangeholder::tpl
