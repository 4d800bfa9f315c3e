// codegen/chain_source.cpp fills in the blanks. Users read what follows, in `Graph.source`.

// Each thread computes PER_THREAD elements. What lies between the ops stays in registers.
KERNEL run(PARAMETERS) {
  const Index first = GROUP * (PER_THREAD * GROUP_SIZE) + THREAD;
  if (first >= count) return;
  #pragma unroll
  for (int turn = 0; turn < PER_THREAD; ++turn) {
    // Past the end a thread repeats itself, so that no branch holds its loads back.
    const Index next = first + turn * GROUP_SIZE, i = next < count ? next : first;
    STEPS
  }
}
