// For kernels in which `lanes` neighbouring threads share a row. That is a power of two.

#define LANE (THREAD & (lanes - 1))
#define ADD(a, b) (a) + (b)

// Leaves in `x` the combination of its values in all the lanes. It needs a shared array
// `partial[GROUP_SIZE]`, and every thread of the group.
#define ACROSS_LANES(x, COMBINE)                                                       \
  BARRIER();                                                                           \
  partial[THREAD] = x;                                                                 \
  BARRIER();                                                                           \
  for (int gap = lanes / 2; gap > 0; gap /= 2) {                                       \
    if (LANE < gap) partial[THREAD] = COMBINE(partial[THREAD], partial[THREAD + gap]); \
    BARRIER();                                                                         \
  }                                                                                    \
  x = partial[THREAD - LANE]
