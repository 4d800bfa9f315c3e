// The functions that the CPU shares with the GPUs, as templates over those of math.h and special.h.
#pragma once

#include "devices/cpu/vector/special.h"

namespace wb::cpu {
namespace {

// Compiler vectors are among them, for the reductions.
template <class T>
concept Comparable = !Half<T> && !Complex<T>;

#define FOR(Types)   \
  template <Types T> \
  WB_INLINE
#define FOR_ALL FOR(Comparable)
#define FOR_FLOATS FOR(Real)
#define FOR_INTEGERS FOR(Integer)
#define FOR_INTEGERS_AND_BOOL FOR(std::integral)
#define LOWEST kLowest<T>
#define HIGHEST kHighest<T>
#define LARGEST kLargest<T>
#define EXACT(literal) T(literal)
#define WRAPPING(x) (x)  // The build has -fwrapv.
#include "core/portable/functions.h"

}  // namespace
}  // namespace wb::cpu
