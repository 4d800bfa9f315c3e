// codegen/chain_source.cpp fills in the blanks. Users read what follows, in `Graph.source`. It
// takes the steps of reduce.cl, in their order, and so gives the same bits.

// A row is cut into chunks of up to CHUNK elements, and a few threads, its lanes, share a chunk.
KERNEL run(PARAMETERS) {
  const Index chunk = (GROUP * GROUP_SIZE + THREAD) / lanes;
  const Index row = chunk / chunks, start = chunk % chunks * CHUNK;
  const Index end = row >= rows ? 0 : length - start < CHUNK ? length : start + CHUNK;
  const int thread = THREAD, lane = thread % lanes;

  Total total = START;
  #pragma unroll 4
  for (Index column = start + lane; column < end; column += lanes) {
    const Index i = row * length + column;
    STEPS
    total = WITH_ELEMENT;
  }

  // The lanes combine their totals in pairs, until the first has them all.
  SHARED Total totals[GROUP_SIZE];
  totals[thread] = total;
  BARRIER();
  for (int gap = lanes / 2; gap > 0; gap /= 2) {
    if (lane < gap) totals[thread] = WITH_LANE;
    BARRIER();
  }
  if (lane == 0 && row < rows) reduced[chunk] = RESULT;
}
